"""The native batch in which each episode draws its task."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from abio_env.arrays import Flags, Integers
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.lab.batch.episodes import WorldPool
from abio_env.lab.graph.curriculum import OPTIONS, Curriculum
from abio_env.lab.graph.encoding import GraphEncoding
from abio_env.lab.graph.vector import PrivilegedGraphEnv
from abio_env.lab.vector.env import Info, Seeds
from abio_env.lab.vector.shard import Shard
from abio_env.tasks.setup import Setup

_FIRST_ROWS = 16  # of a course's first shard. Each later one doubles its rows.


class MixedVectorEnv(PrivilegedGraphEnv):
    """`abio/Mixed-Graph-v1`. Other keyword arguments are dials, which every task must take.

    Each course has shards of its own, and an env moves to a free row of the course that it draws.
    """

    _OPTIONS = (*PrivilegedGraphEnv._OPTIONS, *OPTIONS)

    def __init__(self, tasks: Sequence[str] = (), num_envs: int = 1, **arguments: Any) -> None:
        super().__init__(tasks, num_envs, **arguments)
        self._randoms: dict[int, np.random.Generator] = {}
        self._course, self._level = np.zeros((2, num_envs), np.int64)

    def _configure(
        self,
        task: Sequence[str],
        max_slots: int | None = None,
        difficulties: Sequence[str] | None = None,
        weights: ArrayLike | None = None,
        **dials: Any,
    ) -> tuple[Setup, GraphEncoding]:
        self._curriculum = curriculum = Curriculum(task, difficulties, weights, dials)
        self.courses = curriculum.courses
        self.set_weights, self.replay = curriculum.set_weights, curriculum.replay
        return curriculum.setups[0], GraphEncoding(curriculum.setups, max_slots)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        """The options `course` and `level` take one number for all envs, or one for each."""
        options = (options or {}) | self._curriculum.read(options, self.num_envs)
        return super().reset(seed=seed, options=options)

    def call(self, name: str) -> tuple[Any, ...]:
        if name == "setup":
            return tuple(self._curriculum.setups[course] for course in self._course)
        return super().call(name)

    get_attr = call

    @property
    def _longest_answer(self) -> int:
        return max(int(setup.rules[0]["longest_answer"]) for setup in self._curriculum.setups)

    def _make_shards(self) -> None:
        """Shards are made as the courses come to need them."""
        self._pools = [WorldPool(setup) for setup in self._curriculum.setups]
        self._free: list[list[tuple[Shard, int]]] = [[] for _ in self.courses]

    def _seed_one(self, env: int, seed: int) -> None:
        rng.key_from(seed)  # raises if it is out of range
        self._randoms[env] = np.random.default_rng(seed)

    def _episode_info(self, turns: Integers) -> Info:
        labels = self._curriculum.labels(self._course.copy(), self._level.copy())
        return super()._episode_info(turns) | labels

    def _assign(self, chosen: Flags, options: dict[str, Any]) -> None:
        for env in chosen.nonzero()[0].tolist():
            if env in self._places:
                shard, row = self._places[env]
                shard.envs[row] = NOTHING
                self._free[self._course[env]].append((shard, row))
            given = {name: options[name][env] for name in OPTIONS if name in options}
            course, level = self._curriculum.draw(self._randoms[env], **given)
            if not self._free[course]:
                self._add_shard(course)
            shard, row = self._places[env] = self._free[course].pop()
            shard.envs[row], self._course[env], self._level[env] = env, course, level
            shard.batch.seed(row, level)

    def _add_shard(self, course: int) -> None:
        pool = self._pools[course]
        taken = sum(len(shard.envs) for shard in self._shards if shard.batch.pool is pool)
        rows = min(max(taken, _FIRST_ROWS), self.num_envs - taken)
        self._shards.append(shard := Shard(pool, self.encoding, np.full(rows, NOTHING)))
        self._free[course] += [(shard, row) for row in reversed(range(rows))]
