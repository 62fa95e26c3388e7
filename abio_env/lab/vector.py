"""The native vector env for Flat ids: the whole step in compiled code, on threads."""

import operator
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.compiled import direct, kernel
from abio_env.compiled.memory import prefetch
from abio_env.lab.batch import Batch, Pool
from abio_env.lab.drafting import prefetch_world
from abio_env.lab.flat.features import encode
from abio_env.lab.flat.layout import flat_spaces
from abio_env.lab.flat.seat import Seat, act, empty_seats, seat_at, sit
from abio_env.lab.groups import refuse_empty_groups
from abio_env.lab.info_arrays import LastObservations, Words
from abio_env.lab.moves import ENDINGS, REASONS, Reason, Verb
from abio_env.lab.rules import Bench
from abio_env.reset_options import refuse_unknown_options
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup
from abio_env.tasks.world import world_at

Vectors = NDArray[np.float32]
Info = dict[str, Any]
Seeds = int | Sequence[int | None] | Integers | None  # the first env's, or one for each

_FEWEST_FOR_A_THREAD = 128  # envs; below this, handing over costs more than it saves
_REASONS, _ENDINGS = (np.array(words, object).view(Words) for words in (REASONS, ENDINGS))
_REPORT = np.dtype(
    [(name, np.int64) for name in ("reason", "ending", "turn")]
    + [(name, np.float64) for name in ("requested", "applied", "cost", "score", "reward")]
)


class Shard:
    """The episodes that one thread plays."""

    def __init__(self, setup: Setup, span: slice, pool: Pool) -> None:
        rules, count = setup.rules[0], span.stop - span.start
        self.span = span
        self.batch = Batch(setup, count, pool)
        self.seats = empty_seats(rules, count)

    def begin(self, chosen: Flags, vectors: Vectors, masks: Flags) -> None:
        rows = chosen[self.span].nonzero()[0]
        self.batch.begin(rows)
        _sit(self.batch.bench, self.seats, rows, vectors[self.span], masks[self.span])

    def show(self, chosen: Flags, vectors: Vectors, masks: Flags) -> None:
        """Write these episodes' observations again, since the caller owns the last ones."""
        rows = np.flatnonzero(chosen[self.span])
        _show(self.batch.bench, self.seats, rows, vectors[self.span], masks[self.span])

    def step(
        self, actions: Integers, skipped: Flags, reports: Records, vectors: Vectors, masks: Flags
    ) -> None:
        arrays: list[Any] = [one[self.span] for one in (actions, skipped, reports, vectors, masks)]
        _step(self.batch.bench, self.seats, *arrays)
        if skipped[self.span].any():
            self.begin(skipped, vectors, masks)


