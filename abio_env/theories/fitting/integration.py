"""Integrating LANES experiments with shared steps, and keeping each stage for the sensitivities.

Time is counted in intervals, whose length may differ from lane to lane.
"""

from typing import NamedTuple

from abio_env.arrays import Floats, Integers, Records
from abio_env.compiled import always_compiled, fused, kernel
from abio_env.compiled.lanes import Vectors, largest, vectors, where
from abio_env.compiled.lanes.elementary import magnitude
from abio_env.theories.fitting import runge_kutta as rk
from abio_env.theories.fitting.interpreter import evaluate, load_parameters
from abio_env.theories.fitting.program import Program
from abio_env.theories.fitting.runge_kutta import GAMMA, STAGES, TABLEAUX

STEP = [("interval", "i8"), ("method", "i8"), ("length", "f8")]

_STIFF = 20.0  # a rate of decay, in an interval, past which implicit steps are cheaper
_STABLE = 2.5  # the longest explicit step, times the fastest decay of a single state
_RECHECK = 8  # steps between looks at that rate
_NEWTON_ITERATIONS = 8
_NEWTON_TOLERANCE = 0.03**2  # of the squared error that a step is allowed


class Inputs(NamedTuple):
    """What is done to the states, by interval, state and lane.

    An interval begins with level = keep*level + add, and then level' = speed*rate + feed.
    """

    keep: Floats
    add: Floats
    speed: Floats
    feed: Floats


class Trajectory(NamedTuple):
    levels: Floats  # at the end of each interval, by state and lane
    steps: Records
    nodes: Floats  # the levels at each stage of each step


class Scratch(NamedTuple):
    registers: Floats
    rows: Floats  # STAGES + 5 arrays by state and lane
    jacobian: Floats
    matrices: Floats  # one for each stage
    pattern: Integers


@always_compiled
def integrate(
    program: Program,
    values: Floats,
    start: Floats,
    floors: Floats,
    tolerance: float,
    inputs: Inputs,
    out: Trajectory,
    scratch: Scratch,
) -> int:
    """Return the number of steps, or 0 if there is no room for them in `out`.

    The tolerance is relative, for each state's level plus its floor.
    """
    states, rows, jacobian = program.states, scratch.rows, vectors(scratch.jacobian)
    entries = program.entries[: program.rows[states]]
    levels, ahead, errors = vectors(rows[STAGES]), vectors(rows[-1]), vectors(rows[-2])
    spans, inverse_scales, stages = vectors(rows[-3]), vectors(rows[-4]), vectors(rows)
    load_parameters(program, scratch.registers, values)
    for state in range(states):
        levels[state] = start[state]
    count, wanted, fastest, patterned = 0, 1.0, 0.0, False
    spare = 2 * len(out.steps)  # tries, whether they are accepted or not
    for interval in range(len(out.levels)):
        keep, add = vectors(inputs.keep[interval]), vectors(inputs.add[interval])
        speed, feed = vectors(inputs.speed[interval]), vectors(inputs.feed[interval])
        for state in range(states):
            levels[state] = keep[state] * levels[state] + add[state]
        left, tries = 1.0, 0
        while left > 0.0:
            if count == len(out.steps) or tries == spare:
                return 0
            look = tries % _RECHECK == 0 or fastest > _STIFF
            evaluate(program, scratch.registers, levels, look)
            if look:
                fastest = _gather(entries, vectors(scratch.registers), speed, jacobian)
            implicit = fastest > _STIFF and fastest * wanted > 1.0
            length = wanted if implicit else min(wanted, _STABLE / fastest)
            length = left if length > 0.95 * left else min(length, left / 2)
            for state in range(states):
                spans[state] = speed[state] * length
                scale = tolerance * (magnitude(levels[state]) + floors[state])
                inverse_scales[state] = 1.0 / scale
            if implicit:
                if not patterned:
                    rk.fill_in(scratch.pattern, entries)
                    patterned = True
                rk.factor(scratch.matrices[0], scratch.pattern, entries, jacobian, spans)

            tableau, nodes = TABLEAUX[int(implicit)], out.nodes[STAGES * count :]
            error = 1e4  # unless every stage converges
            if _stages(program, tableau, implicit, feed, length, nodes, scratch):
                rk.combine(ahead, levels, stages, tableau[rk.SOLUTION], states)
                rk.combine(errors, levels, stages, tableau[rk.ERROR], states)
                for state in range(states):
                    errors[state] -= levels[state]
                    # A level that falls far in one step must still be right where it lands.
                    landing = 1.0 / (tolerance * (magnitude(ahead[state]) + floors[state]))
                    before = inverse_scales[state]
                    inverse_scales[state] = where(landing > before, landing, before)
                if implicit:  # or the estimate would be that of a method which is not L-stable
                    rk.solve(scratch.matrices[0], scratch.pattern, errors)
                error = _squared_norm(errors, inverse_scales, states)
            if error <= 1.0:
                for state in range(states):
                    levels[state] = ahead[state]
                step = out.steps[count]
                step.interval, step.method, step.length = interval, int(implicit), length
                count, left = count + 1, left - length
            change = min(0.9 * (error + 1e-12) ** -0.11, 5.0) if error < 1e10 else 0.1
            # A step that was cut short to end the interval says nothing against a longer one.
            wanted = max(wanted, length * change) if change > 1.0 else length * change
            tries += 1
        spare -= tries
        ends = vectors(out.levels[interval])
        for state in range(states):
            ends[state] = levels[state]
    return count


