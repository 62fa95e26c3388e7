"""What `FlatView` and `GraphView` share."""

import operator
from typing import Any

import gymnasium
import numpy as np

from abio_env.arrays import Flags
from abio_env.lab.env import Info, Observation
from abio_env.lab.moves import Move, Verb
from abio_env.lab.numeric.encoding import Encoding
from abio_env.lab.numeric.picking import PICKED
from abio_env.lab.view import Status, View
from abio_wrappers.base import LabWrapper, ObservationT


class EncodedView(LabWrapper[ObservationT, Any]):
    """Observe the evidence so far, and act with one masked `Discrete` choice."""

    env: gymnasium.Env[Observation, Any]

    def _use_encoding(self, encoding: Encoding) -> None:
        self._encoding, self._rules = encoding, self.lab.setup.rules[0]
        self.observation_space = encoding.observation_space
        self.action_space = encoding.action_space
        self._memory = encoding.empty_memory(self.lab.setup)
        self._mask = np.zeros(encoding.action_space.n, np.bool_)
        self._ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ObservationT, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._view, self._ended = View(**observation), False
        self._encoding.kernels.reset_memory(self._view, self._memory)
        self._encoding.kernels.update_memory(self._view, self._memory, int(Verb.WAIT), 0, 0.0)
        info.pop("brief", None)
        return self._encode(info), info

    def step(self, action: Any) -> tuple[ObservationT, float, bool, bool, Info]:
        decode = self._encoding.kernels.decode
        verb, slot, value = decode(self._view, self._memory, self._rules, self._index(action))
        if verb == PICKED and not self._ended:
            info = self._info_for_a_pick()
            return self._encode(info), 0.0, False, False, info
        answer = self._memory.picks.copy() if verb == Verb.COMMIT else None
        return self._play(Move(verb, slot, value, value, answer))

    def action_masks(self) -> Flags:
        """Which actions are legal now, as sb3-contrib's MaskablePPO asks."""
        return self._mask.copy()

    def _play(self, move: Move) -> tuple[ObservationT, float, bool, bool, Info]:
        observation, reward, self._ended, truncated, info = self.env.step(move)
        verb = move.verb if info["outcome"]["accepted"] else int(Verb.WAIT)
        if verb != Verb.COMMIT:
            self._view = View(**observation)
            self._encoding.kernels.update_memory(
                self._view, self._memory, verb, move.slot, move.value
            )
        return self._encode(info), float(reward), self._ended, truncated, info

    def _index(self, action: Any) -> int:
        try:
            index = operator.index(action.item() if isinstance(action, np.ndarray) else action)
        except (TypeError, ValueError):
            return -1
        return index if 0 <= index < len(self._mask) else -1

    def _info_for_a_pick(self) -> Info:
        outcome = {"accepted": True, "reason": "", "requested": 0.0, "applied": 0.0}
        info = {"turn": int(self._view.status[Status.TURN.value]), "outcome": outcome}
        return info | {"cost": 0.0} if self.lab.setup.dials.expose_cost else info

    def _encode(self, info: Info) -> Any:
        vector = np.empty(self._encoding.length, np.float32)
        self._encoding.kernels.encode(self._view, self._memory, self._rules, vector, self._mask)
        info["action_mask"] = self._mask.astype(np.int8)
        return self._encoding.observation(vector)
