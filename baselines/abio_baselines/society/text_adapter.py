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
    """Gives each agent's text to a text policy, so that the policy never holds the world.

    `repeatable` says that the policy costs nothing to run and always gives the same actions for the
    same texts. A resumed episode then shows it the earlier ticks again, which restores its memory.
    """

    def __init__(self, world: World, policy: TextPolicy, repeatable: bool = False) -> None:
        self.policy, self.repeatable = policy, repeatable
        self._view, self._agents = TextView(world), range(world.dials.population)

    def act(self, observations: Records, masks: Records) -> Any:
        return self.policy.act([self._view.text(agent) for agent in self._agents])
