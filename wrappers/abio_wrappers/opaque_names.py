"""The wrapper that hides what names and their order would give away."""

from typing import Any

import gymnasium
import numpy as np

from abio_env.lab.actions.lexicon import Lexicon, opaque_names
from abio_env.lab.env import Info, LabEnv, Observation, StepResult
from abio_env.lab.record.journal import NamedLayer, relocated
from abio_env.lab.view import (
    View,
    as_observation,
    draw_order,
    empty_view,
    shuffle_table,
    shuffle_turn,
)
from abio_wrappers.base import LabWrapper


class OpaqueNames(LabWrapper[Observation, Any], NamedLayer):
    """Shuffle the slots by the episode's seed, and call them m01, m02, ... and r01, r02, ..."""

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        super().__init__(env)
        lab: LabEnv = self.lab
        if shared := sorted(set(lab.molecule_ids) & set(lab.reaction_ids)):
            raise ValueError(f"a molecule and a reaction share the id {shared[0]!r}")
        self.order = np.zeros_like(lab.order)
        self._view = empty_view(lab.setup.rules[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        setup = self.lab.setup
        if self.order.shape != self.lab.order.shape:  # The level has changed.
            self.order, self._view = np.zeros_like(self.lab.order), empty_view(setup.rules[0])
        draw_order(self.lab.episode["names"], setup.plan.molecules, self.order)
        shuffle_table(self.order, observation["slots"], self._view.slots)
        self.rename()
        observation = self._shuffled(observation)
        return observation, info | {"brief": self.brief} if "brief" in info else info

    def step(self, action: Any) -> StepResult:
        move = relocated(self.lexicon.parse(action), self.order[0], self.lab.setup.plan.answer)
        observation, reward, terminated, truncated, info = self.env.step(move)
        if "passed_readings" in info:
            info["passed_readings"] = self.passed_readings
        return self._shuffled(observation), float(reward), terminated, truncated, info

    def rename(self) -> None:
        """Drop the last episode's names."""
        self.lexicon = Lexicon(self._lab.setup, self._view.slots, opaque_names)

    def render(self) -> Any:
        return self.render_view()

    @property
    def view(self) -> View:
        return self._view

    def _shuffled(self, observation: Observation) -> Observation:
        shuffle_turn(self.order, View(**observation), self._view)
        return as_observation(self._view)
