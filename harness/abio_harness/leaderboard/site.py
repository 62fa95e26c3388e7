"""A board's page, and its tables beside it."""

import re
from pathlib import Path

from abio_harness.leaderboard.entries import Board
from abio_harness.leaderboard.ranking import board_sections
from abio_harness.report.html import write_page
from abio_harness.tables.section import Section, filled, write_tables

_WEB = re.compile(r"https?://\S+", re.IGNORECASE)
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+")


def write_site(folder: Path, board: Board, keeper: str, address: str) -> list[Section]:
    """Returns the sections on the page."""
    assert board.suite
    folder.mkdir(parents=True, exist_ok=True)
    sections = board_sections(board.suite, board.entries)
    write_tables(folder, sections)
    address = address.strip()
    write_page(
        folder / "index.html",
        "leaderboard.html",
        filled(sections),
        suite=board.suite,
        public=board.seed == board.suite.seed,  # the page is never given the seed itself
        entries=board.entries,
        keeper=keeper.strip(),
        address=address,
        link=_link(address),
    )
    return filled(sections)


def _link(address: str) -> str | None:
    """Only web and email addresses become links. Anything else stays text."""
    if _WEB.fullmatch(address):
        return address
    return f"mailto:{address}" if _EMAIL.fullmatch(address) else None
