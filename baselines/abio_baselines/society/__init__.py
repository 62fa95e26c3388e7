"""Policies for a whole society. None keeps state, so a resumed run needs only its world."""

from typing import Any, Protocol

from abio_baselines.society.oracle import Oracle
from abio_baselines.society.scripted import RandomPolicy, Scripted
from abio_env.arrays import Records
from abio_env.society import World

POLICIES = ("random", "scripted", "oracle")

__all__ = ["Policy", "RandomPolicy", "make_policy"]


class Policy(Protocol):
    def act(self, observations: Records, masks: Records) -> Any:
        """Every agent's action, for `World.step`, from what `World.observe` gave."""


def make_policy(name: str, world: World, seed: int = 0) -> Policy:
    """Only the oracle is handed the world."""
    if name not in POLICIES:
        raise ValueError(f"a society's policy is one of {', '.join(POLICIES)}, not {name!r}")
    if name == "oracle":
        return Oracle(world)
    return Scripted(seed) if name == "scripted" else RandomPolicy(seed)
