"""The Graph view's parts, put together, with room for the worlds of one task or of several."""

import operator
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from gymnasium import spaces

from abio_env.lab.graph.actions import decode
from abio_env.lab.graph.fixed_features import reset_memory
from abio_env.lab.graph.layout import FIRST_SLOT, MOST_LEVERS, SLOT_ACTIONS, Room
from abio_env.lab.graph.memory import Memory, empty_memory, memory_at, room_for
from abio_env.lab.graph.observation import encode
from abio_env.lab.graph.slot_features import update_memory
from abio_env.lab.numeric.compiled_wrappers import Kernels, compile_wrappers
from abio_env.lab.numeric.encoding import Encoding
from abio_env.lab.numeric.scaling import BOUND, Vector
from abio_env.tasks.dials import DialError
from abio_env.tasks.setup import Setup
from abio_env.tasks.world import MAX_REACTIONS, MAX_SPECIES

_MOST_SLOTS = MAX_SPECIES + MAX_REACTIONS


class GraphEncoding(Encoding):
    kernels = Kernels(memory_at, reset_memory, update_memory, decode, encode)
    compiled = compile_wrappers("graph", kernels)

    def __init__(self, setups: Sequence[Setup], max_slots: int | None = None) -> None:
        """With `max_slots`, the spaces depend on it alone. Without, they are the least that fit."""
        for setup in setups:
            if setup.plan.samples:
                raise ValueError(f"{setup.task} has no graph view")
        least = Room(*map(max, zip(*map(room_for, setups), strict=True)))
        self.room = room = least if max_slots is None else _padded(least, max_slots)
        boxes: dict[str, spaces.Space[Vector]] = {
            name: spaces.Box(-BOUND, BOUND, shape, np.float32)
            for name, shape in room.shapes.items()
        }
        self.observation_space = spaces.Dict(boxes, sort_keys=False)
        self.action_space = spaces.Discrete(FIRST_SLOT + room.slots * SLOT_ACTIONS)
        self.length = room.starts[-1]
        spans = (slice(*ends) for ends in pairwise(room.starts))
        self._parts = list(zip(room.shapes.items(), spans, strict=True))

    def empty_memory(self, setup: Setup, *batch: int) -> Memory:
        return empty_memory(setup, self.room, *batch)

    def observation(self, vectors: Vector) -> dict[str, Vector]:
        batch = vectors.shape[:-1]
        return {
            name: vectors[..., span].reshape(batch + shape) for (name, shape), span in self._parts
        }


def _padded(least: Room, max_slots: int) -> Room:
    """Half of the slots may be molecules, since two of the arrays grow with their square."""
    needed = max(least.slots, 2 * least.molecules)
    if not isinstance(max_slots, int | np.integer) or not needed <= max_slots <= _MOST_SLOTS:
        raise DialError(
            "max_slots",
            f"these worlds need a whole number from {needed} to {_MOST_SLOTS} (got {max_slots!r})",
        )
    slots = operator.index(max_slots)
    return Room(slots, slots // 2, min(slots, MOST_LEVERS))
