"""Random networks that start exactly at a steady state.

Every species lies on one ring, so each affects all the others. Chords across the ring make
branches, merges and recycling loops. Fluxes are laid down first, balanced at every species, and the
rate constants are solved from them, so no world has to be integrated until it settles.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers, Record, Records
from abio_env.chemistry import rng
from abio_env.chemistry.laws import law_numbers
from abio_env.chemistry.network import (
    ACTIVATION,
    INHIBITION,
    LINEAR,
    MICHAELIS,
    NOTHING,
    REACTION,
    Network,
    connect,
    mass_action_flux,
)
from abio_env.compiled import kernel, linked

_LONGEST_CHORD = 4  # in ring steps; short chords keep the cost linear in the network's size
_PAIRING = 0.3  # the chance that a chord is bimolecular
_ATTEMPTS = 20


class Style(NamedTuple):
    """What kind of network `random_network` grows.

    `regulation` is the share of reactions that may get a catalyst, an activator or an inhibitor.
    `spread` is the largest pool over the smallest: in the thousands, the network is stiff.
    `openness` is the chance that the network has a supply and a drain.
    """

    compartments: int = 1
    regulation: float = 0.25
    spread: float = 3.0
    openness: float = 0.5


def random_network(seed: int, species: int, reactions: int, style: Style | None = None) -> Network:
    """A random network at rest, for use outside any task.

    It needs at least three `species`, and at least as many `reactions`.
    """
    levels, rows = np.zeros(species), np.zeros(reactions, REACTION)
    homes, volumes = np.zeros(species, np.int64), np.ones(species)
    style = style or Style()
    grow(rng.new_stream(seed), style, levels, rows, homes, volumes)
    return Network(levels, rows, homes, volumes[: style.compartments])


@linked
def grow(
    stream: rng.Stream,
    style: Style,
    levels: Floats,
    reactions: Records,
    compartments: Integers,
    volumes: Floats,
) -> None:
    """Fill every row given: at least three species, and at least as many reactions.

    Reaction i leads from species i round the ring. Pools turn over in about one unit of time.
    """
    count = len(levels)
    scale = rng.log_uniform(stream, 0.5, 20.0)
    for home in range(style.compartments):
        volumes[home] = rng.log_uniform(stream, 0.5, 2.0) if home else 1.0
    for species in range(count):
        compartments[species] = species * style.compartments // count
        amount = scale * rng.log_uniform(stream, 1.7 / style.spread, 1.7)
        levels[species] = amount / volumes[compartments[species]]
        # Until the last loop below, `rate` holds the amount that flows in a unit of time.
        connect(reactions[species], species, (species + 1) % count, scale)
    is_open = rng.chance(stream, style.openness) and len(reactions) > count
    for row in range(count, len(reactions) - is_open):
        _add_chord(stream, reactions[: row + 1], compartments, scale)
    if is_open:
        connect(reactions[-1], NOTHING, 0, reactions[count - 1].rate)
        reactions[count - 1].product = NOTHING
    for row in range(len(reactions)):
        reaction = reactions[row]
        site = reaction.product if reaction.reactant == NOTHING else reaction.reactant
        volume = volumes[compartments[site]]
        if reaction.product != NOTHING:
            reaction.gain = volume / volumes[compartments[reaction.product]]
        modifier = rng.integer(stream, count)
        nearby = modifier != site and compartments[modifier] == compartments[site]
        if rng.chance(stream, style.regulation) and nearby:
            law = (MICHAELIS, ACTIVATION, INHIBITION)[rng.integer(stream, 3)]
            regulate(reaction, modifier, law, levels[modifier] * rng.log_uniform(stream, 0.5, 2.0))
        set_flux(reaction, levels, reaction.rate / volume)


@kernel
def regulate(reaction: Record, modifier: int, law: int, half: float) -> None:
    """Put a reaction under a modifier. Hill laws get a coefficient of two."""
    reaction["modifier"] = modifier
    reaction["law"] = law
    reaction["half"] = half
    reaction["hill"] = 2 if law_numbers(law)["cooperative"] else 1


@kernel
def set_flux(reaction: Record, levels: Floats, flux: float) -> None:
    """Choose the rate constant that gives this flux at these levels."""
    reaction["rate"] = 1.0
    reaction["rate"] = flux / mass_action_flux(reaction, levels)


@kernel
def add_decoy(
    levels: Floats, supply: Record, drain: Record, decoy: int, followed: int, speed: float
) -> None:
    """Make `decoy` rise and fall with another species, while taking no mass from it."""
    connect(drain, decoy, NOTHING, speed)
    connect(supply, NOTHING, decoy, 1.0)
    regulate(supply, followed, LINEAR, 1.0)
    set_flux(supply, levels, speed * levels[decoy])


@kernel
def _add_chord(stream: rng.Stream, reactions: Records, homes: Integers, scale: float) -> None:
    """Fill the last row with a chord unlike every earlier reaction, if one can be found."""
    count, chord = len(homes), reactions[-1]
    for _ in range(_ATTEMPTS):
        source, target = _draw_ends(stream, count)
        connect(chord, source, target, 0.0)
        other_source, other_target = _draw_ends(stream, count)
        home = homes[source]
        together = homes[target] == homes[other_source] == homes[other_target] == home
        apart = other_source not in (source, target) and other_target not in (source, target)
        if rng.chance(stream, _PAIRING) and together and apart:
            chord.co_reactant, chord.co_product = other_source, other_target
        if not _repeats(reactions):
            break
    flow = scale * rng.uniform(stream, 0.4, 0.9)
    flow = min(flow, _room(reactions, count, chord.reactant, chord.product))
    if chord.co_reactant != NOTHING:
        # Both halves may bypass the same step, so each may take only half of the room.
        flow = min(flow, _room(reactions, count, chord.co_reactant, chord.co_product)) * 0.7
        _reroute(reactions, count, chord.co_reactant, chord.co_product, flow)
    _reroute(reactions, count, chord.reactant, chord.product, flow)
    chord.rate = flow


@kernel
def _draw_ends(stream: rng.Stream, count: int) -> tuple[int, int]:
    source = rng.integer(stream, count)
    span = 1 + rng.integer(stream, min(_LONGEST_CHORD, count // 2))
    forward = span > 1 and rng.chance(stream, 0.5)
    return source, (source + (span if forward else count - span)) % count


@kernel
def _repeats(reactions: Records) -> bool:
    chord = reactions[-1]
    for row in range(len(reactions) - 1):
        other = reactions[row]
        if other.reactant == chord.reactant and other.product == chord.product:
            return True
        if other.reactant == chord.co_reactant and other.co_reactant == chord.reactant:
            return True
    return False


@kernel
def _room(ring: Records, count: int, source: int, target: int) -> float:
    """The most that a chord may carry and still leave a fair flow in the steps it bypasses."""
    span, room = (target - source) % count, np.inf
    if 2 * span <= count:
        for offset in range(span):
            room = min(room, 0.55 * ring[(source + offset) % count].rate)
    return room


@kernel
def _reroute(ring: Records, count: int, source: int, target: int, flow: float) -> None:
    """Rebalance the ring: a forward chord relieves it, and a backward one loads it."""
    span = (target - source) % count
    if 2 * span <= count:
        for offset in range(span):
            ring[(source + offset) % count].rate -= flow
    else:
        for offset in range(count - span):
            ring[(target + offset) % count].rate += flow
