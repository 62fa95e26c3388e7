"""Fitting a model, and scoring it by its log posterior probability."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abio_baselines.inference.theorist.laws import visits_between
from abio_baselines.inference.theorist.model import Layout, Model
from abio_baselines.inference.theorist.priors import Prior
from abio_env.arrays import Floats
from abio_env.theories.equations import MAX_POSITED
from abio_env.theories.fitting import least_squares
from abio_env.theories.fitting.batch import Batch, Series, Settings, batches

DRIFT = 4e-4  # of a resting level in a turn
_FASTEST = 5.0  # a rate, in a turn
_STEPS = 12  # of a fit
_MARGIN = 3.0  # by which a rival may seem to fall short, and still be fitted to the end


class Candidate(NamedTuple):
    model: Model
    score: float  # the log evidence, less the structure's cost
    cost: float
    estimate: least_squares.Estimate
    misfits: Floats  # each seen molecule's mean squared residual
    visits: dict[int, Floats]  # by molecule, how much each level of GRID matters


class Balanced(least_squares.Problem):
    """A model whose rates must leave every molecule at rest."""

    def __init__(self, model: Model, rest: Floats, prior: Prior, data: Sequence[Batch]) -> None:
        self.layout = layout = Layout(model, rest)
        program, self.registers = layout.program()
        # For each rate: its mean, spread, and lower and upper bounds.
        seen, unseen = ((*each, 0.0, _FASTEST) for each in (prior.seen_rates, prior.unseen_rates))
        rates = np.array(
            [
                (1.0, 0.35, 0.2, _FASTEST) if a == b else seen if min(a + b) < len(rest) else unseen
                for a, b, _ in model
            ]
        )
        # Under heavy nudging, a molecule that is not understood fits best with no turnover at all,
        # and then no regulator of its reactions would seem to help.
        least = min(2 * data[0].settings.slack - 0.01, 0.25)
        rates[
            [
                step.is_basic and not step.products and step.reactants[0] < len(rest)
                for step in model
            ],
            2,
        ] = max(least, 0)
        means, spreads = (
            np.concatenate([getattr(factor.law, name) for factor in layout.factors])
            for name in ("means", "spreads")
        )
        constants = means, spreads, means - 3 * spreads, means + 3 * spreads
        signs = 1.0 * (np.arange(program.parameters) >= len(model))
        known = least_squares.Prior._make([*np.hstack((rates.T, constants)), signs])
        super().__init__(program, np.ones(program.states), known, data)
        self._balance = np.zeros((program.states, program.parameters))
        self._balance[:, : len(model)] = layout.stoichiometry / DRIFT
        logs = [value for factor in layout.factors for value in factor.logs]
        self.point = np.array([*(reaction.rate for reaction in model.values()), *logs])

    def constraints(self, point: Floats) -> tuple[Floats, Floats]:
        return self._balance @ point, self._balance

    def balanced(self) -> Floats:
        """The point, with its rates changed in proportion until they balance."""
        point = np.clip(self.point, self.prior.lower, self.prior.upper)
        for _ in range(3):
            if np.abs(drift := self._balance @ point).max() < 2:
                break
            freedom = self._balance * (np.abs(point) + 0.01)
            point = point - least_squares.solver(freedom @ self._balance.T)(drift) @ freedom
            point = np.clip(point, self.prior.lower, self.prior.upper)
        return np.asarray(point)


class Scorer:
    """Scores models against some data, in levels relative to rest and in turns."""

    def __init__(
        self, series: Sequence[Series], rest: Floats, floor: float, prior: Prior, settings: Settings
    ) -> None:
        self.rest, self.prior = rest, prior
        self.data = batches(series, np.full(len(rest) + MAX_POSITED, floor), settings)
        self.readings = np.maximum(sum((b.weights > 0).sum(axis=(0, 2)) for b in self.data), 1)

    def problem(self, model: Model) -> Balanced:
        return Balanced(model, self.rest, self.prior, self.data)

    def fit(self, model: Model, rival: Candidate | None = None) -> Candidate | None:
        """None if it cannot be integrated, or is plainly worse than a rival."""
        problem, cost = self.problem(model), self.prior.cost(model, len(self.rest))
        self.data[0].work += 3e4 * len(model)  # what the Python around a fit costs
        hopeless, enough = math.inf, 0.5 + self.data[0].settings.nudge
        if rival:
            enough = min(max(enough, 0.002 * rival.estimate.loss), 3.0)
            fewer = len(rival.estimate.point) - len(problem.point)
            hopeless = rival.estimate.loss + rival.cost - cost + max(2.5 * fewer, fewer) + _MARGIN
        estimate = problem.minimise(problem.balanced(), enough, _STEPS, hopeless=hopeless)
        if estimate is None:
            return None
        score = float(problem.evidence(estimate) - cost)
        levels = np.concatenate([batch.levels for batch in self.data], axis=2)
        visits = visits_between(levels.min(axis=(0, 2))[:, None], levels.max(axis=(0, 2))[:, None])
        misfits = sum((batch.residuals**2).sum(axis=(0, 2)) for batch in self.data) / self.readings
        by_molecule = dict(zip(problem.layout.molecules, visits, strict=True))
        return Candidate(
            problem.layout.at(estimate.point), score, cost, estimate, misfits, by_molecule
        )

    @property
    def work(self) -> float:
        return sum(batch.work for batch in self.data)
