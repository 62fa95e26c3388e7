"""What turns parallel routes into one network: crossings, their gates, and a slow background.

All of it is disclosed, and none of it changes the flux that reaches a junction at rest, so the
fates stay secret. A pool is fed and regulated only by pools of a higher index, or by the
background, which sits half way down that order. The network thus has no loop, and one steady state
for each setting.
"""

from typing import Annotated, NamedTuple

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry import rng
from abio_env.chemistry.network import ACTIVATION, INHIBITION, LINEAR, NOTHING, mass_action_flux
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.parts.mechanisms import balance, control, saturate
from abio_env.tasks.parts.routes import JUNCTIONS, RouteLayout, disclose_row
from abio_env.tasks.parts.web import Web, lay_web, web_steps
from abio_env.tasks.parts.wiring import has_step, lay_step
from abio_env.tasks.world import World

SlowPools = Annotated[
    int, dial("Slow pools that follow several routes, and open crossings late.", ge=0, le=12)
]
CROSSED = (
    "The routes cross, so one lever's flow may reach several ends. The model shows every crossing, "
    "and the laws that change it with the flow, with the other levers and with time."
)

# A crossing is first order, takes a saturated step's overflow, is activated or inhibited by another
# pool of the routes, or is activated by the slow background.
_PLAIN, _OVERFLOW, _OPENED, _SHUT, _LATE = range(5)
_GATES = np.array([_OVERFLOW, _OVERFLOW, _OPENED, _OPENED, _SHUT, _LATE, _LATE])
_HILL = 4
_MOST_TAKEN = 0.6  # of the resting flow that a route brings to the pool where a crossing joins it
_BACKGROUND_TURNOVER = 0.6
_ATTEMPTS = 20


class CrossingPlan(NamedTuple):
    """What joins the routes. Its species and its reactions follow theirs."""

    crossings: int
    nonlinear: float
    background: int
    web: Web
    first_pool: int
    first_row: int


def plan_crossings(
    layout: RouteLayout, crossings: float, nonlinear: float, background: int
) -> tuple[RouteLayout, CrossingPlan]:
    """The layout with room for the crossings and the background, and the plan of those."""
    count = int(crossings * (layout.routes + layout.steps) + 0.5)
    if not count:
        for name, value in (("nonlinear", nonlinear), ("background", background)):
            if value:
                raise DialError(name, "nothing would read it: it needs more `crossings`")
        return layout, CrossingPlan(0, 0.0, 0, Web(0.0, 0.0), layout.molecules, layout.reactions)
    if background and not nonlinear:
        raise DialError("background", "nothing would read it: it needs `nonlinear`")
    web = Web(crossings, nonlinear=0.0)  # since a nonlinear step may close a loop
    rows = count + (web_steps(background, web) + 2 * background if background else 0)
    larger = layout._replace(
        molecules=layout.molecules + background, reactions=layout.reactions + rows
    )
    return larger, CrossingPlan(
        count, nonlinear, background, web, layout.molecules, layout.reactions
    )


@compiled
def add_crossings(world: World, layout: RouteLayout, crossed: CrossingPlan, swing: float) -> None:
    """Join routes that have been laid and ended, and disclose the result.

    `swing` is the multiple of its resting flow that a route in use carries. Gates act near there.
    """
    if not crossed.crossings:
        return
    if crossed.background:
        _grow_background(world, crossed)
    routes = np.empty(crossed.first_pool, np.int64)
    for junction in range(JUNCTIONS, JUNCTIONS + layout.routes):
        pool = junction
        while JUNCTIONS <= pool < crossed.first_pool:
            routes[pool] = junction
            pool = world.reactions[_inlet(world, pool)].reactant
    for row in range(crossed.first_row, crossed.first_row + crossed.crossings):
        kind = _GATES[rng.integer(world.stream, len(_GATES))]
        if not rng.chance(world.stream, crossed.nonlinear):
            kind = _PLAIN
        if row == crossed.first_row or kind == _LATE:  # so that a background always has a gate
            kind = _LATE if crossed.background else _PLAIN
        _cross(world, layout, crossed, routes, row, kind, swing)
    for row in range(layout.reactions):
        if row < layout.routes + layout.steps or row >= crossed.first_row:
            disclose_row(world, row, 1.0)


