"""The bare Gymnasium env: a batch of one, in structural ids, with no clamp and no audit."""

from functools import partial
from typing import Any, ClassVar

import gymnasium
import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.network import Network
from abio_env.expressions.program import STATES, sections
from abio_env.lab.actions import lexicon
from abio_env.lab.batch.drafting import python_world
from abio_env.lab.batch.episodes import Batch
from abio_env.lab.batch.groups import refuse_empty_groups
from abio_env.lab.moves import ENDINGS, Ending, Move, Verb
from abio_env.lab.record import journal
from abio_env.lab.record.entries import StepEntry
from abio_env.lab.rules.playing import play, wait_one_turn
from abio_env.lab.rules.state import BatchState, Result
from abio_env.lab.view import View, as_observation, view_space
from abio_env.reset_options import refuse_unknown_options
from abio_env.tasks.answers.kind import Marks
from abio_env.tasks.dials import validate
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup
from abio_env.tasks.world import World, structural_name

Observation = dict[str, Floats]
Info = dict[str, Any]
StepResult = tuple[Observation, float, bool, bool, Info]

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
_ONLY_ROW = np.zeros(1, np.int64)


class LabEnv(gymnasium.Env[Observation, Any], journal.NamedLayer):
    """One episode at a time of any task. Keyword arguments are its dials.

    `state`, `world`, `network`, `metrics`, `truth` and `transcript` are not for an agent's eyes.
    """

    metadata: ClassVar[dict[str, Any]] = METADATA  # type: ignore[misc]

    def __init__(
        self, task: str, render_mode: str | None = None, *, with_brief: bool = True, **dials: Any
    ) -> None:
        if render_mode not in (None, *METADATA["render_modes"]):
            raise ValueError(f"render_mode must be ansi or rgb_array, not {render_mode!r}")
        if "frameskip" in dials:  # TorchRL offers it to every env, and withdraws it on these words
            raise TypeError("got an unexpected keyword argument 'frameskip'")
        self.render_mode = render_mode
        self._task, self._dials = task, dials
        self._batches: dict[int | None, Batch] = {None: self._batch_for(dials)}  # by level
        self._level: int | None = None
        self._world: World | None = None
        self._use(None)
        self._journal: list[StepEntry] = []
        self._raw_entries: list[tuple[Any, ...]] = []  # made into the journal when it is read
        self._with_brief = with_brief
        self.passed: list[Floats] = []
        self.marks: Marks | None = None
        self._seeded = self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        self.begin(seed, options)
        info: Info = {"turn": 0}
        if self._with_brief:
            info["brief"] = self.brief
        return as_observation(self.view), info

    def step(self, action: Any) -> StepResult:
        self.require_episode()
        move, self.passed = self.lexicon.parse(action), []
        harm_before = float(self.episode["harm"])
        verb, slot, value, mode = move.request
        value = self._wait_but_one_turn(value) if verb == Verb.WAIT else value
        result = play(
            self.state, 0, (verb, slot, value, mode), self.setup.answer_slots(move.answer)
        )
        result = result._replace(cost=float(self.episode["harm"]) - harm_before)
        if result.ending == Ending.COMMITTED:
            result = self._graded(move, result)
        info = self.record(move, result)
        if self.setup.plan.samples:
            info["passed_readings"] = self.passed_readings
        return as_observation(self.view), result.reward, not self._running, False, info

    def begin(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        """Reset, and observe nothing."""
        refuse_unknown_options(options)
        if seed is not None or not self._seeded:
            super().reset(seed=seed)
            self._batch.seed(0, int.from_bytes(self.np_random.bytes(16)) if seed is None else seed)
            self._seeded = True
        self._batch.begin(_ONLY_ROW)
        self._running = True
        table = self.state.views.slots[0].copy()
        self.lexicon = lexicon.Lexicon(self.setup, table, self._structural_names)
        self._journal, self._raw_entries, self.passed, self.marks = [], [], [], None
        self._log(None, None)

    def choose_level(self, level: int | None) -> None:
        """Set the dial `level` for the episodes to come, or with None, go back to the env's own.

        The spaces change with it, so only a view whose own spaces do not may offer this.
        """
        if level is not None:
            level = vars(validate(get_task(self._task).dials, {"level": level}))["level"]
        if level not in self._batches:
            self._batches[level] = self._batch_for(self._dials | {"level": level})
        if level != self._level:
            self._batches[level].state.episodes[:] = self.state.episodes  # to keep one seed chain
            self._use(level)
            self._running = False

    def require_episode(self) -> None:
        if not self._running:
            raise gymnasium.error.ResetNeeded("call reset() to begin an episode")

    def record(self, move: tuple[Any, ...], result: tuple[Any, ...]) -> Info:
        """Enter a Move and its Result, or tuples of their fields, and give the step's info."""
        self._log(move, result)
        _, ending, turn, _, cost, score, _ = result
        info: Info = {"turn": turn, "outcome": journal.outcome(move, result)}
        if self.setup.dials.expose_cost:
            info["cost"] = cost
        if ending:
            self._running = False
            info["score"], info["terminal_reason"] = score, ENDINGS[ending]
        return info

    def __getstate__(self) -> dict[str, Any]:
        # A copy of a view would no longer follow its array, and a closure cannot be pickled.
        marks = self.marks and self.marks._replace(metrics=partial(dict, self.marks.metrics()))
        return vars(self) | {"marks": marks, "_world": None}

    def render(self) -> Any:
        return self.render_view()

    @property
    def lab(self) -> "LabEnv":
        return self

    @property
    def journal(self) -> list[StepEntry]:
        for move, result, *rest in self._raw_entries:
            self._journal.append(StepEntry(move and Move(*move), result and Result(*result), *rest))
        self._raw_entries.clear()
        return self._journal

    @property
    def state(self) -> BatchState:
        return self._batch.state

    @property
    def view(self) -> View:
        return View(*[array[0] for array in self.state.views])

    @property
    def world(self) -> World:
        self._world = self._world or python_world(self.state.worlds, 0)
        return self._world

    @property
    def terms(self) -> Any:
        return self.state.worlds.terms[0]

    @property
    def episode(self) -> Any:
        return self.state.episodes[0]

    def network(self) -> Network:
        """A copy of the true chemistry, as it stands now."""
        world = self.world
        end = sections(world.program).breaks if self.setup.plan.drafts_program else None
        program = world.program[:end].copy()
        rows = world.controls if len(world.controls) else world.reactions
        used = int(program[STATES]) if len(program) else len(world.levels)
        levels, homes = world.levels[:used].copy(), world.compartments[:used].copy()
        volumes = world.volumes[: homes.max() + 1].copy()
        return Network(levels, np.array(rows), homes, volumes, program)

    def metrics(self) -> dict[str, float]:
        """The episode so far, in numbers. Goal and harm stand apart."""
        return journal.metrics(self)

    def _batch_for(self, dials: dict[str, Any]) -> Batch:
        setup = get_task(self._task).configure(**dials)
        refuse_empty_groups(setup)
        return Batch(setup, 1)

    def _use(self, level: int | None) -> None:
        self._level, self._batch, self._world = level, self._batches[level], None
        self.setup, rules = self._batch.setup, self._batch.setup.rules[0]
        self.observation_space = view_space(rules)
        self.action_space = lexicon.action_space(self.setup)
        self.turn_length = self.setup.plan.turn_length
        self.molecule_ids = [structural_name(index) for index in range(rules["all_species"])]
        self.reaction_ids = [f"reaction_{index}" for index in range(rules["all_reactions"])]
        self.order = np.tile(np.arange(rules["slots"]), (2, 1))

    def _wait_but_one_turn(self, duration: float) -> float:
        """Go through all turns of a Wait but the last, keep their readings, and return the rest."""
        while duration > 1 and wait_one_turn(self.state, 0, duration):
            self.passed.append(self.state.views.readings[0].copy())
            duration -= 1.0
        return duration

    def _graded(self, move: Move, result: Result) -> Result:
        self.marks = self.setup.plan.answer.grade(self.world, move.answer)
        if self.marks is None:
            return result
        score, closeness, _ = self.marks
        self.episode["goal"] = self.episode["score"] = score
        reward = (score + closeness) / 2 if self.setup.dials.reward == "shaped" else score
        return result._replace(score=score, reward=result.reward + reward)

    def _log(self, move: tuple[Any, ...] | None, result: tuple[Any, ...] | None) -> None:
        worlds, _, views, _ = self._batch.state
        levels, readings = worlds.levels.flatten(), views.readings.flatten()
        self._raw_entries.append((move, result, levels, readings, self.passed))

    def _structural_names(self, setup: Setup, table: Floats) -> list[str]:
        return self.molecule_ids[: setup.plan.molecules] + self.reaction_ids[: setup.plan.reactions]