class FlatVectorEnv(VectorEnv[Vectors, Integers, Any]):
    """Many episodes of a Flat id, step for step as `SyncVectorEnv` would play them.

    An info key is present on every step, with Gymnasium's `_key` flags beside it.
    `max_episode_steps` truncates episodes as Gymnasium's `TimeLimit` does.
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        max_episode_steps: int | None = None,
        **dials: Any,
    ) -> None:
        if num_envs < 1 or (threads is not None and threads < 1):
            raise ValueError("num_envs and threads must be at least 1")
        if max_episode_steps is not None and max_episode_steps < 1:
            raise ValueError("max_episode_steps must be at least 1, or None")
        self.max_episode_steps = max_episode_steps
        self.setup = setup = get_task(task).configure(**dials)
        refuse_empty_groups(setup)
        self.num_envs = num_envs
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.single_observation_space, self.single_action_space = flat_spaces(setup.rules[0])
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        threads = threads or min(os.cpu_count() or 1, max(1, num_envs // _FEWEST_FOR_A_THREAD))
        edges = np.unique(np.linspace(0, num_envs, threads + 1, dtype=int)).tolist()
        pool = Pool(setup)
        self._shards = [Shard(setup, slice(*span), pool) for span in pairwise(edges)]
        self._threads: tuple[int, ThreadPoolExecutor] | None = None
        self._seeds: list[int | None] = [None] * num_envs
        self._seeded = np.zeros(num_envs, np.bool_)
        self._steps = np.zeros(num_envs, np.int64)
        self._ended = np.zeros(num_envs, np.bool_)
        _, self._masks = self._buffers()

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Vectors, Info]:
        refuse_unknown_options(options, ["reset_mask"])
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), np.bool_)
        count = len(seed) if np.iterable(seed) else self.num_envs
        if count != self.num_envs or chosen.shape != (self.num_envs,):
            raise ValueError(f"give a seed and a reset_mask entry for each of {self.num_envs} envs")
        if seed is not None or not self._seeded.all():
            self._seed(seed, chosen)
        self._steps[chosen] = 0
        self._seeded |= chosen
        self._ended &= ~chosen
        vectors, self._masks = self._buffers()
        self._each(Shard.begin, chosen, vectors, self._masks)
        self._each(Shard.show, ~chosen, vectors, self._masks)
        turns = np.zeros(self.num_envs, np.int64)
        return vectors, _flagged(chosen, turn=turns, action_mask=self.action_masks().view(np.int8))

    def step(self, actions: Integers) -> tuple[Vectors, Floats, Flags, Flags, Info]:
        stale = self.autoreset_mode == AutoresetMode.DISABLED and self._ended.any()
        if stale or not self._seeded.all():
            raise ResetNeeded("call reset() to begin an episode")
        actions = np.ascontiguousarray(actions, np.int64).reshape(self.num_envs)
        reports, stepped = np.zeros(self.num_envs, _REPORT), ~self._ended
        vectors, self._masks = self._buffers()
        self._each(Shard.step, actions, self._ended, reports, vectors, self._masks)
        terminated = reports["ending"] > 0
        self._steps += stepped
        truncated = self._steps >= (self.max_episode_steps or np.inf)
        ended = terminated | truncated
        self._steps[ended] = 0
        turns, everyone = reports["turn"].copy(), np.ones(self.num_envs, np.bool_)
        if self.autoreset_mode != AutoresetMode.SAME_STEP:
            self._ended = ended.copy()
            info = self._report(reports, stepped)
        else:
            info = self._report(reports, ~ended)
            if ended.any():
                info |= self._restart(reports, ended, vectors)
                turns[ended] = 0
        info |= _flagged(everyone, turn=turns, action_mask=self.action_masks().view(np.int8))
        return vectors, reports["reward"].copy(), terminated, truncated, info

    def action_masks(self) -> Flags:
        return self._masks.copy()

    @property
    def np_random_seed(self) -> tuple[int | None, ...]:  # type: ignore[override]
        """The last seed that each env was given, or drew for itself. None before its reset."""
        return tuple(self._seeds)

    def call(self, name: str) -> tuple[Any, ...]:
        """Each env's `action_masks`, `np_random_seed`, spaces, `spec`, `setup` or `render_mode`."""
        if name == "action_masks":
            return tuple(self.action_masks())
        if name == "np_random_seed":
            return self.np_random_seed
        if name in ("observation_space", "action_space"):
            return (getattr(self, f"single_{name}"),) * self.num_envs
        if name in ("spec", "setup", "render_mode", "metadata"):
            return (getattr(self, name),) * self.num_envs
        raise AttributeError(
            f'an env of the native batch has no {name!r}: try vectorization_mode="sync"'
        )

    get_attr = call

    def close_extras(self, **kwargs: Any) -> None:
        if self._threads:
            self._threads[1].shutdown(wait=False)
            self._threads = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_threads": None}

    def _seed(self, seed: Any, chosen: Flags) -> None:
        if seed is None:
            seed = [None] * self.num_envs
        elif not np.iterable(seed):
            seed = range(int(seed), int(seed) + self.num_envs)
        for shard in self._shards:
            for row in chosen[shard.span].nonzero()[0].tolist():
                index = shard.span.start + row
                given = seed[index]
                if given is None and not self._seeded[index]:
                    given = int.from_bytes(os.urandom(16))
                if given is not None:
                    shard.batch.seed(row, given)
                    self._seeds[index] = operator.index(given)
        if seed[0] is not None:
            super().reset(seed=self._seeds[0])  # for wrappers that draw from `np_random`

    def _buffers(self) -> tuple[Vectors, Flags]:
        # New ones each step, since the caller keeps the old.
        assert self.observation_space.shape is not None
        actions = int(self.single_action_space.n)  # type: ignore[attr-defined]
        return (
            np.empty(self.observation_space.shape, np.float32),
            np.zeros((self.num_envs, actions), np.bool_),
        )

    def _each(self, method: Any, *arguments: Any) -> None:
        first, *others = self._shards
        # Threads do not survive a fork, so a child process starts its own.
        if not self._threads or self._threads[0] != os.getpid():
            self._threads = os.getpid(), ThreadPoolExecutor(len(self._shards))
        futures = [self._threads[1].submit(method, shard, *arguments) for shard in others]
        method(first, *arguments)
        for future in futures:
            future.result()

    def _report(self, reports: Records, stepped: Flags) -> Info:
        outcome = _flagged(
            stepped,
            accepted=(reports["reason"] == Reason.NONE) & stepped,
            reason=_REASONS[reports["reason"] * stepped],
            requested=reports["requested"] * stepped,
            applied=reports["applied"] * stepped,
        )
        info = _flagged(stepped, outcome=outcome)
        if self.setup.dials.expose_cost:
            info |= _flagged(stepped, cost=reports["cost"] * stepped)
        ended = stepped & (reports["ending"] > 0)
        endings = _ENDINGS[reports["ending"] * ended]
        return info | _flagged(ended, score=reports["score"] * ended, terminal_reason=endings)

    def _restart(self, reports: Records, ended: Flags, vectors: Vectors) -> Info:
        """Begin again where episodes have ended, and give their last observations and infos."""
        last_vectors = np.full(self.num_envs, None, object).view(LastObservations)
        last_vectors[ended] = np.fromiter(vectors[ended], object)
        last_masks = self._masks.view(np.int8) * ended[:, None]
        last_info = self._report(reports, ended)
        last_info |= _flagged(ended, turn=reports["turn"] * ended, action_mask=last_masks)
        self._each(Shard.begin, ended, vectors, self._masks)
        return _flagged(ended, final_obs=last_vectors, final_info=last_info)