@compiled
def _grow_background(world: World, crossed: CrossingPlan) -> None:
    """Lay a web of slow pools, each supplied in proportion to a pool high up in the routes."""
    first, past = crossed.first_pool, crossed.first_pool + crossed.background
    for pool in range(first, past):
        world.levels[pool] = world.levels[JUNCTIONS] * rng.log_uniform(world.stream, 0.8, 1.25)
    first_row = crossed.first_row + crossed.crossings
    row = lay_web(
        world, world.stream, crossed.web, np.arange(first, past), first_row, _BACKGROUND_TURNOVER
    )
    for pool in range(first, past):
        balance(world, pool, row, _BACKGROUND_TURNOVER)
        followed = _between(world, _half_way(crossed), crossed.first_pool)
        control(world, row, followed, LINEAR, 1.0, 1)
        row += 2


@kernel
def _cross(
    world: World,
    layout: RouteLayout,
    crossed: CrossingPlan,
    routes: Integers,
    row: int,
    kind: int,
    swing: float,
) -> None:
    """Lay one crossing. It stays idle in a world so small that no pair of pools is left."""
    # An overflow needs a step to saturate, and a gate needs room above it for its modifier.
    low, high = JUNCTIONS + 1, crossed.first_pool
    if kind == _OVERFLOW and layout.steps:
        low = JUNCTIONS + layout.routes
    elif kind == _LATE:
        high = _half_way(crossed)
    elif kind != _PLAIN:
        high -= 1
    for _ in range(_ATTEMPTS if low < high else 0):
        source = _between(world, low, high)
        product = _between(world, JUNCTIONS, source)
        if routes[source] != routes[product] and not has_step(world, source, product):
            _lay_crossing(world, layout, crossed, row, source, product, kind, swing)
            return


@kernel
def _lay_crossing(
    world: World,
    layout: RouteLayout,
    crossed: CrossingPlan,
    row: int,
    source: int,
    product: int,
    kind: int,
    swing: float,
) -> None:
    """Make a row the step from `source` to `product`, of this kind, and keep all pools at rest."""
    stream = world.stream
    threshold = max(1.5, swing * rng.log_uniform(stream, 0.4, 1.2))
    overflows = kind == _OVERFLOW and source >= JUNCTIONS + layout.routes
    opens = kind != _PLAIN and kind != _SHUT and not overflows
    # The crossing's resting flow, as a multiple of what the route brings to its source.
    share = rng.uniform(stream, 0.15, 0.35) if overflows else rng.uniform(stream, 0.3, 0.6)
    if opens:
        share = rng.uniform(stream, 1.0, 3.0) / (1.0 + threshold**_HILL)
    flow = share * _flow_of(world, _inlet(world, source))
    flow = min(flow, _MOST_TAKEN * _bottleneck(world, crossed, product))
    _add_upstream(world, crossed, source, flow)
    _add_upstream(world, crossed, product, -flow)
    lay_step(world, row, source, product, flow)
    if overflows:
        saturate(world, source - JUNCTIONS, threshold)  # a pool's step has the pool's place
    elif kind == _LATE:
        signal = _between(world, crossed.first_pool, crossed.first_pool + crossed.background)
        control(world, row, signal, ACTIVATION, threshold, _HILL)
    elif kind != _PLAIN:
        above = _between(world, source + 1, crossed.first_pool)
        control(world, row, above, ACTIVATION if opens else INHIBITION, threshold, _HILL)


@kernel
def _add_upstream(world: World, crossed: CrossingPlan, pool: int, flow: float) -> None:
    """Add to the resting flow of each step of a route, from its lever down to this pool."""
    while JUNCTIONS <= pool < crossed.first_pool:
        row = _inlet(world, pool)
        world.reactions[row].rate *= 1.0 + flow / _flow_of(world, row)
        pool = world.reactions[row].reactant


@kernel
def _bottleneck(world: World, crossed: CrossingPlan, pool: int) -> float:
    """The least resting flow in a route, from its lever down to this pool."""
    least = np.inf
    while JUNCTIONS <= pool < crossed.first_pool:
        row = _inlet(world, pool)
        least, pool = min(least, _flow_of(world, row)), world.reactions[row].reactant
    return least


@kernel
def _inlet(world: World, pool: int) -> int:
    """The step of its own route that feeds a pool. Those come before all crossings."""
    for row in range(len(world.reactions)):
        if world.reactions[row].product == pool:
            return row
    return NOTHING


@kernel
def _flow_of(world: World, row: int) -> float:
    """The amount that a step moves in a unit of time."""
    step = world.reactions[row]
    volume = world.volumes[world.compartments[step.product]]
    return float(mass_action_flux(step, world.levels) * step.gain * volume)


@kernel
def _half_way(crossed: CrossingPlan) -> int:
    """The lowest pool that the background may follow. It regulates only those below."""
    return (JUNCTIONS + crossed.first_pool + 1) // 2


@kernel
def _between(world: World, low: int, high: int) -> int:
    return low + rng.integer(world.stream, high - low)
