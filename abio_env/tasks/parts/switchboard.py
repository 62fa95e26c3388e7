"""A target whose supply one of several signals controls: the world of three tasks.

The species are a ring, then the signals, then the target. The model discloses everything but which
of the suspected supplies is real. All give the same flux at rest, so only an experiment can tell.
"""

from typing import Annotated

from abio_env.chemistry import rng
from abio_env.chemistry.generator import add_decoy, regulate, set_flux
from abio_env.chemistry.network import ACTIVATION, INHIBITION, NOTHING, connect
from abio_env.compiled import kernel
from abio_env.tasks.dials import dial
from abio_env.tasks.world import World, disclose, offer_levers

Signals = Annotated[int, dial("Molecules suspected of controlling the target.", ge=2, le=60)]

TARGET = 1  # the first role
_ROWS_FOR_A_SIGNAL = 4  # its supply and drain, and the two suspected supplies of the target


def board_size(species: int, chords: int, signals: int) -> tuple[int, int]:
    """The molecules and reactions in all."""
    return species + signals + 1, species + chords + _ROWS_FOR_A_SIGNAL * signals + 1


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
def add_target(world: World, signals: int, row: int, driver: int) -> None:
    """Fill the remaining rows, and disclose the model. `driver` counts among the signals."""
    target, suspects = len(world.levels) - 1, 2 * signals
    world.levels[target] = world.levels[0] * rng.log_uniform(world.stream, 0.5, 2.0)
    speed = rng.uniform(world.stream, 1.2, 2.2)
    connect(world.reactions[row], target, NOTHING, speed)
    for suspect in range(suspects):
        signal, supply = target - signals + suspect // 2, world.reactions[row + 1 + suspect]
        half = world.levels[signal] * rng.log_uniform(world.stream, 0.9, 1.1)
        connect(supply, NOTHING, target, 1.0)
        regulate(supply, signal, INHIBITION if suspect % 2 else ACTIVATION, half)
        set_flux(supply, world.levels, speed * world.levels[target])
    disclose(world, target + 1, len(world.reactions))
    offer_levers(world, target, row)
    world.species_terms[target].role = TARGET
    world.species_terms[target].essential = True

    real = 2 * driver + rng.integer(world.secret, 2)
    for suspect in range(suspects):
        world.reaction_terms[row + 1 + suspect].prior = 1.0 / suspects
        world.reactions[row + 1 + suspect].rate *= suspect == real
