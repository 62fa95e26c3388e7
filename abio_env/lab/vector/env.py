"""The native vector env: the whole step in compiled code, on threads."""

import operator
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.lab.batch.episodes import WorldPool
from abio_env.lab.batch.groups import refuse_empty_groups
from abio_env.lab.flat.encoding import FlatEncoding
from abio_env.lab.moves import ENDINGS, REASONS, Reason
from abio_env.lab.numeric.compiled_wrappers import REPORT
from abio_env.lab.numeric.encoding import Encoding
from abio_env.lab.vector.info_arrays import LastObservations, Words
from abio_env.lab.vector.shard import Shard
from abio_env.reset_options import refuse_unknown_options
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup

Vectors = NDArray[np.float32]
Info = dict[str, Any]
Seeds = int | Sequence[int | None] | Integers | None  # the first env's, or one for each

_REASONS, _ENDINGS = (np.array(words, object).view(Words) for words in (REASONS, ENDINGS))


class NativeVectorEnv(VectorEnv[Any, Integers, Any]):
    """Many episodes of one id, step for step as `SyncVectorEnv` would play them.

    An info key is present on every step, with Gymnasium's `_key` flags beside it.
    `max_episode_steps` truncates episodes as Gymnasium's `TimeLimit` does.
    """

    _OPTIONS: ClassVar[tuple[str, ...]] = ("reset_mask",)
    _SHARD: ClassVar[type[Shard]] = Shard
    _FEWEST_FOR_A_THREAD: ClassVar[int] = 128  # with fewer envs, handing over is a loss

    def __init__(
        self,
        task: Any,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        if num_envs < 1 or (threads is not None and threads < 1):
            raise ValueError("num_envs and threads must be at least 1")
        if max_episode_steps is not None and max_episode_steps < 1:
            raise ValueError("max_episode_steps must be at least 1, or None")
        self.max_episode_steps = max_episode_steps
        self.setup, self.encoding = self._configure(task, **arguments)
        refuse_empty_groups(self.setup)
        self.num_envs = num_envs
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode, "render_modes": []}
        self.single_observation_space = self.encoding.observation_space
        self.single_action_space = self.encoding.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        useful = max(1, num_envs // self._FEWEST_FOR_A_THREAD)
        self._thread_count = min(threads or min(os.cpu_count() or 1, useful), num_envs)
        self._shards: list[Shard] = []
        self._places: dict[int, tuple[Shard, int]] = {}  # each env's shard, and its row there
        self._make_shards()
        self._threads: tuple[int, ThreadPoolExecutor] | None = None
        self._seeds: list[int | None] = [None] * num_envs
        self._seeded = np.zeros(num_envs, np.bool_)
        self._steps = np.zeros(num_envs, np.int64)
        self._ended = np.zeros(num_envs, np.bool_)
        _, self._masks = self._buffers()

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        refuse_unknown_options(options, self._OPTIONS)
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), np.bool_)
        count = len(seed) if np.iterable(seed) else self.num_envs
        if count != self.num_envs or chosen.shape != (self.num_envs,):
            raise ValueError(f"give a seed and a reset_mask entry for each of {self.num_envs} envs")
        if seed is not None or not self._seeded.all():
            self._seed(seed, chosen)
        self._assign(chosen, options or {})
        self._steps[chosen] = 0
        self._seeded |= chosen
        self._ended &= ~chosen
        vectors, self._masks = self._buffers()
        self._each("begin", chosen, vectors, self._masks)
        self._each("show", ~chosen, vectors, self._masks)
        info = _flagged(chosen, **self._episode_info(np.zeros(self.num_envs, np.int64)))
        return self.encoding.observation(vectors), info

    def step(self, actions: Integers) -> tuple[Any, Floats, Flags, Flags, Info]:
        stale = self.autoreset_mode == AutoresetMode.DISABLED and self._ended.any()
        if stale or not self._seeded.all():
            raise ResetNeeded("call reset() to begin an episode")
        actions = self._by_env(actions)
        reports, stepped = np.zeros(self.num_envs, REPORT), ~self._ended
        vectors, self._masks = self._buffers()
        self._assign(self._ended, {})
        self._each("step", actions, self._ended, reports, vectors, self._masks)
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
        info |= _flagged(everyone, **self._episode_info(turns))
        observations = self.encoding.observation(vectors)
        return observations, reports["reward"].copy(), terminated, truncated, info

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

    def _configure(self, task: Any, **arguments: Any) -> tuple[Setup, Encoding]:
        """The task with its dials set, and the view's encoding."""
        raise NotImplementedError

    def _make_shards(self) -> None:
        """Share the envs among the threads."""
        pool = WorldPool(self.setup)
        for envs in np.array_split(np.arange(self.num_envs), self._thread_count):
            self._shards.append(shard := self._SHARD(pool, self.encoding, envs))
            self._places |= {env: (shard, row) for row, env in enumerate(envs.tolist())}

    def _by_env(self, actions: Any) -> Any:
        return np.ascontiguousarray(actions, np.int64).reshape(self.num_envs)

    def _assign(self, chosen: Flags, options: dict[str, Any]) -> None:
        """Called before these envs begin an episode, for a batch that moves them between tasks."""

    def _episode_info(self, turns: Integers) -> Info:
        """What the info says of each env's episode, after a reset as after a step."""
        return {"turn": turns, "action_mask": self.action_masks().view(np.int8)}

    def _seed_one(self, env: int, seed: int) -> None:
        shard, row = self._places[env]
        shard.batch.seed(row, seed)

    def _seed(self, seed: Any, chosen: Flags) -> None:
        if seed is None:
            seed = [None] * self.num_envs
        elif not np.iterable(seed):
            seed = range(int(seed), int(seed) + self.num_envs)
        for env in chosen.nonzero()[0].tolist():
            given = seed[env]
            if given is None and not self._seeded[env]:
                given = int.from_bytes(os.urandom(16))
            if given is not None:
                self._seed_one(env, given)
                self._seeds[env] = operator.index(given)
        if seed[0] is not None:
            super().reset(seed=self._seeds[0])  # for wrappers that draw from `np_random`

    def _buffers(self) -> tuple[Vectors, Flags]:
        # New ones each step, since the caller keeps the old.
        return (
            np.empty((self.num_envs, self.encoding.length), np.float32),
            np.zeros((self.num_envs, self.encoding.action_space.n), np.bool_),
        )

    def _each(self, method: str, *arguments: Any) -> None:
        """Call a method of every shard, on threads."""

        def work(thread: int) -> None:
            for shard in self._shards[thread :: self._thread_count]:
                getattr(shard, method)(*arguments)

        # Threads do not survive a fork, so a child process starts its own.
        if not self._threads or self._threads[0] != os.getpid():
            self._threads = os.getpid(), ThreadPoolExecutor(self._thread_count)
        futures = [self._threads[1].submit(work, thread) for thread in range(1, self._thread_count)]
        work(0)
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
        last_seen = np.full(self.num_envs, None, object).view(LastObservations)
        last_seen[ended] = np.fromiter(map(self.encoding.observation, vectors[ended]), object)
        episode = self._episode_info(reports["turn"].copy())
        for values in episode.values():
            values[~ended] = 0
        last_info = self._report(reports, ended) | _flagged(ended, **episode)
        self._assign(ended, {})
        self._each("begin", ended, vectors, self._masks)
        return _flagged(ended, final_obs=last_seen, final_info=last_info)


class FlatVectorEnv(NativeVectorEnv):
    """The native batch of a Flat id. Keyword arguments are its dials."""

    def _configure(self, task: str, **dials: Any) -> tuple[Setup, Encoding]:
        setup = get_task(task).configure(**dials)
        return setup, FlatEncoding(setup)


def _flagged(present: Flags, **values: Any) -> Info:
    return values | {f"_{name}": present.copy() for name in values}