def _flagged(present: Flags, **values: Any) -> Info:
    return values | {f"_{name}": present.copy() for name in values}


@direct
@kernel
def _show(bench: Bench, seats: Seat, rows: Integers, vectors: Vectors, masks: Flags) -> None:
    for row in rows:
        seat = seat_at(seats, row)
        encode(seat.shuffled, seat.memory, bench.worlds.rules[0], vectors[row], masks[row])


@direct
@kernel
def _sit(bench: Bench, seats: Seat, rows: Integers, vectors: Vectors, masks: Flags) -> None:
    for row in rows:
        seat = seat_at(seats, row)
        prefetch(seat.shuffled.slots)
        prefetch(seat.memory.vector)
        prefetch(vectors[row])
        sit(bench, row, seat)
        encode(seat.shuffled, seat.memory, bench.worlds.rules[0], vectors[row], masks[row])


@direct
@kernel
def _step(
    bench: Bench,
    seats: Seat,
    actions: Integers,
    skipped: Flags,
    reports: Records,
    vectors: Vectors,
    masks: Flags,
) -> None:
    for row in range(len(actions)):
        if skipped[row]:
            continue
        seat, report = seat_at(seats, row), reports[row]
        # These arrive while the solver works.
        prefetch(seat.memory.vector)
        prefetch(seat.memory.notes)
        prefetch(vectors[row])
        prefetch_world(world_at(bench.worlds, min(row + 1, len(actions) - 1)))
        (verb, _, value, requested), result = act(bench, row, seat, actions[row])
        report.reason, report.ending, report.turn = result.reason, result.ending, result.turn
        report.cost, report.score, report.reward = result.cost, result.score, result.reward
        if verb == Verb.INTERVENE:
            report.requested = requested
            report.applied = value if result.reason == Reason.NONE else 0.0
        encode(seat.shuffled, seat.memory, bench.worlds.rules[0], vectors[row], masks[row])
