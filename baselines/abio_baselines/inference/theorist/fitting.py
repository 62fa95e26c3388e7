"""A model's numbers, fitted to a notebook by simulation (Levenberg-Marquardt)."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from abio_baselines.inference.theorist import shapes
from abio_baselines.inference.theorist.dynamics import Singles, Wiring, follow, respond
from abio_baselines.inference.theorist.model import Factor, Model, Term
from abio_baselines.inference.theorist.notebook import Notebook
from abio_env.arrays import Floats

# Priors, as a mean and a standard deviation: of a and b by shape, and of a weight.
_PRIORS = np.array(
    [
        [(0, 1), (0, 1)],
        [(0, 0.8), (0, 1)],
        [(0.3, 0.8), (0.6, 0.5)],
        [(0.2, 0.8), (0.5, 0.5)],
        [(0.4, 0.4), (0, 1)],
    ]
)
_WEIGHT_PRIOR = (0.0, 0.7)  # in a turn
_SHORTFALL = 0.02  # in a turn: how far below zero a molecule's implied supply may stray
_STEP_ERROR, _PULL_ERROR = (
    0.036,
    0.05,
)  # of a level's logarithm: at one step a turn, and at full pull
_SETTLED = 0.3  # a fall in cost that is not worth another step


class Bench:
    """A notebook, a step size, and a count of the work done, which stands in for a clock."""

    def __init__(self, notebook: Notebook, steps: int = 3, pull: float = 0.0) -> None:
        """A `pull` towards the readings keeps one wrong law from misleading the other fits."""
        self.notebook, self.steps, self.guidance = notebook, steps, notebook.guidance(pull)
        self.slack = math.hypot(_STEP_ERROR / steps, pull * _PULL_ERROR)
        self.readings = int(np.isfinite(notebook.errors).sum())
        self.moments = notebook.doses.shape[0] * notebook.doses.shape[1] * steps
        self.work = 0.0  # in nanoseconds, roughly


class Layout:
    """Where a model's numbers lie in a vector: the factors' free ones, and then the weights."""

    def __init__(self, model: Model) -> None:
        self.model = model
        factors = [(place, *f) for place, term in enumerate(model.terms) for f in term.factors]
        links = [(place, link) for place, term in enumerate(model.terms) for link in term.links]
        table = np.array(factors, float)
        self.terms, self.sources, self.shapes = table[:, :3].T.astype(np.int64, order="C")
        self.numbers = table[:, 3:].copy()
        self.free = np.arange(2) < np.array(shapes.FREE)[self.shapes, None]
        self.link_terms = np.array([place for place, _ in links])
        self.link_directions = np.zeros((model.states, len(links)))
        for column, (_, link) in enumerate(links):
            for target, share in link.targets:
                self.link_directions[target, column] = share
        self.start = np.concatenate([self.numbers[self.free], [link.weight for _, link in links]])
        self.first_weight = int(self.free.sum())
        priors = [_PRIORS[self.shapes][self.free], np.tile(_WEIGHT_PRIOR, (len(links), 1))]
        self.prior_mean, self.prior_spread = np.concatenate(priors).T

    def wiring(self, vector: Floats) -> Wiring:
        numbers = self.numbers.copy()
        numbers[self.free] = vector[: self.first_weight]
        links, targets = self.link_directions.T.nonzero()
        weights = vector[self.first_weight + links] * self.link_directions[targets, links]
        moves = self.link_terms[links], targets.copy(), weights
        return Wiring(self.terms, self.sources, self.shapes, numbers, *moves)

    def filled(self, vector: Floats) -> Model:
        numbers = iter(self.wiring(vector).numbers.tolist())
        weights = iter(vector[self.first_weight :].tolist())
        terms = (
            Term(
                tuple(Factor(f.source, f.shape, *next(numbers)) for f in factors),
                tuple(link._replace(weight=next(weights)) for link in links),
            )
            for factors, links in self.model.terms
        )
        return Model(self.model.states, tuple(terms))


class Fit:
    """A model at one vector of numbers. Whatever costs time is worked out when it is asked for."""

    def __init__(self, bench: Bench, layout: Layout, vector: Floats) -> None:
        self.bench, self.layout, self.vector = bench, layout, vector
        self.wiring, states = layout.wiring(vector), layout.model.states
        ends, halfway, self._inverses = follow(self.wiring, states, bench.guidance, bench.steps)
        self.halfway = halfway.reshape(-1, states)
        self.residuals, self._slopes = bench.notebook.misfit(ends, bench.slack)
        self.strays = (vector - layout.prior_mean) / layout.prior_spread
        # What a molecule gains at no flux at all. If that is negative, so can its level become.
        supplies = -layout.link_directions @ vector[layout.first_weight :]
        self._shortfalls = np.minimum(supplies, 0) / _SHORTFALL
        self.chi_square = float(self.residuals @ self.residuals)
        # While the model is wrong, its misfit is the noise that a change must stand out from.
        self.variance = max(1.0, self.chi_square / max(bench.readings, 1))
        likelihood = self.chi_square / self.variance + bench.readings * math.log(self.variance)
        cost = likelihood + float(self.strays @ self.strays + self._shortfalls @ self._shortfalls)
        cost += layout.model.price
        self.cost = cost if math.isfinite(cost) else math.inf
        bench.work += 1e5 + bench.moments * (45 * len(layout.terms) + 12 * states**2 + 100)

    @functools.cached_property
    def model(self) -> Model:
        return self.layout.filled(self.vector)

    @functools.cached_property
    def table(self) -> Floats:
        wiring = self.wiring
        return shapes.tabulate(wiring.sources, wiring.shapes, wiring.numbers, self.halfway)

    @functools.cached_property
    def fluxes(self) -> Floats:
        """By moment and term."""
        firsts = np.flatnonzero(np.diff(self.layout.terms, prepend=-1))
        return np.multiply.reduceat(self.table[0], firsts, axis=1)

    @functools.cached_property
    def directions(self) -> Floats:
        """By state and term: what a flux does."""
        directions = np.zeros((self.layout.model.states, len(self.layout.model.terms)))
        np.add.at(directions, (self.wiring.targets, self.wiring.movers), self.wiring.weights)
        return directions

    @functools.cached_property
    def jacobian(self) -> Singles:
        layout, (factors, which) = self.layout, self.layout.free.nonzero()
        terms = layout.terms[factors]
        drives = self.fluxes[:, terms] * self.table[1 + which, :, factors].T
        directions = np.hstack([self.directions[:, terms], layout.link_directions])
        self.bench.work += 3e5 + self.bench.moments * 45 * len(layout.terms)
        return self.responses(
            directions, np.hstack([drives, self.fluxes[:, layout.link_terms] - 1])
        )

    @functools.cached_property
    def curvature(self) -> Floats:
        data = (self.jacobian.T @ self.jacobian).astype(float) / self.variance
        curvature: Floats = data + np.diag(self.layout.prior_spread**-2)
        curvature[self.layout.first_weight :, self.layout.first_weight :] += (
            self._short.T @ self._short
        )
        return curvature

    @functools.cached_property
    def gradient(self) -> Floats:
        """Of half the cost, as `curvature` is."""
        gradient: Floats = self.strays / self.layout.prior_spread
        gradient += self.residuals.astype(np.float32) @ self.jacobian / self.variance
        gradient[self.layout.first_weight :] += self._shortfalls @ self._short
        return gradient

    @property
    def _short(self) -> Floats:
        """The shortfalls' slopes in the weights."""
        slopes: Floats = -self.layout.link_directions * (self._shortfalls < 0)[:, None] / _SHORTFALL
        return slopes

    def responses(self, directions: Floats, drives: NDArray[np.floating[Any]]) -> Singles:
        """The residuals' answer to pushes along these directions, with these drives by moment."""
        doses, pushes = self.bench.notebook.doses, directions.shape[1]
        by_sample = drives.astype(np.float32, order="C").reshape(len(doses), -1, pushes)
        self.bench.work += pushes * (self.bench.moments * (len(directions) + 4) * 1.3)
        self.bench.work += pushes * len(self.residuals) * len(self.vector) / 20
        singles = directions.astype(np.float32, order="C")
        return respond(self._inverses, self.bench.guidance, self._slopes, singles, by_sample)


def fit(bench: Bench, model: Model, rounds: int, to_beat: float = math.inf) -> Fit:
    """Give up early once the cost is plainly not going to fall below `to_beat`."""
    layout, damping = Layout(model), 1e-3
    best = Fit(bench, layout, layout.start)
    for _ in range(rounds if best.cost < math.inf else 0):
        gradient = best.gradient
        damped = best.curvature + damping * np.diag(best.curvature.diagonal())
        try:
            step = cho_solve(cho_factor(damped), gradient)
        except (LinAlgError, ValueError):
            break
        # What the step would gain if all were linear, with the misfit taken as the noise.
        share = float(gradient @ step) * best.variance / max(best.chi_square, 1e-9)
        hope = max(gradient @ step, -bench.readings * math.log(max(1 - share, 1e-3)))
        if hope < _SETTLED or best.cost - 1.5 * hope > to_beat:
            break
        trial = Fit(bench, layout, best.vector - step)
        if trial.cost < best.cost:
            best, damping = trial, damping / 5
        else:
            damping = max(10 * damping, 1e-2)
    return best
