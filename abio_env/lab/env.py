"""The bare Gymnasium env: a batch of one, in structural ids, with no clamp and no audit."""

from typing import Any, ClassVar

import gymnasium
import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING, Network
from abio_env.lab import journal, lexicon
from abio_env.lab.batch import Batch
from abio_env.lab.drafting import python_world
from abio_env.lab.groups import refuse_empty_groups
from abio_env.lab.journal import Entry
from abio_env.lab.moves import ENDINGS, Move
from abio_env.lab.rules import Bench, Result, play
from abio_env.lab.view import View, as_observation, view_space
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup
from abio_env.tasks.world import World

Observation = dict[str, Floats]
Info = dict[str, Any]
Step = tuple[Observation, float, bool, bool, Info]

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
_ONLY_ROW = np.zeros(1, np.int64)


class LabEnv(gymnasium.Env[Observation, Any], journal.Speaker):
    """One episode at a time of any task. Keyword arguments are its dials.

    `bench`, `world`, `network`, `metrics`, `truth` and `transcript` are not for an agent's eyes.
    """

    metadata: ClassVar[dict[str, Any]] = METADATA  # type: ignore[misc]

    def __init__(
        self, task: str, render_mode: str | None = None, *, with_brief: bool = True, **dials: Any
    ) -> None:
        if render_mode not in (None, *METADATA["render_modes"]):
            raise ValueError(f"render_mode must be ansi or rgb_array, not {render_mode!r}")
        self.render_mode = render_mode
        self.setup = setup = get_task(task).configure(**dials)
        refuse_empty_groups(setup)
        rules = setup.rules[0]
        self.observation_space = view_space(rules)
        self.action_space = lexicon.action_space(setup)
        self.turn_length = setup.plan.turn_length
        self.molecule_ids = [f"species_{index}" for index in range(rules["all_species"])]
        self.reaction_ids = [f"reaction_{index}" for index in range(rules["all_reactions"])]
        self.order = np.tile(np.arange(rules["molecules"] + rules["reactions"]), (2, 1))
        self._journal: list[Entry] = []
        self._jottings: list[tuple[Any, ...]] = []  # entries that nobody has asked for yet
        self._with_brief = with_brief
        self._batch = Batch(setup, 1)
        self._no_answer = np.full(rules["longest_answer"], NOTHING)
        self._seeded = self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        self.begin(seed)
        info: Info = {"turn": 0}
        if self._with_brief:
            info["brief"] = self.brief
        return as_observation(self.view), info

    def step(self, action: Any) -> Step:
        self.require_episode()
        move = self.lexicon.parse(action)
        answer = self._no_answer if move.answer is None else move.answer
        result = play(self.bench, 0, move.verb, move.slot, move.value, answer)
        info = self.record(move, result)
        return as_observation(self.view), result.score, not self._running, False, info

    def begin(self, seed: int | None) -> None:
        """Reset, and observe nothing."""
        if seed is not None or not self._seeded:
            super().reset(seed=seed)
            self._batch.seed(0, int.from_bytes(self.np_random.bytes(16)) if seed is None else seed)
            self._seeded = True
        self._batch.begin(_ONLY_ROW)
        self._running = True
        table = self.bench.views.slots[0].copy()
        self.lexicon = lexicon.Lexicon(self.setup, table, self._structural_names)
        self._journal, self._jottings = [], []
        self._jot(None, None)

    def require_episode(self) -> None:
        if not self._running:
            raise gymnasium.error.ResetNeeded("call reset() to begin an episode")

    def record(self, move: tuple[Any, ...], result: tuple[Any, ...]) -> Info:
        """Enter a Move and its Result, or tuples of their fields, and give the step's info."""
        self._jot(move, result)
        _, ending, turn, _, cost, score = result
        info: Info = {"turn": turn, "outcome": journal.outcome(move, result)}
        if self.setup.dials.expose_cost:
            info["cost"] = cost
        if ending:
            self._running = False
            info["score"], info["terminal_reason"] = score, ENDINGS[ending]
        return info

    def render(self) -> Any:
        return self.render_view()

    @property
    def lab(self) -> "LabEnv":
        return self

    @property
    def journal(self) -> list[Entry]:
        for move, result, *state in self._jottings:
            self._journal.append(Entry(move and Move(*move), result and Result(*result), *state))
        self._jottings.clear()
        return self._journal

    @property
    def bench(self) -> Bench:
        return self._batch.bench

    @property
    def view(self) -> View:
        return View(*[array[0] for array in self.bench.views])

    @property
    def world(self) -> World:
        return python_world(self.bench.worlds, 0)

    @property
    def terms(self) -> Any:
        return self.bench.worlds.terms[0]

    @property
    def episode(self) -> Any:
        return self.bench.episodes[0]

    def network(self) -> Network:
        """A copy of the true chemistry, as it stands now."""
        world = self.world
        volumes = world.volumes[: world.compartments.max() + 1]
        reactions, homes = np.array(world.reactions), world.compartments.copy()
        return Network(world.levels.copy(), reactions, homes, volumes.copy(), world.program)

    def metrics(self) -> dict[str, float]:
        """The episode so far, in numbers. Goal and harm stand apart."""
        return journal.metrics(self)

    def _jot(self, move: tuple[Any, ...] | None, result: tuple[Any, ...] | None) -> None:
        worlds, _, views, _ = self._batch.bench
        self._jottings.append((move, result, worlds.levels.flatten(), views.readings.flatten()))

    def _structural_names(self, setup: Setup, table: Floats) -> list[str]:
        return self.molecule_ids[: setup.plan.molecules] + self.reaction_ids[: setup.plan.reactions]
