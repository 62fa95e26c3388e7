"""`abio run`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from abio_harness.cli import options
from abio_harness.common.terminal import say, warn

if TYPE_CHECKING:
    from abio_harness.scheduler.plan import Plan

_RESUME = "Finished trials are saved: the same command resumes the run."


def command(
    spec: options.SpecArgument,
    out: Annotated[Path | None, typer.Option(help="The run folder.  [default: runs/NAME]")] = None,
    workers: options.WorkersOption = None,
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
    seed: options.SeedOption = None,
    seed_from: options.SeedFromOption = None,
    trials: options.TrialsOption = None,
    repeats: Annotated[int | None, typer.Option(help="Plays of each world.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="Play only this task of a suite; may be repeated.")
    ] = None,
    cost_ceiling_usd: options.LimitOption = None,
    trial_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="In place of the spec's.")
    ] = None,
    trial_cpu_seconds: options.LimitOption = None,
    trial_cost_usd: options.LimitOption = None,
    dial: options.DialOption = None,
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
    from abio_harness.scheduler.preview import preview
    from abio_harness.storage.run_folder import chosen_seed

    file, home = sources.read_spec(spec)
    folder = out or sources.default_folder(file)
    entries = [sources.agent_entry(text) for text in agent or ()]
    file = sources.overridden(
        file,
        options.parse_dials(dial),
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
        preview(plan, folder, retry_errors)
    else:
        _run(plan, folder, workers, ray, retry_errors)


def _run(
    plan: "Plan", folder: Path, workers: int | None, ray: str | None, retry_errors: bool
) -> None:
    from abio_harness.paid.failures import Paused
    from abio_harness.report.tables import headline_sections
    from abio_harness.scheduler.preview import announce
    from abio_harness.scheduler.sweep import sweep
    from abio_harness.scheduler.verify import regrade
    from abio_harness.storage.run_folder import MANIFEST, Run
    from abio_harness.tables.section import filled
    from abio_harness.tables.summary import Summary
    from abio_harness.trials.failures import TrialError

    announce(plan)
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
