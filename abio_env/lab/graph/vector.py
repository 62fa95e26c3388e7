"""The native batch of a Graph id."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from abio_env.arrays import Floats, Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.graph.encoding import GraphEncoding
from abio_env.lab.graph.memory import Memory
from abio_env.lab.graph.sight import Sight
from abio_env.lab.vector.env import NativeVectorEnv
from abio_env.lab.view import Column, View
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup

_SHARED = 2  # the last fields of a Memory, which have no leading axis


class PrivilegedGraphEnv(NativeVectorEnv):
    """What a batch in the Graph view offers to a trainer, and never to the policy."""

    encoding: GraphEncoding

    def answer_keys(self) -> Integers:
        """By env, the right answer's slots and then -1. An edge is 2 reactants and 2 products."""
        self._require_reset()
        keys = np.full((self.num_envs, self._longest_answer), NOTHING)
        for shard in self._shards:
            rows = shard.rows_of(self._seeded)
            own, places = shard.batch.state.worlds.key[rows], shard.wrappers.order[rows, 1]
            moved = np.take_along_axis(places, own.clip(0, places.shape[1] - 1), axis=1)
            stays = (own == NOTHING) | (own >= places.shape[1])  # an option
            keys[shard.envs[rows], : own.shape[1]] = np.where(stays, own, moved)
        return keys

    def true_rates(self) -> Floats:
        """By env and slot, a named reaction's present rate constant in the true world, or 0."""
        self._require_reset()
        rates = np.zeros((self.num_envs, self.encoding.room.slots))
        for shard in self._shards:
            rows, plan = shard.rows_of(self._seeded), shard.batch.setup.plan
            slots = slice(plan.molecules, plan.molecules + plan.reactions)
            own = shard.wrappers.order[rows, 0, slots] - plan.molecules
            true = shard.batch.state.worlds.reactions["rate"][rows[:, None], own]
            named = shard.wrappers.shuffled.slots[rows, slots, Column.NAMED]
            rates[shard.envs[rows], slots] = true * named
        return rates

    def sights(self) -> list[Sight | None]:
        """For a teacher: one for each env, with None where the episode has ended."""
        self._require_reset()
        return [None if self._ended[env] else self._sight(env) for env in range(self.num_envs)]

    @property
    def _longest_answer(self) -> int:
        return int(self.setup.rules[0]["longest_answer"])

    def _sight(self, env: int) -> Sight:
        shard, row = self._places[env]
        order, views, memories, _ = shard.wrappers
        memory = Memory(*(part[row] for part in memories[:-_SHARED]), *memories[-_SHARED:])
        view = View(*(part[row] for part in views))
        return Sight(shard.batch.setup, view, memory, self._masks[env], order[row, 1])

    def _require_reset(self) -> None:
        if not self._seeded.all():
            raise ResetNeeded("call reset() to begin an episode")


class GraphVectorEnv(PrivilegedGraphEnv):
    """The native batch of one task's Graph id. Other keyword arguments are its dials."""

    def _configure(
        self, task: str, max_slots: int | None = None, **dials: Any
    ) -> tuple[Setup, GraphEncoding]:
        setup = get_task(task).configure(**dials)
        return setup, GraphEncoding([setup], max_slots)
