"""`abio leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import WorkersOption
from abio_harness.common.terminal import say, warn


def command(
    folders: Annotated[list[Path], typer.Argument(help="Run folders, all of one suite and seed.")],
    out: Annotated[Path, typer.Option(help="The folder for the site.")],
    suite: Annotated[str | None, typer.Option(help="[default: the first run's]")] = None,
    workers: WorkersOption = None,
) -> None:
    """Verify, rank and publish runs; exit 1, writing nothing, if any is refused."""
    from abio_harness.asking.suites import load_suite
    from abio_harness.leaderboard.entries import Board
    from abio_harness.leaderboard.ranking import board_sections
    from abio_harness.report.html import write_page

    board = Board(load_suite(suite) if suite else None)
    refused = 0
    for folder in folders:
        try:
            board.admit(folder, workers)
        except (ValueError, OSError) as error:
            warn(f"Refused {folder}: {error}")
            refused += 1
    if refused or board.suite is None:
        warn(f"{refused} of {len(folders)} runs were refused. Nothing was written.")
        raise typer.Exit(1)
    out.mkdir(parents=True, exist_ok=True)
    sections = board_sections(board.suite, board.entries)
    for section in sections:
        section.write_csv(out)
    # The page is told whether the seed is the suite's own, and never the seed.
    public = board.seed == board.suite.seed
    write_page(
        out / "index.html",
        "leaderboard.html",
        sections,
        suite=board.suite,
        public=public,
        entries=board.entries,
    )
    for section in sections:
        if section.name in ("leaderboard", "crossings"):
            section.print()
    say(f"\nEvery record matched its replay. Wrote {out / 'index.html'}")
