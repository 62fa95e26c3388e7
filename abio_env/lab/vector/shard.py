"""The episodes of one task that one thread plays, for a vector env."""

import numpy as np

from abio_env.arrays import Flags, Integers, Records
from abio_env.chemistry.network import NOTHING
from abio_env.lab.batch.episodes import Batch, WorldPool
from abio_env.lab.numeric.encoding import Encoding
from abio_env.lab.numeric.scaling import Vector


class Shard:
    """`envs` says which env each row holds, or NOTHING. The arrays passed in are by env."""

    def __init__(self, pool: WorldPool, encoding: Encoding, envs: Integers) -> None:
        self.envs, self._encoding = envs, encoding
        self.batch = Batch(pool.setup, len(envs), pool)
        self.wrappers = encoding.empty_wrapper_states(pool.setup, len(envs))

    def begin(self, chosen: Flags, vectors: Vector, masks: Flags) -> None:
        if len(rows := self.rows_of(chosen)):
            self.batch.begin(rows)
            self._observe(rows, True, vectors, masks)

    def show(self, chosen: Flags, vectors: Vector, masks: Flags) -> None:
        """Write these episodes' observations again, since the caller owns the last ones."""
        if len(rows := self.rows_of(chosen)):
            self._observe(rows, False, vectors, masks)

    def step(
        self, actions: Integers, skipped: Flags, reports: Records, vectors: Vector, masks: Flags
    ) -> None:
        """Those that are `skipped` take no action, and begin again."""
        step = self._encoding.compiled.step_rows
        step(self.batch.state, self.wrappers, self.envs, actions, skipped, reports, vectors, masks)
        self.begin(skipped, vectors, masks)

    def rows_of(self, chosen: Flags) -> Integers:
        return np.flatnonzero(chosen[self.envs] & (self.envs != NOTHING))

    def _observe(self, rows: Integers, just_begun: bool, vectors: Vector, masks: Flags) -> None:
        observe = self._encoding.compiled.observe_rows
        observe(self.batch.state, self.wrappers, self.envs, rows, just_begun, vectors, masks)
