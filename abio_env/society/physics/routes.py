"""The hidden networks that a seed draws: for each trait, a route from one feedstock to it."""

import numpy as np

from abio_env.society.setting.scenario import WASTE, Reaction
from abio_env.society.setting.seeds import Draw, generator, shuffled
from abio_env.society.state.layout import TRAITS

Route = list[tuple[str, str, str, float]]  # each reaction's process, reactant, product and rate

_STAGE_RATE = 3.0  # a step at full intensity converts 95%
_FIRST_YIELD = 0.025  # of a trait, as a share of the mass, after its route's first step
_FAINT_RATE = 0.005  # about a quarter of the first step's yield


def draw_reactions(
    seed: int, feedstocks: list[str], processes: list[str], steps: int | None
) -> list[Reaction]:
    """Graded routes of `steps` processes each; with None, sparse ones of two."""
    rng = generator(seed, Draw.RECIPES)
    sources = shuffled(rng, len(feedstocks))
    reactions = []
    for index, trait in enumerate(TRAITS):
        source = feedstocks[sources[index % len(sources)]]
        order = [processes[i] for i in shuffled(rng, len(processes))]
        if steps is None:
            route = _sparse(trait, source, order)
        else:
            route = _graded(trait, source, order, steps) + _clues(trait, source, order, feedstocks)
        for process, reactant, product, rate in route:
            rate *= 0.7 + 0.6 * rng.random()
            reactions.append(
                Reaction(process=process, reactant=reactant, product=product, rate=rate)
            )
    return reactions


def _sparse(trait: str, source: str, order: list[str]) -> Route:
    """Two processes make the trait and two ruin it. The only clue is what the first one yields."""
    (first, second, *others), precursor = order, f"pre_{trait}"
    route = [(first, source, precursor, 2.2), (first, source, trait, 0.15)]
    route += [(second, precursor, trait, 2.5)]
    return route + [(p, s, WASTE, 1.0) for p, s in zip(others, (trait, source), strict=False)]


def _graded(trait: str, source: str, order: list[str], steps: int) -> Route:
    """Each right step yields more of the trait than the last, and one other process ruins it."""
    stages = [source, *(f"pre_{trait}_{stage}" for stage in range(1, steps))]
    # Traits saturate, so yields that grow in proportion give traits that rise about evenly.
    yields = np.geomspace(_FIRST_YIELD, 1, steps).tolist()
    route: Route = []
    for stage, (before, after) in enumerate(zip([0.0, *yields], yields, strict=False)):
        share = (after - before) / (1 - before)
        route.append((order[stage], stages[stage], trait, _STAGE_RATE * share))
        if stage + 1 < steps:
            route.append(
                (order[stage], stages[stage], stages[stage + 1], _STAGE_RATE * (1 - share))
            )
    return route + [(process, trait, WASTE, 1.0) for process in order[steps : steps + 1]]


def _clues(trait: str, source: str, order: list[str], feedstocks: list[str]) -> Route:
    """A trace of the trait, from the right feedstock or the right first process alone."""
    first, *others = order
    route = [(process, source, trait, _FAINT_RATE) for process in others]
    return route + [(first, other, trait, _FAINT_RATE) for other in feedstocks if other != source]
