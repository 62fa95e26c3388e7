"""Steer a pool whose controller is unknown."""

from typing import Annotated

from abio_env.chemistry import rng
from abio_env.chemistry.laws import modifier_factor
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import dial
from abio_env.tasks.imported.intervene import pose
from abio_env.tasks.parts import switchboard
from abio_env.tasks.parts.background import Shape, background_of, grow_background
from abio_env.tasks.parts.sizes import Chords, Compartments, Species
from abio_env.tasks.parts.switchboard import Crosstalk, Relays, Saturation, Signals, Switchboard
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World

_HOLD_TURNS = 2
_BAND = 0.3  # of the margin: full marks within this fraction of the goal
_SPARE = 1.1  # the most that each suspect can supply, over what the goal takes
_FACTS = ("goal", "band")
_GOAL_FACT, _BAND_FACT = range(len(_FACTS))


@task(
    version=1,
    easy=switchboard.EASY | {"signals": 3},
    medium=switchboard.MEDIUM | {"signals": 8, "budget": 24, "max_turns": 16},
    hard=switchboard.HARD | {"signals": 24, "budget": 11},
    imported=pose,
)
@task(
    easy={"species": 4, "chords": 0, "signals": 2, "observation_noise": 0.15, "max_turns": 10},
    medium={"max_turns": 12},
    hard={
        "species": 6,
        "chords": 2,
        "compartments": 3,
        "signals": 8,
        "observation_noise": 1.3,
        "measure_noise": 0.8,
        "max_turns": 8,
    },
    imported=pose,
)
def intervene(
    species: Species = 5,
    chords: Chords = 1,
    compartments: Compartments = 1,
    signals: Signals = 4,
    target_margin: Annotated[
        float, dial("How far the goal lies from idling, as a fraction.", ge=0.05, le=0.7)
    ] = 0.6,
    background: Shape = "ring",
    crosstalk: Crosstalk = 0.0,
    saturation: Saturation = 1.0,
    relays: Relays = 0,
) -> Plan:
    """Steer a pool to a goal that idling misses.

    One of several signals activates or inhibits the target's supply, and the model does not say
    which, or which way. The target is no lever. The score is the share of the way from idling to
    the goal's band, on a logarithmic scale, averaged over the last two turns. Overshooting loses.

    From version 1, one budget pays for both the experiments and the steering, and is too small for
    trying each signal in turn. The signals hang on a web and on one another. The target answers
    late and steeply, so the dose has to be worked out from the model.
    """
    main = background_of(background, species, chords, compartments)
    board = Switchboard(main, signals, crosstalk, saturation, relays)
    return Plan(
        question="Bring {target} to within {band}% of {goal}, and have it there on the last two "
        "turns. Exactly one of its suspected supplies is real.",
        grading=Grading.OUTCOME,
        draft=draft,
        arguments=(board, target_margin),
        molecules=board.molecules,
        reactions=board.reactions,
        roles=("target",),
        facts=_FACTS,
        hold_turns=_HOLD_TURNS,
    )


@compiled
def draft(world: World, board: Switchboard, margin: float) -> None:
    species, row = board.background.species, board.background.reactions
    grow_background(world, board.background)
    for signal in range(species, species + board.signals):
        followed = rng.integer(world.stream, species)
        level = world.levels[followed] * rng.log_uniform(world.stream, 0.5, 2.0)
        switchboard.add_signal(world, signal, row, followed, level)
        if switchboard.has_crosstalk(world, board):
            switchboard.add_crosstalk(world, board, signal, row)
        row += 2
    switchboard.add_target(world, board, row)

    terms = world.species_terms[-1]
    shift = margin * rng.uniform(world.stream, 0.9, 1.05)
    terms.baseline, terms.band = world.levels[-1], _BAND * margin
    terms.goal = terms.baseline * (1.0 + (shift if rng.chance(world.stream, 0.5) else -shift))
    world.facts[_GOAL_FACT], world.facts[_BAND_FACT] = terms.goal, 100.0 * terms.band
    if board.saturation > 1.0:
        _leave_room(world, board, _SPARE * terms.goal / terms.baseline)
    switchboard.choose_supply(world, board, rng.integer(world.secret, board.signals))


@kernel
def _leave_room(world: World, board: Switchboard, rise: float) -> None:
    """Let every suspect rise by this factor, so that the goal says nothing of which is real."""
    for row in switchboard.suspects(world, board):
        supply = world.reactions[row]
        level = world.levels[supply.modifier]
        # The rise is under 2, so at least half of the draws will do.
        while rise * modifier_factor(supply.law, level, supply.half, supply.hill) > 1.0:
            switchboard.draw_threshold(world, board.saturation, row)
