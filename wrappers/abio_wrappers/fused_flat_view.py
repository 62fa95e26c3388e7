"""The Flat ids' outermost wrapper, which does the work of the whole stack in one compiled call."""

from typing import Any

import numpy as np

from abio_env.arrays import Flags
from abio_env.compiled import direct, inlined, kernel
from abio_env.lab.env import Info, LabEnv
from abio_env.lab.flat.encoding import FlatEncoding
from abio_env.lab.flat.features import encode
from abio_env.lab.flat.layout import Vector
from abio_env.lab.moves import Verb
from abio_env.lab.numeric.compiled_wrappers import Seat
from abio_env.lab.numeric.picking import PICKED
from abio_env.lab.rules.state import Bench
from abio_wrappers.clamp_levers import ClampLevers
from abio_wrappers.flat_view import FlatView
from abio_wrappers.opaque_names import OpaqueNames
from abio_wrappers.taint_audit import TaintAudit, first_leak

sit, act = FlatEncoding.seating.sit, FlatEncoding.seating.act
_ONLY_ROW = 0
_COMMIT, _FLOAT32, _INT8 = int(Verb.COMMIT), np.dtype(np.float32), np.dtype(np.int8)


class FusedFlatView(FlatView):
    """`FlatView(TaintAudit(OpaqueNames(ClampLevers(lab))))`, several times as fast.

    The layers below keep their state, so transcripts, truth and audits are as they would be. It
    builds them itself, since it would skip any other. For a stack of your own, use `FlatView`.
    """

    def __init__(self, env: LabEnv) -> None:
        # The audit goes inside, where slots can be told apart: the vector is made from them alone.
        self._names = names = OpaqueNames(ClampLevers(env))
        self._audit = TaintAudit(names)
        super().__init__(self._audit)
        self._view = names.view
        self._seat = Seat(names.order, names.view, self._memory, self._memory.picks.copy())

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, Info]:
        self._lab.begin(seed, options)
        self._names.rename()
        self._audit.forget()
        vector = np.empty(self._encoding.length, _FLOAT32)
        self._audit.raise_for_slot(_sit(self._lab.bench, self._seat, vector, self._mask))
        return vector, {"turn": 0, "action_mask": self._mask.astype(_INT8)}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, Info]:
        lab, seat = self._lab, self._seat
        lab.require_episode()
        vector = np.empty(self._encoding.length, _FLOAT32)
        move, result, leak = _act(lab.bench, seat, self._index(action), vector, self._mask)
        if move[0] == PICKED:
            info = self._info_for_a_pick()
        else:
            info = lab.record((*move, seat.answer.copy()) if move[0] == _COMMIT else move, result)
        if leak >= 0:
            self._audit.raise_for_slot(leak)
        info["action_mask"] = self._mask.astype(_INT8)
        return vector, result[-1], "score" in info, False, info


@inlined
def _show(bench: Bench, seat: Seat, vector: Vector, mask: Flags) -> int:
    view, worlds = seat.shuffled, bench.worlds
    encode(view, seat.memory, worlds.rules[0], vector, mask)
    species = worlds.levels.shape[1]
    return first_leak(
        worlds.terms[0], species, seat.order[0], view.readings, view.expected, view.slots
    )


@direct
@kernel
def _sit(bench: Bench, seat: Seat, vector: Vector, mask: Flags) -> int:
    sit(bench, int(_ONLY_ROW), seat)
    return _show(bench, seat, vector, mask)


@direct
@kernel
def _act(bench: Bench, seat: Seat, action: int, vector: Vector, mask: Flags) -> tuple[Any, ...]:
    move, result = act(bench, int(_ONLY_ROW), seat, action)
    # The slice is a plain tuple, which is quicker to hand back.
    return move, result[:], _show(bench, seat, vector, mask)
