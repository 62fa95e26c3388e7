"""`abio report`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import WorkersOption
from abio_harness.common.terminal import say

Format = StrEnum("Format", ["md", "tex", "pdf", "svg", "png"])


def command(
    folders: Annotated[
        list[Path], typer.Argument(help="Run folders. Several are joined on their shared worlds.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="Where to write.  [default: the folder, or `comparison` for several]"),
    ] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Add our stored runs on this suite's public seed.")
    ] = False,
    contrast: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="Compare two agents, tasks or AXIS=LEVELs, post hoc."),
    ] = None,
    metric: Annotated[str, typer.Option(help="What --contrast compares.")] = "score",
    formats: Annotated[
        list[Format] | None,
        typer.Option("--format", case_sensitive=False, help="Also write tables or plots as this."),
    ] = None,
    max_trials: Annotated[
        int, typer.Option(min=0, help="How many trials the page replays and holds turn by turn.")
    ] = 10_000,
    workers: WorkersOption = None,
) -> None:
    """Print the tables of one run or several, and write them as CSV and as one HTML page."""
    from abio_harness.report.baselines import baselines_for, is_on_public_worlds
    from abio_harness.report.contrasts import named_contrast
    from abio_harness.report.findings import findings
    from abio_harness.report.joined import JoinedRun
    from abio_harness.report.page import write_report
    from abio_harness.report.tables import report_sections
    from abio_harness.scheduler.verify import regrade
    from abio_harness.storage.run_folder import Run, make_folder
    from abio_harness.tables.export import write_tables
    from abio_harness.tables.section import filled
    from abio_harness.tables.summary import Summary

    runs = [regrade(Run(folder), workers) for folder in folders]
    out = out or (folders[0] if len(folders) == 1 else Path("comparison"))
    with ExitStack() as stack:
        if baselines:
            stored = baselines_for(runs[0].manifest.suite, is_on_public_worlds(runs[0]))
            runs.append(stack.enter_context(stored))
        run = JoinedRun(runs)
        post_hoc = named_contrast(run.spec, contrast, metric) if contrast else None
        summary = Summary(run, [metric])
        if metric not in (known := ["score", *summary.metrics]):
            raise ValueError(f"--metric: these records have {', '.join(known)}, and no {metric}")
        sections = report_sections(summary, post_hoc)
        shown = filled(sections)
        found = findings(run, summary, shown, post_hoc)
        make_folder(out, run.spec)
        # It comes first, since it replays the trials and refuses an edited one.
        write_report(out / "report.html", run, summary, shown, found, max_trials, workers)
    say(f"{run.spec.name}: {summary.records:,} of {run.planned:,} trials", "bold")
    for line in found:
        say(line)
    for section in shown:
        section.print()
    files = write_tables(out, sections, formats or ())
    say(f"\nWrote {out / 'report.html'}, and beside it {', '.join(files)}")
