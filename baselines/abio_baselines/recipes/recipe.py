"""What the recipes share: knobs, and the steps of which a script is made."""

from collections.abc import Generator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar

import numpy as np

from abio_baselines.context import AgentContext
from abio_baselines.recipes.influence import InfluenceGraph
from abio_baselines.typed_agent import WAIT, Experiment, TypedAgent
from abio_env import Commit
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, Status
from abio_env.tasks.world import LEVER_RANGE

Result = TypeVar("Result")
Steps = Generator[Experiment, None, Result]
Knobs = Mapping[str, Sequence[Any]]  # each knob's settings, the usual one first
Starts = Sequence[Mapping[str, Any]]  # scripts to tune from, as changes to the usual settings


class Recipe(TypedAgent):
    """Follows `script` for as long as turns and budget allow, and then commits `answer`."""

    KIND: ClassVar[str]  # of the answers that it gives
    KNOBS: ClassVar[Knobs]
    STARTS: ClassVar[Starts] = ({},)
    title: str  # what its script is called

    def __init__(self, context: AgentContext, **settings: Any) -> None:
        super().__init__(context)
        usual = {name: values[0] for name, values in self.KNOBS.items()}
        self.knobs = SimpleNamespace(**usual | settings)

    @classmethod
    def suits(cls, brief: Mapping[str, Any]) -> bool:
        return bool(brief["answer"]["kind"] == cls.KIND)

    def script(self) -> Steps[None]:
        raise NotImplementedError

    def answer(self) -> Any:
        return None

    def begin(self) -> None:
        slots, self.molecules = self.view.slots, len(self.view.readings)
        self.graph = InfluenceGraph(slots)
        # By slot: the disclosed level or rate, or failing that what a cap or a reading suggests.
        self.usual = np.abs(slots[:, Column.NOMINAL])
        for guess in (slots[:, Column.CAP] / LEVER_RANGE, np.abs(self.view.readings), [1.0]):
            self.usual = np.where(self.usual > 0, self.usual, np.resize(guess, len(slots)))
        self.settings: dict[int, float] = {}  # of the rates that have been moved
        self._steps = self.script()

    def decide(self) -> Experiment | Commit:
        step = next(self._steps, None)  # even on the last turn, so that its readings are taken in
        return Commit(self.answer()) if step is None or self.must_answer else step

    def shifts(self, from_model: bool = False) -> Floats:
        """By molecule, how far it reads from rest or from the model, in resting levels."""
        usual = self.usual[: self.molecules]
        expected = np.where(self.view.expected > 0, self.view.expected, usual)
        shifts = (self.view.readings - (expected if from_model else usual)) / usual
        return np.where(self.view.noise > 0, shifts, 0.0)

    def dosed(self, lever: int, dose: float) -> float:
        """A lever's value: its cap at a dose of 1, its usual value at 0, and nothing at -1."""
        usual = float(self.usual[lever])
        room = self.view.slots[lever, Column.CAP] - usual if dose > 0 else usual
        return usual + float(room) * max(-1.0, min(dose, 1.0))

    def dose(self, lever: int, dose: float) -> Steps[None]:
        """Set a lever, unless it is a rate that is so already, or cannot be set."""
        if self.settings.get(lever, 0.0) != dose and lever in self.levers():
            if lever >= self.molecules:
                self.settings[lever] = dose
            yield Experiment(Verb.INTERVENE, lever, self.dosed(lever, dose))

    def wait(self, turns: int) -> Steps[None]:
        for _ in range(turns):
            yield WAIT

    def measure(self, molecule: int) -> Experiment:
        return Experiment(Verb.MEASURE, molecule) if molecule in self.probes() else WAIT

    def can_spare(self, turns: int, interventions: int) -> bool:
        """Whether more than so many turns are left, and the price of so many interventions."""
        price = interventions * self.brief["costs"]["intervene"]
        return self.turns_left > turns and bool(self.view.status[Status.BUDGET_LEFT] >= price)

    def candidates(self) -> list[int]:
        return [self.names.index(name) for name in self.brief["answer"]["candidates"]]

    def role(self, *roles: str) -> list[int]:
        """The slot of the first of these roles that is public and has one member, if any is."""
        names = (self.brief["roles"].get(role) for role in roles)
        return [self.names.index(name) for name in names if name and name in self.names][:1]
