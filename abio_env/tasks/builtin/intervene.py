"""Steer a pool whose controller is unknown."""

from typing import Annotated

from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style
from abio_env.compiled import compiled
from abio_env.tasks.dials import dial
from abio_env.tasks.imported.intervene import pose
from abio_env.tasks.parts.sizes import Chords, Compartments, Species, grow_ring, ring_style
from abio_env.tasks.parts.switchboard import Signals, add_signal, add_target, board_size
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.registry import task
from abio_env.tasks.world import World

_HOLD_TURNS = 2
_BAND = 0.3  # of the margin: full marks within this fraction of the goal
_FACTS = ("goal", "band")
_GOAL_FACT, _BAND_FACT = range(len(_FACTS))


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
) -> Plan:
    """Steer a pool to a goal that idling misses.

    One of several signals activates or inhibits the target's supply, and the model does not say
    which, or which way. The target is no lever. The score is the share of the way from idling to
    the goal's band, on a logarithmic scale, averaged over the last two turns. Overshooting loses.
    """
    molecules, reactions = board_size(species, chords, signals)
    return Plan(
        question="Bring {target} to within {band}% of {goal}, and have it there on the last two "
        "turns. Exactly one of its suspected supplies is real.",
        grading=Grading.OUTCOME,
        draft=draft,
        arguments=(ring_style(species, compartments), species, chords, target_margin),
        molecules=molecules,
        reactions=reactions,
        roles=("target",),
        facts=_FACTS,
        hold_turns=_HOLD_TURNS,
    )


@compiled
def draft(world: World, style: Style, species: int, chords: int, margin: float) -> None:
    signals, row = len(world.levels) - species - 1, species + chords
    grow_ring(world, style, species, row)
    for signal in range(species, species + signals):
        followed = rng.integer(world.stream, species)
        level = world.levels[followed] * rng.log_uniform(world.stream, 0.5, 2.0)
        add_signal(world, signal, row, followed, level)
        row += 2
    add_target(world, signals, row, rng.integer(world.secret, signals))

    terms = world.species_terms[-1]
    shift = margin * rng.uniform(world.stream, 0.9, 1.05)
    terms.baseline, terms.band = world.levels[-1], _BAND * margin
    terms.goal = terms.baseline * (1.0 + (shift if rng.chance(world.stream, 0.5) else -shift))
    world.facts[_GOAL_FACT], world.facts[_BAND_FACT] = terms.goal, 100.0 * terms.band
