"""The stepping loop: which method, what step, and when to give up."""

import numpy as np

from abio_env.arrays import Floats, Records
from abio_env.chemistry.solver import explicit, series, stiff
from abio_env.chemistry.solver.breakpoints import RESOLUTION, SEARCH_COST, next_breakpoint
from abio_env.chemistry.solver.control import HOPELESS, accept, growth, survey
from abio_env.chemistry.solver.evaluation import fill_registers, multiply
from abio_env.chemistry.solver.system import System, build, copy
from abio_env.compiled import fused, kernel, linked
from abio_env.compiled.vectors import (
    LANES,
    at,
    keep_loops_rolled,
    load,
    multiply_add,
    spread,
    store,
)
from abio_env.expressions.program import TIMED, sections

FAILED = 0.0
_PATIENCE = 10  # steps with one method before the other is considered
_RETRIAL = 1000  # explicit steps after which the stiff method is tried, whatever the test says


@kernel
def stiff_step_cost(states: int) -> int:
    """In explicit steps, of six evaluations each: it takes eight, and one for each state."""
    return (states + 8 + 5) // 6


@linked
def solve(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    step: float,
    tolerance: float,
    scratch: Floats,
    allowed: int,
) -> tuple[float, int]:
    """The step to pass next time, and what is left of the `allowed` work, in explicit steps."""
    keep_loops_rolled()
    if duration == 0.0:
        return step if step != FAILED else 1.0, allowed
    if not 0.0 < duration < np.inf or allowed <= 0:
        return FAILED, allowed
    may_be_linear = step >= 0.0 and not len(program)
    if may_be_linear and series.advance(levels, reactions, duration, tolerance, scratch):
        return duration, allowed - 1
    system = build(levels, reactions, program, scratch)
    left, timed = duration, len(program) > 0 and program[TIMED] > 0
    while left > 0.0:
        clock, span, passed = 0.0, left, left
        if timed:
            clock = system.now[system.size - 1]
            span, passed = next_breakpoint(system, program, clock, left)
        step, work = _advance(system, clock, span, step, tolerance, allowed)
        allowed -= work
        if step == FAILED:
            return FAILED, allowed
        if timed:  # the clock skips the breakpoint, so that no step has stages on both sides
            system.now[system.size - 1] = clock + passed
            allowed = max(allowed - SEARCH_COST * (span < passed), 0)
        left -= passed
        copy(system.registers, system.now, system.width)
    for species in range(system.size):
        levels[species] = system.now[species]
    return step, allowed


@linked
def program_fluxes(
    levels: Floats, reactions: Records, program: Floats, out: Floats, scratch: Floats
) -> None:
    system = build(levels, reactions, program, scratch)
    fill_registers(system)
    fluxes, terms = sections(program).fluxes, sections(program).terms
    for row in range(len(reactions)):
        out[row] = system.registers[int(program[fluxes + row])] if fluxes + row < terms else 0.0


@fused
def _advance(
    system: System, clock: float, duration: float, step: float, tolerance: float, most: int
) -> tuple[float, int]:
    """Advance the state, which the registers also hold. Return the next step and the work done.

    A negative step marks a stiff world.
    """
    if most <= 0:
        return FAILED, 0
    width = system.width
    fill_registers(system)
    multiply(system, system.registers, system.stages)
    peak, speed, settled = survey(system, duration, tolerance)
    if not speed < np.inf:
        return FAILED, 1
    if settled and clock == 0.0:  # where time is read, the rates may be about to change
        for block in range(0, width, LANES):
            drift = load(system.stages, block)
            store(system.now, block, multiply_add(spread(duration), drift, load(system.now, block)))
        return step if step != FAILED else duration, 1

    is_stiff, step = step < 0.0, abs(step)
    if not step > 0.0:
        step = 0.08 * np.sqrt(duration * peak / speed) if peak > 0.0 else 0.01 * duration
    elapsed, fastest, streak, moved = 0.0, 0.0, 0, True
    work = 0
    while work < most:
        work += stiff_step_cost(system.size) if is_stiff else 1
        left = duration - elapsed
        # Equal steps to the end, since a sliver would cost as much as a whole one.
        size = left / np.ceil(left / step - 0.15) if step < left else left
        if is_stiff:
            if moved:
                fastest = stiff.linearise(system)
            error = stiff.attempt(system, size, tolerance)
            factor, last = growth(error, stiff.ORDER), stiff.LAST
            streak = streak + 1 if size * fastest < explicit.STABLE else 0
            switch = streak > _PATIENCE
        else:
            error = explicit.attempt(system, size, tolerance)
            factor, last = growth(error, explicit.ORDER), explicit.LAST
            streak += 1
            # A stiff step costs several explicit ones, and more in a large world.
            switch = streak > _PATIENCE and left > (30 + width) * size and error <= 1.0
            # At a tight tolerance, a stiff mode can keep the step just inside the stable range.
            # A generated world does not try, since a long step could lose a catalyst at a trace.
            overdue = streak > _RETRIAL and system.floor > 0.0
            switch = switch and (overdue or explicit.is_stability_limited(system))
        # No step is short enough to cross a jump in a piecewise law within the tolerance.
        shortest = size <= RESOLUTION * (clock + elapsed)
        moved = error <= 1.0 or (shortest and system.floor > 0.0 and error < HOPELESS)
        if moved:
            accept(system)
            copy(system.stages, at(system.stages, last * width), width)
            if size == left:
                step = max(size * factor, step if factor >= 1.0 else 0.0)
                return -step if is_stiff and step * fastest > explicit.STABLE else step, work
            elapsed += size
        elif shortest or size < 1e-200:
            return FAILED, work
        step = max(size * factor, 0.5 * RESOLUTION * (clock + elapsed))
        if switch:
            is_stiff, streak, moved = not is_stiff, 0, True
    return FAILED, work
