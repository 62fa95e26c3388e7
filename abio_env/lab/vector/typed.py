"""The native batch of a typed id, for a task that has no Flat view."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector.utils import iterate

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.compiled import kernel
from abio_env.compiled.memory import copy_into
from abio_env.lab.actions.lexicon import Lexicon, action_space, opaque_names
from abio_env.lab.batch.drafting import python_world
from abio_env.lab.batch.episodes import Batch, WorldPool
from abio_env.lab.moves import Ending, Move, Verb, clamp
from abio_env.lab.numeric.encoding import Encoding
from abio_env.lab.record.journal import outcome, relocated
from abio_env.lab.rules.playing import play, wait_one_turn
from abio_env.lab.rules.state import BatchState
from abio_env.lab.text.brief import build_brief
from abio_env.lab.vector.env import Info, NativeVectorEnv, Seeds
from abio_env.lab.vector.shard import Shard
from abio_env.lab.view import (
    View,
    draw_order,
    empty_view,
    shuffle_table,
    shuffle_turn,
    view_at,
    view_shapes,
    view_space,
)
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup

# A Request, in the lab's own slots. `_play_rows` clamps its value, and counts the turns `passed`.
_MOVE = np.dtype([("verb", int), ("slot", int), ("value", float), ("mode", int), ("passed", int)])


class _TypedEncoding(Encoding):
    """A typed observation's arrays end to end."""

    def __init__(self, setup: Setup) -> None:
        self.observation_space = view_space(setup.rules[0])
        self.action_space = action_space(setup)  # type: ignore[assignment]
        self._shapes = view_shapes(setup.rules[0])
        *self._splits, self.length = np.cumsum(list(map(math.prod, self._shapes.values()))).tolist()

    def observation(self, vectors: Any) -> dict[str, Floats]:
        parts = zip(self._shapes.items(), np.split(vectors, self._splits, axis=-1), strict=True)
        return {name: part.reshape(vectors.shape[:-1] + shape) for (name, shape), part in parts}


class _TypedShard(Shard):
    """Actions are read and theories graded one by one. All the worlds then step in one call."""

    def __init__(self, pool: WorldPool, encoding: Encoding, envs: Integers) -> None:
        self.envs, self._setup, count = envs, pool.setup, len(envs)
        self.batch, rules = Batch(pool.setup, count, pool), pool.setup.rules[0]
        self.order = np.zeros((count, 2, rules["slots"]), np.int64)
        self.views = empty_view(rules, count)
        self.lexicons: dict[int, Lexicon] = {}  # by row
        self.infos: dict[int, Info] = {}  # by env: what the last step has to add to its report
        self._passed = np.zeros((count, rules["sample_turns"], rules["molecules"]))

    def _observe(self, rows: Integers, just_begun: bool, vectors: Any, masks: Flags) -> None:
        state = self.batch.state
        for row in rows.tolist() if just_begun else ():
            draw_order(state.episodes[row]["names"], self._setup.plan.molecules, self.order[row])
            shuffle_table(self.order[row], state.views.slots[row], self.views.slots[row])
            self.lexicons[row] = Lexicon(self._setup, self.views.slots[row], opaque_names)
        _shuffle_rows(state.views, rows, self.order, self.views)
        parts = [array[rows].reshape(len(rows), -1) for array in self.views]
        vectors[self.envs[rows]] = np.hstack(parts)

    def step(
        self, actions: Any, skipped: Flags, reports: Records, vectors: Any, masks: Flags
    ) -> None:
        rows, state = self.rows_of(~skipped), self.batch.state
        moves = [self._move(row, actions[self.envs[row]]) for row in rows.tolist()]
        requests = np.array([(*move.request, 0) for move in moves], _MOVE)
        answers = np.array([self._setup.answer_slots(move.answer) for move in moves], np.int64)
        answers = answers.reshape(len(rows), state.worlds.key.shape[1])
        _play_rows(state, rows, self.envs, requests, answers, self._passed, reports)
        self.infos = {}
        for row, move, (_, _, value, _, passed) in zip(rows, moves, requests.tolist(), strict=True):
            report = reports[env := int(self.envs[row])]
            if report["ending"] == Ending.COMMITTED:
                world = python_world(state.worlds, row)
                if marks := self._setup.plan.answer.grade(world, move.answer):
                    report["score"], report["reward"] = marks.score, report["reward"] + marks.score
            self.infos[env] = {"outcome": outcome(move._replace(value=value), report.item())}
            if self._setup.plan.samples:
                slots = self.order[row, 0, : self._setup.plan.molecules]
                self.infos[env]["passed_readings"] = self._passed[row, :passed][:, slots].tolist()
        self.show(~skipped, vectors, masks)
        self.begin(skipped, vectors, masks)

    def _move(self, row: int, action: object) -> Move:
        move = self.lexicons[row].parse(action)
        return relocated(move, self.order[row, 0], self._setup.plan.answer)


