"""The Taylor series of exp(A t), the quick way across a turn of a small first-order world.

A term costs half as much as a Runge-Kutta stage, and a turn needs fewer. With other rate laws, the
series' radius of convergence and its convolutions take away that gain.
"""

from typing import NamedTuple

from abio_env.arrays import Floats, Records
from abio_env.chemistry.network import MASS_ACTION, NOTHING
from abio_env.chemistry.solver.control import TOO_LARGE, error_floor
from abio_env.compiled import fused, kernel
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    aligned,
    apply_tile,
    at,
    larger,
    largest,
    load,
    magnitude,
    multiply_add,
    spread,
    store,
    total,
)
from abio_env.expressions.program import padded

_MOST_SPECIES = 32  # the matrix is dense
_ORDER = 32  # terms grow to 1e4 times their sum before they shrink, which doubles can afford
_MOST_STEPS = 16  # a world that needs more is stiff, or nearly


class Series(NamedTuple):
    width: int  # the species, in whole vectors
    terms: Pointer  # a row for each order, in time measured by the turn
    scales: Pointer  # one over each level's size at the step's start
    matrix: Pointer  # for each block of species: its inflows, then a column for each species


@kernel
def room(species: int) -> int:
    """The scratch numbers that a world needs."""
    width = padded(min(species, _MOST_SPECIES))
    return (_ORDER + 2) * width + (width + LANES) * (width + 1) + LANES


@fused
def advance(
    levels: Floats, reactions: Records, duration: float, tolerance: float, scratch: Floats
) -> bool:
    """Advance the levels in place, or leave them for the general methods and return False."""
    if len(levels) > _MOST_SPECIES or len(scratch) < room(len(levels)):
        return False
    for reaction in reactions:
        if (reaction.law != MASS_ACTION or reaction.co_reactant != NOTHING) and reaction.rate:
            return False
    series, left = _read(levels, reactions, duration, scratch), 1.0
    for steps in range(_MOST_STEPS, 0, -1):
        _set_scales(series, tolerance)
        order, error = _expand(series, left, tolerance)
        size = left if error <= tolerance else left * (tolerance / error) ** (1 / _ORDER)
        if not (size * steps >= left and _sum_terms(series, order, size)):
            return False
        if size == left:
            break
        left -= size
    for species in range(len(levels)):
        levels[species] = max(series.terms[species], 0.0)
    return True


@fused
def _read(levels: Floats, reactions: Records, duration: float, scratch: Floats) -> Series:
    """Lay out the matrix A times the duration, with the levels as the first term."""
    width, terms = padded(len(levels)), aligned(scratch.ctypes.data)
    scales = at(terms, (_ORDER + 1) * width)
    matrix = at(scales, width + LANES * (width + 1))  # after a block that takes NOTHING's terms
    for place in range(-LANES * (width + 1), width * (width + 1), LANES):
        store(matrix, place, spread(0.0))
    store(terms, width - LANES, spread(0.0))
    for species in range(len(levels)):
        terms[species] = levels[species]
    for reaction in reactions:
        rate, column = reaction.rate * duration, at(matrix, (reaction.reactant + 1) * LANES)
        _add(column, width, reaction.reactant, -rate)
        _add(column, width, reaction.product, rate * reaction.gain)
        if reaction.co_product != NOTHING:
            _add(column, width, reaction.co_product, rate * reaction.gain)
    return Series(width, terms, scales, matrix)


@fused
def _add(column: Pointer, width: int, species: int, weight: float) -> None:
    column[(species & -LANES) * (width + 1) + (species & LANES - 1)] += weight


@fused
def _set_scales(series: Series, tolerance: float) -> None:
    peak = spread(0.0)
    for block in range(0, series.width, LANES):
        inflow = load(series.matrix, block * (series.width + 1))
        peak = larger(peak, larger(load(series.terms, block), spread(tolerance) * inflow))
    floor = spread(error_floor(largest(peak), tolerance))
    for block in range(0, series.width, LANES):
        store(series.scales, block, spread(1.0) / (floor + magnitude(load(series.terms, block))))


@fused
def _expand(series: Series, span: float, tolerance: float) -> tuple[int, float]:
    """Add terms until one is negligible over the span. Return its order, and its size."""
    width, known, reach, error = series.width, series.terms, 1.0, 0.0
    for order in range(1, _ORDER + 1):
        worst, inflows, share = spread(0.0), spread(1.0 * (order == 1)), spread(1.0 / order)
        for block in range(0, width, LANES):
            columns = at(series.matrix, block * (width + 1))
            derivative = inflows * load(columns, 0)
            for source in range(0, width, LANES):
                tile = at(columns, (source + 1) * LANES)
                derivative = derivative + apply_tile(tile, at(known, source))
            store(known, width + block, derivative * share)
            worst = larger(worst, magnitude(derivative * share) * load(series.scales, block))
        known, reach = at(known, width), reach * span
        error = reach * largest(worst)
        if error <= tolerance:
            return order, error
    return _ORDER, error


@fused
def _sum_terms(series: Series, order: int, size: float) -> bool:
    """Make the series' value after this time the state, and say whether it is finite."""
    everything = spread(0.0)
    for block in range(0, series.width, LANES):
        level = spread(0.0)
        for power in range(order, -1, -1):
            level = multiply_add(
                level, spread(size), load(series.terms, power * series.width + block)
            )
        store(series.terms, block, level)
        everything = everything + magnitude(level)
    return bool(total(everything) < TOO_LARGE)
