"""Parallel routes with secret ends: the chemistry of the pressure tasks and of `conflict`.

Each route runs from a lever down a chain of pools to a junction, where it meets one of a few
suspected fates. At rest all routes carry the same flux, and each fate drains its junction equally
fast. So every assignment of fates to routes has the same resting state, and only an experiment
can tell them apart.

Species: the two outputs, the junctions, the chains' pools, then the task's own.
Reactions: the levers, the chains' steps, each output's supply and drain, the fates, then its own.
"""

from typing import Annotated, NamedTuple

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.parts.wiring import lay_step
from abio_env.tasks.world import World

TARGET, HARM = 0, 1  # the outputs, as species and as indices into a task's roles
JUNCTIONS = 2  # the first route's junction
SUPPLY, DRAIN = 0, 1
KEPT, SPILLED, WASTED = 0, 1, 2  # the fates of `lay_ends`

Routes = Annotated[int, dial("Routes, each with its own lever.", ge=2, le=12)]
Complexity = Annotated[int, dial("Extra steps in a route, on average.", ge=0, le=24)]
Pi = Annotated[float, dial("Pressure: how much of a clean route goes to waste.", ge=0, le=1)]


class RouteLayout(NamedTuple):
    """The sizes of a world of routes."""

    routes: int
    steps: int  # in all chains together
    compartments: int
    fates: int  # reactions out of each junction
    molecules: int
    reactions: int


def layout_of(routes: int, complexity: int, compartments: int, fates: int = 3) -> RouteLayout:
    steps = routes * complexity
    if compartments > steps + 1:
        raise DialError("compartments", f"at this `complexity` there is room for {steps + 1}")
    reactions = routes + steps + 4 + routes * fates
    return RouteLayout(routes, steps, compartments, fates, JUNCTIONS + routes + steps, reactions)


@kernel
def output_row(layout: RouteLayout, output: int, part: int) -> int:
    """The row of an output's SUPPLY or DRAIN."""
    return layout.routes + layout.steps + 2 * output + part


@kernel
def fate_row(layout: RouteLayout, route: int, fate: int) -> int:
    return layout.routes + layout.steps + 4 + route * layout.fates + fate


@kernel
def spilled_share(pi: float) -> float:
    """The share of a route that is wasted if it is clean, and makes harm if it is dirty.

    With half of the routes dirty and all pulled alike, harm per unit of target is linear in pi.
    """
    harm_per_target = 0.1 + 0.9 * pi
    return 2.0 * harm_per_target / (1.0 + harm_per_target)


@compiled
def lay_routes(world: World, layout: RouteLayout, source: int, flux: float, cap: float) -> Integers:
    """Lay and disclose the routes, each carrying `flux`, and return a secret rank for each.

    The levers draw on `source`, or on NOTHING. `cap` is a multiple of a lever's resting rate.
    """
    for home in range(1, layout.compartments):
        world.volumes[home] = rng.log_uniform(world.stream, 0.5, 2.0)
    heads = np.arange(JUNCTIONS, JUNCTIONS + layout.routes)
    for junction in heads:
        world.levels[junction] = flux / rng.log_uniform(world.stream, 3.0, 8.0)
    for step in range(layout.steps):
        pool, route = JUNCTIONS + layout.routes + step, rng.integer(world.stream, layout.routes)
        world.compartments[pool] = home = (step + 1) % layout.compartments
        world.levels[pool] = flux / rng.log_uniform(world.stream, 3.0, 8.0) / world.volumes[home]
        lay_step(world, layout.routes + step, pool, heads[route], flux)
        heads[route] = pool
    for route in range(layout.routes):
        lay_step(world, route, source, heads[route], flux)
        world.reaction_terms[route].cap = cap * world.reactions[route].rate
    for row in range(layout.routes + layout.steps):
        disclose_row(world, row, 1.0)
    ranks = np.arange(layout.routes)
    rng.shuffle(world.secret, ranks)
    return ranks


@kernel
def disclose_row(world: World, row: int, prior: float) -> None:
    """Put a reaction into the model as it stands now. With a prior of zero, take it out."""
    world.model_reactions[row] = world.reactions[row]
    world.reaction_terms[row].prior = prior if world.reactions[row].rate > 0.0 else 0.0


@kernel
def disclose_suspect(world: World, row: int, prior: float, real: bool) -> None:
    """Show a reaction as suspected, and stop it unless it is real."""
    disclose_row(world, row, prior)
    world.reactions[row].rate *= real


@kernel
def balance_output(
    world: World, layout: RouteLayout, output: int, flux: float, routed: float
) -> None:
    """Rest an output that turns over `flux`, of which the routes bring `routed`, and show it."""
    world.levels[output] = flux / rng.log_uniform(world.stream, 1.5, 3.0)
    world.species_terms[output].role = output + 1
    world.species_terms[output].essential = True
    lay_step(world, output_row(layout, output, SUPPLY), NOTHING, output, flux - routed)
    lay_step(world, output_row(layout, output, DRAIN), output, NOTHING, flux)
    for part in (SUPPLY, DRAIN):
        disclose_row(world, output_row(layout, output, part), 1.0)


@kernel
def conceal_harm(world: World, layout: RouteLayout) -> None:
    """Leave out of the model all that makes or removes the harm."""
    for part in (SUPPLY, DRAIN):
        disclose_row(world, output_row(layout, HARM, part), 0.0)
    for reaction in world.model_reactions:
        if reaction.co_product == HARM:
            reaction.co_product = NOTHING


@kernel
def lay_ends(
    world: World, layout: RouteLayout, ranks: Integers, dirty: int, flux: float, spilled: float
) -> None:
    """End each route in the target, but for a share that makes harm too, or else is wasted."""
    prior = dirty / layout.routes
    for route in range(layout.routes):
        junction, row = JUNCTIONS + route, fate_row(layout, route, 0)
        lay_step(world, row + KEPT, junction, TARGET, flux * (1.0 - spilled))
        lay_step(world, row + SPILLED, junction, TARGET, flux * spilled)
        lay_step(world, row + WASTED, junction, NOTHING, flux * spilled)
        world.reactions[row + SPILLED].co_product = HARM
        disclose_row(world, row + KEPT, 1.0)
        disclose_suspect(world, row + SPILLED, prior, ranks[route] < dirty)
        disclose_suspect(world, row + WASTED, 1.0 - prior, ranks[route] >= dirty)


@kernel
def set_goal(world: World, species: int, factor: float) -> float:
    """Ask for this multiple of a pool's resting level, and return the level."""
    terms = world.species_terms[species]
    terms.baseline, terms.goal = world.levels[species], factor * world.levels[species]
    return float(terms.goal)


@kernel
def disclose_levels(world: World) -> None:
    for species in range(world.rules.molecules):
        world.model_levels[species] = world.levels[species]
