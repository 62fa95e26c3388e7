"""`abio train`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import DialOption, parse_dials

DEFAULT_MINUTES = 5.0


def command(
    task: Annotated[str, typer.Argument(help="A task from `abio list`.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write.  [default: checkpoints/TASK]")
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
) -> None:
    """Train the PPO baseline, and score it on the test split."""
    from abio_env.tasks.registry import get_task

    chosen, dials = get_task(task), parse_dials(dial)
    if chosen.configure(**dials).dials.split == "test":
        raise ValueError("split: training never uses the test split, on which it is scored")
    if minutes is not None and not 0 < minutes < math.inf:
        raise ValueError("--minutes must be a number above zero")
    path = (out or Path("checkpoints", chosen.label)) / f"{chosen.label}.zip"
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists: choose another --out, or add --overwrite")

    from abio_harness.training import train

    seconds = 60 * (minutes or (math.inf if steps else DEFAULT_MINUTES))
    train(chosen.label, dials, seed, steps or math.inf, seconds, test_worlds, path)
