"""Which parts of a fitted model to exchange for which, by subset selection on its linearisation.

Each part that might be added or dropped pushes some molecules with a signal. The responses to those
pushes are the columns of a linear regression, in which the present parameters are free.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from abio_baselines.inference.theorist.laws import GRID
from abio_baselines.inference.theorist.model import Model, Part, Step, cast, changes, regulations
from abio_baselines.inference.theorist.scoring import DRIFT, Scorer
from abio_baselines.inference.theorist.selection import GROUP, RIDGE, select
from abio_env.arrays import Floats
from abio_env.compiled.lanes import LANES
from abio_env.theories.fitting.batch import Batch
from abio_env.theories.fitting.least_squares import cholesky, solver
from abio_env.theories.fitting.runge_kutta import EXPLICIT, SOLUTION, STAGES, TABLEAUX
from abio_env.theories.fitting.sensitivities import Forcing, Reals

# A new factor's logarithm is tried as a sum of smooth steps, in the fourth power of a level.
_HALVES = np.array([0.2, 0.42, 0.8, 1.4, 2.3, 3.8]) ** 4
_SCHEMES = 20  # of each kind, at most, in one screen
_ADDITIONS = 3  # in one revision, at most
# About what the evidence charges for a factor's place and law, and for a posited molecule.
_FACTOR, _POSIT = 5.0, 13.0


class Regulation(NamedTuple):
    step: Step
    cause: int
    curve: Floats
    relay: float  # the turnover of a new molecule through which the cause acts, or 0 for none


class Scheme(NamedTuple):
    steps: tuple[Step, ...]
    rate: float


class Revision(NamedTuple):
    promise: float  # the gain in score that is expected
    dropped: tuple[Part, ...]
    added: tuple[Regulation | Scheme, ...]


class Screen:
    """Of the reactions that change one molecule."""

    def __init__(
        self, scorer: Scorer, model: Model, molecule: int, random: np.random.Generator
    ) -> None:
        self._scorer, self._model, self._random = scorer, model, random
        self._problem, seen = scorer.problem(model), len(scorer.rest)
        layout, steps = self._problem.layout, [step for step in model if step.makes(molecule)]
        self._parts: list[Part] = [
            (step, each) for step in steps for each in model[step].regulators
        ]
        self._parts += [(step, None) for step in steps if step.is_optional(seen)]
        fluxes = {
            step: model[step].rate * abs(changes(step, layout.sizes)[molecule]) for step in steps
        }
        self._steps = [step for step in steps if fluxes[step] >= max(fluxes.values()) / 5]
        self._relay = random.uniform(0.12, 0.36)
        self._regulators = list(itertools.product(self._steps, (0, self._relay), layout.molecules))
        self._schemes = self._draw_schemes(molecule) if molecule < seen else []

    def revisions(
        self, count: int, banned: int | None = None, relayed: bool = False
    ) -> list[Revision]:
        """The most promising first. Each drops whatever a `banned` molecule does here directly.

        If `relayed`, each is all but sure to posit a molecule.
        """
        gram, moved, spread = self._regression
        steps = [step for step, _, _ in self._regulators] + [each[0] for each in self._schemes]
        direct, posited = (_FACTOR + 50, _FACTOR) if relayed else (_FACTOR, _FACTOR + _POSIT)
        prices = [
            posited if relay else np.inf if cause == banned else direct
            for _, relay, cause in self._regulators
        ]
        prior, seen = self._scorer.prior, len(self._scorer.rest)
        prices += [prior.step_cost(each[0], seen) for each in self._schemes]
        bounds = np.cumsum([0, *[GROUP] * len(self._regulators), *[1] * len(self._schemes)])
        savings, found = {part: self._saving(part, spread) for part in self._parts}, []
        needed = [(s, f) for s, f in self._parts if banned in (f.inputs if f else s.reactants)]
        for dropped in dict.fromkeys(
            tuple(p for p in self._parts if p in {*each, *needed})
            for each in _subsets(self._parts, self._random)
        ):
            # The dropped parts' own parameters are no longer free, and a dropped rate must be 0.
            own = [index for part in dropped for index in self._problem.layout.parameters[part]]
            forced = moved[own]
            forced[:, -1] -= [self._problem.point[i] * (i < len(self._model)) for i in own]
            if own:
                forced[:] = np.linalg.solve(cholesky(spread[own][:, own]), forced)
            places = [-1, *(bounds[-1] + self._parts.index(part) for part in dropped)]
            gradient = gram[places].sum(axis=0) + forced[:, places].sum(axis=1) @ forced
            saving = (
                sum(savings[part] for part in dropped) - (gradient[places].sum() - gram[-1, -1]) / 2
            )
            asked = np.array(prices)
            for gone in (step for step, factor in dropped if factor is None):
                asked[[step == gone for step in steps]] = np.inf
            chosen = np.full(min(_ADDITIONS, len(dropped) + 1), -1)
            gain = select(gram, forced, -gradient, bounds, asked, chosen)
            if dropped or chosen[0] >= 0:
                found.append(
                    (saving + gain, dropped, chosen[chosen >= 0].tolist(), forced, gradient)
                )
            self._scorer.data[0].work += 4e5

        revisions = []
        found.sort(key=lambda each: -each[0])
        for promise, dropped, groups, forced, gradient in found[:count]:
            columns = [column for group in groups for column in range(*bounds[group : group + 2])]
            matrix = gram[columns][:, columns] + forced[:, columns].T @ forced[:, columns]
            sizes = iter(np.linalg.solve(matrix + RIDGE * np.eye(len(columns)), -gradient[columns]))
            added = [self._addition(group, sizes) for group in groups]
            revisions.append(Revision(promise, dropped, tuple(added)))
        return revisions

    def _addition(self, group: int, sizes: Iterator[float]) -> Regulation | Scheme:
        if group >= len(self._regulators):
            return Scheme(self._schemes[group - len(self._regulators)], next(sizes))
        curve = np.fromiter(sizes, float, GROUP) @ _steps_at(GRID)
        step, relay, cause = self._regulators[group]
        return Regulation(step, cause, curve, relay)

    def _draw_schemes(self, molecule: int) -> list[tuple[Step, ...]]:
        found = []
        for scheme in self._scorer.prior.schemes:
            casts = itertools.permutations(
                range(len(self._scorer.rest)), max(scheme[0].members) + 1
            )
            options = [each for each in casts if molecule in each]
            found += [
                cast(scheme, options[i]) for i in self._random.permutation(len(options))[:_SCHEMES]
            ]
        return [steps for steps in dict.fromkeys(found) if self._model.keys().isdisjoint(steps)]

    def _signals(self, batch: Batch) -> Reals:
        """By node, column and lane: for each new regulator, each new scheme, and each part."""
        levels, registers = batch.nodes.astype(np.float32), self._problem.registers
        wanted = [registers[step, None] for step in self._steps]
        wanted += [registers[each] for part in self._parts for each in ((part[0], None), part)]
        fluxes, others = np.split(batch.signals(np.array(wanted)), [len(self._steps)], axis=1)
        rises = _steps_at(levels)
        rises = np.hstack((rises, _lagged(batch, rises, self._relay)))
        blocks = [
            flux[:, None] * rises.reshape(len(levels), -1, LANES) for flux in fluxes.swapaxes(0, 1)
        ]
        for scheme in self._schemes:
            flows = [math.prod(levels[:, [each]] for each in step.reactants) for step in scheme]
            blocks.append(flows[0] - sum(flows[1:]))
        is_factor = np.array([factor is not None for _, factor in self._parts], np.float32)[:, None]
        blocks.append(-others[:, ::2] * np.log(np.maximum(others[:, 1::2], 0.02)) * is_factor)
        return np.concatenate(blocks, axis=1)

    @functools.cached_property
    def _regression(self) -> tuple[Reals, Floats, Floats]:
        """Regress each column's response, and last the residuals, on the present parameters'.

        Returns the Gram matrix of what is left, the coefficients, and the parameters' covariance.
        """
        problem, point, layout = self._problem, self._problem.point, self._problem.layout
        hessian = problem.expand(point, problem.loss(point)).hessian
        hessian[np.diag_indices(len(point))] += 1e8 * (point < problem.prior.lower + 0.002)
        spread = solver(hessian)(np.eye(len(point)))

        steps = [
            *self._steps,
            *(each[0] for each in self._schemes),
            *(step for step, _ in self._parts),
        ]
        pushes = np.zeros((len(steps), len(layout.states)))
        for push, step in zip(pushes, steps, strict=True):
            for molecule, change in changes(step, layout.sizes).items():
                push[layout.states[molecule]] = change
        widths = [GROUP * 2 * len(layout.states)] * len(self._steps)
        pushes = np.repeat(pushes, widths + [1] * (len(steps) - len(widths)), axis=0)
        columns, states = map(np.ascontiguousarray, np.nonzero(pushes))

        # The regression's rows are the readings, the conditions for rest, and the priors.
        signals = [self._signals(batch) for batch in self._scorer.data]
        resting = np.zeros_like(pushes)
        for column, scheme in enumerate(self._schemes, sum(widths)):
            resting[column] = pushes[column] * (len(scheme) == 1) / DRIFT
        priors = problem.prior.spreads
        known = np.hstack(
            (*problem.jacobians, problem.normals.T, np.diag(1 / priors)), dtype=np.float32
        )
        rows = np.zeros((len(pushes) + 1, known.shape[1]), np.float32)
        left = [batch.residuals.ravel() for batch in self._scorer.data]
        rows[-1] = np.hstack(
            (*left, problem.normals @ point, (point - problem.prior.means) / priors)
        )
        responses = [
            batch.respond(
                Forcing(columns, states, columns, pushes[columns, states], each), len(pushes)
            )
            for batch, each in zip(self._scorer.data, signals, strict=True)
        ]
        np.concatenate((*responses, resting), axis=1, out=rows[:-1, : -len(point)])
        moved = np.zeros((len(point), len(rows)))
        for _ in range(1 + bool(self._schemes)):  # twice, since the conditions for rest are stiff
            moved += (more := spread @ (known @ rows.T))
            rows -= more.T.astype(np.float32) @ known
        self._scorer.data[0].work += 5.5e6 + rows.size * (len(rows) + 8 * len(point) + 100) / 25
        return rows @ rows.T, moved, spread

    def _saving(self, part: Part, spread: Floats) -> float:
        """What the evidence charges for a part."""
        (step, factor), prior = part, self._problem.prior
        own, seen = list(self._problem.layout.parameters[part]), len(self._scorer.rest)
        strays = (self._problem.point - prior.means)[own] / prior.spreads[own]
        occam = strays @ strays / 2 + np.log(prior.spreads[own]).sum()
        occam -= np.linalg.slogdet(spread[own][:, own])[1] / 2
        if factor is None:
            regulators = len(self._model[step].regulators)
            return float(
                self._scorer.prior.step_cost(step, seen) + min(occam, 4) + 2 * _FACTOR * regulators
            )
        readers = sum(factor.inputs[0] in each.inputs for _, each in regulations(self._model))
        is_last = factor.inputs[0] >= seen and readers == 1
        return float(_FACTOR + occam + _POSIT * is_last)


def _subsets(parts: list[Part], random: np.random.Generator) -> list[tuple[Part, ...]]:
    """To drop: nothing, each part, some pairs, each reaction's regulators, and all of those."""
    factors = tuple(part for part in parts if part[1])
    pairs = list(itertools.combinations(parts, 2))
    subsets = [(), factors, *((part,) for part in parts)]
    subsets += [pairs[place] for place in random.permutation(len(pairs))[:3]]
    subsets += [tuple(part for part in factors if part[0] == step) for step, _ in factors]
    return subsets


def _steps_at(levels: Reals) -> Reals:
    """The smooth steps, on a new axis before the last. Each is 0 at rest."""
    powers, halves = (
        np.square(np.square(levels[..., None, :])),
        _HALVES.astype(levels.dtype)[:, None],
    )
    return np.asarray(powers / (powers + halves) - 1 / (1 + halves))


def _lagged(batch: Batch, signals: Reals, rate: float) -> Reals:
    """What relaxes towards the signals at this rate, by node."""
    tableau = TABLEAUX[EXPLICIT].astype(np.float32)
    by_step = signals.reshape(len(batch.steps), STAGES, -1)
    ends = np.zeros((len(by_step) + 1, 1, by_step.shape[2]), np.float32)
    for step, kept in enumerate(np.exp(-rate * batch.steps["length"]).tolist()):
        ends[step + 1] = kept * ends[step] + (1 - kept) * tableau[SOLUTION] @ by_step[step]
    times = tableau[:STAGES].sum(axis=1, keepdims=True)
    return np.reshape(ends[:-1] + times * np.diff(ends, axis=0), signals.shape)
