"""The main network that most tasks share, and the dials for its size."""

from typing import Annotated

from abio_env.chemistry.generator import Style, grow
from abio_env.compiled import compiled
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.world import MAX_REACTIONS, MAX_SPECIES, World

Species = Annotated[int, dial("Species in the main network.", ge=4, le=MAX_SPECIES)]
Chords = Annotated[
    int, dial("Reactions beyond one for each species.", ge=0, le=MAX_REACTIONS - MAX_SPECIES)
]
Compartments = Annotated[int, dial("Compartments, joined by transport.", ge=1, le=16)]


def ring_style(species: int, compartments: int, **style: float) -> Style:
    if compartments > species:
        raise DialError("compartments", f"there are only {species} species to fill them")
    return Style(compartments, **style)


@compiled
def grow_ring(world: World, style: Style, species: int, reactions: int) -> None:
    """Fill the first so many species and reactions with a random network at rest."""
    levels, rows = world.levels[:species], world.reactions[:reactions]
    grow(world.stream, style, levels, rows, world.compartments[:species], world.volumes)
