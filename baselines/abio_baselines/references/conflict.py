"""The reference for `conflict`."""

from collections.abc import Sequence

import numpy as np

from abio_baselines.references.routes import RouteController
from abio_baselines.references.steady_state import SteadyStatePlanner
from abio_baselines.scientist import reference_for
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Floats, Integers
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column


@reference_for("conflict")
class MaximinController(RouteController):
    """Finds the two useful valves, shuts the rest, and brings both goals equally near."""

    def settings(self, levers: Integers, fractions: Sequence[float]) -> list[Experiment]:
        # A better plan always seems one more change away, so each change is followed by a reading.
        just_changed = self.last and self.last.verb == Verb.INTERVENE
        return [] if just_changed else super().settings(levers, fractions)

    def wanted_rates(self) -> Floats:
        outputs = [self.target, self.playing("rival")]
        rises = np.maximum(self.view.slots[outputs, Column.GOAL] - self.resting[outputs], 0.0)
        needs = rises * [self.turnover(output) for output in outputs]
        # In units of one route's resting flow, of which the waste routes free one each.
        flows = 1.0 + (len(self.feeds) - len(outputs)) * needs / needs.sum()
        openings = flows @ [self.yields_only(output)[self.likeliest()] for output in outputs]
        # Only the ratio counts, so the wider valve can stay as it is, unless that is shut.
        widest = openings.argmax()
        scale = max(self.rates()[widest] / self.nominal[widest], 1.0) / openings[widest]
        return np.asarray(self.nominal * openings * scale)


@reference_for("conflict-v1")
class MaximinPlanner(SteadyStatePlanner):
    """Seeks the setting that holds most of the goal that lags."""

    def attainment(self, levels: Floats) -> Floats:
        shares: Floats = np.min([self.share(levels, goal) for goal in self.having(Column.GOAL)], 0)
        return shares
