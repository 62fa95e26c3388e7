"""`abio report`."""

from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import WorkersOption
from abio_harness.common.terminal import say


def command(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[Path | None, typer.Option(help="Where to write.  [default: FOLDER]")] = None,
    max_trials: Annotated[
        int, typer.Option(min=0, help="How many trials the page holds turn by turn.")
    ] = 10_000,
    workers: WorkersOption = None,
) -> None:
    """Print a run's tables, and write them as CSV and as one HTML page."""
    from abio_harness.report.page import write_report
    from abio_harness.report.tables import further_sections, headline_sections
    from abio_harness.scheduler.verify import regrade
    from abio_harness.storage.run_folder import Run
    from abio_harness.tables.section import filled, write_tables
    from abio_harness.tables.summary import Summary

    run = regrade(Run(folder), workers)
    summary = Summary(run)
    sections = headline_sections(summary) + further_sections(summary)
    say(f"{run.spec.name}: {summary.records:,} of {len(run.grid):,} trials", "bold")
    if run.regraded:
        say(f"{len(run.regraded):,} records of an older version were regraded: see abio verify.")
    out = out or folder
    out.mkdir(parents=True, exist_ok=True)
    shown = filled(sections)
    # The page comes first, since it replays the trials and refuses an edited one.
    write_report(out / "report.html", summary, shown, max_trials, workers)
    for section in shown:
        section.print()
    write_tables(out, sections)
    files = ", ".join(f"{section.name}.csv" for section in shown)
    say(f"\nWrote {out / 'report.html'}, and beside it {files}")
