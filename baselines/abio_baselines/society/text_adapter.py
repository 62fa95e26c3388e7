"""Lets a policy that reads text play wherever one that reads arrays can."""

from collections.abc import Sequence
from typing import Any, Protocol

from abio_env.arrays import Records
from abio_env.society import World
from abio_env.society.views.text_view import TextView


class TextPolicy(Protocol):
    def act(self, texts: Sequence[str]) -> Any:
        """Every agent's action, from its text view. The first texts open with the manual."""


class TextAdapter:
    """Gives each agent's text to a text policy, so that the policy never holds the world."""

    def __init__(self, world: World, policy: TextPolicy) -> None:
        self.policy = policy
        self._view, self._agents = TextView(world), range(world.dials.population)

    def act(self, observations: Records, masks: Records) -> Any:
        return self.policy.act([self._view.text(agent) for agent in self._agents])
