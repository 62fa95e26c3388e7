"""`reconstruct` on a published model, some of whose reactions are struck from the brief."""

import functools
from collections import Counter, defaultdict

import numpy as np

from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.expressions.listing import disassemble
from abio_env.tasks.answers.picks import EDGE
from abio_env.tasks.imported.published import Published, cannot_pose
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import World

_QUESTION = (
    "Every reaction in the model is real, and its rate is exact, but some are missing. Which? List "
    "only those, each by the molecules that it uses up and makes: at most two of either, and "
    "perhaps none. Their rate laws may be of any form."
)


def pose(generated: Plan, published: Published, missing: float) -> Plan:
    if len(_edges(published)) < 2:
        raise cannot_pose("fewer than two of its reactions both matter and fit an answer's form")
    return published.plan(generated, draft, missing, question=_QUESTION)


def draft(world: World, published: Published, missing: float) -> None:
    published.lay_out(world)
    world.species_terms["candidate"][: published.molecules] = True
    edges = _edges(published)
    order = np.array(list(edges))
    rng.shuffle(world.secret, order)
    hidden = order[: min(max(1, round(missing * published.reactions)), len(world.key) // EDGE)]
    world.reaction_terms["prior"][hidden] = world.reaction_terms["cap"][hidden] = 0.0
    world.key[: EDGE * len(hidden)] = np.ravel([edges[row] for row in hidden])


@functools.lru_cache(maxsize=32)
def _edges(published: Published) -> dict[int, tuple[int, ...]]:
    """The reactions that may go missing: their absence shows, and no other has their ends."""
    listing = disassemble(published.model.network.program)
    changes: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for state, source, weight in listing.terms:
        changes[source][state] += weight
    edges = {}
    for row, flux in enumerate(listing.fluxes):
        sides = [[s for s, weight in changes[flux].items() if weight * way > 0] for way in (-1, 1)]
        if 0 < max(map(len, sides)) <= 2:
            edges[row] = tuple(end for side in sides for end in [*side, NOTHING, NOTHING][:2])
    counts, detectable = Counter(edges.values()), published.detectable(0.0)
    return {row: edge for row, edge in edges.items() if counts[edge] == 1 and row in detectable}
