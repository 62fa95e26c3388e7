"""Descents from one start after another, until the noise explains the misfit or work runs out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.compiled.lanes import LANES
from abio_env.theories.fitting.batch import Series, Settings, batches
from abio_env.theories.fitting.least_squares import Estimate, Prior, Problem, solver
from abio_env.theories.fitting.program import Program
from abio_env.theories.fitting.sensitivities import record

WORK = 1e10  # vector operations in one fit: a few seconds

_STARTS = 12
_HOP = 0.35  # a hop's length in each coordinate, in the prior's standard deviations
_STEPS = 100  # in one descent
_DRIFT = 1e-3  # of a level in a typical interval, for a world that is at rest
_REACHES = np.geomspace(0.2, 2.5, 16)  # of a new start, in the prior's standard deviations
_ROUGH = Settings(3e-3, slack=0.1, tails=4.0, nudge=0.5)


class Resting(Problem):
    """With the constraint that the start is a steady state."""

    allowed: Floats  # each state's drift there, as a standard deviation

    def constraints(self, point: Floats) -> tuple[Floats, Floats]:
        program, values = self.program, self.prior.values(point)
        states, entries = program.states, program.entries
        wanted = np.concatenate((program.rates, entries[:, 2]))
        node = np.repeat(self.start(values), LANES).reshape(1, states, LANES)
        out = np.empty((1, len(wanted), LANES))
        record(program, values, node, wanted, np.empty((program.registers, LANES)), out)
        jacobian = np.zeros((states, states + len(point)))
        jacobian[entries[:, 0], entries[:, 1]] = out[0, states:, 0]
        jacobian[:, jacobian.shape[1] - self.starts :] += jacobian[:, states - self.starts : states]
        normals = jacobian[:, states:] * self.scales(values) / self.allowed[:, None]
        return out[0, :states, 0] / self.allowed, normals

    def strain(self, at: Estimate) -> float:
        """The loss that dropping the constraint would save, by a score test."""
        gradient = self.gradient(at.point) - self.constraints(at.point)[0] @ self.normals
        return float(gradient @ solver(at.hessian - self.normals.T @ self.normals)(gradient)) / 2


class Descent(NamedTuple):
    problem: Problem  # whose last run was at the estimate
    estimate: Estimate
    resting: bool
    misfit: float  # the loss without the prior's part


class Multistart:
    def __init__(
        self,
        program: Program,
        prior: Prior,
        start: Floats,
        posited: int,
        series: Sequence[Series],
        floor: float,
    ) -> None:
        self._program, self._prior, self._series, self._posited = program, prior, series, posited
        self._given, self._left = start[: len(start) - posited], WORK
        readings = np.vstack([each.readings for each in series])
        noise = np.vstack([each.noise for each in series])[~np.isnan(readings)]
        self._count, self._fine = len(noise), Settings(min(max(noise.min() / 30, 1e-8), 1e-3))
        # A molecule's size is its start, or else its highest reading, or else the least of all.
        peaks = np.pad(np.nan_to_num(readings).max(axis=0), (0, len(start) - readings.shape[1]))
        sizes = np.where(start != 0, np.abs(start), peaks)
        sizes = np.where(sizes > 0, sizes, min(sizes[sizes > 0], default=1.0))
        interval = np.median(np.concatenate([each.lengths[each.lengths > 0] for each in series]))
        self._floors, self._drift = floor * sizes, _DRIFT * sizes / interval

    def best(self, at_rest: bool | None) -> Descent:
        """Raises ArithmeticError if no start can be integrated."""
        random, found = np.random.default_rng(0), list[Descent]()
        explained = _upper_limit(self._count)
        for attempt in range(_STARTS):
            if found and attempt % 3 != 1:
                point = self._hop(random, min(found, key=lambda each: each.estimate.loss))
            else:
                point = self._draw(random) if attempt else self._prior.means
            for resting in (True, False) if at_rest is None else (at_rest,):
                if not (descent := self._descend(point, resting)):
                    continue
                found.append(descent)
                if descent.misfit < explained and not self._is_strained(descent):
                    break
            if any(each.misfit < explained for each in found) or self._left < WORK / 2:
                break
        if not found:
            raise ArithmeticError("the theory cannot be integrated, with these constants or others")
        return min(
            found, key=lambda each: each.estimate.loss + self._price(each) * (not each.resting)
        )

    def _hop(self, random: np.random.Generator, best: Descent) -> Floats:
        """Basin hopping, from halfway back to the guess. Among many constants it beats `_draw`."""
        middle = (best.estimate.point + self._prior.means) / 2
        point = random.normal(middle, _HOP * self._prior.spreads)
        return np.asarray(np.clip(point, self._prior.lower, self._prior.upper))

    def _draw(self, random: np.random.Generator) -> Floats:
        """The best of several random points, near the guess and far from it."""
        prior, problem = self._prior, self._problem(_ROUGH, self._prior, None)
        jitters = _REACHES[:, None] * random.normal(size=(len(_REACHES), len(prior.means)))
        points = np.clip(prior.means + jitters * prior.spreads, prior.lower, prior.upper)
        losses = [_misfit(problem, each) for each in points if problem.work < self._left / 8]
        self._left -= problem.work
        return np.asarray(points[np.argmin(losses)])

    def _price(self, descent: Descent) -> float:
        """The loss that the constraint may cost by chance, given the scatter, as in an F test."""
        return _upper_limit(self._program.states) * 2 * descent.misfit / self._count

    def _is_strained(self, descent: Descent) -> bool:
        problem, estimate, *_ = descent
        return isinstance(problem, Resting) and problem.strain(estimate) > self._price(descent)

    def _descend(self, point: Floats, resting: bool) -> Descent | None:
        """First a nudged fit, which stays near its start so as not to stray where all is flat."""
        near = self._prior._replace(means=point, spreads=self._prior.spreads / 3)
        rough = self._problem(_ROUGH, near, 30 * self._drift if resting else None)
        fine = self._problem(self._fine, self._prior, self._drift if resting else None)
        first = rough.minimise(point, 2.0, _STEPS, self._left / 4)
        best = fine.minimise(first.point if first else point, 0.2, _STEPS, self._left / 2)
        self._left -= rough.work + fine.work
        return Descent(fine, best, resting, _misfit(fine, best.point)) if best else None

    def _problem(self, settings: Settings, prior: Prior, drift: Floats | None) -> Problem:
        data = batches(self._series, self._floors, settings)
        parts = self._program, self._given, prior, data, self._posited
        if drift is None:
            return Problem(*parts)
        problem = Resting(*parts)
        problem.allowed = drift
        return problem


def _misfit(problem: Problem, point: Floats) -> float:
    strays = (point - problem.prior.means) / problem.prior.spreads
    return problem.loss(point) - float(strays @ strays) / 2


def _upper_limit(count: int) -> float:
    """Half a chi-square of so many degrees of freedom, four standard deviations over its mean."""
    return (count + 4 * math.sqrt(2 * count)) / 2
