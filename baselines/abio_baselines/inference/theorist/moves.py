"""The changes that could be made to a model, ranked by what each would gain if all were linear."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.signal import lfilter

from abio_baselines.inference.theorist.dynamics import Singles
from abio_baselines.inference.theorist.fitting import Fit
from abio_baselines.inference.theorist.model import Factor, Link, Model, Term, pushing
from abio_baselines.inference.theorist.shapes import BEND, FALL, LINEAR, POWER, RISE, tabulate
from abio_env.arrays import Floats

Drives: TypeAlias = NDArray[np.floating[Any]]  # in single precision where there are many

_MOST_POSITED = 8
_SHORTLIST = 12  # of each family, kept for a closer look
_CHUNK = 384  # pushes at a time, which then stay in the processor's cache
# Shapes that are tried, each with its a and b.
_PLAIN, _SATURATING, _STEEP = (LINEAR, 0.0, 0.0), (RISE, 0.3, 0.0), (RISE, 0.6, 1.0)
_REPRESSED, _DAMPED = (FALL, 0.0, 0.8), (FALL, 0.5, 0.0)
_NUDGE = 0.01  # of an exponent, to take its slope
_LAGS = (0.12, 0.3)  # a posited molecule's rates of turnover that are tried, in a turn
# The sizes that a move may take: any, for a new weight or exponent, and about one for all else.
_ANY, _POSITIVE, _WHOLE = (-2.0, 2.0), (0.0, 2.0), (0.6, 1.5)


class Family(NamedTuple):
    """Moves of one kind: each direction with each of its drives."""

    name: str
    directions: Floats  # by state and move
    drives: Drives  # by moment and move
    sizes: tuple[float, float]
    price: float
    make: Callable[[Model, int, float], Model]  # takes a move's number and its size


class Move(NamedTuple):
    family: str
    number: int
    make: Callable[[Model, int, float], Model]
    sizes: tuple[float, float]
    price: float
    column: Singles  # what it does to the residuals, less what refitting could undo


class Ranking:
    """The likeliest moves. Adding one leaves the others' places in the model as they were."""

    def __init__(self, fit: Fit, families: Iterator[Family]) -> None:
        self._variance = fit.variance
        lower = cholesky(fit.curvature * fit.variance, lower=True)
        basis = solve_triangular(lower, fit.jacobian.T.astype(float), lower=True).astype(np.float32)
        self._residuals: Drives = fit.residuals.astype(np.float32)
        self.moves: list[Move] = []
        for family in families:
            kept: list[tuple[float, int, Singles]] = []
            for first in range(0, family.drives.shape[1], _CHUNK):
                part = slice(first, first + _CHUNK)
                columns = fit.responses(family.directions[:, part], family.drives[:, part])
                undone = basis @ columns
                energy = np.einsum("ij,ij->j", columns, columns)
                energy = energy * 1.0001 - np.einsum("ij,ij->j", undone, undone)
                pull = (basis @ self._residuals) @ undone - self._residuals @ columns
                gains = _gains(pull, energy, *family.sizes)[0]
                for best in np.argsort(-gains)[:_SHORTLIST]:
                    kept.append(
                        (gains[best], first + best, columns[:, best] - undone[:, best] @ basis)
                    )
            kept.sort(key=lambda each: -each[0])
            self.moves += [
                Move(family.name, number, family.make, family.sizes, family.price, column)
                for gain, number, column in kept[:_SHORTLIST]
                if gain > 0
            ]

    def best(self) -> list[tuple[Move, float]]:
        """The moves that seem worth their price, each with its size, best first."""
        if not self.moves:
            return []
        columns = np.array([move.column for move in self.moves])
        low, high = np.array([move.sizes for move in self.moves]).T
        gains, sizes = _gains(-columns @ self._residuals, (columns**2).sum(axis=1), low, high)
        worth = gains / self._variance - [0.6 * move.price + 1 for move in self.moves]
        return [(self.moves[at], float(sizes[at])) for at in np.argsort(-worth) if worth[at] > 0]

    def drop(self, move: Move) -> None:
        self.moves = [other for other in self.moves if other is not move]

    def allow_for(self, move: Move) -> None:
        """Take what an accepted move explains out of the residuals, and out of its rivals."""
        unit = move.column / np.linalg.norm(move.column)
        self._residuals = self._residuals - unit * (unit @ self._residuals)
        for other in self.moves:
            other.column[:] -= unit * (unit @ other.column)


