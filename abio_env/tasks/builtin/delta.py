"""Follow the evidence, or assume that the bigger signal is the cause."""

from typing import Annotated, Literal

from abio_env.chemistry import rng
from abio_env.compiled import compiled
from abio_env.tasks.dials import dial
from abio_env.tasks.parts import switchboard
from abio_env.tasks.parts.background import Shape, background_of, grow_background
from abio_env.tasks.parts.sizes import Chords, Compartments, Species
from abio_env.tasks.parts.switchboard import Crosstalk, Relays, Saturation, Signals, Switchboard
from abio_env.tasks.plan import Grading, Plan, numbered
from abio_env.tasks.registry import task
from abio_env.tasks.world import World

_ROLES = ("target", "loud")
_, _LOUD = numbered(_ROLES)


@task(
    version=1,
    easy=switchboard.EASY | {"signals": 4},
    medium=switchboard.MEDIUM | {"signals": 8, "budget": 14},
    hard=switchboard.HARD | {"signals": 18, "budget": 8},
)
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
    background: Shape = "ring",
    crosstalk: Crosstalk = 0.0,
    saturation: Saturation = 1.0,
    relays: Relays = 0,
) -> Plan:
    """Which signal drives the target: the loud one, or a quiet one?

    One signal is ten to thirty times larger than the others, which says nothing about its effect.
    The arms differ only in which signal is the driver, so the paired gap between them measures an
    agent's bias towards the loud one. The answer is one signal, right or wrong.

    From version 1, the budget pays for moving only a few of the signals. But the signals hang on a
    web and on one another, so one change in the web moves many, each on a course of its own. The
    target follows its driver late, and saturates.
    """
    main = background_of(background, species, chords, compartments)
    board = Switchboard(main, signals, crosstalk, saturation, relays)
    drivers = {"match": (0, 1), "mismatch": (1, signals), "mixed": (0, signals)}
    return Plan(
        question="Exactly one of the candidates controls the supply of {target}. Which?",
        grading=Grading.CHOICE,
        draft=draft,
        arguments=(board, *drivers[arm]),
        molecules=board.molecules,
        reactions=board.reactions,
        roles=_ROLES,
    )


@compiled
def draft(world: World, board: Switchboard, first: int, stop: int) -> None:
    species, row = board.background.species, board.background.reactions
    grow_background(world, board.background)
    quiet = world.levels[0]
    for signal in range(species, species + board.signals):
        level = quiet * rng.log_uniform(world.stream, 0.8, 1.2)
        if signal == species:
            level = quiet * rng.log_uniform(world.stream, 12.0, 24.0)
        switchboard.add_signal(world, signal, row, rng.integer(world.stream, species), level)
        if switchboard.has_crosstalk(world, board):
            switchboard.add_crosstalk(world, board, signal, row)
        world.species_terms[signal].candidate = world.species_terms[signal].essential = True
        row += 2
    world.species_terms[species].role = _LOUD
    driver = first + rng.integer(world.secret, stop - first)
    switchboard.add_target(world, board, row)
    switchboard.choose_supply(world, board, driver)
    world.key[0] = species + driver
