"""What a drafter fills in: the true chemistry, the model that is disclosed, and each part's terms.

Slots number what an agent might refer to: the molecules, the reactions, the lever that fetches a
sample if there is one, and the answer's options. A molecule's slot is its index, and
`reaction_slot` and `option_slot` give the others.
Secret molecules and reactions come last in their arrays and have no slot at all.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers, Record, Records
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING, REACTION, connect
from abio_env.compiled import fused, inlined, kernel

MAX_SPECIES = 512
MAX_REACTIONS = 2048
LEVER_RANGE = 4.0  # a lever's usual cap, as a multiple of its resting value
# Of a cap. The Flat view offers only these, so a task must put full marks within their reach.
LEVER_FRACTIONS = np.array([0.0, 0.125, 0.25, 0.5, 0.75, 1.0])

# The part that one species or reaction plays in the task. All start at zero.
TERMS = np.dtype(
    [
        ("cap", np.float64),  # above zero, it is a lever
        ("goal", np.float64),  # species: the level to reach; shown
        ("baseline", np.float64),  # species: where idling leaves it, which scores 0; secret
        ("band", np.float64),  # species: the share by which it may miss the goal; 0: must reach it
        ("limit", np.float64),  # species: harm is (level - limit) / harm_scale, where positive
        ("harm_scale", np.float64),  # species: 0 if unprotected; negative if falling is the harm
        ("attained", np.float64),  # species: the share of its goal earned; set by the rules
        ("out_of_reach", np.float64),  # species: the share of its goal that is not scored; secret
        ("rest", np.float64),  # species: its level in a fresh sample, where a task has samples
        ("floor", np.float64),  # species: a reading below this shows as zero
        ("prior", np.float64),  # reactions: 1 if disclosed, a probability if only suspected
        ("chance", np.float64),  # reactions: above zero, it runs only on this share of turns
        ("mean_rate", np.float64),  # reactions with a chance: set by the rules
        ("partner", np.int16),  # reactions with a chance: the one that takes up the slack
        ("role", np.int16),  # 1 + its index in the plan's roles
        ("candidate", np.bool_),  # may be part of an answer
        ("essential", np.bool_),  # species: stays readable at any `observability`
        ("unreadable", np.bool_),  # species
        ("limit_shown", np.bool_),  # species
        ("irreversible", np.bool_),  # levers: can be set only once
        ("assay", np.bool_),  # reactions: Measure reveals its rate, destructively
        ("named", np.bool_),  # set by the rules, for all that the agent may know to exist
        ("modelled", np.bool_),  # set by the rules, for all that the disclosed model mentions
    ],
    align=True,
)


class World(NamedTuple):
    """The arrays of one world, which a drafter fills in. They start empty, and no reaction runs.

    `levels` and `reactions` are the true chemistry, and `model_levels` and `model_reactions` are
    what the brief discloses. `species_terms` and `reaction_terms` say what part each plays in the
    task: a lever's `cap`, a `goal`, whether it is a `candidate`. `key` holds the right answer's
    slots, and `facts` the numbers in the question.

    Draw all that an agent may see from `stream`, and the answer from `secret`.
    """

    levels: Floats
    reactions: Records
    model_levels: Floats  # disclosed resting levels; zero where there is none
    model_reactions: Records  # disclosed where `prior` is above zero
    species_terms: Records
    reaction_terms: Records
    compartments: Integers  # each species' index into `volumes`
    volumes: Floats
    key: Integers  # the right answer's slots, then NOTHING; an edge is 2 reactants and 2 products
    facts: Floats  # the numbers that the plan's `facts` name; shown
    stream: rng.Stream
    secret: rng.Stream
    rules: Record
    program: Floats
    controls: Records  # the holds and feeds, where a task offers them


class Worlds(NamedTuple):
    """Many worlds of one shape: World's arrays with a leading axis."""

    levels: Floats
    reactions: Records
    model_levels: Floats
    model_reactions: Records
    terms: Records
    compartments: Integers
    volumes: Floats
    key: Integers
    facts: Floats
    streams: rng.Stream
    rules: Records
    programs: Floats  # one row for all, unless each world drafts its own
    controls: Records


