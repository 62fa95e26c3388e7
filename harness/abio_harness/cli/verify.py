"""`abio verify`."""

from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import WorkersOption
from abio_harness.common.terminal import say, warn


def command(
    folder: Annotated[Path, typer.Argument(help="A run folder.")], workers: WorkersOption = None
) -> None:
    """Replay every record without its agent; exit 1 unless all match."""
    from abio_harness.scheduler.verify import verify
    from abio_harness.storage.run_folder import Run

    run = Run(folder)
    verdict = verify(run, workers)
    for problem in verdict.problems:
        warn(problem)
    if verdict.mismatches:
        warn(f"{verdict.mismatches:,} of {verdict.records:,} records do not match their replay.")
    if verdict.problems:
        raise typer.Exit(1)
    say(f"All {verdict.records:,} records match their replay.")
    if missing := len(run.grid) - verdict.records:
        say(f"The run is unfinished: {missing:,} of {len(run.grid):,} trials have no record yet.")
