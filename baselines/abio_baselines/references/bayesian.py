"""A reference for tasks whose possible worlds can be listed from the disclosed model."""

from collections.abc import Sequence

import numpy as np

from abio_baselines.context import AgentContext
from abio_baselines.inference.design import Designer, Prices
from abio_baselines.inference.posterior import Beliefs, disclosed_program, disclosed_reactions
from abio_baselines.scientist import Manner, Scientist
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats, Integers, Records
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, Status
from abio_env.tasks.registry import get_task

_CERTAIN = 0.999
_MOST_SETTINGS = 48  # weighed on one turn, so that a large world is still quick
_LEAST_MONEY = 1e-12  # prices are divided by the money left


class Bayesian(Scientist):
    """Exact inference over a list of hypotheses, each labelled with the slot of its answer."""

    labels: Integers
    fractions: Sequence[float] = (0.0, 1.0)  # of a cap: the settings that experiments try

    def __init__(self, context: AgentContext, manner: Manner = "reference") -> None:
        super().__init__(context, manner)
        # Stored runs and anchors of version 0 were played by a reference that ignores prices.
        self._weighs_prices = get_task(context.task).version > 0

    def hypotheses(self) -> Records:
        """One network for each suspected reaction, in which it alone is real.

        On an imported model, one reaction's rate is instead off by the factor in the last fact.
        """
        if self.imported:
            unmarked = np.setdiff1d(self.having(Column.PRIOR), self.having(Column.ROLE))
            return self.faults(unmarked, self.view.facts[-1])
        reactions, suspects = disclosed_reactions(self.view), self.suspects() - self.molecules
        hypotheses = np.tile(reactions, (len(suspects), 1))
        hypotheses["rate"][:, suspects] = np.diag(reactions["rate"][suspects])
        return hypotheses

    def faults(self, slots: Integers, factor: float) -> Records:
        """Two networks for each of these reactions: in one it is too fast, and in one too slow."""
        faulty = np.repeat(slots, 2) - self.molecules
        hypotheses = np.tile(disclosed_reactions(self.view), (len(faulty), 1))
        hypotheses["rate"][np.arange(len(faulty)), faulty] *= np.resize(
            [factor, 1 / factor], len(faulty)
        )
        return hypotheses

    def label(self) -> Integers:
        """By hypothesis, the answer that it implies. Like labels need not be told apart."""
        return np.arange(len(self.beliefs.levels))

    def begin(self) -> None:
        self.molecules = len(self.view.readings)
        program = disclosed_program(self.brief, self.view)
        self.imported = len(program) > 0
        turn_length = self.brief["clock"]["turn_length"]
        self.beliefs = Beliefs(self.view, self.hypotheses(), turn_length, program, self.floors)
        self.labels = self.label()

    def learn(self, experiment: Experiment | None) -> None:
        self.beliefs.update(experiment, self.view)

    def design(self) -> Experiment:
        settings = self.settings(self.levers(), self.fractions)
        settings = [settings[i] for i in self.random.permutation(len(settings))[:_MOST_SETTINGS]]
        designer = Designer(self.beliefs, self.labels, self.probes(), self.brief["noise"])
        turns = max(1, self.turns_to_explore())
        if self.brief["budget"] is None or not self._weighs_prices:
            return designer.most_informative(settings, turns)
        money, costs = max(self.money_to_explore(), _LEAST_MONEY), self.brief["costs"]
        prices = Prices(costs["measure"] / money, costs["intervene"] / money, 1 / turns)
        return designer.best_for_price(settings, turns, prices)

    def money_to_explore(self) -> float:
        return float(self.view.status[Status.BUDGET_LEFT])

    def turns_to_explore(self) -> int:
        return self.turns_left - 1

    def is_certain(self) -> bool:
        return bool(self.posterior().max() > _CERTAIN)

    def answer(self) -> str:
        return self.names[self.posterior().argmax()]

    def posterior(self) -> Floats:
        """By label, its probability."""
        return np.asarray(np.bincount(self.labels, self.beliefs.weights), float)

    def measure(self, molecule: int) -> Experiment:
        return Experiment(Verb.MEASURE, molecule) if molecule in self.probes() else WAIT

    def suspects(self) -> Integers:
        prior = self.view.slots[:, Column.PRIOR]
        return ((prior > 0) & (prior < 1)).nonzero()[0]

    def settings(self, levers: Integers, fractions: Sequence[float]) -> list[Experiment]:
        return [
            Experiment(Verb.INTERVENE, lever, fraction * self.view.caps[lever])
            for lever in levers.tolist()
            for fraction in fractions
        ]
