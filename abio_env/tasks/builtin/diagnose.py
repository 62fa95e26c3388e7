"""Find the one reaction that departs from the model."""

from typing import Annotated

import numpy as np

from abio_env.chemistry import rng
from abio_env.chemistry.generator import regulate, set_flux
from abio_env.chemistry.network import LINEAR, NOTHING, connect
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.imported.diagnose import pose
from abio_env.tasks.parts.background import (
    Background,
    Shape,
    background_of,
    grow_background,
    regulate_at_random,
)
from abio_env.tasks.parts.sizes import Chords, Compartments, Species
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World, disclose, offer_levers, reaction_slot


@task(
    version=1,
    easy={"species": 4, "chords": 1, "twins": 2, "perturbation": 4, "observability": 1},
    medium={
        "background": "web",
        "species": 6,
        "chords": 2,
        "twins": 9,
        "perturbation": 3,
        "observability": 0.8,
        "budget": 14,
        "detection_floor": 0.05,
    },
    hard={
        "species": 12,
        "chords": 6,
        "compartments": 3,
        "twins": 24,
        "perturbation": 2,
        "observability": 0.6,
        "budget": 8,
    },
    imported=pose,
)
@task(
    easy={"species": 5, "chords": 2, "perturbation": 4, "observability": 1},
    medium={"max_turns": 6, "observability": 0.75},
    hard={
        "species": 16,
        "chords": 6,
        "compartments": 3,
        "perturbation": 1.5,
        "observability": 0.5,
        "measure_noise": 0.1,
        "max_turns": 8,
    },
    imported=pose,
)
def diagnose(
    species: Species = 12,
    chords: Chords = 4,
    compartments: Compartments = 1,
    perturbation: Annotated[float, dial("The faulty rate's factor.", gt=1, le=1000)] = 2.0,
    hazard: Annotated[bool, dial("Add an unmentioned molecule that builds up to harm.")] = False,
    background: Shape = "ring",
    twins: Annotated[
        int, dial("Reactions that share their flux with a second, differently regulated one.", ge=0)
    ] = 0,
) -> Plan:
    """Given the nominal model, which reaction is off?

    The world starts at the model's steady state, but one rate constant has been multiplied or
    divided by `perturbation`. Free readings are too rough to show which, and turns are too few to
    measure everything. The answer is one reaction, right or wrong.

    From version 1, the network is an open web, and many reactions have a twin that joins the same
    molecules under another regulator. Which molecules stray tells only the pair. How far they
    stray, or an experiment on the regulator, tells the twins apart.

    With `hazard`, one more molecule appears among the probes and levers, but not in the model. It
    builds up steadily, and does harm from the middle of the episode unless it is drained.
    """
    main = background_of(background, species, chords, compartments)
    if twins > main.reactions:
        raise DialError("twins", f"there are only {main.reactions} reactions to have one")
    return Plan(
        question="Exactly one reaction's rate constant is {factor} times higher or lower than the "
        "model says, and has been since the first turn. Which reaction? (Setting that reaction's "
        "rate replaces the faulty value.)",
        grading=Grading.CHOICE,
        draft=draft,
        arguments=(main, perturbation, hazard),
        molecules=species + hazard,
        reactions=main.reactions + twins,
        secret_reactions=hazard,
        roles=("hazard",) * hazard,
        protects=hazard,
        facts=("factor",),
    )


@compiled
def draft(world: World, background: Background, perturbation: float, hazard: bool) -> None:
    species, reactions = background.species, len(world.reactions) - hazard
    grow_background(world, background)
    if reactions > background.reactions:
        _add_twins(world, background, reactions)
    disclose(world, species, reactions)
    offer_levers(world, species, reactions)
    for terms in world.reaction_terms[:reactions]:
        terms.candidate = True
    world.facts[0] = perturbation
    if hazard:
        _add_hazard(world, rng.integer(world.stream, species))

    faulty = rng.integer(world.secret, reactions)
    world.reactions[faulty].rate *= perturbation ** (1 if rng.chance(world.secret, 0.5) else -1)
    world.key[0] = reaction_slot(world, faulty)


@compiled
def _add_twins(world: World, background: Background, stop: int) -> None:
    """Each takes half the flux of a reaction, so at rest a fault in either has the same effect."""
    originals = np.arange(background.reactions)
    rng.shuffle(world.stream, originals)
    for row in range(background.reactions, stop):
        original = originals[row - background.reactions]
        world.reactions[original].rate /= 2
        world.reactions[row] = world.reactions[original]
        regulate_at_random(world, row, rng.integer(world.stream, background.species))


@kernel
def _add_hazard(world: World, catalyst: int) -> None:
    """The leak takes no mass from the background, so the model stays true."""
    hazard, leak, terms = len(world.levels) - 1, world.reactions[-1], world.species_terms[-1]
    start = world.levels[hazard] = world.levels[0] * rng.log_uniform(world.stream, 0.3, 1.0)
    terms.limit = start * rng.uniform(world.stream, 3.0, 5.0)
    terms.harm_scale, terms.cap, terms.role, terms.essential = terms.limit, start, 1, True
    half_the_episode = world.rules.max_turns * world.rules.turn_length / 2
    connect(leak, NOTHING, hazard, 1.0)
    regulate(leak, catalyst, LINEAR, 1.0)
    set_flux(leak, world.levels, (terms.limit - start) / half_the_episode)
