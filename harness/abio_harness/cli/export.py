"""`abio export`."""

import sys
from typing import Annotated

import typer

from abio_harness.cli.options import DialOption, parse_dials


def command(
    task: Annotated[str, typer.Argument(help="A task from `abio list`.")],
    seed: Annotated[int, typer.Option(min=0, help="The world, as in `reset(seed=...)`.")] = 0,
    dial: DialOption = None,
) -> None:
    """Print one world, secrets and all, as SBML Level 3."""
    import gymnasium as gym

    from abio_env.chemistry.sbml.export import to_sbml
    from abio_env.tasks.registry import get_task

    chosen, dials = get_task(task), parse_dials(dial)
    chosen.configure(**dials)
    with gym.make(gym.spec(chosen.env_id("typed")), **dials) as env:
        env.reset(seed=seed)
        sys.stdout.write(to_sbml(env.get_wrapper_attr("network")()))
