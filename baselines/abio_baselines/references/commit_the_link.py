"""The reference for `commit_the_link`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from abio_baselines.inference.reachability import reachability
from abio_baselines.references.routes import EndInference, ParallelRoutes
from abio_baselines.scientist import reference_for
from abio_env.arrays import Flags, Records
from abio_env.chemistry.network import NOTHING
from abio_env.lab.view import Column


@reference_for("commit_the_link")
class LinkFinder(ParallelRoutes):
    """Sets the feeds to different heights, so that one reading tests several routes."""

    fractions = (0.0, 0.5, 1.0)

    def answer(self) -> Any:
        dirty = self.yields(self.playing("harm"))[self.likeliest()].nonzero()[0]
        rows = [row for route in dirty for row in self.chains[route]]
        return [self.names[pool] for pool in self.model["product"][rows]]


@reference_for("commit_the_link-v1")
class CrossedLinkFinder(EndInference):
    """On routes that cross, the answer is whatever is upstream of the harm."""

    fractions: Sequence[float] = (0.0, 0.5, 1.0)

    def answer(self) -> Any:
        """Of the likeliest assignments' answers, the one with the best expected Jaccard index."""
        likely = self.beliefs.likely()
        answers = np.array([self._sources(self.beliefs.reactions[each]) for each in likely])
        shared, either = answers[:, None] & answers, answers[:, None] | answers
        scores = shared.sum(axis=2) / either.sum(axis=2) @ self.beliefs.weights[likely]
        return [self.names[pool] for pool in answers[scores.argmax()].nonzero()[0]]

    def _sources(self, reactions: Records) -> Flags:
        """By molecule, whether a chain of these reactions turns it into the harm."""
        steps = reactions[(reactions["rate"] > 0) & (reactions["reactant"] != NOTHING)]
        products = np.array([steps["product"], steps["co_product"]])
        leads = reachability(self.molecules + 1, steps["reactant"], products)
        leads = leads[:NOTHING, self.playing("harm")]
        return np.asarray(leads & (self.view.slots[: self.molecules, Column.CANDIDATE] > 0))
