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
    from abio_harness.scheduler.verify import MAX_PROBLEMS, regrade, verify
    from abio_harness.storage.run_folder import Run

    run = regrade(Run(folder), workers)
    verdict = verify(run, workers)
    for problem in verdict.problems:
        warn(problem)
    if verdict.mismatches:
        warn(f"{verdict.mismatches:,} of {verdict.records:,} records do not match their replay.")
    if verdict.problems:
        raise typer.Exit(1)
    if run.regraded:
        say(
            f"{len(run.regraded):,} records of an older version were regraded, since its grader "
            "has been corrected. Reports and boards use the new scores."
        )
        for place, new in sorted(run.regraded.items())[:MAX_PROBLEMS]:
            say(f"{run.grid.trial(place)}: {new['regraded_from']:.3f} is now {new['score']:.3f}")
        say(f"The other {verdict.records - len(run.regraded):,} records match their replay.")
    else:
        say(f"All {verdict.records:,} records match their replay.")
    if missing := len(run.grid) - verdict.records:
        say(f"The run is unfinished: {missing:,} of {len(run.grid):,} trials have no record yet.")
