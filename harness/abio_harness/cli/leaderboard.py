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
    keeper: Annotated[
        str, typer.Option(metavar="NAME", help="Who keeps the board, for its page.")
    ] = "",
    address: Annotated[
        str, typer.Option(help="Where to send entries: an email address, a web address, or words.")
    ] = "",
    workers: WorkersOption = None,
) -> None:
    """Verify, rank and publish runs; exit 1, writing nothing, if any is refused."""
    from abio_harness.config.suites import load_suite
    from abio_harness.leaderboard.entries import Board
    from abio_harness.leaderboard.site import write_site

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
    for section in write_site(out, board, keeper, address):
        if section.name in ("leaderboard", "crossings"):
            section.print()
    say(f"\nEvery score is that of its replay. Wrote {out / 'index.html'}")
