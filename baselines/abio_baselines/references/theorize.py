"""Dose each molecule in turn, and then search for the equations that fit."""

from collections.abc import Callable

import numpy as np

from abio_baselines.context import AgentContext
from abio_baselines.inference.theorist.notebook import Notebook
from abio_baselines.scientist import Scientist, reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env import Commit
from abio_env.arrays import Floats
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.moves import Verb
from abio_env.lab.view import SampleStatus, Status
from abio_env.tasks.registry import get_task

_LOW = 0.05  # of a resting level: a population that is set to zero would never come back


@reference_for("theorize")
class Theorist(Scientist):
    """Its experiments draw on no random number, so other fitters can be given the same data."""

    def begin(self) -> None:
        self.notebook = Notebook(self.brief)
        self._slots = [self.names.index(name) for name in self.notebook.names]
        self._sample, self._turns = 0, self.brief["samples"]["turns"]
        self._raised, self._lowered, self._measured = np.zeros((3, len(self._slots)))
        # Lowering goes through the molecules from the other end, to pair each with another.
        self._lowered[:] = np.linspace(0.5, 0.0, len(self._slots))
        self._chosen: int | None = None
        self._schedule = self._plan()

    @property
    def _turn(self) -> int:
        """Of this sample."""
        return int(self._turns - self.view.status[SampleStatus.TURNS_LEFT])

    def learn(self, experiment: Experiment | None) -> None:
        if experiment and experiment.verb == Verb.INTERVENE:
            if self.names[experiment.slot] == SAMPLE:
                self._sample += 1
                self._schedule = self._plan()
            else:
                which = self._slots.index(experiment.slot)
                dose = experiment.value / self.notebook.rest[which]
                self.notebook.doses[self._sample, self._turn - 1, which] = dose
        if self._turn:
            readings, noise = self.view.readings[self._slots], self.view.noise[self._slots]
            self.notebook.enter(self._sample, self._turn - 1, readings, noise)

    def decide(self) -> Experiment | Commit:
        self.learn(self.last)
        spent = self._turn == self._turns
        fresh = [slot for slot in self.levers() if self.names[slot] == SAMPLE]
        if self.must_answer or (spent and (not fresh or self.manner == "watcher")):
            return Commit(self.answer())
        if spent:
            return Experiment(Verb.INTERVENE, fresh[0], 1.0)
        return WAIT if self.manner == "watcher" else self.design()

    def design(self) -> Experiment:
        step = self._schedule.get(self._turn)
        return step() if step else WAIT

    def answer(self) -> list[str]:
        from abio_baselines.inference.theorist.search import find_model  # it brings much of SciPy

        return find_model(self.notebook, self.random).written(self.notebook)

    def _plan(self) -> dict[int, Callable[[], Experiment]]:
        """This sample's share of the budget, by turn: three doses first, and the rest on Measures.

        A tinkerer spends the same, at random times and on random doses and probes.
        """
        costs, left = self.brief["costs"], int(self.view.status[SampleStatus.SAMPLES_LEFT])
        money, dose = self.view.status[Status.BUDGET_LEFT], costs["intervene"]
        while left and money < (4 * left + 3) * dose:  # a sample is not worth fetching undosed
            left -= 1
        purse = (money - left * dose) / (left + 1)
        doses = {0: self._raise, 1: self._sustain, 6: self._lower}
        wishes = [(turn, step, costs["intervene"]) for turn, step in doses.items()]
        wishes += [
            (turn, self._measure, costs["measure"]) for turn in (4, 9, 2, 11, 7, 3, 5, 8, 10)
        ]
        schedule = {}
        for turn, step, cost in wishes:
            if cost <= purse + 1e-9:
                schedule[turn], purse = step, purse - cost
        if self.manner == "tinkerer":
            turns = self.random.permutation(self._turns).tolist()
            at_random = [self._any_dose if turn in doses else self._any_probe for turn in schedule]
            return dict(zip(turns, at_random, strict=False))
        return schedule

    def _raise(self) -> Experiment:
        self._chosen = self._least(self._raised)
        return self._sustain()

    def _sustain(self) -> Experiment:
        """A second dose, since a slow unseen molecule takes a while to stir."""
        if self._chosen is None or self._slots[self._chosen] not in self.levers():
            return WAIT
        return Experiment(Verb.INTERVENE, self._slots[self._chosen], np.inf)

    def _lower(self) -> Experiment:
        """Raise a molecule that no sample will begin with, or else lower one."""
        left = int(self.view.status[SampleStatus.SAMPLES_LEFT])
        if np.count_nonzero(self._raised == 0) > left:
            return self._raise()
        if (which := self._least(self._lowered)) is None:
            return WAIT
        return Experiment(Verb.INTERVENE, self._slots[which], _LOW * self.notebook.rest[which])

    def _measure(self) -> Experiment:
        """Far from rest a reading says most, unless that molecule has had its share."""
        levels = self.view.readings[self._slots] / self.notebook.rest
        merit = np.abs(np.log(levels + 0.2) - np.log(1.2)) / (1 + self._measured)
        if self._slots[which := int(merit.argmax())] not in self.probes():
            return WAIT
        self._measured[which] += 1
        return Experiment(Verb.MEASURE, self._slots[which])

    def _least(self, counts: Floats) -> int | None:
        """The lever that has been set least often in this way, which is then counted."""
        usable = [which for which, slot in enumerate(self._slots) if slot in self.levers()]
        if not usable:
            return None
        counts[which := min(usable, key=lambda each: counts[each])] += 1
        return which

    def _any_dose(self) -> Experiment:
        if not (levers := [slot for slot in self.levers() if slot in self._slots]):
            return WAIT
        lever = int(self.random.choice(levers))
        return Experiment(Verb.INTERVENE, lever, self.random.uniform(0, self.view.caps[lever]))

    def _any_probe(self) -> Experiment:
        probes = self.probes()
        return Experiment(Verb.MEASURE, int(self.random.choice(probes))) if len(probes) else WAIT


class Linear(Theorist):
    """On `theorize`, fits a linear model to the reference's experiments."""

    def __init__(self, context: AgentContext) -> None:
        if get_task(context.task).name != "theorize":
            raise ValueError("the agent linear plays theorize only")
        super().__init__(context)

    def answer(self) -> list[str]:
        from abio_baselines.inference.theorist.search import fit_linear

        return fit_linear(self.notebook).written(self.notebook)
