"""Name the molecules that lead to a by-product."""

from typing import Annotated

import numpy as np

from abio_env.arrays import Flags
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.parts.crossings import (
    CROSSED,
    CrossingPlan,
    SlowPools,
    add_crossings,
    plan_crossings,
)
from abio_env.tasks.parts.mechanisms import saturate
from abio_env.tasks.parts.routes import (
    DRAIN,
    HARM,
    JUNCTIONS,
    TARGET,
    Complexity,
    Pi,
    RouteLayout,
    Routes,
    balance_output,
    disclose_levels,
    disclose_row,
    lay_ends,
    lay_routes,
    layout_of,
    output_row,
    spilled_share,
)
from abio_env.tasks.parts.sizes import Compartments
from abio_env.tasks.parts.web import Crossings, Nonlinear
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import LEVER_RANGE, World

_QUESTION = (
    "Every feed has a route to {target}, which ends in exactly one of its suspected reactions. Of "
    "these routes, {dirty} make {harm} as a by-product. Which molecules would raise {harm} if they "
    "were topped up? Name them all."
)
_WHAT_COUNTS = (
    "Name a molecule if a chain of reactions turns some of it into {harm}, however little. "
    "Regulating a reaction does not count."
)


@task(
    version=1,
    easy={"routes": 6, "dirty_routes": 1, "background": 2},
    medium={
        "routes": 12,
        "dirty_routes": 3,
        "crossings": 0.4,
        "nonlinear": 1.0,
        "background": 3,
        "detection_floor": 0.05,
        "max_turns": 20,
        "budget": 34,
    },
    hard={"compartments": 3, "background": 5, "budget": 13},
)
@task(
    easy={"routes": 4, "dirty_routes": 1, "complexity": 0, "max_turns": 8},
    medium={"max_turns": 12},
    hard={"routes": 8, "compartments": 3, "measure_noise": 0.18},
)
def commit_the_link(
    pi: Pi = 0.5,
    routes: Routes = 7,
    dirty_routes: Annotated[int, dial("Routes that make the by-product.", ge=1)] = 2,
    complexity: Complexity = 1,
    compartments: Compartments = 1,
    crossings: Crossings = 0.0,
    nonlinear: Nonlinear = 0.0,
    background: SlowPools = 0,
) -> Plan:
    """Which molecules raise the by-product?

    The chemistry is that of `pressure`, with no goal and no limit, so this shows whether an agent
    can find the link that `pressure` asks it to respect. The answer is the set of all molecules on
    the dirty routes, graded by the Jaccard index. A lower `pi` makes the link fainter.

    In version 1 the routes cross, and the answer is every molecule from which matter can reach a
    dirty end. A feed may reach several ends, some only at full flow, beside another feed, or late.
    The harm's drain saturates, so it builds up slowly, and most when several ends feed it at once.
    The budget pays for moving half of the feeds, so the size and timing of each rise matter.
    """
    if dirty_routes >= routes:
        raise DialError("dirty_routes", f"one of the {routes} routes must stay clean")
    layout = layout_of(routes, complexity, compartments)
    layout, crossed = plan_crossings(layout, crossings, nonlinear, background)
    return Plan(
        question=f"{CROSSED} {_QUESTION} {_WHAT_COUNTS}" if crossed.crossings else _QUESTION,
        grading=Grading.SET,
        draft=draft,
        arguments=(layout, crossed, dirty_routes, pi),
        molecules=layout.molecules,
        reactions=layout.reactions,
        roles=("target", "harm"),
        facts=("dirty",),
    )


@compiled
def draft(world: World, layout: RouteLayout, crossed: CrossingPlan, dirty: int, pi: float) -> None:
    flux, spilled = rng.log_uniform(world.stream, 0.5, 20.0), spilled_share(pi)
    ranks = lay_routes(world, layout, NOTHING, flux, LEVER_RANGE)
    lay_ends(world, layout, ranks, dirty, flux, spilled)
    delivered = flux * (layout.routes - (layout.routes - dirty) * spilled)
    balance_output(
        world, layout, TARGET, flux * layout.routes * rng.uniform(world.stream, 2, 3), delivered
    )
    harm_flux = flux * (dirty + rng.uniform(world.stream, 2.0, 4.0))
    balance_output(world, layout, HARM, harm_flux, flux * dirty * spilled)
    add_crossings(world, layout, crossed, LEVER_RANGE / 2)
    for feed in range(layout.routes if crossed.crossings else 0):
        world.reaction_terms[feed].cap = LEVER_RANGE * world.reactions[feed].rate
    if crossed.nonlinear:
        drain = output_row(layout, HARM, DRAIN)
        saturate(world, drain, 1.0 + rng.log_uniform(world.stream, 0.15, 2.0))
        disclose_row(world, drain, 1.0)
    disclose_levels(world)
    world.facts[0] = dirty

    found, upstream = 0, _upstream(world, ranks < dirty)
    for pool in range(JUNCTIONS, layout.molecules):
        world.species_terms[pool].candidate = True
        if upstream[pool]:
            world.key[found] = pool
            found += 1


@compiled
def _upstream(world: World, ends: Flags) -> Flags:
    """By species, whether a chain of steps leads from it to the junction of one of these routes."""
    leads = np.zeros(len(world.levels), np.bool_)
    for route in range(len(ends)):
        leads[JUNCTIONS + route] = ends[route]
    grown = True
    while grown:
        grown = False
        for step in world.reactions:
            joins = step.rate > 0.0 and NOTHING not in (step.reactant, step.product)
            if joins and leads[step.product] and not leads[step.reactant]:
                leads[step.reactant] = grown = True
    return leads
