"""The Flat ids' outermost wrapper, which does the work of the whole stack in one compiled call."""

from typing import Any

import numpy as np

from abio_env.arrays import Flags
from abio_env.compiled import direct, inlined, kernel
from abio_env.lab.env import Info, LabEnv
from abio_env.lab.flat.encoding import FlatEncoding
from abio_env.lab.flat.features import encode
from abio_env.lab.moves import Verb
from abio_env.lab.numeric.compiled_wrappers import WrapperState
from abio_env.lab.numeric.picking import PICKED
from abio_env.lab.numeric.scaling import Vector
from abio_env.lab.rules.state import BatchState
from abio_wrappers.clamp_levers import ClampLevers
from abio_wrappers.flat_view import FlatView
from abio_wrappers.opaque_names import OpaqueNames
from abio_wrappers.taint_audit import TaintAudit, first_leak

reset_wrappers, act = FlatEncoding.compiled.reset, FlatEncoding.compiled.act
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
        self._wrapper = WrapperState(
            names.order, names.view, self._memory, self._memory.picks.copy()
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, Info]:
        self._lab.begin(seed, options)
        self._names.rename()
        self._audit.forget()
        vector = np.empty(self._encoding.length, _FLOAT32)
        self._audit.raise_for_slot(_reset(self._lab.state, self._wrapper, vector, self._mask))
        return vector, {"turn": 0, "action_mask": self._mask.astype(_INT8)}

    def step(self, action: Any) -> tuple[Vector, float, bool, bool, Info]:
        lab, wrapper = self._lab, self._wrapper
        lab.require_episode()
        vector = np.empty(self._encoding.length, _FLOAT32)
        move, result, leak = _act(lab.state, wrapper, self._index(action), vector, self._mask)
        if move[0] == PICKED:
            info = self._info_for_a_pick()
        else:
            info = lab.record(
                (*move, wrapper.answer.copy()) if move[0] == _COMMIT else move, result
            )
        if leak >= 0:
            self._audit.raise_for_slot(leak)
        info["action_mask"] = self._mask.astype(_INT8)
        return vector, result[-1], "score" in info, False, info


@inlined
def _show(state: BatchState, wrapper: WrapperState, vector: Vector, mask: Flags) -> int:
    view, worlds = wrapper.shuffled, state.worlds
    encode(view, wrapper.memory, worlds.rules[0], vector, mask)
    species = worlds.levels.shape[1]
    return first_leak(
        worlds.terms[0], species, wrapper.order[0], view.readings, view.expected, view.slots
    )


@direct
@kernel
def _reset(state: BatchState, wrapper: WrapperState, vector: Vector, mask: Flags) -> int:
    reset_wrappers(state, int(_ONLY_ROW), wrapper)
    return _show(state, wrapper, vector, mask)


@direct
@kernel
def _act(
    state: BatchState, wrapper: WrapperState, action: int, vector: Vector, mask: Flags
) -> tuple[Any, ...]:
    move, result = act(state, int(_ONLY_ROW), wrapper, action)
    # The slice is a plain tuple, which is quicker to hand back.
    return move, result[:], _show(state, wrapper, vector, mask)
