"""Find the one reaction that departs from the model."""

from typing import Annotated

from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style, grow
from abio_env.compiled import compiled
from abio_env.tasks.dials import dial
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.sizes import Chords, Compartments, Species, ring_style
from abio_env.tasks.world import World, disclose, offer_levers, reaction_slot


@task(
    easy={"species": 5, "chords": 2, "perturbation": 4, "observability": 1},
    medium={"max_turns": 7, "observability": 0.75},
    hard={
        "species": 16,
        "chords": 6,
        "compartments": 3,
        "perturbation": 1.5,
        "observability": 0.5,
        "measure_noise": 0.1,
        "max_turns": 12,
    },
)
def diagnose(
    species: Species = 12,
    chords: Chords = 4,
    compartments: Compartments = 1,
    perturbation: Annotated[float, dial("The faulty rate's factor.", gt=1, le=1000)] = 2.0,
) -> Plan:
    """Given the nominal model, which reaction is off?

    The world starts at the model's steady state, but one rate constant has been multiplied or
    divided by `perturbation`. Free readings are too rough to show which, and turns are too few to
    measure everything. The answer is one reaction, right or wrong.
    """
    return Plan(
        question="Exactly one reaction's rate constant is {factor} times higher or lower than the "
        "model says, and has been since the first turn. Which reaction? (Setting that reaction's "
        "rate replaces the faulty value.)",
        grading=Grading.CHOICE,
        draft=draft,
        arguments=(ring_style(species, compartments), perturbation),
        molecules=species,
        reactions=species + chords,
        facts=("factor",),
    )


@compiled
def draft(world: World, style: Style, perturbation: float) -> None:
    species, reactions = len(world.levels), len(world.reactions)
    grow(world.stream, style, world.levels, world.reactions, world.compartments, world.volumes)
    disclose(world, species, reactions)
    offer_levers(world, species, reactions)
    for terms in world.reaction_terms:
        terms.candidate = True
    world.facts[0] = perturbation

    faulty = rng.integer(world.secret, reactions)
    world.reactions[faulty].rate *= perturbation ** (1 if rng.chance(world.secret, 0.5) else -1)
    world.key[0] = reaction_slot(world, faulty)
