"""What the built-in agents share: the typed view, and actions by slot."""

from typing import Any, NamedTuple

import numpy as np

from abio_baselines.context import AgentContext
from abio_env import Intervene, Measure, Wait
from abio_env.arrays import Floats, Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.actions.verbs import Action
from abio_env.lab.moves import Verb
from abio_env.lab.record.notebook import Notebook
from abio_env.lab.view import Column, SampleStatus, Status, View
from abio_env.tasks.answers.kind import AnswerKind, kind_named


class Experiment(NamedTuple):
    """An action that takes one turn: a Measure of `slot`, an Intervene to `value`, or a Wait."""

    verb: Verb
    slot: int = NOTHING
    value: float = 0.0


WAIT = Experiment(Verb.WAIT)


class TypedAgent:
    """Plays one episode after another. A subclass writes `decide`."""

    view: View
    brief: dict[str, Any]
    names: list[str]  # by slot
    last: Experiment | None  # what the last turn really did; None on the first
    data: Notebook  # this episode's experiments and readings, where the task has samples

    def __init__(self, context: AgentContext) -> None:
        self.random = np.random.default_rng(context.seed)

    def act(self, observation: dict[str, Floats], info: dict[str, Any]) -> Action:
        if "brief" in info:
            self.brief, self.names, self.last = info["brief"], info["brief"]["slots"], None
        self.view = self.see(observation)
        if "passed_readings" in info:
            self.data.enter(self._action, self.view.readings, info)
        if "brief" in info:
            if "samples" in self.brief:
                self.data = Notebook(self.brief)
            self.begin()
        elif not info["outcome"]["accepted"]:
            self.last = WAIT
        self._action: Action = self._as_action(self.decide())
        return self._action

    def overrule(self, action: Action) -> None:
        """Take it that the lab was given this action, in place of the last that `act` chose."""
        self._action, self.last = action, WAIT
        if isinstance(action, Measure):
            self.last = Experiment(Verb.MEASURE, self.names.index(action.probe))
        elif isinstance(action, Intervene):
            self._as_action(action)

    def _as_action(self, decision: Experiment | Action) -> Action:
        if isinstance(decision, Intervene):  # the way to hold, feed or release
            self.last = Experiment(Verb.INTERVENE, self.names.index(decision.lever), decision.value)
        if not isinstance(decision, Experiment):
            return decision
        if decision.verb == Verb.INTERVENE:
            cap = self.view.slots[decision.slot, Column.CAP]
            self.last = decision._replace(value=float(min(decision.value, cap)))
            return Intervene(self.names[decision.slot], self.last.value)
        self.last = decision
        return Measure(self.names[decision.slot]) if decision.verb == Verb.MEASURE else Wait()

    def see(self, observation: dict[str, Floats]) -> View:
        """What the agent takes from an observation."""
        return View(**observation)

    def begin(self) -> None:
        """Called at the start of each episode, before `decide`."""

    def decide(self) -> Experiment | Action:
        raise NotImplementedError

    @property
    def turns_left(self) -> int:
        return int(self.view.status[Status.TURNS_LEFT])

    @property
    def kind(self) -> type[AnswerKind]:
        return kind_named(self.brief["answer"]["kind"])

    @property
    def must_answer(self) -> bool:
        return bool(self.view.status[Status.LAST_TURN]) and self.kind.traits.has_answer

    @property
    def floors(self) -> Floats:
        """By molecule, the level below which it reads 0. Zero where its start is not disclosed."""
        starts = self.view.slots[: len(self.view.readings), Column.NOMINAL]
        return np.asarray(self.brief.get("detection_floor", 0.0) * starts)

    def having(self, column: Column) -> Integers:
        """The slots that have something in a column."""
        return self.view.slots[:, column].nonzero()[0]

    def playing(self, role: str) -> int:
        """The slot of a public role that has one member."""
        return self.names.index(self.brief["roles"][role])

    def probes(self) -> Integers:
        """The molecules that Measure takes and that the budget can pay for."""
        slots = self.having(Column.PROBE)
        return slots[
            (slots < len(self.view.readings)) & self._affords("measure") & self._sample_lives
        ]

    def levers(self) -> Integers:
        """The levers that can be set now."""
        slots = (self.view.caps * self._affords("intervene")).nonzero()[0]
        return slots[(slots >= len(self.view.readings)) | self._sample_lives]

    def attainable(self, slot: int, value: float) -> float:
        """The nearest value that a lever can be given. The Graph view's teacher narrows this."""
        return value

    def random_experiment(self) -> Experiment:
        """A legal Measure or Intervene, with even odds."""
        probes, levers = self.probes(), self.levers()
        if len(levers) and (not len(probes) or self.random.random() < 0.5):
            lever = int(self.random.choice(levers))
            return Experiment(Verb.INTERVENE, lever, self.random.uniform(0, self.view.caps[lever]))
        return Experiment(Verb.MEASURE, int(self.random.choice(probes))) if len(probes) else WAIT

    @property
    def _sample_lives(self) -> bool:
        return "samples" not in self.brief or bool(self.view.status[SampleStatus.TURNS_LEFT])

    def _affords(self, verb: str) -> bool:
        return bool(self.brief["costs"][verb] <= self.view.status[Status.BUDGET_LEFT])