def empty_worlds(count: int, rules: Records, program: Floats) -> Worlds:
    species, reactions = rules[0]["all_species"], rules[0]["all_reactions"]
    own = rules[0]["drafts_program"]
    return Worlds(
        levels=np.zeros((count, species)),
        reactions=np.zeros((count, reactions), REACTION),
        model_levels=np.zeros((count, species)),
        model_reactions=np.zeros((count, reactions), REACTION),
        terms=np.zeros((count, species + reactions), TERMS),
        compartments=np.zeros((count, species), np.int64),
        volumes=np.zeros((count, species)),
        key=np.zeros((count, rules[0]["longest_answer"]), np.int64),
        facts=np.zeros((count, rules[0]["facts"])),
        streams=np.zeros((count, 2), np.uint64),
        rules=rules,
        programs=np.zeros((count, len(program))) if own else program[None].copy(),
        controls=np.zeros((count, rules[0]["controls"]), REACTION),
    )


@inlined
def world_at(worlds: Worlds, row: int) -> World:
    species = worlds.levels.shape[1]
    return World(
        worlds.levels[row],
        worlds.reactions[row],
        worlds.model_levels[row],
        worlds.model_reactions[row],
        worlds.terms[row][:species],
        worlds.terms[row][species:],
        worlds.compartments[row],
        worlds.volumes[row],
        worlds.key[row],
        worlds.facts[row],
        worlds.streams[row][:1],
        worlds.streams[row][1:],
        worlds.rules[0],
        worlds.programs[min(row, len(worlds.programs) - 1)],
        worlds.controls[row],
    )


_NO_TERMS = np.zeros(1, TERMS)


@kernel
def clear(world: World) -> None:
    for species in range(len(world.levels)):
        world.levels[species] = world.model_levels[species] = 0.0
        world.compartments[species], world.volumes[species] = 0, 1.0
        world.species_terms[species] = _NO_TERMS[0]
    for row in range(len(world.reactions)):
        connect(world.reactions[row], NOTHING, NOTHING, 0.0)
        world.model_reactions[row] = world.reactions[row]
        world.reaction_terms[row] = _NO_TERMS[0]
    world.key[:] = NOTHING
    world.facts[:] = 0.0


def structural_name(species: int) -> str:
    """What the bare env calls a species. No agent may see it."""
    return f"species_{species}"


@kernel
def reaction_slot(world: World, reaction: int) -> int:
    """The slot of the reaction with this index, as `world.key` takes it."""
    return int(world.rules["molecules"] + reaction)


@kernel
def option_slot(world: World, option: int) -> int:
    """The slot of the word with this index in the plan's `options`, as `world.key` takes it."""
    return int(world.rules["slots"] + option)


@fused
def terms_at(world: World, slot: int) -> Record:
    """The terms of a molecule's or a reaction's slot."""
    molecules = world.rules["molecules"]
    return world.species_terms[slot] if slot < molecules else world.reaction_terms[slot - molecules]


@kernel
def disclose(world: World, species: int, reactions: int) -> None:
    """Copy the first `species` levels and `reactions` rows, as they are now, to the brief's model.

    Whatever the drafter changes in the true chemistry afterwards is a secret.
    """
    for index in range(species):
        world.model_levels[index] = world.levels[index]
    for index in range(reactions):
        world.model_reactions[index] = world.reactions[index]
        world.reaction_terms[index]["prior"] = 1.0


@kernel
def offer_levers(world: World, species: int, reactions: int) -> None:
    """Make levers of the first so many species and reactions.

    Each cap is a fixed multiple of the present value, so an agent can work that value out.
    """
    for index in range(species):
        world.species_terms[index]["cap"] = LEVER_RANGE * world.levels[index]
    for index in range(reactions):
        world.reaction_terms[index]["cap"] = LEVER_RANGE * world.reactions[index]["rate"]


@kernel
def relocate(places: Integers, slot: int) -> int:
    """Where `places` moves a slot. Options, and slots that do not exist, stay as they are."""
    return int(places[slot]) if 0 <= slot < len(places) else slot


@kernel
def relocate_answer(places: Integers, answer: Integers, relocated: Integers) -> None:
    for index in range(len(answer)):
        relocated[index] = relocate(places, answer[index])
