"""Recover a route from its two ends."""

from typing import Annotated, NamedTuple

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING, connect
from abio_env.compiled import compiled
from abio_env.tasks.dials import dial
from abio_env.tasks.parts.secret_web import PRESET_1, add_cross_steps, describe_laws, draw_laws
from abio_env.tasks.parts.sizes import Compartments, ring_style
from abio_env.tasks.parts.web import Crossings, Nonlinear
from abio_env.tasks.parts.wiring import TURN_LENGTH, describe_start, draw_pools, solve_rates
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import MAX_SPECIES, World

PathwayLength = Annotated[
    int, dial("Molecules on the route, both ends included.", ge=3, le=MAX_SPECIES)
]
Distractors = Annotated[int, dial("Molecules on dead ends and tributaries.", ge=0, le=MAX_SPECIES)]

ROLES = ("source", "product")
SOURCE, PRODUCT = range(len(ROLES))  # the species that play them
_ROWS_PER_SPECIES = 3  # a step, a drain and a supply
_LEAK = 0.25  # a drain's share of a pool's outflow, beside 1 for each step

EASY = {"pathway_length": 4, "distractor_count": 3, "max_turns": 7}
MEDIUM = {"max_turns": 9, "observation_noise": 0.05, "measure_noise": 0.01}
HARD = {
    "pathway_length": 7,
    "distractor_count": 7,
    "compartments": 3,
    "observation_noise": 0.13,
    "max_turns": 12,
}
EASY_1 = {"pathway_length": 4, "distractor_count": 3, "max_turns": 15, "budget": 32}
MEDIUM_1 = PRESET_1 | {"pathway_length": 6, "crossings": 0.3, "max_turns": 19, "budget": 47}
HARD_1 = {"pathway_length": 8, "distractor_count": 7, "compartments": 3}


class RouteSizes(NamedTuple):
    """The sizes of a route and of what surrounds it."""

    length: int
    species: int
    compartments: int
    crossings: int
    nonlinear: float


# With only half the steps nonlinear, a script that follows pulses finds two thirds of the route.
@task(
    version=1,
    easy=EASY_1 | {"nonlinear": 0.5},
    medium=MEDIUM_1 | {"nonlinear": 0.8, "max_turns": 23, "budget": 57},
    hard=HARD_1 | {"max_turns": 17, "budget": 42},
)
@task(easy=EASY, medium=MEDIUM, hard=HARD)
def identify_pathway(
    pathway_length: PathwayLength = 5,
    distractor_count: Distractors = 6,
    compartments: Compartments = 1,
    crossings: Crossings = 0.0,
    nonlinear: Nonlinear = 0.0,
) -> Plan:
    """Which route leads from one molecule to another?

    Only the two ends and the resting levels are given, and a world at rest shows nothing of its
    wiring. A pulse travels down the route, but also down dead ends, and tributaries reach the
    product without lying on the route. Turns are too few to try everything, so each pulse must
    follow from the last. The score is the share of the route that is right before the first
    mistake. The ends earn nothing, and too long an answer is scored against its own length.

    With `crossings`, the tributaries and dead ends form a web around the route. With `nonlinear`,
    any molecule may regulate any step, so what rises after a pulse need not be made from it. Only
    following the matter tells the two apart: a step that is sped up also drains its own reactant.
    """
    species = pathway_length + distractor_count
    compartments = ring_style(species, compartments).compartments
    route = RouteSizes(pathway_length, species, compartments, round(crossings * species), nonlinear)
    return Plan(
        question="Exactly one route of reactions leads from {source} to {product}. Which molecules "
        "lie between them, in order? Each step turns one molecule into another, at a rate "
        f"proportional to its level.{describe_laws(nonlinear)} Dead ends branch off the route, "
        "tributaries flow into it, and any molecule may be supplied or drained."
        + describe_start(compartments),
        grading=Grading.PATH,
        draft=draft,
        arguments=(route,),
        molecules=species,
        reactions=0,
        secret_reactions=_ROWS_PER_SPECIES * species + route.crossings,
        roles=ROLES,
        turn_length=TURN_LENGTH / (1 + 2 * crossings),  # since more outlets empty a pool sooner
    )


@compiled
def draft(world: World, route: RouteSizes) -> None:
    wire(world, route)
    draw_laws(world, 0, route.species, route.nonlinear)


@compiled
def wire(world: World, route: RouteSizes) -> Integers:
    """Lay plain steps, and return the route's molecules. Row 0 makes the product."""
    secret, reactions, length, species = world.secret, world.reactions, route.length, route.species
    draw_pools(world, route.compartments)
    for end in (SOURCE, PRODUCT):
        terms = world.species_terms[end]
        terms.role, terms.essential, terms.candidate = end + 1, True, False

    # All flow runs forward in this order: tributaries, the route, then dead ends.
    order = np.arange(species)
    rng.shuffle(secret, order[2:])
    first = (species - length) // 3
    last = first + length - 1
    order[PRODUCT], order[last] = order[last], order[PRODUCT]
    order[SOURCE], order[first] = order[first], order[SOURCE]
    for place in range(species):
        if place < first:
            source, target = place, first + 1 + rng.integer(secret, length - 2)
        elif place <= last:
            source, target = place - 1, place
        else:
            source, target = first + rng.integer(secret, place - first - 1), place
            source += source >= last
        here = order[place]
        step = (place - last) % species
        if place != first:
            connect(reactions[step], order[source], order[target], rng.uniform(secret, 0.8, 1.25))
        connect(reactions[species + place], here, NOTHING, _LEAK)
        if place != last:
            connect(reactions[2 * species + place], NOTHING, here, 1.0)
        if first < place < last:
            world.key[place - first - 1] = here
    if route.crossings:
        # Nothing that the source reaches may lead back to the route, or there would be two.
        allowed = np.zeros((species, species), np.bool_)
        for source in range(species):
            for target in range(source + 1, species):
                leaves = target > last and source != last
                allowed[source, target] = leaves or (source < first and target != first)
        add_cross_steps(world, _ROWS_PER_SPECIES * species, route.crossings, order, allowed)
    solve_rates(world, order, 1.2)
    return order[first : last + 1]