class TypedVectorEnv(NativeVectorEnv):
    """`step` takes the batched `Dict` of numbers, or a list of actions in any form.

    Other keyword arguments are the task's dials. `call` also gives each env's `brief` and `key`.
    """

    _SHARD = _TypedShard
    _FEWEST_FOR_A_THREAD = sys.maxsize  # Python reads and drafts, so threads seldom help
    _shards: list[_TypedShard]  # type: ignore[assignment]
    _places: dict[int, tuple[_TypedShard, int]]  # type: ignore[assignment]

    def _configure(self, task: str, **dials: Any) -> tuple[Setup, Encoding]:
        self._begun: list[int] = []  # the envs whose briefs are yet to be given
        setup = get_task(task).configure(**dials)
        return setup, _TypedEncoding(setup)

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        observations, info = super().reset(seed=seed, options=options)
        return observations, self._with_briefs(info)

    def step(self, actions: Any) -> tuple[Any, Floats, Flags, Flags, Info]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        return observations, rewards, terminated, truncated, self._with_briefs(info)

    def call(self, name: str) -> tuple[Any, ...]:
        if name not in ("brief", "key"):
            return super().call(name)
        return tuple(map(self._brief if name == "brief" else self._key, range(self.num_envs)))

    get_attr = call

    def _brief(self, env: int) -> Info:
        shard, row = self._places[env]
        return build_brief(shard.lexicons[row], shard.views.facts[row], shard.order[row, 1])

    def _key(self, env: int) -> Any:
        shard, row = self._places[env]
        world = python_world(shard.batch.state.worlds, row)
        return self.setup.plan.answer.key(world, shard.lexicons[row].index, shard.order[row, 1])

    def _with_briefs(self, info: Info) -> Info:
        while self._begun:
            info = self._add_info(info, {"brief": self._brief(env := self._begun.pop())}, env)
        return info

    def _by_env(self, actions: Any) -> Sequence[Any]:
        listed = list(
            iterate(self.action_space, actions) if isinstance(actions, Mapping) else actions
        )
        if len(listed) != self.num_envs:
            raise ValueError(f"give an action for each of {self.num_envs} envs")
        return listed

    def _assign(self, chosen: Flags, options: dict[str, Any]) -> None:
        self._begun += chosen.nonzero()[0].tolist()

    def _episode_info(self, turns: Integers) -> Info:
        return {"turn": turns}

    def _buffers(self) -> tuple[Any, Flags]:
        return np.empty((self.num_envs, self.encoding.length)), np.zeros((self.num_envs, 0), bool)

    def _report(self, reports: Records, stepped: Flags) -> Info:
        info = super()._report(reports, stepped)
        infos = {env: own for shard in self._shards for env, own in shard.infos.items()}
        for env in stepped.nonzero()[0].tolist():
            for name, value in infos[env]["outcome"].items():
                info["outcome"][name][env] = value
            if self.setup.plan.samples:
                self._add_info(info, {"passed_readings": infos[env]["passed_readings"]}, env)
        return info


@kernel
def _shuffle_rows(own: View, rows: Integers, order: Integers, shuffled: View) -> None:
    for row in rows:
        shuffle_turn(order[row], view_at(own, row), view_at(shuffled, row))


@kernel
def _play_rows(
    state: BatchState,
    rows: Integers,
    envs: Integers,
    moves: Records,
    answers: Integers,
    passed: Floats,
    reports: Records,
) -> None:
    for index, row in enumerate(rows):
        move, report = moves[index], reports[envs[row]]
        if move.verb == Verb.INTERVENE:
            share = state.worlds.rules[0].mode_caps[move.mode]
            move.value = clamp(state.views.caps[row], move.slot, move.value, share)
        while move.verb == Verb.WAIT and passed.shape[1] and wait_one_turn(state, row, move.value):
            copy_into(passed[row, move.passed], state.views.readings[row])
            move.value, move.passed = move.value - 1.0, move.passed + 1
        result = play(state, row, (move.verb, move.slot, move.value, move.mode), answers[index])
        report.reason, report.ending, report.turn = result.reason, result.ending, result.turn
        report.cost, report.score, report.reward = result.cost, result.score, result.reward