@fused
def _gather(entries: Integers, registers: Vectors, speed: Vectors, jacobian: Vectors) -> float:
    """Copy the Jacobian out of the registers, and return the fastest decay on its diagonal."""
    fastest = 0.0
    for index in range(len(entries)):
        jacobian[index] = registers[entries[index, 2]]
        if entries[index, 0] == entries[index, 1]:
            decay = largest(0.0 - jacobian[index] * speed[entries[index, 0]])
            fastest = decay if decay > fastest else fastest
    return fastest


@fused
def _squared_norm(errors: Vectors, inverse_scales: Vectors, states: int) -> float:
    """In the worst lane."""
    total = 0.0 * inverse_scales[0]
    for state in range(states):
        scaled = errors[state] * inverse_scales[state]
        total += scaled * scaled
    return float(largest(total))


@kernel
def _stages(
    program: Program,
    tableau: Floats,
    implicit: bool,
    feed: Vectors,
    length: float,
    nodes: Floats,
    scratch: Scratch,
) -> bool:
    """Fill the stages and their nodes, given the rates at the start. False if Newton's fails."""
    states, rows, registers = program.states, scratch.rows, vectors(scratch.registers)
    levels, base, change = vectors(rows[STAGES]), vectors(rows[-1]), vectors(rows[-2])
    spans, inverse_scales, stages = vectors(rows[-3]), vectors(rows[-4]), vectors(rows)
    for stage in range(STAGES):
        node, rates = vectors(nodes[stage]), vectors(rows[stage])
        if stage == 0 or not implicit:
            rk.combine(node, levels, stages, tableau[stage, :stage], states)
            if stage:
                evaluate(program, scratch.registers, node, False)
            for state in range(states):
                rate = registers[program.rates[state]]
                rates[state] = spans[state] * rate + length * feed[state]
            continue
        rk.combine(base, levels, stages, tableau[stage, :stage], states)
        rk.combine(node, vectors(nodes[stage - 1]), stages, tableau[stage, :0], states)
        for _ in range(_NEWTON_ITERATIONS):
            evaluate(program, scratch.registers, node, False)
            for state in range(states):
                rate = spans[state] * registers[program.rates[state]] + length * feed[state]
                change[state] = base[state] + GAMMA * rate - node[state]
            rk.solve(scratch.matrices[0], scratch.pattern, change)
            for state in range(states):
                node[state] += change[state]
                rates[state] = (node[state] - base[state]) * (1 / GAMMA)
            if _squared_norm(change, inverse_scales, states) < _NEWTON_TOLERANCE:
                break
        else:
            return False
    return True
