"""The reference for `identify_pathway` and `discover`."""

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.special import log_expit

from abio_baselines.inference.nonlinear.search import NonlinearStructure
from abio_baselines.references.reactions import NetworkInference, NonlinearNetworkInference
from abio_baselines.scientist import reference_for
from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.lab.view import Column

_EVEN_ODDS = 0.3  # a turn: a fitted step with this rate constant is as likely real as not
_RATE_FLOOR = 0.02  # a rate constant added to every step, so that there is always a route
_FLOOR_DECAY = 0.3  # how much of that is left by each pulse of the step's reactant
_SURE_PRIORITY = 0.1  # the priority of a molecule whose next step is sure, beside one that is not
_TEMPERATURE = 1.5  # what log odds are divided by, since the search sees only a few wirings
_PRIOR_COST = 0.5  # taken off them, since few steps are on the route
_LEAST_COST = 0.05  # the cost of even a sure step


@reference_for("identify_pathway", "discover")
class PathInference(NetworkInference):
    """Pulses the molecules on the likeliest routes, which are shortest paths in -log chance."""

    def begin(self) -> None:
        super().begin()
        self.source, self.product = self.playing("source"), self.playing("product")
        self.eligible = self.view.slots[: self.molecules, Column.CANDIDATE] > 0
        self.eligible[[self.source, self.product]] = True
        self.structure.penalties[NOTHING] = 0.0  # the brief says that supplies are common

    def priorities(self) -> Floats:
        self.structure.fit(1, sparse=False)
        costs = self._step_costs()
        to_reach = dijkstra(costs, indices=self.source)
        to_finish = dijkstra(costs.T, indices=self.product)
        # What lies ahead is less known, so it counts for less.
        priorities: Floats = np.exp(-to_reach - to_finish / 2)
        priorities[self.product] = 0.0
        return priorities

    def answer(self) -> list[str]:
        self.structure.conclude()
        _, following = dijkstra(self._step_costs().T, True, self.product, return_predecessors=True)
        route = [following[self.source]]
        while route[-1] != self.product:
            route.append(following[route[-1]])
        return [self.names[molecule] for molecule in route[:-1]]

    def _step_costs(self) -> Floats:
        """Minus the logarithm of each step's chance of being real; zero where there can be none."""
        floor = _RATE_FLOOR * _FLOOR_DECAY ** self.pulses[:, None]
        rates = self.structure.rates[:NOTHING, :NOTHING] + floor
        costs: Floats = np.log1p((_EVEN_ODDS / rates) ** 2) * np.outer(self.eligible, self.eligible)
        return costs


@reference_for("identify_pathway-v1", "discover-v1")
class NonlinearPathInference(PathInference, NonlinearNetworkInference):
    """Pulses the molecule whose next step is most in doubt, on the likeliest routes."""

    repeat_discount = 0.2

    def begin(self) -> None:
        super().begin()
        if isinstance(self.structure, NonlinearStructure):
            self.structure.seek_route(self.source, self.product)

    def priorities(self) -> Floats:
        priorities, costs = super().priorities(), self._step_costs()
        onward = np.where(costs > 0, costs + dijkstra(costs.T, indices=self.product), np.inf)
        next_costs = costs[np.arange(self.molecules), onward.argmin(axis=1)]
        return np.asarray(priorities * (_SURE_PRIORITY - np.expm1(-next_costs)))

    def _step_costs(self) -> Floats:
        if not isinstance(self.structure, NonlinearStructure):
            return super()._step_costs()
        odds = self.structure.odds[:NOTHING, :NOTHING] / _TEMPERATURE - _PRIOR_COST
        return np.asarray((_LEAST_COST - log_expit(odds)) * np.outer(self.eligible, self.eligible))
