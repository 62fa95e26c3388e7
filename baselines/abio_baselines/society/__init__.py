"""Policies that act for every agent of a society."""

from typing import Any, Protocol

from abio_baselines.society.oracle import Oracle
from abio_baselines.society.scientist import ScientistPolicy
from abio_baselines.society.scripted import RandomPolicy, Scripted
from abio_baselines.society.text_adapter import TextAdapter
from abio_env.arrays import Records
from abio_env.society import World

POLICIES = ("random", "scripted", "oracle", "scientist", "deaf-scientist")

__all__ = ["Policy", "RandomPolicy", "Scripted", "make_policy"]


class Policy(Protocol):
    """What acts for every agent of a society at once."""

    def act(self, observations: Records, masks: Records) -> Any:
        """Every agent's action, for `World.step`, from what `World.observe` gave."""


def make_policy(name: str, world: World, seed: int = 0) -> Policy:
    """A built-in policy for `world`, whose random choices come from `seed`.

    `name` is "random", "scripted", "oracle", "scientist" or "deaf-scientist". Only the oracle reads
    the world's secrets. The two scientists read their text views, and need version 1.
    """
    if name not in POLICIES:
        raise ValueError(f"a society's policy is one of {', '.join(POLICIES)}, not {name!r}")
    if name == "oracle":
        return Oracle(world)
    if name.endswith("scientist"):
        if not world.version.guides:
            raise ValueError(f"{name} reads the text of society-v1 (version=1), not of version 0")
        return TextAdapter(world, ScientistPolicy(seed, listens=name == "scientist"))
    return Scripted(seed) if name == "scripted" else RandomPolicy(seed)
