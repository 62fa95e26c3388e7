"""A target whose supply one of several signals controls: the world of three tasks.

The species are the background, the signals, the relays and then the target. The model discloses
everything but which of the suspected supplies is real. All give the same flux at rest, so only an
experiment can tell. They are the last rows: for each signal, one that it activates and one that it
inhibits.
"""

from typing import Annotated, NamedTuple

from abio_env.chemistry import rng
from abio_env.chemistry.generator import add_decoy, regulate, set_flux
from abio_env.chemistry.network import ACTIVATION, INHIBITION, NOTHING, connect
from abio_env.compiled import kernel
from abio_env.tasks.dials import Share, dial
from abio_env.tasks.parts.background import Background, regulate_at_random
from abio_env.tasks.parts.mechanisms import control
from abio_env.tasks.world import World, disclose, offer_levers

Signals = Annotated[int, dial("Molecules suspected of controlling the target.", ge=2, le=60)]
Crosstalk = Annotated[
    Share, dial("The share of signals that two molecules regulate, one of which may be a signal.")
]
Saturation = Annotated[
    float,
    dial("Above 1, suspected supplies switch steeply, within this factor of rest.", ge=1, le=5),
]
Relays = Annotated[
    int, dial("Unreadable precursors through which the supply reaches the target.", ge=0, le=8)
]

# The presets that version 1 of the three tasks shares.
EASY = {"species": 4, "chords": 1, "saturation": 1.5, "relays": 0}
HARD = {"species": 12, "chords": 4, "compartments": 3, "saturation": 4, "relays": 2}
MEDIUM = {
    "background": "web",
    "species": 6,
    "chords": 2,
    "crosstalk": 1.0,
    "saturation": 2.5,
    "relays": 1,
    "detection_floor": 0.05,
}
TARGET = 1  # the first role
_ROWS_FOR_A_SIGNAL = 4  # its supply and drain, and the two suspected supplies of the target
_STEEP = 3  # the Hill coefficient of a suspect with a threshold


class Switchboard(NamedTuple):
    """The sizes and options of a switchboard."""

    background: Background
    signals: int
    crosstalk: float
    saturation: float
    relays: int

    @property
    def molecules(self) -> int:
        return self.background.species + self.signals + self.relays + 1

    @property
    def reactions(self) -> int:
        return self.background.reactions + _ROWS_FOR_A_SIGNAL * self.signals + self.relays + 1


@kernel
def add_signal(world: World, signal: int, row: int, followed: int, level: float) -> None:
    """Fill two rows with a signal that follows a species, or with one that follows NOTHING."""
    world.levels[signal] = level
    supply, drain = world.reactions[row], world.reactions[row + 1]
    speed = rng.uniform(world.stream, 1.2, 2.2)
    if followed == NOTHING:
        connect(supply, NOTHING, signal, speed * level)
        connect(drain, signal, NOTHING, speed)
    else:
        world.compartments[signal] = world.compartments[followed]
        add_decoy(world.levels, supply, drain, signal, followed, speed)


@kernel
def has_crosstalk(world: World, board: Switchboard) -> bool:
    """Draw whether two molecules regulate a signal. At a share of 0, nothing is drawn."""
    return board.crosstalk > 0.0 and rng.chance(world.stream, board.crosstalk)


@kernel
def add_crosstalk(world: World, board: Switchboard, signal: int, row: int) -> None:
    """Have the background regulate a signal's supply, and any earlier species its drain."""
    maker = rng.integer(world.stream, board.background.species)
    remover = (maker + 1 + rng.integer(world.stream, signal - 1)) % signal
    regulate_at_random(world, row, maker)
    regulate_at_random(world, row + 1, remover)


@kernel
def add_target(world: World, board: Switchboard, row: int) -> None:
    """Fill the remaining rows, with every suspect running for now."""
    target = len(world.levels) - 1
    entry = target - board.relays
    world.levels[target] = world.levels[0] * rng.log_uniform(world.stream, 0.5, 2.0)
    speed = rng.uniform(world.stream, 1.2, 2.2)
    flux = speed * world.levels[target]
    connect(world.reactions[row], target, NOTHING, speed)
    for relay in range(entry, target):
        speed = rng.uniform(world.stream, 0.9, 1.5)
        world.levels[relay], world.species_terms[relay].unreadable = flux / speed, True
        connect(world.reactions[row + target - relay], relay, relay + 1, speed)
    for suspect, supply_row in enumerate(suspects(world, board)):
        signal, supply = entry - board.signals + suspect // 2, world.reactions[supply_row]
        half = world.levels[signal] * rng.log_uniform(world.stream, 0.9, 1.1)
        connect(supply, NOTHING, entry, 1.0)
        regulate(supply, signal, INHIBITION if suspect % 2 else ACTIVATION, half)
        set_flux(supply, world.levels, flux)
        if board.saturation > 1.0:
            draw_threshold(world, board.saturation, supply_row)
    world.species_terms[target].role = TARGET
    world.species_terms[target].essential = True


@kernel
def suspects(world: World, board: Switchboard) -> range:
    """The rows of the suspected supplies."""
    return range(len(world.reactions) - 2 * board.signals, len(world.reactions))


@kernel
def draw_threshold(world: World, saturation: float, row: int) -> None:
    """Make a suspect steep. Far from its threshold, it may answer its signal in one way only."""
    supply, half = world.reactions[row], rng.log_uniform(world.stream, 1 / saturation, saturation)
    control(world, row, supply.modifier, supply.law, half, _STEEP)


@kernel
def choose_supply(world: World, board: Switchboard, driver: int) -> None:
    """Disclose the model, and leave one suspect running. `driver` counts among the signals."""
    rows, chain = suspects(world, board), board.relays + 1
    disclose(world, len(world.levels), len(world.reactions))
    offer_levers(world, len(world.levels) - chain, rows.start - chain)
    real = rows.start + 2 * driver + rng.integer(world.secret, 2)
    for row in rows:
        world.reaction_terms[row].prior = 1.0 / len(rows)
        world.reactions[row].rate *= row == real
