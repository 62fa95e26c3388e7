"""Say what a change would do, without being able to make it."""

import math
from typing import Annotated

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import integrate, scratch_for
from abio_env.chemistry.network import NOTHING, connect, mass_action_flux
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import dial
from abio_env.tasks.imported.predict import pose
from abio_env.tasks.parts import switchboard
from abio_env.tasks.parts.background import Shape, background_of, grow_background
from abio_env.tasks.parts.mechanisms import yield_of
from abio_env.tasks.parts.sizes import Chords, Compartments, Species
from abio_env.tasks.parts.switchboard import Crosstalk, Relays, Saturation, Switchboard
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
_NO_RESPONSE = 0.01  # likewise: too little to do so through the steepest suspect
_ATTEMPTS = 40
_ROUGH = 1e-4  # the integrator's tolerance, far finer than those margins


@task(
    version=1,
    easy=switchboard.EASY | {"signals": 3},
    medium=switchboard.MEDIUM | {"species": 8, "signals": 9, "shielded": True, "budget": 14},
    hard=switchboard.HARD | {"signals": 30, "relays": 3, "budget": 6},
    imported=pose,
)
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
    background: Shape = "ring",
    crosstalk: Crosstalk = 0.0,
    saturation: Saturation = 1.0,
    relays: Relays = 0,
    shielded: Annotated[
        bool, dial("Offer no lever on that reaction's molecules, or on their other reactions.")
    ] = False,
) -> Plan:
    """If one reaction's rate changed, would the target go up, down or stay the same?

    That reaction is no lever, so the change cannot be tried. The model shows how it would move
    several signals, but not which signal controls the target, or which way. A third of the signals
    do not respond, so the three answers are equally likely. The key comes from a simulation.

    From version 1, the change reaches a signal along several routes through a web, which may pull
    in opposite ways. The levers next to the reaction are gone, so the change is hard to imitate,
    and the budget is too small for trying each signal in turn.
    """
    main = background_of(background, species, chords, compartments)
    board = Switchboard(main, signals, crosstalk, saturation, relays)
    moot = " Answer moot if the question makes no sense for this system." if ill_posed else ""
    return Plan(
        question="Suppose that, from rest, the rate constant of {changed} were multiplied by "
        "{factor}. After {turns} turns, would {target} be up, down, or the same to within "
        "{tolerance}%? Exactly one of its suspected supplies is real." + moot,
        grading=Grading.CHOICE,
        draft=draft,
        arguments=(board, ill_posed, shielded),
        molecules=board.molecules,
        reactions=board.reactions + ill_posed,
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
def draft(world: World, board: Switchboard, ill_posed: bool, shielded: bool) -> None:
    species, row = board.background.species, board.background.reactions
    grow_background(world, board.background)
    changed = rng.integer(world.stream, board.background.steps)
    factor = 4.0 if rng.chance(world.stream, 0.5) else 0.25
    after = _levels_after(world, changed, factor)
    responses = np.abs(np.log(after[:species] / world.levels[:species]))
    responsive = np.nonzero(responses >= min(_CLEAR_RESPONSE, responses.max()))[0]
    for index in range(board.signals):
        followed = responsive[rng.integer(world.stream, len(responsive))]
        level = world.levels[followed] * rng.log_uniform(world.stream, 0.5, 2.0)
        switchboard.add_signal(
            world, species + index, row, followed if index % 3 else NOTHING, level
        )
        _equilibrate(world, species + index, row, after)
        if switchboard.has_crosstalk(world, board):
            _add_clear_crosstalk(world, board, species + index, row, after, index % 3 > 0)
        row += 2
    if ill_posed:
        # Every world has the idle reaction, so that its mere presence is no cue.
        source = rng.integer(world.stream, species)
        connect(world.reactions[row], source, NOTHING, 0.0)
        changed = row if rng.chance(world.stream, 0.25) else changed
        row += 1
    switchboard.add_target(world, board, row)
    if board.saturation > 1.0:
        _saturate_clearly(world, board, after)
    switchboard.choose_supply(world, board, rng.integer(world.secret, board.signals))
    if shielded:
        _shield(world, changed)
    world.reaction_terms[changed].cap, world.reaction_terms[changed].role = 0.0, CHANGED
    world.facts[_FACTOR], world.facts[_TURNS] = factor, _HORIZON
    world.facts[_TOLERANCE] = 100.0 * _SAME_WITHIN

    answer = direction(world.levels[-1], _levels_after(world, changed, factor)[-1])
    world.key[0] = option_slot(world, answer if world.reactions[changed].rate else MOOT)


@kernel
def _equilibrate(world: World, signal: int, row: int, after: Floats) -> float:
    """Put a signal where its regulators hold it after the change, and say how far it has moved."""
    supply, drain = world.reactions[row], world.reactions[row + 1]
    after[signal] = world.levels[signal]
    ratio = mass_action_flux(supply, after) / mass_action_flux(drain, after)
    after[signal] *= ratio
    return abs(math.log(ratio))


@compiled
def _add_clear_crosstalk(
    world: World, board: Switchboard, signal: int, row: int, after: Floats, responds: bool
) -> None:
    """Find two regulators under which a signal responds clearly, or not at all, as it did."""
    plain = world.reactions[row : row + 2].copy()
    for _ in range(_ATTEMPTS):
        switchboard.add_crosstalk(world, board, signal, row)
        response = _equilibrate(world, signal, row, after)
        if response >= _CLEAR_RESPONSE if responds else response <= _NO_RESPONSE:
            return
    world.reactions[row], world.reactions[row + 1] = plain[0], plain[1]
    _equilibrate(world, signal, row, after)


@kernel
def _saturate_clearly(world: World, board: Switchboard, after: Floats) -> None:
    """Each suspect must follow a signal that responds, or `same` would be the likeliest answer."""
    for row in switchboard.suspects(world, board):
        supply = world.reactions[row]
        moved = abs(math.log(after[supply.modifier] / world.levels[supply.modifier]))
        for _ in range(_ATTEMPTS if moved > _NO_RESPONSE else 0):
            ratio = mass_action_flux(supply, after) / mass_action_flux(supply, world.levels)
            if abs(math.log(ratio)) >= _CLEAR_RESPONSE / 2:
                break
            switchboard.draw_threshold(world, board.saturation, row)


@kernel
def _shield(world: World, changed: int) -> None:
    """Take away the levers by which the change could be imitated."""
    for species in range(len(world.levels)):
        if yield_of(world.reactions[changed], species):
            world.species_terms[species].cap = 0.0
            for row in range(len(world.reactions)):
                if yield_of(world.reactions[row], species):
                    world.reaction_terms[row].cap = 0.0


@compiled
def _levels_after(world: World, changed: int, factor: float) -> Floats:
    """The levels at the horizon, if one rate constant were multiplied by the factor."""
    levels, reactions = world.levels.copy(), world.reactions.copy()
    reactions[changed].rate *= factor
    scratch = scratch_for(len(levels), len(reactions), world.program)
    duration = _HORIZON * world.rules.turn_length
    integrate(levels, reactions, world.program, duration, 0.0, _ROUGH, scratch)
    return levels
