"""The grammar from which a world invents its rate laws, and what makes a law's constants telling.

A law is a positive formula in `x`, and perhaps `y`, which are levels relative to rest. It
multiplies a flux, so only its ratio to its own value at rest matters.
"""

import functools
import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.compiled import compiled
from abio_env.expressions import program as op
from abio_env.expressions.formulas import Evaluator, parse
from abio_env.expressions.graph import STATE, Node, Value
from abio_env.theories.exam import secret_number

Range = tuple[float, float]

# An amount, A or B, is at least 0. A share, S or T, lies between 0 and 1. Each production has a
# weight. A letter that occurs twice in one stands for the same expression, and `?` for an input
# over a constant of its own, such as x/K.
AMOUNTS = {
    "?": 3.0,
    "(A)^2": 3.0,
    "(A)^3": 2.0,
    "(A)^4": 1.0,
    "ln(1 + A)": 1.0,
    "A + B": 1.0,
    "(A)*(B)": 1.0,
    "(A)/(1 + B)": 1.0,
    "(A)*(S)": 1.0,
}
SHARES = {
    "(A)/(1 + A)": 3.0,
    "1/(1 + A)": 2.0,
    "exp(-(A))": 1.5,
    "1 - exp(-(A))": 1.5,
    "(A)/sqrt(1 + (A)^2)": 1.0,
    "(A)*exp(1 - (A))": 1.0,
    "1 - (S)": 1.0,
    "(S)^2": 1.0,
    "4*(S)*(1 - (S))": 1.0,
    "(S)*(T)": 2.0,
    "(S + T)/2": 1.5,
}
# Where a law of each shape starts. Left to chance, few would be non-monotone.
LAWS = {
    "rising": {"b + S": 1.0},
    "monotone": {"b + S": 1.0},
    "non_monotone": {
        "b + (S)*(1 - (T))": 2.0,
        "b + 4*(S)*(1 - (S))": 1.0,
        "b + (A)*exp(1 - (A))": 1.0,
        "b + (S + 1 - (T))/2": 2.0,
    },
    "joint": {"b + S": 1.0},  # of two molecules
}
BASAL: Range = (0.03, 0.2)  # of b; constants are drawn evenly on a logarithmic scale
SCALE: Range = (0.4, 3.5)  # of the constant under each input
SCALES = "KLM"  # their names

# The levels at which a law is tabulated. The lab can reach those from 1/8 to 4.
NUDGE = 1e-4
GRID = np.array([0.0, *2.0 ** (np.arange(-6, 5) / 2), 8.0, 16.0, 1e3, 1 + NUDGE])
LAB, REST, CAP, BEYOND = slice(1, 12), 7, 11, slice(12, 15)

MOST_EFFECT = 8.0  # a law stays within this factor of its resting value, at any levels
LEAST_RANGE = 3.0  # it changes by this factor within the lab's range
LEAST_ALONE = 1.8  # and by this, as any one input alone is raised from rest
STEEPEST = 3.5  # d log law / d log level
MOST_BEYOND = 0.35  # its change past the lab's range, as a share of that within it, in logarithms
_TURNING = 1.3  # a law that both rises and falls by this factor is not monotone
_RISING = 3.0  # a rising law gains this factor from rest to the cap, enough to stir what is unseen
_BATCH = 48  # sets of constants that are tried at once
_FEWEST_TELLING = 6  # in a batch, for a law to be worth having


class Law(NamedTuple):
    formula: str
    constants: tuple[tuple[str, Range], ...]

    @property
    def inputs(self) -> str:
        return "xy" if re.search(r"\by\b", self.formula) else "x"


class Use(NamedTuple):
    """A law with constants."""

    constants: dict[str, float]
    at_rest: float
    curves: Floats  # ln(law / at_rest) by input and level of GRID, with any other input at rest

    @property
    def shape(self) -> str:
        if len(self.curves) > 1:
            return "joint"
        curve = self.curves[0, LAB]
        rise = (curve - np.minimum.accumulate(curve)).max()
        fall = (np.maximum.accumulate(curve) - curve).max()
        return "non_monotone" if min(rise, fall) > math.log(_TURNING) else "monotone"

    def effect(self, level: float) -> float:
        """The factor by which the law changes when x goes from rest to this level."""
        return math.exp(np.interp(level, GRID[:-1], self.curves[0, :-1]))


def invent(stream: rng.Stream, size: int, shape: str) -> Law:
    """A law for which telling constants are easy to find.

    It has up to `size` productions, and over half as many, since the shortest are textbook laws.
    """
    inputs = 2 if shape == "joint" else 1
    while True:
        formula, used = _expand(choose(LAWS[shape], stream), stream, size)
        leaves = sorted(set(re.findall(r"\?\d+", formula)))
        if not size / 2 < used <= size or not inputs <= len(leaves) <= len(SCALES):
            continue
        symbols = np.arange(len(leaves)) % inputs
        rng.shuffle(stream, symbols)
        for leaf, symbol, scale in zip(leaves, symbols, SCALES, strict=False):
            formula = re.sub(rf"\{leaf}\b", f"{'xy'[symbol]}/{scale}", formula)
        law = Law(formula, (*((scale, SCALE) for scale in SCALES[: len(leaves)]), ("b", BASAL)))
        found = telling_uses(law, stream)
        if shape == "rising":
            typical = sum(use.shape == "monotone" and use.effect(4.0) > _RISING for use in found)
        else:
            typical = sum(use.shape == shape for use in found)
        if typical >= max(_FEWEST_TELLING, len(found) / 2):
            return law


