"""The most probable parameters, by Levenberg-Marquardt, and Laplace's estimate of the evidence."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from abio_env.arrays import Floats
from abio_env.theories.fitting.batch import Batch
from abio_env.theories.fitting.program import Program

_STRIDE = 1.2  # the longest step in a coordinate
_KEPT = 0.6  # the share of the promised fall in loss that makes a step a good one
_CHORDS = 3  # corrections to a step, at most

Solve: TypeAlias = Callable[[Floats], Floats]


class Prior(NamedTuple):
    """Independent normal distributions of the coordinates, between bounds.

    A parameter is its sign times exp(coordinate), or the coordinate itself if its sign is 0.
    """

    means: Floats
    spreads: Floats
    lower: Floats
    upper: Floats
    signs: Floats

    def values(self, point: Floats) -> Floats:
        return np.where(self.signs, self.signs * np.exp(self.signs * self.signs * point), point)


class Estimate(NamedTuple):
    point: Floats
    loss: float  # minus the log posterior, up to a constant
    hessian: Floats
    gradient: Floats


class Problem:
    """A program against data. The last `starts` parameters are the starts of the last states."""

    def __init__(
        self, program: Program, start: Floats, prior: Prior, data: Sequence[Batch], starts: int = 0
    ) -> None:
        self.program, self.prior, self.data, self.starts = program, prior, data, starts
        self._start = start

    def constraints(self, point: Floats) -> tuple[Floats, Floats]:
        """What is known besides the readings, as residuals and their Jacobian."""
        return np.zeros(0), np.zeros((0, len(point)))

    def start(self, values: Floats) -> Floats:
        return np.concatenate((self._start, values[len(values) - self.starts :]))

    def scales(self, values: Floats) -> Floats:
        """Each parameter's derivative in its coordinate."""
        return np.where(self.prior.signs, values, 1.0)

    def loss(self, point: Floats) -> float:
        values = self.prior.values(point)
        start, strays = self.start(values), (point - self.prior.means) / self.prior.spreads
        self._broken, self._normals = self.constraints(point)
        loss = float(strays @ strays + self._broken @ self._broken) / 2
        for batch in self.data:
            loss += batch.run(self.program, values, start)
        return loss if math.isfinite(loss) else math.inf

    def expand(self, point: Floats, loss: float) -> Estimate:
        """The Gauss-Newton expansion, about the point whose loss was last taken."""
        scales, self.normals = self.scales(self.prior.values(point)), self._normals
        self.jacobians = [batch.jacobian(scales, self.starts) for batch in self.data]
        hessian = self.normals.T @ self.normals
        hessian.flat[:: len(point) + 1] += self.prior.spreads**-2
        for batch, jacobian in zip(self.data, self.jacobians, strict=True):
            hessian += jacobian @ jacobian.T
            batch.work += len(point) * (jacobian.size + 2 * len(point) ** 2) / 16
        gradient = self.gradient(point)
        finite = math.isfinite(hessian.trace() + gradient.sum())
        return Estimate(point, loss if finite else math.inf, hessian, gradient)

    def gradient(self, point: Floats) -> Floats:
        """From the residuals of the last loss, and the Jacobians of the last expansion."""
        gradient = self._broken @ self.normals + (point - self.prior.means) / self.prior.spreads**2
        for batch, jacobian in zip(self.data, self.jacobians, strict=True):
            gradient += jacobian @ batch.residuals.ravel().astype(jacobian.dtype)
        return gradient

    def minimise(
        self,
        point: Floats,
        enough: float,
        steps: int,
        work: float = math.inf,
        hopeless: float = math.inf,
    ) -> Estimate | None:
        """Go on until a step promises less than `enough`, or for so many steps or so much work.

        None if the start cannot be integrated, or if the loss is not on its way under `hopeless`.
        """
        limit, loss, damping = self.work + work, self.loss(point), 0.0
        if loss == math.inf or (best := self.expand(point, loss)).loss == math.inf:
            return None
        for left in reversed(range(steps)):
            step, solve, damping = self._step(best, damping)
            promised = -float(step @ (best.gradient + best.hessian @ step / 2))
            if best.loss - (4 if damping else 2) * promised > hopeless:
                return None
            point, loss = self._follow(best, step, solve, damping, best.loss - _KEPT * promised)
            if promised < enough or not left or self.work > limit:
                gradient = best.gradient + best.hessian @ (point - best.point)
                return Estimate(point, loss, best.hessian, gradient) if loss < best.loss else best
            kept = (best.loss - loss) / promised
            if kept > 0:
                if (new := self.expand(point, loss)).loss == math.inf:
                    break
                best = new
            if kept > _KEPT:
                damping /= 5
            elif kept < 0.2:  # until it matches the curvature along the step, it changes nothing
                damping = max(4 * damping, promised / float(step @ step))
        return best

    def _step(self, at: Estimate, damping: float) -> tuple[Floats, Solve, float]:
        """A step of at most _STRIDE, the solver of its system, and the damping that it took."""
        least, most = self.prior.lower - at.point, self.prior.upper - at.point
        while True:
            step, solve = _bounded_newton(at.hessian, at.gradient, damping, least, most)
            if not np.abs(step).max(initial=0.0) > _STRIDE:
                return np.nan_to_num(step), solve, damping
            damping = max(4 * damping, 1.0)

    def _follow(
        self, at: Estimate, step: Floats, solve: Solve, damping: float, wanted: float
    ) -> tuple[Floats, float]:
        """Take a step, and while its loss is over `wanted`, bend it back into its curved valley.

        These chord steps keep the Jacobian, and so cost little. They do the work of geodesic
        acceleration (Transtrum and Sethna, 2012).
        """
        point = at.point + step
        loss = self.loss(point)
        for _ in range(_CHORDS):
            if loss <= wanted or loss == math.inf:
                break
            bend = solve(self.gradient(point) + damping * (point - at.point))
            if not bend @ bend < step @ step:
                break
            point = np.clip(point - bend, self.prior.lower, self.prior.upper)
            before, loss = loss, self.loss(point)
            if loss > before:
                break
        return point, loss

    def evidence(self, at: Estimate) -> float:
        """The log probability of the data, up to a constant that is the same for every program."""
        _, normals = self.constraints(at.point)
        before = normals.T @ normals + np.diag(self.prior.spreads**-2)
        return -at.loss - (_log_determinant(at.hessian) - _log_determinant(before)) / 2

    @property
    def work(self) -> float:
        return sum(batch.work for batch in self.data)


