"""The reference for `commit_the_link`."""

from typing import Any

import numpy as np

from abio_baselines.inference.posterior import disclosed_reactions
from abio_baselines.references.bayesian import Bayesian
from abio_baselines.references.routes import RouteFinder, every_deal
from abio_baselines.scientist import reference_for
from abio_env.arrays import Flags, Records
from abio_env.chemistry.network import NOTHING
from abio_env.lab.view import Column


@reference_for("commit_the_link")
class LinkFinder(RouteFinder):
    """Sets the feeds to different heights, so that one reading speaks of several routes."""

    fractions = (0.0, 0.5, 1.0)

    def answer(self) -> Any:
        dirty = self.yields(self.playing("harm"))[self.leader()].nonzero()[0]
        rows = [row for route in dirty for row in self.chains[route]]
        return [self.names[pool] for pool in self.model["product"][rows]]


@reference_for("commit_the_link-v1")
class CrossedLinkFinder(Bayesian):
    """Weighs every deal of the ends, and buys the experiments that best tell them apart."""

    fractions = (0.0, 0.5, 1.0)

    def rivals(self) -> Records:
        priors = self.view.slots[self.molecules :, Column.PRIOR]
        return every_deal(disclosed_reactions(self.view), priors)

    def answer(self) -> Any:
        """Of the likeliest deals' answers, the one with the best expected Jaccard index."""
        likely = self.beliefs.likely()
        answers = np.array([self._sources(self.beliefs.reactions[rival]) for rival in likely])
        shared, either = answers[:, None] & answers, answers[:, None] | answers
        scores = shared.sum(axis=2) / either.sum(axis=2) @ self.beliefs.weights[likely]
        return [self.names[pool] for pool in answers[scores.argmax()].nonzero()[0]]

    def _sources(self, reactions: Records) -> Flags:
        """By molecule, whether a chain of these reactions turns it into the harm."""
        steps = reactions[(reactions["rate"] > 0) & (reactions["reactant"] != NOTHING)]
        leads = np.eye(self.molecules + 1, dtype=bool)
        for made in ("product", "co_product"):
            leads[steps["reactant"], steps[made]] = True
        leads = np.linalg.matrix_power(leads, self.molecules)[:NOTHING, self.playing("harm")]
        return np.asarray(leads & (self.view.slots[: self.molecules, Column.CANDIDATE] > 0))
