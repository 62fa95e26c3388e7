"""Say what a change would do, without being able to make it."""

from typing import Annotated

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style
from abio_env.chemistry.kernel import integrate, scratch_for
from abio_env.chemistry.network import NOTHING, connect
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import dial
from abio_env.tasks.imported.predict import pose
from abio_env.tasks.parts.sizes import Chords, Compartments, Species, grow_ring, ring_style
from abio_env.tasks.parts.switchboard import add_signal, add_target, board_size
from abio_env.tasks.plan import Grading, Plan, numbered
from abio_env.tasks.registry import task
from abio_env.tasks.world import World, option_slot

OPTIONS = ("up", "down", "same", "moot")
UP, DOWN, SAME, MOOT = range(4)
_ROLES = ("target", "changed")
_, CHANGED = numbered(_ROLES)
_FACTS = ("factor", "turns", "tolerance")
_FACTOR, _TURNS, _TOLERANCE = range(len(_FACTS))
_HORIZON = 10  # turns
_SAME_WITHIN = 0.05
_CLEAR_RESPONSE = 0.25  # in a level's logarithm: enough to carry the target well past that
_ROUGH = 1e-4  # the integrator's tolerance, far finer than those margins


@task(
    easy={"species": 4, "chords": 0, "signals": 3, "observation_noise": 0.3},
    medium={"max_turns": 7},
    hard={
        "species": 6,
        "chords": 2,
        "compartments": 3,
        "signals": 9,
        "observation_noise": 1.5,
        "measure_noise": 0.9,
        "max_turns": 4,
    },
    imported=pose,
)
def predict(
    species: Species = 5,
    chords: Chords = 1,
    compartments: Compartments = 1,
    signals: Annotated[
        int, dial("Molecules suspected of controlling the target.", ge=3, le=60, multiple_of=3)
    ] = 6,
    ill_posed: Annotated[
        bool, dial("In one world of four the reaction is idle, and the answer is `moot`.")
    ] = False,
) -> Plan:
    """If one reaction's rate changed, would the target go up, down or stay the same?

    That reaction is no lever, so the change cannot be tried. The model shows how it would move
    several signals, but not which signal controls the target, or which way. A third of the signals
    do not respond, so the three answers are equally likely. The key comes from a simulation.
    """
    molecules, reactions = board_size(species, chords, signals)
    moot = " Answer moot if the question makes no sense for this system." if ill_posed else ""
    return Plan(
        question="Suppose that, from rest, the rate constant of {changed} were multiplied by "
        "{factor}. After {turns} turns, would {target} be up, down, or the same to within "
        "{tolerance}%? Exactly one of its suspected supplies is real." + moot,
        grading=Grading.CHOICE,
        draft=draft,
        arguments=(ring_style(species, compartments), species, chords, ill_posed),
        molecules=molecules,
        reactions=reactions + ill_posed,
        roles=_ROLES,
        facts=_FACTS,
        options=OPTIONS[: MOOT + ill_posed],
    )


@kernel
def direction(left_alone: float, changed: float) -> int:
    if abs(changed - left_alone) <= _SAME_WITHIN * abs(left_alone):
        return SAME
    return UP if changed > left_alone else DOWN


@compiled
def draft(world: World, style: Style, species: int, chords: int, ill_posed: bool) -> None:
    signals, row = len(world.levels) - species - 1, species + chords
    grow_ring(world, style, species, row)
    changed, factor = rng.integer(world.stream, row), 4.0 if rng.chance(world.stream, 0.5) else 0.25
    after = _after(world, changed, factor)
    responses = np.abs(np.log(after[:species] / world.levels[:species]))
    responsive = np.nonzero(responses >= min(_CLEAR_RESPONSE, responses.max()))[0]
    for index in range(signals):
        followed = responsive[rng.integer(world.stream, len(responsive))]
        level = world.levels[followed] * rng.log_uniform(world.stream, 0.5, 2.0)
        add_signal(world, species + index, row, followed if index % 3 else NOTHING, level)
        row += 2
    if ill_posed:
        # Every world has the idle reaction, so that its mere presence is no cue.
        source = rng.integer(world.stream, species)
        connect(world.reactions[row], source, NOTHING, 0.0)
        changed = row if rng.chance(world.stream, 0.25) else changed
        row += 1
    add_target(world, signals, row, rng.integer(world.secret, signals))
    world.reaction_terms[changed].cap, world.reaction_terms[changed].role = 0.0, CHANGED
    world.facts[_FACTOR], world.facts[_TURNS] = factor, _HORIZON
    world.facts[_TOLERANCE] = 100.0 * _SAME_WITHIN

    answer = direction(world.levels[-1], _after(world, changed, factor)[-1])
    world.key[0] = option_slot(world, answer if world.reactions[changed].rate else MOOT)


@compiled
def _after(world: World, changed: int, factor: float) -> Floats:
    levels, reactions = world.levels.copy(), world.reactions.copy()
    reactions[changed].rate *= factor
    scratch = scratch_for(len(levels), len(reactions), world.program)
    duration = _HORIZON * world.rules.turn_length
    integrate(levels, reactions, world.program, duration, 0.0, _ROUGH, scratch)
    return levels
