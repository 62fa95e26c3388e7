"""Hill-climbing over recipes of one feedstock, which never repeats a test that it knows of."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from abio_env.society.state.layout import STEPS

_PRICE_OF_A_STEP = 0.04  # in a trait: a longer recipe must be this much better, to count as better


class SimpleRecipe(NamedTuple):
    feedstock: str
    processes: tuple[str, ...]


class RecipeSearch:
    """It follows the manual's advice, and knows nothing else of the chemistry."""

    def __init__(self, feedstocks: list[str], processes: list[str], rng: random.Random) -> None:
        self.feedstocks, self.processes = feedstocks, processes
        self.results: dict[SimpleRecipe, Mapping[str, float]] = {}  # each one's properties
        # Drawn once for each recipe, so that the next test stays the same until there is news.
        self._tie_breaks: dict[SimpleRecipe, float] = defaultdict(rng.random)

    def best(self, trait: str) -> SimpleRecipe | None:
        """None while no recipe has shown any of the trait."""
        leads = [recipe for recipe, found in self.results.items() if found[trait] > 0]
        return max(
            leads,
            key=lambda lead: self.results[lead][trait] - _PRICE_OF_A_STEP * len(lead.processes),
            default=None,
        )

    def next_test(self, trait: str) -> SimpleRecipe | None:
        """An untested neighbour of the best recipe. None once there is nothing left to try."""
        for group in self._neighbours(self.best(trait)):
            if untested := [recipe for recipe in group if recipe not in self.results]:
                return min(untested, key=self._tie_breaks.__getitem__)
        return None

    def _neighbours(self, best: SimpleRecipe | None) -> Iterator[list[SimpleRecipe]]:
        """Recipes near the best one, in groups, with the most promising group first."""
        if best:
            feedstock, steps = best
            varied = [SimpleRecipe(feedstock, (*steps[:-1], last)) for last in self.processes]
            varied += [SimpleRecipe(other, steps) for other in self.feedstocks]
            longer = [SimpleRecipe(feedstock, (*steps, last)) for last in self.processes]
            if len(steps) == 1:
                yield varied
            if len(steps) < STEPS:
                yield longer
            yield varied
        yield [SimpleRecipe(each, (first,)) for each in self.feedstocks for first in self.processes]
