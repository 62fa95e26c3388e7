"""Dials that tasks share for the size of their networks."""

from typing import Annotated

from abio_env.chemistry.generator import Style
from abio_env.tasks.dials import DialError, dial
from abio_env.tasks.world import MAX_REACTIONS, MAX_SPECIES

Species = Annotated[int, dial("Species in the main network.", ge=4, le=MAX_SPECIES)]
Chords = Annotated[
    int, dial("Reactions beyond one for each species.", ge=0, le=MAX_REACTIONS - MAX_SPECIES)
]
Compartments = Annotated[int, dial("Compartments, joined by transport.", ge=1, le=16)]


def ring_style(species: int, compartments: int, **style: float) -> Style:
    if compartments > species:
        raise DialError("compartments", f"there are only {species} species to fill them")
    return Style(compartments, **style)
