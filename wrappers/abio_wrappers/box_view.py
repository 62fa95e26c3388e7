"""Outcome tasks for learners of continuous control, such as SAC and TD3."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from abio_env.arrays import Integers
from abio_env.lab.env import Info, Observation
from abio_env.lab.flat.layout import (
    FEATURES,
    GLOBALS,
    MEASURE,
    SLOT_ACTIONS,
    Feature,
)
from abio_env.lab.moves import Move, Reason, Verb
from abio_env.lab.numeric.scaling import BOUND, Vector
from abio_env.lab.view import Column
from abio_wrappers.flat_view import FlatView

_KEPT = int(Feature.REACTANT)  # the features from here on are slot numbers, which sorting spoils
_SET = MEASURE + 1  # the first of a slot's Flat actions that set it


class BoxView(FlatView):
    """Observe a bounded vector, and act with a vector in [-1, 1]. It wraps a typed outcome task.

    The observation is the Flat view's, without the wiring, and with the slots sorted by what is
    disclosed of them. So a plain network finds the target and its suspects in the same places
    in every world. `slots` holds that order.

    The action has a push on each slot, a bid to measure each molecule, a bid to wait, and last a
    strength. A push bids its size, and the highest legal bid is played. A lever goes from a quarter
    of its cap, where most rest, in the direction of its push: at full strength to its cap or to 0.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        super().__init__(env)
        setup = self.lab.setup
        if self._rules["has_answer"]:
            raise ValueError(f"{setup.task} asks for an answer, which a Box action cannot give")
        if env.observation_space != self.lab.observation_space:
            raise TypeError(f"BoxView takes a typed env such as abio/Intervene-v0, not {env}")
        self._molecules, slots = setup.plan.molecules, setup.plan.molecules + setup.plan.reactions
        self.observation_space = spaces.Box(-BOUND, BOUND, (slots * _KEPT + GLOBALS,), np.float32)
        self.action_space = spaces.Box(-1.0, 1.0, (slots + self._molecules + 2,), np.float32)
        self.slots: Integers = np.arange(slots)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, Info]:
        vector, info = super().reset(seed=seed, options=options)
        self.slots = self._sorted_slots(vector[:-GLOBALS].reshape(-1, FEATURES))
        return self._rearranged(vector, info), info

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, Info]:
        vector, reward, terminated, truncated, info = self._play(self._move(action))
        return self._rearranged(vector, info), reward, terminated, truncated, info

    def _move(self, action: Any) -> Move:
        try:
            numbers = np.asarray_chkfinite(action, np.float64).reshape(self.action_space.shape)
        except (TypeError, ValueError):
            return Move(int(Verb.INVALID), int(Reason.BAD_VALUE))
        slots, probes = self.slots, self.slots[: self._molecules]
        pushes, others, strength = np.split(numbers.clip(-1.0, 1.0), [len(slots), -1])
        allowed = self._mask[: len(slots) * SLOT_ACTIONS].reshape(-1, SLOT_ACTIONS)
        legal = np.concatenate([allowed[slots, _SET], allowed[probes, MEASURE], [True]])
        best = int(np.where(legal, np.append(abs(pushes), others), -np.inf).argmax())
        if best < len(slots):
            shift = np.sign(pushes[best]) * (1.0 + strength[0]) / 2.0
            value = float(((1.0 + shift) / 2.0) ** 2 * self._view.caps[slots[best]])
            return Move(int(Verb.INTERVENE), int(slots[best]), value, value)
        if best < len(slots) + len(probes):
            return Move(int(Verb.MEASURE), int(probes[best - len(slots)]))
        return Move(int(Verb.WAIT), value=1.0)

    def _sorted_slots(self, features: Vector) -> Integers:
        """Molecules by role and then by suspicion; then reactions, levers first, by their ends."""
        table, count = self._view.slots, self._molecules
        roles = np.where(table[:, Column.ROLE] > 0, table[:, Column.ROLE], np.inf)
        suspicion, unnamed = features[:count, Feature.SUSPICION], table[:, Column.NAMED] == 0
        molecules = np.lexsort((-suspicion, roles[:count], unnamed[:count]))
        places = np.append(count, np.argsort(molecules))  # an end that is absent comes last
        ends = table[count:, [Column.MODIFIER, Column.REACTANT, Column.PRODUCT]].astype(int)
        fixed = table[count:, Column.CAP] == 0
        reactions = np.lexsort((*places[ends].T, roles[count:], fixed, unnamed[count:]))
        return np.append(molecules, count + reactions)

    def _rearranged(self, vector: Vector, info: Info) -> Vector:
        del info["action_mask"]
        rows = vector[:-GLOBALS].reshape(-1, FEATURES)
        return np.append(rows[self.slots, :_KEPT], vector[-GLOBALS:])
