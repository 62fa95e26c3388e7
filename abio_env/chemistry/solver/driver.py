"""The stepping loop: which method, what step, and when to give up."""

import numpy as np

from abio_env.arrays import Floats, Records
from abio_env.chemistry.solver import explicit, series, stiff
from abio_env.chemistry.solver.control import HOPELESS, accept, growth, survey
from abio_env.chemistry.solver.evaluation import fill_registers, multiply
from abio_env.chemistry.solver.system import System, build, copy
from abio_env.compiled import fused, linked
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
_EFFORT = 100  # one call may attempt _EFFORT / sqrt(tolerance) steps: 100,000 at 1e-6
_PATIENCE = 10  # steps with one method before the other is considered
_RESOLUTION = 1e-14  # the shortest step, as a share of the time gone by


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
    """The step to pass next time, and how many of the `allowed` attempts are left."""
    keep_loops_rolled()
    if duration == 0.0:
        return step if step != FAILED else 1.0, allowed
    if not 0.0 < duration < np.inf or allowed <= 0:
        return FAILED, allowed
    gentle = step >= 0.0 and not len(program)
    if gentle and series.cross(levels, reactions, duration, tolerance, scratch):
        return duration, allowed - 1
    system = build(levels, reactions, program, scratch)
    left = duration
    while left > 0.0:
        clock, span = 0.0, left
        if len(program) and program[TIMED]:
            clock = system.now[system.size - 1]
            span = min(left, _until_break(program, clock))
        most = min(allowed, int(min(_EFFORT / np.sqrt(tolerance), 1e6)))
        step, attempts = _cross(system, clock, span, step, tolerance, most)
        allowed -= attempts
        if step == FAILED:
            return FAILED, allowed
        left -= span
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
def _until_break(program: Floats, clock: float) -> float:
    """Stopping at each jump in the equations keeps a long step from missing a short pulse."""
    for place in range(sections(program).breaks, len(program)):
        if program[place] - clock > 1e-9 * program[place]:
            return float(program[place] - clock)
    return np.inf


@fused
def _cross(
    system: System, clock: float, duration: float, step: float, tolerance: float, most: int
) -> tuple[float, int]:
    """Advance the state, which the registers also hold. Return the next step and the attempts made.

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
    if settled:
        for block in range(0, width, LANES):
            drift = load(system.stages, block)
            store(system.now, block, multiply_add(spread(duration), drift, load(system.now, block)))
        return step if step != FAILED else duration, 1

    is_stiff, step = step < 0.0, abs(step)
    if not step > 0.0:
        step = 0.08 * np.sqrt(duration * peak / speed) if peak > 0.0 else 0.01 * duration
    elapsed, fastest, streak, moved = 0.0, 0.0, 0, True
    for attempts in range(1, most + 1):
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
            switch = switch and explicit.held_back(system)
        # No step is short enough to cross a jump in a piecewise law within the tolerance.
        shortest = size <= _RESOLUTION * (clock + elapsed)
        moved = error <= 1.0 or (shortest and system.floor > 0.0 and error < HOPELESS)
        if moved:
            accept(system)
            copy(system.stages, at(system.stages, last * width), width)
            if size == left:
                step = max(size * factor, step if factor >= 1.0 else 0.0)
                return -step if is_stiff and step * fastest > explicit.STABLE else step, attempts
            elapsed += size
        elif shortest or size < 1e-200:
            return FAILED, attempts
        step = max(size * factor, 0.5 * _RESOLUTION * (clock + elapsed))
        if switch:
            is_stiff, streak, moved = not is_stiff, 0, True
    return FAILED, most
