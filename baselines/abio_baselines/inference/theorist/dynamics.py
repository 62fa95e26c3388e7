"""A model's course and its sensitivities, by linearly implicit midpoint steps of a fixed size.

One matrix a step, W = (I - J h/2)^-1, both takes the step and carries any small push forward.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from abio_baselines.inference.theorist.shapes import shape_at, take_logs
from abio_env.arrays import Floats, Integers
from abio_env.compiled import compiled, kernel

Singles: TypeAlias = NDArray[np.float32]  # ample for a search's derivatives, and twice as fast


class Wiring(NamedTuple):
    """A model in arrays. The first four are by factor, and the last three by what a flux moves."""

    terms: Integers
    sources: Integers
    shapes: Integers
    numbers: Floats
    movers: Integers
    targets: Integers
    weights: Floats


class Guidance(NamedTuple):
    """What acts on the seen levels from outside, by sample, turn and molecule."""

    doses: Floats  # NaN for none
    readings: Floats
    pulls: Floats  # the share of the way to its reading that a level is moved after each turn


@compiled
def follow(
    wiring: Wiring, states: int, guidance: Guidance, steps: int
) -> tuple[Floats, Floats, Singles]:
    """By sample: the seen levels after each turn, and by step, the levels halfway and W."""
    doses, readings, pulls = guidance
    samples, turns, seen = doses.shape
    ends = np.empty((samples, turns, seen))
    halfway = np.empty((samples, turns * steps, states))
    inverses = np.empty((samples, turns * steps, states, states), np.float32)
    matrix, slopes, levels = np.empty((states, states)), np.empty(states), np.empty(states)
    work, size = np.empty((4, states + len(wiring.terms))), 1.0 / steps
    for sample in range(samples):
        levels[:] = 1.0
        for step in range(turns * steps):
            for state in range(seen if step % steps == 0 else 0):
                if not np.isnan(doses[sample, step // steps, state]):
                    levels[state] = doses[sample, step // steps, state]
            _linearise(wiring, levels, size, slopes, matrix, work)
            _invert(matrix)
            for state in range(states):
                change = 0.0
                for other in range(states):
                    change += size * matrix[state, other] * slopes[other]
                    inverses[sample, step, state, other] = matrix[state, other]
                halfway[sample, step, state] = levels[state] + change / 2
                levels[state] += change
            for state in range(seen if step % steps == steps - 1 else 0):
                at = sample, step // steps, state
                ends[at] = levels[state]
                levels[state] += pulls[at] * (readings[at] - levels[state])
    return ends, halfway, inverses


@kernel
def _linearise(
    wiring: Wiring, levels: Floats, size: float, slopes: Floats, matrix: Floats, work: Floats
) -> None:
    """Write the slopes, and I - J h/2. A term's factors lie together, in the order of the terms."""
    y, u, fluxes, elasticities = work[0], work[1], work[2], work[3]
    take_logs(levels, y, u)
    fluxes[:] = 1.0
    for factor in range(len(wiring.terms)):
        source, a, b = wiring.sources[factor], wiring.numbers[factor, 0], wiring.numbers[factor, 1]
        value, elasticity, _, _ = shape_at(wiring.shapes[factor], y[source], u[source], a, b)
        fluxes[wiring.terms[factor]] *= value
        elasticities[factor] = elasticity / y[source]
    matrix[:] = 0.0
    for state in range(len(levels)):
        slopes[state], matrix[state, state] = 0.0, 1.0
    first = 0
    for move in range(len(wiring.movers)):
        term, target, weight = wiring.movers[move], wiring.targets[move], wiring.weights[move]
        slopes[target] += weight * (fluxes[term] - 1.0)
        while wiring.terms[first] < term:
            first += 1
        factor = first
        while factor < len(wiring.terms) and wiring.terms[factor] == term:
            push = weight * fluxes[term] * elasticities[factor]
            matrix[target, wiring.sources[factor]] -= size / 2 * push
            factor += 1


@kernel
def _invert(matrix: Floats) -> None:
    """Gauss-Jordan in place. The diagonal dominates in any model worth keeping, so no pivoting."""
    count = len(matrix)
    for k in range(count):
        scale, matrix[k, k] = 1.0 / matrix[k, k], 1.0
        for column in range(count):
            matrix[k, column] *= scale
        for row in range(count):
            entry = matrix[row, k]
            if row != k and entry != 0.0:
                matrix[row, k] = 0.0
                for column in range(count):
                    matrix[row, column] -= entry * matrix[k, column]


@compiled
def respond(
    inverses: Singles, guidance: Guidance, slopes: Floats, directions: Singles, drives: Singles
) -> Singles:
    """How every residual answers each of many small pushes, one to a column.

    Push p moves the states along `directions[:, p]`, by `drives[sample, step, p]` in a turn.
    `slopes` are the residuals' in the seen levels.
    """
    doses, _, pulls = guidance
    (samples, turns, seen), (states, pushes) = doses.shape, directions.shape
    steps = inverses.shape[1] // turns
    size, two = np.float32(1.0 / steps), np.float32(2.0)
    columns = np.empty((samples * turns * seen, pushes), np.float32)
    moved, pushed = np.empty_like(directions), np.empty_like(directions)
    carried = np.empty_like(directions)
    for sample in range(samples):
        moved[:] = 0.0
        for step in range(turns * steps):
            turn, drive = step // steps, drives[sample, step]
            for state in range(states):
                if step % steps == 0 and state < seen and not np.isnan(doses[sample, turn, state]):
                    moved[state] = 0.0
                for p in range(pushes):
                    pushed[state, p] = (
                        two * moved[state, p] + size * directions[state, p] * drive[p]
                    )
            np.dot(inverses[sample, step], pushed, carried)
            for state in range(states):
                for p in range(pushes):
                    moved[state, p] = carried[state, p] - moved[state, p]
            for state in range(seen if step % steps == steps - 1 else 0):
                row, slope = (sample * turns + turn) * seen + state, slopes[sample, turn, state]
                kept = np.float32(1.0 - pulls[sample, turn, state])
                for p in range(pushes):
                    columns[row, p] = np.float32(slope) * moved[state, p]
                    moved[state, p] *= kept
    return columns
