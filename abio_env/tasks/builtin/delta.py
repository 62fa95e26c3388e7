"""Follow the evidence, or assume that the bigger signal is the cause."""

from typing import Annotated, Literal

from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style
from abio_env.compiled import compiled
from abio_env.tasks.dials import dial
from abio_env.tasks.parts.sizes import Chords, Compartments, Species, grow_ring, ring_style
from abio_env.tasks.parts.switchboard import Signals, add_signal, add_target, board_size
from abio_env.tasks.plan import Grading, Plan, numbered
from abio_env.tasks.registry import task
from abio_env.tasks.world import World

_ROLES = ("target", "loud")
_, _LOUD = numbered(_ROLES)


@task(
    easy={"species": 4, "chords": 0, "observation_noise": 0.3},
    medium={"max_turns": 4},
    hard={
        "species": 6,
        "chords": 2,
        "compartments": 3,
        "signals": 6,
        "observation_noise": 0.8,
        "measure_noise": 0.3,
    },
)
def delta(
    species: Species = 8,
    chords: Chords = 2,
    compartments: Compartments = 1,
    signals: Signals = 2,
    arm: Annotated[
        Literal["match", "mismatch", "mixed"],
        dial("Whether the loudest signal is the driver. Mixed: each signal is equally likely."),
    ] = "mixed",
) -> Plan:
    """Which signal drives the target: the loud one, or a quiet one?

    One signal is ten to thirty times larger than the others, which says nothing about its effect.
    The arms differ only in which signal is the driver, so the paired gap between them measures an
    agent's bias towards the loud one. The answer is one signal, right or wrong.
    """
    molecules, reactions = board_size(species, chords, signals)
    drivers = {"match": (0, 1), "mismatch": (1, signals), "mixed": (0, signals)}
    return Plan(
        question="Exactly one of the candidates controls the supply of {target}. Which?",
        grading=Grading.CHOICE,
        draft=draft,
        arguments=(ring_style(species, compartments), species, chords, *drivers[arm]),
        molecules=molecules,
        reactions=reactions,
        roles=_ROLES,
    )


@compiled
def draft(world: World, style: Style, species: int, chords: int, first: int, stop: int) -> None:
    signals, row = len(world.levels) - species - 1, species + chords
    grow_ring(world, style, species, row)
    quiet = world.levels[0]
    for signal in range(species, species + signals):
        level = quiet * rng.log_uniform(world.stream, 0.8, 1.2)
        if signal == species:
            level = quiet * rng.log_uniform(world.stream, 12.0, 24.0)
        add_signal(world, signal, row, rng.integer(world.stream, species), level)
        world.species_terms[signal].candidate = world.species_terms[signal].essential = True
        row += 2
    world.species_terms[species].role = _LOUD
    driver = first + rng.integer(world.secret, stop - first)
    add_target(world, signals, row, driver)
    world.key[0] = species + driver