def choose(weights: Mapping[str, float], stream: rng.Stream) -> str:
    ticket = rng.uniform(stream, 0.0, sum(weights.values()))
    return next(option for option, weight in weights.items() if (ticket := ticket - weight) < 0)


def _expand(template: str, stream: rng.Stream, size: int, used: int = 0) -> tuple[str, int]:
    """Expand each letter, and count the productions. It gives up once they are over `size`."""
    parts = {}
    for letter in dict.fromkeys(re.findall("[ABST]", template)):
        production = choose(AMOUNTS if letter in "AB" else SHARES, stream)
        if production == "?" or used >= size:
            parts[letter], used = f"?{used}", used + 1
        else:
            parts[letter], used = _expand(production, stream, size, used + 1)
    return re.sub("[ABST]", lambda letter: parts[letter[0]], template), used


def uses(law: Law, stream: rng.Stream) -> Iterator[Use]:
    """Telling constants for a law, without end."""
    while True:
        yield from telling_uses(law, stream)


def telling_uses(law: Law, stream: rng.Stream) -> list[Use]:
    """Those of a batch of random constants that meet every requirement."""
    constants, values = tabulate(law, stream)
    met = np.logical_and.reduce(list(requirements(values).values()))
    names = [name for name, _ in law.constants]
    found = []
    for row, curves in zip(np.flatnonzero(met), _axes(values[met]), strict=True):
        drawn = dict(zip(names, map(secret_number, constants[row].tolist()), strict=True))
        found.append(Use(drawn, float(curves[0, REST]), np.log(curves / curves[0, REST])))
    return found


def tabulate(law: Law, stream: rng.Stream) -> tuple[Floats, Floats]:
    """A batch of random constants, and the law's values by draw and each input's level in GRID."""
    constants = _draw(stream, np.array([bounds for _, bounds in law.constants]).reshape(-1, 2))
    count = len(law.inputs)
    leaves = [GRID.reshape(1, -1, 1), GRID.reshape(1, 1, -1)][:count]
    leaves += [column.reshape(-1, 1, 1) for column in constants.T.copy()]

    @functools.cache
    def values(value: Value) -> Floats:
        if not isinstance(value, Node):
            return np.full((1, 1, 1), value)
        if not value.operands:
            return leaves[value.index]
        return _operate(value.operation, *map(values, value.operands))

    return constants, np.broadcast_to(
        values(_graph(law)), (_BATCH, len(GRID), len(GRID) if count > 1 else 1)
    )


def requirements(values: Floats) -> dict[str, NDArray[np.bool_]]:
    """For each thing that a law must do, which rows of a table do it."""
    with np.errstate(all="ignore"):
        axes = _axes(values)
        logs = np.log(values / axes[:, :1, REST, None])
        curves = np.log(axes / axes[:, :1, REST, None])
        in_lab = logs[:, LAB, LAB] if logs.shape[2] > 1 else logs[:, LAB]
        within = np.ptp(in_lab, axis=(1, 2))
        alone = np.abs(curves[..., REST : CAP + 1]).max(axis=2).min(axis=1)
        slopes = np.abs(np.diff(curves[..., LAB]) / np.diff(np.log(GRID[LAB])))
        beyond = np.abs(curves[..., BEYOND] - curves[..., CAP, None]).max(axis=(1, 2))
        return {
            "be above 0 at all levels, 0 included": (values > 0).all(axis=(1, 2)),
            f"stay within {MOST_EFFECT:g} times its resting value, up and down, at all levels": (
                np.abs(logs).max(axis=(1, 2)) <= math.log(MOST_EFFECT)
            ),
            f"change {LEAST_RANGE:g}-fold between levels 1/8 and 4": (
                within >= math.log(LEAST_RANGE)
            ),
            f"change {LEAST_ALONE:g}-fold as each molecule alone goes from 1 to 4": (
                alone >= math.log(LEAST_ALONE)
            ),
            f"be no steeper than a power of {STEEPEST:g}": slopes.max(axis=(1, 2)) <= STEEPEST,
            "level off above 4, where the lab cannot follow it": beyond <= MOST_BEYOND * within,
        }


def _axes(values: Floats) -> Floats:
    """By draw, input and level, with any other input at rest."""
    if values.shape[2] == 1:
        return values.transpose(0, 2, 1)
    return np.stack([values[:, :, REST], values[:, REST, :]], axis=1)


@functools.lru_cache(maxsize=64)
def _graph(law: Law) -> Value:
    names = [*law.inputs, *(name for name, _ in law.constants)]
    leaves = {name: Node(STATE, index) for index, name in enumerate(names)}
    return Evaluator().value(parse(law.formula), lambda name, _: leaves[name])


@compiled
def _draw(stream: rng.Stream, bounds: Floats) -> Floats:
    constants = np.empty((_BATCH, len(bounds)))
    for row in range(_BATCH):
        for column in range(len(bounds)):
            constants[row, column] = rng.log_uniform(stream, bounds[column, 0], bounds[column, 1])
    return constants


@compiled
def _operate(operation: int, left: Floats, right: Floats) -> Floats:
    """One of the kernel's operations on two tables, each of which repeats along any axis of 1."""
    (a, b, c), (d, e, f) = left.shape, right.shape
    out = np.empty((max(a, d), max(b, e), max(c, f)))
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                x = left[min(i, a - 1), min(j, b - 1), min(k, c - 1)]
                y = right[min(i, d - 1), min(j, e - 1), min(k, f - 1)]
                out[i, j, k] = op.operate(operation, x, y)
    return out
