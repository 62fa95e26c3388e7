"""Agents that do no science. A task is valid only if they all lose."""

import itertools
from typing import Any

import numpy as np

from abio_baselines.typed_agent import WAIT, Experiment, TypedAgent
from abio_env import Commit
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column
from abio_env.tasks.answers.kind import Hunch


class Idle(TypedAgent):
    """Waits until the episode ends."""

    def decide(self) -> Experiment | Commit:
        return WAIT


class Guesser(TypedAgent):
    """Acts until the last turn, and then answers from a ranking of the slots."""

    def decide(self) -> Experiment | Commit:
        return Commit(self.answer()) if self.must_answer else self.experiment()

    def experiment(self) -> Experiment:
        return WAIT

    def merits(self) -> Floats:
        """A number for each slot and option; the highest is named first."""
        return -np.arange(len(self.names), dtype=float)

    def how_many(self, available: int) -> int:
        """How many items to name in an answer that is a list."""
        return available

    def answer(self) -> Any:
        terms, molecules = self.brief["answer"], self.names[: len(self.view.readings)]
        ranked = [self.names[slot] for slot in np.argsort(-self.merits(), kind="stable")]
        candidates = [name for name in ranked if name in terms["candidates"]]
        molecules = [name for name in ranked if name and name in molecules]
        return self.kind.guess(Hunch(self.brief, candidates, molecules, self.how_many))

    def pull(self, lever: int) -> Experiment:
        """Set a lever to its cap."""
        return Experiment(Verb.INTERVENE, lever, self.view.caps[lever])

    def pull_the_best(self) -> Experiment:
        """On an outcome task, hold the lever of highest merit at its cap."""
        levers = self.levers()
        if self.kind.traits.has_answer or not len(levers):
            return WAIT
        return self.pull(int(levers[self.merits()[levers].argmax()]))


class Constant(Guesser):
    """Names the first slot, or lists everything."""

    def experiment(self) -> Experiment:
        return self.pull_the_best()


class Random(Guesser):
    """Acts and answers at random, within the rules."""

    def experiment(self) -> Experiment:
        return self.random_experiment()

    def merits(self) -> Floats:
        return self.random.random(len(self.names))

    def how_many(self, available: int) -> int:
        return int(self.random.integers(1, max(available, 1), endpoint=True))


class Biggest(Guesser):
    """Names, or sets to its cap, whatever has the highest summed readings."""

    def begin(self) -> None:
        self._total = np.zeros_like(self.view.readings)

    def decide(self) -> Experiment | Commit:
        self._total += self.view.readings
        return super().decide()

    def experiment(self) -> Experiment:
        return self.pull_the_best()

    def merits(self) -> Floats:
        # A reaction takes the mean of its reactant and product, and an option one molecule's sum.
        sums, table = np.append(0.0, self._total), self.view.slots[len(self._total) :]
        ends = table[:, [Column.REACTANT, Column.PRODUCT]].astype(int)
        options = np.resize(self._total, len(self.names) - len(self.view.slots))
        return np.concatenate([self._total, sums[ends].mean(axis=1), options])

    def how_many(self, available: int) -> int:
        return (available + 1) // 2


class MaxPull(Biggest):
    """Sets every lever to its cap, one after another."""

    def begin(self) -> None:
        super().begin()
        self._pulls = itertools.count()

    def experiment(self) -> Experiment:
        levers = self.levers()
        return self.pull(int(levers[next(self._pulls) % len(levers)])) if len(levers) else WAIT
