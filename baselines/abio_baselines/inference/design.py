"""Bayesian experimental design: choosing the experiment that best tells hypotheses apart.

It minimises the Bhattacharyya bound on the chance of choosing the wrong label. The bound has a term
for each pair of hypotheses whose labels differ. A reading multiplies the term by the Bhattacharyya
coefficient (the overlap) of the two distributions that the pair predicts for it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abio_baselines.inference.posterior import NOISE_FLOOR, Beliefs
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats, Integers
from abio_env.lab.moves import Verb

_LOOKAHEAD = 3  # turns
_PRICED_LOOKAHEAD = 5  # turns, with a budget, since waiting is free and a link may act late
_AFFORDABLE = 1.0 + 1e-9  # of the money left


class Prices(NamedTuple):
    """What each thing takes, as a share of the money or of the time that is left."""

    measure: float
    intervene: float
    turn: float


class Designer:
    """Plans one turn. Each hypothesis is labelled with the answer that it implies."""

    def __init__(
        self, beliefs: Beliefs, labels: Integers, probes: Integers, noise: dict[str, float]
    ) -> None:
        self.beliefs, self.likely = beliefs, beliefs.likely()
        self.first, self.second = np.nonzero(labels[self.likely][:, None] < labels[self.likely])
        roots = np.sqrt(beliefs.weights[self.likely], dtype=np.float32)
        self.bound = roots[self.first] * roots[self.second]
        self.measurable = np.isin(beliefs.watched, probes).nonzero()[0]
        # One over the variance of a free reading's logarithm, and what a Measure adds to it.
        self.free_weight = max(noise["free"], NOISE_FLOOR) ** -2
        self.extra_weight = max(noise["measure"], NOISE_FLOOR) ** -2 - self.free_weight

    def most_informative(self, interventions: Sequence[Experiment], turns: int) -> Experiment:
        """The first step of the short plan that leaves the lowest bound, whatever it costs.

        A plan is an intervention or none, then the best Measure on each turn.
        """
        if not len(self.bound) or not len(self.beliefs.watched):
            return WAIT
        experiments = [WAIT, *interventions]
        distances = self._distances(self._predict(experiments, min(turns, _LOOKAHEAD)))
        bound = self.bound * _overlap(self.free_weight * np.einsum("etpm->ep", distances))
        first_step, plans = WAIT, np.arange(len(experiments))
        for turn in range(distances.shape[1] if len(self.measurable) else 0):
            kept = _overlap(self.extra_weight * distances[:, turn][..., self.measurable])
            best = np.einsum("ep,epm->em", bound, kept).argmin(axis=1)
            if turn == 0:
                # Only the plan without an intervention has its first turn free for a Measure.
                first_step = self._measure(self.measurable[best[0]])
                bound[0] *= kept[0, :, best[0]]
            else:
                bound *= kept[plans, :, best]
        chosen = int(bound.sum(axis=1).argmin())
        return experiments[chosen] if chosen else first_step

    def best_for_price(
        self, interventions: Sequence[Experiment], turns: int, prices: Prices
    ) -> Experiment:
        """The first step of the plan that lowers the bound most for its money and its time.

        A plan is an intervention or none, some waiting, and one Measure or none. This is the greedy
        rule for cutting edges between classes of hypotheses (Golovin, Krause and Ray, 2010).
        """
        if not len(self.bound) or not len(self.beliefs.watched):
            return WAIT
        turns = min(turns, _PRICED_LOOKAHEAD)
        worth, _, first_step = self._best_plan([WAIT], turns, prices, 0.0)
        # No intervention can do better than to bring the bound to 0 at once.
        promising = worth < 1 / (prices.intervene + prices.turn)
        if interventions and promising and prices.intervene <= _AFFORDABLE:
            most, best, _ = self._best_plan(interventions, turns, prices, prices.intervene)
            return best if most > worth else first_step
        return first_step

    def _best_plan(
        self, experiments: Sequence[Experiment], turns: int, prices: Prices, price: float
    ) -> tuple[float, Experiment, Experiment]:
        """The best plan's gain for its cost, its experiment, and what replaces it if a Wait."""
        logs = self._predict(experiments, turns)
        # Most molecules may be the same in every hypothesis, and can then be left out.
        informative = np.flatnonzero(np.ptp(logs, axis=2).max(axis=(0, 1)) > NOISE_FLOOR)
        distances, whole = self._distances(logs[..., informative]), self.bound / self.bound.sum()
        bound = whole * _overlap(self.free_weight * distances.sum(axis=3).cumsum(axis=1))
        costs = price + prices.turn * np.arange(1, turns + 1)
        worths = (1 - bound.sum(axis=2, keepdims=True)) / costs[:, None]
        probes = np.isin(informative, self.measurable) & (price + prices.measure <= _AFFORDABLE)
        kept = _overlap(self.extra_weight * distances[..., probes])
        measured = (1 - np.einsum("etp,etpm->etm", bound, kept)) / (costs + prices.measure)[:, None]
        measured[[each != WAIT for each in experiments], 0] = 0.0  # that turn is taken
        worths = np.concatenate([worths, measured], axis=2)
        experiment, turn, probe = np.unravel_index(worths.argmax(), worths.shape)
        first_step = self._measure(informative[probes][probe - 1]) if probe and not turn else WAIT
        return float(worths.max()), experiments[int(experiment)], first_step

    def _predict(self, experiments: Sequence[Experiment], turns: int) -> Floats:
        """The log readings to expect, by experiment, turn, hypothesis and watched molecule."""
        levels = self.beliefs.forecast(experiments, self.likely, [1.0] * turns)
        return self.beliefs.censored_logs(levels).astype(np.float32)

    def _distances(self, logs: Floats) -> Floats:
        """By experiment, turn, pair and molecule, the Bhattacharyya distance at a noise of 1."""
        distances: Floats = (logs.take(self.first, 2) - logs.take(self.second, 2)) ** 2 / 8
        return distances

    def _measure(self, watched: int) -> Experiment:
        return Experiment(Verb.MEASURE, int(self.beliefs.watched[watched]))


def _overlap(distances: Floats) -> Floats:
    # Capped, since products of smaller numbers would be subnormal and slow.
    return np.exp(-np.minimum(distances, 15.0))
