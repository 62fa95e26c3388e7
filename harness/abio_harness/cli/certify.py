"""`abio certify`."""

from enum import StrEnum
from typing import Annotated

import typer

from abio_harness.cli.options import DialOption, WorkersOption, parse_dials
from abio_harness.common.terminal import print_table, say, warn


class Difficulty(StrEnum):
    EASY = "easy"
    MEDIUM = "medium"
    HARD = "hard"


def command(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="[default: all]")
    ] = None,
    worlds: Annotated[
        int,
        typer.Option(
            min=2, max=20_000, help="Under 200, a miss within sampling error is no failure."
        ),
    ] = 200,
    difficulty: Annotated[
        list[Difficulty] | None,
        typer.Option(case_sensitive=False, help="May be repeated.  [default: all]"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**128 - 1, metavar="N")] = 0,
    dial: DialOption = None,
    workers: WorkersOption = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the table as Markdown.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show checks that pass too.")] = False,
) -> None:
    """Show that each task needs science; exit 1 if one fails a check."""
    from abio_env.tasks.registry import all_tasks, get_task
    from abio_harness.certify import tables
    from abio_harness.certify.checks import FULL, judge
    from abio_harness.certify.evidence import gather
    from abio_harness.running.pools import default_workers

    dials = parse_dials(dial)
    levels = [level.value for level in Difficulty if level in (difficulty or Difficulty)]
    if "difficulty" in dials:
        if difficulty:
            raise ValueError("give --difficulty or --dial difficulty, not both")
        levels = [dials.pop("difficulty")]
    names = list(dict.fromkeys(get_task(name).label for name in tasks or all_tasks()))
    cases = gather(names, levels, dials, worlds, seed, workers or default_workers())
    judged = list(zip(cases, judge(cases), strict=True))

    rows = [tables.validity_row(case, checks) for case, checks in judged]
    if markdown:
        say(tables.markdown(rows))
    else:
        print_table(f"Mean score on {worlds:,} worlds", tables.COLUMNS, rows)
    for case, checks in judged:
        for check in checks:
            if verbose or check.verdict != "pass":
                place = f"{case.task.label} {case.difficulty} {check.name}"
                warn(f"{check.verdict} {place}: {check.detail}")
    if any(check.verdict == "FAIL" for _, checks in judged for check in checks):
        raise typer.Exit(1)
    warn("Certified." if worlds >= FULL else f"Nothing failed. A certificate takes {FULL} worlds.")
