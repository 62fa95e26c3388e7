"""`abio run`."""

import math
import os
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from abio_harness.cli.options import (
    DialOption,
    SeedFromOption,
    SeedOption,
    WorkersOption,
    parse_dials,
)
from abio_harness.common.terminal import say, warn

if TYPE_CHECKING:
    from abio_harness.scheduler.plan import Plan

_RESUME = "Finished trials are saved: the same command resumes the run."


def command(
    spec: Annotated[str, typer.Argument(help="A YAML file, or a bundled spec, suite or task.")],
    out: Annotated[Path | None, typer.Option(help="The run folder.  [default: runs/NAME]")] = None,
    workers: WorkersOption = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on Ray; `local` starts a cluster.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Make every check and draft each cell; write nothing.")
    ] = False,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]AGENT",
            help="In place of the spec's agents: a built-in name, a coding agent, provider/model, "
            "module:factory[@VIEW], a checkpoint folder, or a spec's entry in braces. "
            "May be repeated.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="PROVIDER/NAME", help="The model of a coding agent or a factory."),
    ] = None,
    seed: SeedOption = None,
    seed_from: SeedFromOption = None,
    trials: Annotated[int | None, typer.Option(help="In place of the spec's.")] = None,
    repeats: Annotated[int | None, typer.Option(help="Plays of each world.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="Play only this task of a suite; may be repeated.")
    ] = None,
    cost_ceiling_usd: Annotated[float | None, typer.Option(help="In place of the spec's.")] = None,
    trial_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="In place of the spec's.")
    ] = None,
    trial_cpu_seconds: Annotated[float | None, typer.Option(help="In place of the spec's.")] = None,
    trial_cost_usd: Annotated[float | None, typer.Option(help="In place of the spec's.")] = None,
    dial: DialOption = None,
    retry_errors: Annotated[
        bool,
        typer.Option(
            "--retry-errors",
            help="Play again the trials that ended in `error`. They, and any unfinished ones, may"
            " each be charged `trial_cost_usd` again.",
        ),
    ] = False,
) -> None:
    """Run a sweep. The same command resumes it."""
    # Trials are small and run side by side, so a thread pool inside each only adds contention.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    from abio_harness.config import sources
    from abio_harness.config.suites import expand_suite
    from abio_harness.scheduler.plan import make_plan
    from abio_harness.storage.run_folder import chosen_seed

    file, home = sources.read_spec(spec)
    folder = out or sources.default_folder(file)
    entries = [sources.agent_entry(text) for text in agent or ()]
    file = sources.overridden(
        file,
        parse_dials(dial),
        agents=sources.with_model(entries, model) if model else entries or None,
        seed=chosen_seed(folder, seed, seed_from),
        trials=trials,
        repeats=repeats,
        task=task or None,
        cost_ceiling_usd=cost_ceiling_usd,
        trial_timeout=trial_timeout,
        trial_cpu_seconds=trial_cpu_seconds,
        trial_cost_usd=trial_cost_usd,
    )
    file, suite = expand_suite(file)
    plan = make_plan(file, home, suite, folder)
    if dry_run:
        _preview(plan, folder, retry_errors)
    else:
        _run(plan, folder, workers, ray, retry_errors)


def _announce(plan: "Plan") -> None:
    spec = plan.manifest.spec
    cells = "one cell" if spec.cells == 1 else f"each of {spec.cells:,} cells"
    say(f"{spec.name}: {len(plan.grid):,} trials, {spec.per_cell:,} in {cells}", "bold")
    if spec.description:
        say(spec.description.strip())


def _preview(plan: "Plan", folder: Path, retry_errors: bool) -> None:
    from abio_harness.common.stats import trials_needed
    from abio_harness.common.values import show
    from abio_harness.scheduler.paid_lane import check_prompts
    from abio_harness.scheduler.preview import preview_cost
    from abio_harness.storage.resuming import check_resumable
    from abio_harness.storage.run_folder import place_records

    spec = plan.manifest.spec
    resumes = check_resumable(folder, plan.manifest)
    check_prompts(plan, folder, retry_errors)
    _announce(plan)
    for axis in ("task", *spec.axes, "agent"):
        say(f"  {axis}: {', '.join(map(show, spec.levels(axis)))}")
    if contrast := spec.contrast:
        needed = trials_needed(contrast.effect_size, contrast.alpha, contrast.power)
        apart = {"task", *spec.unmatched} - {contrast.axis, *contrast.where}
        worlds = spec.trials * math.prod(len(spec.levels(axis)) for axis in apart)
        say(
            f"Primary contrast, {' versus '.join(map(show, contrast.between))} on "
            f"{contrast.metric}: an effect size of {contrast.effect_size:g} needs {needed:,} "
            f"trials (power {contrast.power:g}, alpha {contrast.alpha:g}). "
            f"The spec has {worlds:,}{', which is too few' * (worlds < needed)}."
        )
    if spec.paid:
        preview_cost(plan, folder)
    if resumes:
        endings = Counter(record.terminal_reason for *_, record in place_records(folder, plan.grid))
        say(f"{folder} has {endings.total():,} of them already.")
        if retry_errors:
            say(f"Trials that ended in error, and would be played again: {endings['error']:,}.")
    say("Every check passed and every cell was drafted. Nothing was written.")


def _run(
    plan: "Plan", folder: Path, workers: int | None, ray: str | None, retry_errors: bool
) -> None:
    from abio_harness.paid.failures import Paused
    from abio_harness.report.tables import headline_sections
    from abio_harness.scheduler.sweep import sweep
    from abio_harness.scheduler.verify import regrade
    from abio_harness.storage.run_folder import MANIFEST, Run
    from abio_harness.tables.section import filled
    from abio_harness.tables.summary import Summary
    from abio_harness.trials.failures import TrialError

    _announce(plan)
    try:
        sweep(plan, folder, workers, ray, retry_errors)
    except TrialError as error:
        for line in str(error).splitlines():
            warn(line)
        raise typer.Exit(1) from None
    except Paused as pause:
        warn(f"abio: {pause}. {_RESUME}")
        raise typer.Exit(3) from None
    except KeyboardInterrupt:
        warn(f"abio: interrupted. {_RESUME}")
        raise typer.Exit(130) from None
    except OSError as error:
        if not (folder / MANIFEST).exists():  # the run never began
            raise
        warn(f"abio: {error.filename or folder}: {error.strerror or error}. {_RESUME}")
        raise typer.Exit(1) from None
    summary = Summary(regrade(Run(folder), workers))
    for section in filled(headline_sections(summary)):
        section.print()
    if any(endings["error"] for endings in summary.endings):
        say("\nTo play again the trials that ended in error, add --retry-errors.")
    say(f"\nSaved in {folder}. For more: abio report {shlex.quote(str(folder))}")
