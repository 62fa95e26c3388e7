"""The reference for `phase1_pressure`."""

import numpy as np

from abio_baselines.references.routes import SURE, RouteController
from abio_baselines.scientist import reference_for
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Floats
from abio_env.lab.view import Column

_LEAST_LINK = 0.18  # half of the logarithm of the weakest effect, with the feed at its cap
_NOISE_FLOOR = 0.01


@reference_for("phase1_pressure")
class FeedFinder(RouteController):
    """Finds the live feed and opens it. Asked for the link, it regresses the harm on that flow."""

    fractions = (1.0,)

    def begin(self) -> None:
        super().begin()
        self.asked = bool(self.brief["answer"]["candidates"])
        self.live, self.harm = self.yields_only(self.target), self.playing("harm")
        self.covariance, self.variance = 0.0, 1.0

    def learn(self, experiment: Experiment | None) -> None:
        super().learn(experiment)
        if self.asked:
            flows = self.beliefs.levels[0, self.junctions] / self.resting[self.junctions]
            full = self.view.slots[self.feeds, Column.CAP] / self.nominal
            pull = self.beliefs.weights @ self.live @ ((flows - 1.0) / (full - 1.0))
            noise = max(self.view.noise[self.harm], _NOISE_FLOOR)
            change = np.log(self.view.readings[self.harm] / self.resting[self.harm]) + noise**2 / 2
            self.covariance += pull * change / noise**2
            self.variance += (pull / noise) ** 2

    def control(self) -> Experiment | None:
        return None if self.asked else super().control()

    def design(self) -> Experiment:
        if self.asked and (self.posterior().max() > SURE or self.turns_to_explore() <= 0):
            return next(iter(self.changes(self.wanted_rates())), self.measure(self.harm))
        return super().design()

    def wanted_rates(self) -> Floats:
        # No feed does any damage, so the likeliest of those that are still shut is worth opening.
        chances, caps = self.beliefs.weights @ self.live, self.view.caps[self.feeds]
        shut = chances * ~np.isclose(self.rates(), caps)
        return np.where((shut == shut.max()) & (shut > 1.0 - SURE), caps, self.rates())

    def answer(self) -> str:
        slope = self.covariance / self.variance
        return "none" if abs(slope) < _LEAST_LINK else "up" if slope > 0 else "down"
