"""`abio certify`."""

import itertools
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from abio_harness.cli.options import DialOption, WorkersOption, parse_dials
from abio_harness.common.terminal import print_table, say, warn

Difficulty = StrEnum("Difficulty", ["easy", "medium", "hard"])


def command(
    tasks: Annotated[
        list[str] | None, typer.Argument(metavar="[TASK]...", help="[default: all]")
    ] = None,
    worlds: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=20_000,
            help="A certificate takes 200, or 16 at each level of theorize. With fewer, a miss "
            "within sampling error is no failure.  [default: 200, or 4 at each level]",
        ),
    ] = None,
    difficulty: Annotated[
        list[Difficulty] | None,
        typer.Option(case_sensitive=False, help="May be repeated.  [default: all]"),
    ] = None,
    level: Annotated[
        list[int] | None,
        typer.Option(help="Of theorize. May be repeated.  [default: 1, 2, 3, 5 and 8]"),
    ] = None,
    part: Annotated[
        list[str] | None,
        typer.Option(
            help="Of theorize: play only this agent, or blind or variety, and make its checks. "
            "May be repeated.  [default: all]"
        ),
    ] = None,
    effort: Annotated[
        list[float] | None,
        typer.Option(
            min=0.01,
            max=1e5,
            help="Of theorize's searches, in place of their own. May be repeated.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**128 - 1, metavar="N")] = 0,
    dial: DialOption = None,
    workers: WorkersOption = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the table as Markdown.")
    ] = False,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict", help="Fail any task for a miss, as a built-in one fails from version 1."
        ),
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show checks that pass too.")] = False,
) -> None:
    """Show that each task needs science; exit 1 if one fails a check."""
    from abio_env.tasks.registry import all_tasks, get_task
    from abio_harness.certify import checks, ladder, tables
    from abio_harness.certify.measurements import Evidence, gather, new_case
    from abio_harness.scheduler.pools import default_workers

    dials = parse_dials(dial)
    presets = [preset.value for preset in Difficulty if preset in (difficulty or Difficulty)]
    if "difficulty" in dials:
        if difficulty:
            raise ValueError("give --difficulty or --dial difficulty, not both")
        presets = [dials.pop("difficulty")]
    levels: list[dict[str, Any]] = [{"level": each} for each in sorted(set(level or ()))]
    if not level and dials.keys() & {"level", "sbml"}:
        levels = [{}]
    elif not level and len(presets) < len(Difficulty):
        levels = [{"difficulty": preset} for preset in presets]
    cases, ladders = [], []
    for name in dict.fromkeys(get_task(name).label for name in tasks or all_tasks()):
        if standard := ladder.standard_of(get_task(name)):
            count = worlds or ladder.QUICK
            places = levels or [{"level": n} for n in standard.levels]
            ladders.append([new_case(ladder.Rung, name, dials | at, count, seed) for at in places])
            for rung in ladders[-1]:
                rung.limit(part or (), effort or ())
        else:
            settings = [dials | {"difficulty": preset} for preset in presets]
            cases += [new_case(Evidence, name, at, worlds or checks.FULL, seed) for at in settings]
    if level and not ladders:
        raise ValueError("--level is for theorize: the other tasks take --difficulty")
    if (part or effort) and (cases or not ladders):
        raise ValueError("--part and --effort are for theorize alone")
    gather([*cases, *itertools.chain(*ladders)], workers or default_workers())

    def show(title: str, columns: Sequence[str], rows: list[list[str]]) -> None:
        if markdown:
            say(tables.markdown(columns, rows))
        else:
            print_table(title, columns, rows)

    judged = list(zip(cases, checks.judge(cases, strict), strict=True))
    if cases:
        title = f"Mean score on {cases[0].spec.trials:,} worlds"
        show(title, tables.COLUMNS, [tables.validity_row(*pair) for pair in judged])
    for rungs in ladders:
        results = ladder.judge(rungs)
        title = f"{rungs[0].task.label}: mean score on {rungs[0].spec.trials:,} worlds a level"
        show(title, *ladder.table(rungs, results))
        for agent, place in ladder.half_way(rungs).items():
            warn(f"{agent} falls through 0.5 at level {place:.1f}")
        judged += zip(rungs, results, strict=True)
    for case, made in judged:
        for check in made:
            if verbose or check.verdict != "pass":
                warn(f"{check.verdict} {case.place} {check.name}: {check.detail}")
    verdicts = {check.verdict for _, made in judged for check in made}
    if "FAIL" in verdicts:
        raise typer.Exit(1)
    if "miss" in verdicts:
        warn("A miss fails only a built-in task from version 1, or any task under --strict.")
    wanting = [f"{checks.FULL} worlds"] * any(case.spec.trials < checks.FULL for case in cases)
    for first, *_ in ladders:
        needed, agents = first.standard.worlds, first.standard.agents
        wanting += [f"{needed} worlds a level"] * (first.spec.trials < needed)
        if part or effort:
            wanting.append("every part, at its own effort")
        elif "sindy" in agents and not first.played("sindy"):
            wanting.append("PySINDy (`pip install '.[sindy]'`)")
    missing = ", and ".join(wanting)
    warn(f"Nothing failed. A certificate takes {missing}." if missing else "Certified.")
