"""The integrator that advances every world, generated or imported.

`trajectory` is the simple way in. The other functions take a `Network`'s arrays, so that compiled
code can call them, and a `scratch` array from `scratch_for`. `advance` takes a batch: its `levels`,
`reactions` and `steps` have a row for each world, and `steps` starts as zeros.
"""

import numpy as np

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry.network import Network, mass_action_flux
from abio_env.chemistry.solver.driver import FAILED, program_fluxes, solve, stiff_step_cost
from abio_env.chemistry.solver.series import room
from abio_env.chemistry.solver.system import layout
from abio_env.compiled import always_compiled, compiled, kernel
from abio_env.compiled.memory import any_layout, read_only

__all__ = [
    "FAILED",
    "TOLERANCE",
    "advance",
    "fluxes",
    "integrate",
    "integrate_within",
    "scratch_for",
    "trajectory",
]

TOLERANCE = 1e-6
_LONG_RUN = 10  # a whole trajectory may take the work of this many calls to `integrate`


@compiled
def scratch_for(species: int, reactions: int, program: Floats) -> Floats:
    """Working memory for one thread. Any world of up to this size may use it, in any order."""
    return np.empty(max(layout(species, reactions, program).end, room(species)))


@always_compiled
def fluxes(
    levels: Floats, reactions: Records, program: Floats, out: Floats, scratch: Floats
) -> None:
    """Write each reaction's flux to `out`."""
    if len(program):
        program_fluxes(
            read_only(levels), read_only(reactions), read_only(program), any_layout(out), scratch
        )
    else:
        for row in range(len(reactions)):
            out[row] = mass_action_flux(reactions[row], levels)


@always_compiled
def integrate(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    step: float,
    tolerance: float,
    scratch: Floats,
) -> float:
    """Advance `levels` in place, and return the `step` to pass next time; pass 0.0 at first.

    If the world cannot be integrated, return FAILED and leave the levels as they were.
    A negative step is no failure: it says that the world is stiff.
    """
    allowed = _work_limit(tolerance)
    return _solve(levels, reactions, program, duration, step, tolerance, scratch, allowed)[0]


@kernel
def _work_limit(tolerance: float) -> int:
    """In explicit steps: 100,000 at the default tolerance."""
    return int(min(100 / np.sqrt(tolerance), 1e6))


@always_compiled
def integrate_within(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    step: float,
    tolerance: float,
    scratch: Floats,
    attempts: Integers,
) -> float:
    """`integrate` under a limit on work, which does not depend on the machine's speed or load.

    `attempts[0]` holds the explicit steps that may still be tried. Each one, accepted or not, is
    taken from it, and so is one for a span that needs none. A stiff step takes `stiff_step_cost`.
    If they run out, the result is FAILED.
    """
    step, attempts[0] = _solve(
        levels, reactions, program, duration, step, tolerance, scratch, attempts[0]
    )
    return step


@kernel
def _solve(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    step: float,
    tolerance: float,
    scratch: Floats,
    allowed: int,
) -> tuple[float, int]:
    """Give the solver the same types from every caller, so that it is compiled only once."""
    return solve(
        any_layout(levels), read_only(reactions), read_only(program), np.float64(duration),
        np.float64(step), np.float64(tolerance), scratch, int(allowed),
    )  # fmt: skip


@compiled
def advance(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    steps: Floats,
    tolerance: float = TOLERANCE,
) -> Flags:
    """Advance a batch of worlds in place, and say which succeeded."""
    scratch = scratch_for(levels.shape[1], reactions.shape[1], program)
    ok = np.empty(len(levels), np.bool_)
    for world in range(len(levels)):
        steps[world] = integrate(
            levels[world], reactions[world], program, duration, steps[world], tolerance, scratch
        )
        ok[world] = steps[world] != FAILED
    return ok


def trajectory(network: Network, times: Floats, tolerance: float = TOLERANCE) -> Floats:
    """A network's levels at each of the rising `times`, with a row for each time.

    The network's own levels are those at time zero, and are left unchanged. `tolerance` is
    relative. Raises ArithmeticError if the network cannot be integrated.
    """
    levels = network.levels.astype(np.float64)
    scratch = scratch_for(len(levels), len(network.reactions), network.program)
    path = np.empty((len(times), len(levels)))
    step, attempts = 0.0, np.array([_LONG_RUN * _work_limit(tolerance)])
    for row, duration in enumerate(np.diff(times, prepend=0.0)):
        attempts += stiff_step_cost(len(levels))  # the step that stopping for output may add
        step = integrate_within(
            levels, network.reactions, network.program, duration, step, tolerance, scratch, attempts
        )
        if step == FAILED:
            raise ArithmeticError(
                f"the equations cannot be integrated as far as time {times[row]:g}"
            )
        path[row] = levels
    return path