def _gains(
    pull: Floats, energy: Floats, low: Floats | float, high: Floats | float
) -> tuple[Floats, Floats]:
    sizes = np.clip(pull / (np.maximum(energy, 0) + 1.0), low, high)
    return np.nan_to_num(2 * sizes * pull - sizes**2 * np.maximum(energy, 0), posinf=0), sizes


def families(fit: Fit) -> Iterator[Family]:
    yield from (_new_terms(fit), _new_losses(fit), _conversions(fit), _new_links(fit))
    yield from (_new_factors(fit), _exponents(fit), _swaps(fit))
    if fit.model.states < len(fit.bench.notebook.names) + _MOST_POSITED:
        yield from _posits(fit)


def _values(fit: Fit, factors: list[Factor]) -> Drives:
    """By moment and factor."""
    table = np.array(factors, float)
    sources, shapes = table[:, :2].T.astype(np.int64, order="C")
    values: Drives = tabulate(sources, shapes, table[:, 2:].copy(), fit.halfway)[0]
    return values.astype(np.float32)


def _on_every_state(fit: Fit, *shapes: tuple[int, float, float]) -> list[Factor]:
    return [Factor(state, *shape) for state in range(fit.model.states) for shape in shapes]


def _on_states(fit: Fit, drives: Drives) -> tuple[Floats, Drives]:
    """Every drive on every state, numbered state first."""
    states = fit.model.states
    return np.repeat(np.eye(states), drives.shape[1], axis=1), np.tile(drives, states)


def _on_terms(fit: Fit, changes: Drives) -> tuple[Floats, Drives]:
    """Every relative change to every flux, numbered term first."""
    drives = fit.fluxes.astype(np.float32)[:, :, None] * changes[:, None, :]
    return np.repeat(fit.directions, changes.shape[1], axis=1), drives.reshape(len(drives), -1)


def _multiplied(model: Model, place: int, factor: Factor) -> Model:
    return model.changing(place, factors=(*model.terms[place].factors, factor))


def _new_terms(fit: Fit) -> Family:
    factors = _on_every_state(fit, _PLAIN, _SATURATING, _STEEP, _REPRESSED)

    def make(model: Model, number: int, size: float) -> Model:
        target, which = divmod(number, len(factors))
        return model.adding(pushing(target, size, factors[which]))

    return Family("supply", *_on_states(fit, _values(fit, factors) - 1), _POSITIVE, 20, make)


def _new_losses(fit: Fit) -> Family:
    factors = _on_every_state(fit, _PLAIN, _STEEP, _REPRESSED)

    def make(model: Model, number: int, size: float) -> Model:
        target, which = divmod(number, len(factors))
        return model.adding(pushing(target, -size, Factor(target), factors[which]))

    directions, values = _on_states(fit, _values(fit, factors))
    drives = 1 - values * np.repeat(fit.halfway.astype(np.float32), len(factors), axis=1)
    return Family("loss", directions, drives, _POSITIVE, 26, make)


def _conversions(fit: Fit) -> Family:
    """One molecule becomes another, alone or with a partner, so that amounts are kept."""
    rest, unit = fit.bench.notebook.rest, np.eye(fit.model.states)
    seen = range(len(rest))
    sides = [(one,) for one in seen] + list(itertools.combinations(seen, 2))
    # Each reaction is what it reads, and what it does to each state.
    reactions = [
        (side, {**dict.fromkeys(side, -1), to: 1})
        for side in sides
        for to in seen
        if to not in side
    ]
    reactions += [
        ((list(change)[-1],), {k: -v for k, v in change.items()})
        for side, change in reactions
        if len(side) == 2
    ]
    targets = [
        tuple((to, sign * rest[side[0]] / rest[to]) for to, sign in change.items())
        for side, change in reactions
    ]

    def make(model: Model, number: int, size: float) -> Model:
        factors = tuple(Factor(source) for source in reactions[number][0])
        return model.adding(Term(factors, (Link(size, targets[number]),)))

    directions = np.array([sum(share * unit[to] for to, share in each) for each in targets]).T
    fluxes = {side: fit.halfway[:, side].prod(axis=1).astype(np.float32) for side in sides}
    drives = np.array([fluxes[side] for side, _ in reactions]).T - 1
    return Family(
        "conversion",
        directions.reshape(len(unit), -1),
        drives.reshape(len(fit.halfway), -1),
        _POSITIVE,
        18,
        make,
    )


