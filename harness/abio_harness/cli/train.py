"""`abio train`."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from abio_harness.cli.options import DialOption, parse_dials

DEFAULT_MINUTES = 5.0


def command(
    tasks: Annotated[
        list[str], typer.Argument(help="Tasks from `abio list`, or a suite.", metavar="TASK...")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            help="The folder to write.  [default: checkpoints/TASK, or checkpoints/generalist]"
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many steps. The run then repeats.")
    ] = None,
    minutes: Annotated[
        float | None,
        typer.Option(help="Stop after this much wall-clock time.  [default: 5, without --steps]"),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    dial: DialOption = None,
    test_worlds: Annotated[
        int, typer.Option(min=2, max=10**7, help="How many test-split worlds to score it on.")
    ] = 1000,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a checkpoint that is already there.")
    ] = False,
    view: Annotated[
        Literal["flat", "graph"] | None,
        typer.Option(
            case_sensitive=False,
            help="PPO plays the flat view, and the generalist the graph view."
            "  [default: flat for one task, graph for more]",
        ),
    ] = None,
    reward_only: Annotated[
        bool,
        typer.Option("--reward-only", help="Give the generalist no teacher and no answer keys."),
    ] = False,
    device: Annotated[
        str, typer.Option(help="As PyTorch names it. auto is a GPU if there is one.")
    ] = "auto",
) -> None:
    """Train a baseline, and score it on the test split. The same command resumes a stopped run."""
    from abio_env.tasks.registry import get_task

    labels, dials = _tasks_and_dials(tasks, parse_dials(dial))
    view = view or ("graph" if len(labels) > 1 or reward_only else "flat")
    if not overwrite:
        labels = _versions_begun(tasks, labels, view, out)
    if view == "flat" and len(labels) > 1:
        raise ValueError("the flat view has another shape for each task: give one, or --view graph")
    if view == "flat" and reward_only:
        raise ValueError("--reward-only is the generalist's: the flat view's PPO has no teacher")
    for task in map(get_task, labels):
        task.env_id(view)
        # The batch checks the reward, since a mix takes one that some of its tasks lack.
        if task.configure(**dials | {"reward": "score"}).dials.split == "test":
            raise ValueError("split: training never uses the test split, on which it is scored")
    if minutes is not None and not 0 < minutes < math.inf:
        raise ValueError("--minutes must be a number above zero")

    from abio_harness.training import TrainingRequest, train

    minutes = minutes or (None if steps else DEFAULT_MINUTES)
    request = TrainingRequest(
        view=view,
        tasks=labels,
        dials=dials,
        seed=seed,
        steps=steps,
        minutes=minutes,
        reward_only=reward_only,
    )
    train(request, _checkpoint(labels[0], view, out), device, test_worlds, overwrite)


def _checkpoint(label: str, view: str, out: Path | None) -> Path:
    from abio_baselines.learning.checkpoints import GENERALIST
    from abio_env.tasks.registry import short_label

    name = short_label(label) if view == "flat" else GENERALIST
    return (out or Path("checkpoints", name)) / f"{name}.zip"


def _versions_begun(names: list[str], labels: list[str], view: str, out: Path | None) -> list[str]:
    """A bare name means the newest version, unless an unfinished run has begun on another."""
    from abio_env.names import letters
    from abio_env.tasks.registry import unversioned

    bare = {name for name in map(unversioned, labels) if letters(name) in map(letters, names)}
    # The file of a version 0 has the task's bare name.
    for label in (labels[0], unversioned(labels[0])):
        if (unfinished := _checkpoint(label, view, out).with_suffix(".resume")).exists():
            from abio_harness.training import tasks_begun

            begun = {unversioned(t): t for t in tasks_begun(unfinished) if unversioned(t) in bare}
            return [begun.get(unversioned(each), each) for each in labels]
    return labels


def _tasks_and_dials(names: list[str], dials: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """A suite stands for its tasks, at its dials but on the training split."""
    from abio_env.tasks.registry import get_task
    from abio_harness.config.suites import bundled_suites, load_suite

    if any(name.lower() in bundled_suites() for name in names):
        if len(names) > 1:
            raise ValueError("give one suite, or a list of tasks")
        suite = load_suite(names[0])
        names = list(suite.tasks)
        dials = {name: value for name, value in suite.dials.items() if name != "split"} | dials
    return list(dict.fromkeys(get_task(name).label for name in names)), dials
