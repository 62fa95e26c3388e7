"""Recover the reactions that a model leaves out."""

from typing import Annotated

import numpy as np

from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style
from abio_env.chemistry.network import NOTHING, connect
from abio_env.compiled import compiled
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.imported.reconstruct import pose
from abio_env.tasks.parts.sizes import Chords, Compartments, Species, grow_ring, ring_style
from abio_env.tasks.parts.wiring import (
    FIRST_ORDER,
    TURN_LENGTH,
    amount,
    describe_start,
    has_step,
    set_flow,
    write_edge_key,
)
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World, disclose, offer_levers

_SHORTEST_LOOP = 2
_LONGEST_LOOP = 5
_ATTEMPTS = 1000


@task(
    version=1,
    easy={"species": 5, "chords": 1},
    medium={
        "max_turns": 11,
        "budget": 22,
        "detection_floor": 0.1,
        "observation_noise": 0.05,
        "measure_noise": 0.01,
    },
    hard={"species": 15, "chords": 5, "compartments": 3, "missing": 0.4},
    imported=pose,
)
@task(
    easy={"species": 5, "chords": 1, "max_turns": 7},
    medium={"max_turns": 9, "observation_noise": 0.05, "measure_noise": 0.01},
    hard={
        "species": 12,
        "chords": 4,
        "compartments": 3,
        "missing": 0.35,
        "observability": 0.85,
        "observation_noise": 0.15,
        "max_turns": 12,
    },
    imported=pose,
)
def reconstruct(
    species: Species = 8,
    chords: Chords = 3,
    compartments: Compartments = 1,
    missing: Annotated[
        float, dial("The share of the reactions that the model leaves out.", gt=0, lt=1)
    ] = 0.3,
) -> Plan:
    """Which reactions does the model leave out?

    The model's reactions are all real and their rates exact, but the world has more: first-order
    steps, supplies and drains. Were reactions simply struck from a network at rest, the flows that
    no longer balance would name them with no experiment. So the missing ones form loops, which
    balance on their own: the model rests at the same levels as the world, and the two part ways
    only when they are disturbed. `species` and `chords` size the model, and at least two reactions
    are missing. The score is F1 over the missing reactions, each of which must have exactly the
    right reactants and products.

    Version 1 adds a detection floor, and a budget that cannot pay for a pulse of every molecule.
    """
    known = species + chords
    unknown = max(_SHORTEST_LOOP, round(known * missing / (1 - missing)))
    if unknown > 3 * species or known + unknown > 0.6 * species * (species + 1):
        raise DialError(
            "missing", f"{species} species have no room for {unknown} reactions beside {known}"
        )
    return Plan(
        question="Every reaction in the model is real, and its rate is exact, but some are "
        f"missing. Which? List only those. {FIRST_ORDER}{describe_start(compartments)}",
        grading=Grading.EDGES_F1,
        draft=draft,
        arguments=(ring_style(species, compartments, openness=1.0),),
        molecules=species,
        reactions=known,
        secret_reactions=unknown,
        turn_length=TURN_LENGTH,
    )


@compiled
def draft(world: World, style: Style) -> None:
    species, known = len(world.levels), world.rules.reactions
    grow_ring(world, style, species, known)
    disclose(world, species, known)
    offer_levers(world, species, known)
    typical = 0.0
    for index in range(species):
        world.species_terms[index].candidate = True
        typical += amount(world, index) / species

    row = known
    while row < len(world.reactions):
        left = len(world.reactions) - row
        length = left if left <= _LONGEST_LOOP else 3 + rng.integer(world.secret, 2)
        _add_loop(world, row, length, typical * rng.uniform(world.secret, 0.7, 1.2))
        row += length
    write_edge_key(world, known)


@compiled
def _add_loop(world: World, row: int, length: int, flow: float) -> None:
    """Fill rows with a loop of new steps. Passing through NOTHING makes a drain and a supply."""
    stops = np.arange(NOTHING, len(world.levels))
    for _ in range(_ATTEMPTS):
        rng.shuffle(world.secret, stops)
        repeats = False
        for step in range(length):
            repeats |= has_step(world, stops[step], stops[(step + 1) % length])
        if not repeats:
            for step in range(length):
                connect(world.reactions[row + step], stops[step], stops[(step + 1) % length], 1.0)
                set_flow(world, world.reactions[row + step], flow)
            return