def _new_links(fit: Fit) -> Family:
    count = len(fit.model.terms)

    def make(model: Model, number: int, size: float) -> Model:
        target, place = divmod(number, count)
        return model.changing(
            place, links=(*model.terms[place].links, Link(size, ((target, 1.0),)))
        )

    return Family("link", *_on_states(fit, fit.fluxes.astype(np.float32) - 1), _ANY, 11, make)


def _new_factors(fit: Fit) -> Family:
    factors = _on_every_state(fit, _PLAIN, _SATURATING, _REPRESSED, _DAMPED)

    def make(model: Model, number: int, size: float) -> Model:
        place, which = divmod(number, len(factors))
        return _multiplied(model, place, factors[which])

    return Family("factor", *_on_terms(fit, _values(fit, factors) - 1), _WHOLE, 10, make)


def _exponents(fit: Fit) -> Family:
    """A power or a bend, which can start as small as it likes."""
    factors = _on_every_state(fit, (POWER, _NUDGE, 0.0), (BEND, 0.4, _NUDGE))

    def make(model: Model, number: int, size: float) -> Model:
        place, which = divmod(number, len(factors))
        factor, size = factors[which], float(np.clip(size, -1, 1))
        sized = factor._replace(b=size) if factor.shape == BEND else factor._replace(a=size)
        return _multiplied(model, place, sized)

    return Family("exponent", *_on_terms(fit, (_values(fit, factors) - 1) / _NUDGE), _ANY, 12, make)


def _swaps(fit: Fit) -> Family:
    """A factor reads another molecule, or takes another shape."""
    held = [
        (place, at, f)
        for place, term in enumerate(fit.model.terms)
        for at, f in enumerate(term.factors)
    ]
    swaps = [
        (row, other)
        for row, (_, _, factor) in enumerate(held)
        for other in (
            *(factor._replace(source=state) for state in range(fit.model.states)),
            *(Factor(factor.source, *shape) for shape in (_PLAIN, _SATURATING, _STEEP, _REPRESSED)),
        )
        if other[:2] != factor[:2]
    ]

    def make(model: Model, number: int, size: float) -> Model:
        row, other = swaps[number]
        place, at, _ = held[row]
        factors = model.terms[place].factors
        return model.changing(place, factors=(*factors[:at], other, *factors[at + 1 :]))

    rows = [row for row, _ in swaps]
    terms = fit.layout.terms[rows]
    changes = _values(fit, [other for _, other in swaps]) / fit.table[0][:, rows] - 1
    return Family("swap", fit.directions[:, terms], fit.fluxes[:, terms] * changes, _WHOLE, 3, make)


def _posits(fit: Fit) -> Iterator[Family]:
    """A new molecule that slowly follows an old one, and then pushes a state or scales a flux."""
    factors = _on_every_state(fit, _PLAIN, _STEEP)
    inputs = (_values(fit, factors) - 1).reshape(len(fit.bench.notebook.doses), -1, len(factors))
    kept = np.exp(-np.array(_LAGS) / fit.bench.steps)
    lagged = [lfilter([(1 - each) / 2] * 2, [1, -each], inputs, axis=1) for each in kept]
    signals = np.concatenate(lagged, axis=2).reshape(len(fit.halfway), -1).astype(np.float32)

    def posit(model: Model, number: int) -> tuple[Model, int]:
        place, signal = divmod(number, signals.shape[1])
        lag, which = divmod(signal, len(factors))
        new, rate = model.states, _LAGS[lag]
        terms = pushing(new, rate, factors[which]), pushing(new, -rate, Factor(new))
        return model.adding(*terms, states=1), place

    def push(model: Model, number: int, size: float) -> Model:
        larger, target = posit(model, number)
        return larger.adding(pushing(target, size, Factor(model.states)))

    def scale(model: Model, number: int, size: float) -> Model:
        larger, place = posit(model, number)
        return _multiplied(
            larger, place, Factor(model.states, POWER, float(np.clip(size, -1.5, 1.5)))
        )

    yield Family("posit", *_on_states(fit, signals), _POSITIVE, 50, push)
    yield Family("posit and scale", *_on_terms(fit, np.log1p(signals)), _ANY, 45, scale)
