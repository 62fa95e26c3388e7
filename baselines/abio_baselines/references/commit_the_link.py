"""The reference for `commit_the_link`."""

from typing import Any

from abio_baselines.references.routes import RouteFinder
from abio_baselines.scientist import reference_for


@reference_for("commit_the_link")
class LinkFinder(RouteFinder):
    """Sets the feeds to different heights, so that one reading speaks of several routes."""

    fractions = (0.0, 0.5, 1.0)

    def answer(self) -> Any:
        dirty = self.yields(self.playing("harm"))[self.leader()].nonzero()[0]
        rows = [row for route in dirty for row in self.chains[route]]
        return [self.names[pool] for pool in self.model["product"][rows]]