def _bounded_newton(
    hessian: Floats, gradient: Floats, damping: float, least: Floats, most: Floats
) -> tuple[Floats, Solve]:
    """The step and the solver of its system, by an active set: on the way to the Newton step, each
    coordinate that meets a bound is pinned there."""
    matrix, pull, step = hessian.copy(), -gradient, np.zeros(len(gradient))
    matrix.flat[:: len(pull) + 1] += damping
    while True:
        solve = solver(matrix)
        wanted = solve(pull)
        allowed = np.minimum(np.maximum(wanted, least), most)
        crossed = np.flatnonzero(np.abs(allowed - wanted) > 1e-6)
        if not len(crossed):
            return allowed, solve
        shares = (allowed - step)[crossed] / (wanted - step)[crossed]
        step, first = step + shares.min() * (wanted - step), crossed[shares <= shares.min() + 1e-3]
        stiffness = 1e9 * matrix[first, first]
        matrix[first, first] += stiffness
        pull[first] += stiffness * allowed[first]


def solver(matrix: Floats) -> Solve:
    """For a positive definite matrix."""
    from scipy.linalg.lapack import dpotrs

    factor = cholesky(matrix)
    return lambda pull: dpotrs(factor, pull, lower=True)[0] if len(pull) else pull


def cholesky(matrix: Floats) -> Floats:
    """The lower factor. Where rounding has spoilt the matrix, its diagonal is raised a little."""
    from scipy.linalg.lapack import dpotrf

    factor, failed = dpotrf(matrix.T, lower=True)
    for ridge in (1e-12, 1e-9, 1e-6, 1e-3, 1.0):
        if failed:
            factor, failed = dpotrf(matrix + ridge * np.diag(matrix.diagonal()), lower=True)
    return np.asarray(factor)


def _log_determinant(matrix: Floats) -> float:
    return 2 * float(np.log(cholesky(matrix).diagonal()).sum())
