"""The reference for `identify_pathway` and `discover`."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.special import log_expit

from abio_baselines.inference.tracing.search import BentStructure
from abio_baselines.references.reactions import Cartographer, Mechanist
from abio_baselines.scientist import reference_for
from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.lab.view import Column

_EVEN_ODDS = 0.3  # pools a turn: a fitted step of this rate is as likely real as not
_OVERLOOKED = 0.02  # pools a turn, granted to every step, so that there is always a route
_CHECKED = 0.3  # how much of that is left by each pulse of the step's reactant
_UNTESTED = 0.1  # the worth of pulsing a molecule whose next step is sure, beside one that is not
_CAUTION = 1.5  # what log odds are divided by, since the search sees only a few wirings
_UNLIKELY = 0.5  # taken off them, since few steps are on the route
_STEP = 0.05  # the doubt of even a sure step


@reference_for("identify_pathway", "discover")
class Tracer(Cartographer):
    """Pulses its way down the likeliest route, and leaves alone whatever cannot lie on it."""

    def begin(self) -> None:
        super().begin()
        self.source, self.product = self.playing("source"), self.playing("product")
        self.eligible = self.view.slots[: self.molecules, Column.CANDIDATE] > 0
        self.eligible[[self.source, self.product]] = True
        self.structure.penalties[NOTHING] = 0.0  # the brief says that supplies are common

    def interest(self) -> Floats:
        self.structure.fit(1, sparse=False)
        doubts = self._doubts()
        to_reach = dijkstra(doubts, indices=self.source)
        to_finish = dijkstra(doubts.T, indices=self.product)
        # What lies ahead is less known, so it counts for less.
        interest: Floats = np.exp(-to_reach - to_finish / 2)
        interest[self.product] = 0.0
        return interest

    def answer(self) -> list[str]:
        self.structure.conclude()
        following = dijkstra(self._doubts().T, indices=self.product, return_predecessors=True)[1]
        route = [following[self.source]]
        while route[-1] != self.product:
            route.append(following[route[-1]])
        return [self.names[molecule] for molecule in route[:-1]]

    def _doubts(self) -> Floats:
        """Minus the logarithm of each step's chance of being real; zero where there can be none."""
        grace = _OVERLOOKED * _CHECKED ** self.pulses[:, None]
        rates = self.structure.rates[:NOTHING, :NOTHING] + grace
        doubts: Floats = np.log1p((_EVEN_ODDS / rates) ** 2) * np.outer(
            self.eligible, self.eligible
        )
        return doubts


@reference_for("identify_pathway-v1", "discover-v1")
class WebTracer(Tracer, Mechanist):
    """Pulses the molecule whose next step is most in doubt, on the likeliest routes."""

    repeat = 0.2

    def begin(self) -> None:
        super().begin()
        if isinstance(self.structure, BentStructure):
            self.structure.seek_route(self.source, self.product)

    def interest(self) -> Floats:
        interest, doubts = super().interest(), self._doubts()
        onward = np.where(doubts > 0, doubts + dijkstra(doubts.T, indices=self.product), np.inf)
        next_doubts = doubts[np.arange(self.molecules), onward.argmin(axis=1)]
        return np.asarray(interest * (_UNTESTED - np.expm1(-next_doubts)))

    def _doubts(self) -> Floats:
        if not isinstance(self.structure, BentStructure):
            return super()._doubts()
        odds = self.structure.odds[:NOTHING, :NOTHING] / _CAUTION - _UNLIKELY
        return np.asarray((_STEP - log_expit(odds)) * np.outer(self.eligible, self.eligible))
