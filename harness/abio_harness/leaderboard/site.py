"""A board's pages, and their tables beside them."""

import re
from pathlib import Path

from abio_harness.config.suites import load_suite
from abio_harness.leaderboard.board import Board
from abio_harness.leaderboard.ranking import CONTEST_TABLES, board_sections
from abio_harness.report.html import write_page
from abio_harness.tables.export import write_tables
from abio_harness.tables.section import Section, filled

_WEB = re.compile(r"https?://\S+", re.IGNORECASE)
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+")
_OF_A_CONTEST = re.compile(rf"({'|'.join(CONTEST_TABLES)})_\d+\.csv")


def write_site(folder: Path, board: Board, has_just_closed: bool) -> list[Section]:
    """Write the open round, and any closed one without a page. Returns the open one's tables."""
    for number in range(1, len(board.rounds)):
        old = folder / f"round-{number}"
        if not (old / "index.html").exists() or (
            has_just_closed and number == len(board.rounds) - 1
        ):
            _write_round(old, board, number)
    return _write_round(folder, board, len(board.rounds))


def _write_round(folder: Path, board: Board, number: int) -> list[Section]:
    shown = board.rounds[number - 1]
    suite = load_suite(str(shown.suite))
    sections = board_sections(suite, shown.entries)
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*.csv"):  # there may be fewer contests than before
        if _OF_A_CONTEST.fullmatch(path.name):
            path.unlink()
    write_tables(folder, sections)
    write_page(
        folder / "index.html",
        "leaderboard.html",
        filled(sections),
        suite=suite,
        board=board,
        round=shown,
        number=number,
        link_to=_link,
    )
    return filled(sections)


def _link(address: str) -> str | None:
    """Only web and email addresses become links. Anything else stays text."""
    if _WEB.fullmatch(address):
        return address
    return f"mailto:{address}" if _EMAIL.fullmatch(address) else None
