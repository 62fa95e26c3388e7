"""The main network of the tasks that disclose their model: a ring, or an open web."""

from typing import Annotated, Literal, NamedTuple

import numpy as np

from abio_env.chemistry import rng
from abio_env.chemistry.generator import Style
from abio_env.chemistry.network import ACTIVATION, INHIBITION
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.parts.mechanisms import balance, control, flows
from abio_env.tasks.parts.sizes import grow_ring, ring_style
from abio_env.tasks.parts.web import Web, lay_web, web_steps
from abio_env.tasks.world import World

Shape = Annotated[
    Literal["ring", "web"],
    dial("The main network: one ring, or open routes that split, cross and regulate each other."),
]

_TURNOVER = 1.0  # of a web's pool, at least, in a unit of time
_TOPPED_UP = 1.4  # a pool's turnover over what other pools give it, so that each has its own supply


class Background(NamedTuple):
    """The first so many species and reactions of a world."""

    species: int
    reactions: int
    steps: int  # the first of those reactions. In a web, the rest are supplies and drains.
    style: Style
    web: Web | None  # None for a ring


def background_of(shape: str, species: int, chords: int, compartments: int) -> Background:
    style = ring_style(species, compartments)
    if shape == "ring":
        return Background(species, species + chords, species + chords, style, None)
    if chords > species - 2:
        raise DialError("chords", f"a web of {species} species has room for {species - 2}")
    web = Web(crossings=chords / (species - 2))
    steps = web_steps(species, web)
    return Background(species, steps + 2 * species, steps, style, web)


@compiled
def grow_background(world: World, background: Background) -> None:
    """Fill its species and reactions with a random network at rest."""
    _grow(world, background, background.web)


@compiled
def _grow(world: World, background: Background, web: Web | None) -> None:
    """Numba drops the branch that an argument of None rules out, so a ring compiles no web."""
    if web is None:
        grow_ring(world, background.style, background.species, background.reactions)
    else:
        _grow_web(world, background, web)


@compiled
def _grow_web(world: World, background: Background, web: Web) -> None:
    stream, compartments = world.stream, background.style.compartments
    scale = rng.log_uniform(stream, 0.5, 20.0)
    for home in range(1, compartments):
        world.volumes[home] = rng.log_uniform(stream, 0.5, 2.0)
    for pool in range(background.species):
        home = world.compartments[pool] = pool * compartments // background.species
        world.levels[pool] = scale * rng.log_uniform(stream, 0.6, 1.7) / world.volumes[home]
    row = lay_web(world, stream, web, np.arange(background.species), 0, _TURNOVER)
    for pool in range(background.species):
        fed = flows(world, pool)[0] / world.levels[pool]
        balance(world, pool, row + 2 * pool, max(_TURNOVER, _TOPPED_UP * fed))


@kernel
def regulate_at_random(world: World, row: int, regulator: int) -> None:
    """Have a species activate or inhibit a reaction, at about half strength when at rest."""
    law = ACTIVATION if rng.chance(world.stream, 0.5) else INHIBITION
    control(world, row, regulator, law, rng.log_uniform(world.stream, 0.7, 1.5), 2)
