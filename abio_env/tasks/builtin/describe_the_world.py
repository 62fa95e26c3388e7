"""Write down every reaction of a small world."""

from typing import Annotated

import numpy as np

from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING, connect
from abio_env.compiled import compiled
from abio_env.tasks.dials import Share, dial
from abio_env.tasks.parts.secret_web import PRESET_1, add_cross_steps, describe_laws, draw_laws
from abio_env.tasks.parts.sizes import Compartments, Species, ring_style
from abio_env.tasks.parts.web import Crossings, Nonlinear
from abio_env.tasks.parts.wiring import (
    FIRST_ORDER,
    TURN_LENGTH,
    describe_start,
    draw_pools,
    solve_rates,
    write_edge_key,
)
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World

_REACH = 3  # how far a step may skip, in the order of flow
_FEED = 0.2  # the chance that a molecule has a supply in place of a precursor


@task(
    version=1,
    easy={"species": 5},
    medium=PRESET_1 | {"species": 8, "crossings": 0.25, "max_turns": 15, "budget": 27},
    hard={"species": 13, "compartments": 3, "max_turns": 17, "budget": 42},
)
@task(
    easy={"species": 4, "max_turns": 7},
    medium={"max_turns": 9, "observation_noise": 0.05, "measure_noise": 0.01},
    hard={"species": 10, "compartments": 3, "observation_noise": 0.15, "max_turns": 12},
)
def describe_the_world(
    species: Species = 6,
    compartments: Compartments = 1,
    merging: Annotated[Share, dial("The chance that a branch rejoins, and is not drained.")] = 0.5,
    crossings: Crossings = 0.0,
    nonlinear: Nonlinear = 0.0,
) -> Plan:
    """What are all the reactions?

    A supply flows on through routes that may split, rejoin or end in by-products, and feeds enter
    from the side, much as in `pressure`. Only the resting levels are given, and they say nothing
    of the wiring. The answer is every reaction, supplies and drains included, and the score is its
    Jaccard index with the true set.

    With `crossings`, more steps join the routes. With `nonlinear`, any molecule may regulate any
    step, so what rises after a pulse need not be made from it. The answer names no regulator.
    """
    extra = round(crossings * species)
    return Plan(
        question=f"What are all the reactions of this world? {FIRST_ORDER}"
        + describe_laws(nonlinear)
        + describe_start(compartments),
        grading=Grading.EDGES,
        draft=draft,
        arguments=(ring_style(species, compartments).compartments, merging, extra, nonlinear),
        molecules=species,
        reactions=0,
        secret_reactions=2 * species + extra,
        turn_length=TURN_LENGTH,
    )


@compiled
def draft(
    world: World, compartments: int, merging: float, crossings: int, nonlinear: float
) -> None:
    secret, count = world.secret, len(world.levels)
    draw_pools(world, compartments)
    order = np.arange(count)
    rng.shuffle(secret, order)
    # From the far end back, so that each molecule knows whether anything is made from it.
    used = np.zeros(count, np.bool_)
    for place in range(count - 1, -1, -1):
        here, later = order[place], min(_REACH, count - 1 - place)
        source = NOTHING
        if place and not (later and rng.chance(secret, _FEED)):
            source = order[place - 1 - rng.integer(secret, min(_REACH, place))]
            used[source] = True
        connect(world.reactions[place], source, here, rng.uniform(secret, 0.8, 1.25))
        if not used[here]:
            joins = later > 0 and (source == NOTHING or rng.chance(secret, merging))
            target = order[place + 1 + rng.integer(secret, later)] if joins else NOTHING
            connect(world.reactions[count + place], here, target, 1.0)
    if crossings:
        # A step into a supplied pool could leave a supply too small to find.
        allowed = np.zeros((count, count), np.bool_)
        for place in range(count):
            allowed[:place, place] = world.reactions[place].reactant != NOTHING
        add_cross_steps(world, 2 * count, crossings, order, allowed)
    solve_rates(world, order, 1.3)
    draw_laws(world, 0, count, nonlinear)
    write_edge_key(world, 0)
