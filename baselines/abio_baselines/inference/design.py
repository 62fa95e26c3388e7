"""Choosing the experiment that best tells rival networks apart.

Doubt is the Bhattacharyya bound on the chance of choosing the wrong label: a sum over the pairs of
rivals whose labels differ, which each reading shrinks by how far apart the two would put it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abio_baselines.inference.posterior import NOISE_FLOOR, Beliefs
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats, Integers
from abio_env.lab.moves import Verb

_LOOKAHEAD = 3  # turns
_PATIENCE = 5  # turns that a buyer looks ahead, since waiting is free and a link may act late
_AFFORDABLE = 1.0 + 1e-9  # of the money left


class Prices(NamedTuple):
    """What each thing takes, as a share of the money or of the time that is left."""

    measure: float
    intervene: float
    turn: float


class Planner:
    """Plans one turn, for rivals that are each labelled with what they would have the agent do."""

    def __init__(
        self, beliefs: Beliefs, labels: Integers, probes: Integers, noise: dict[str, float]
    ) -> None:
        self.beliefs, self.rivals = beliefs, beliefs.likely()
        self.first, self.second = np.nonzero(labels[self.rivals][:, None] < labels[self.rivals])
        roots = np.sqrt(beliefs.weights[self.rivals], dtype=np.float32)
        self.doubt = roots[self.first] * roots[self.second]
        self.measurable = np.isin(beliefs.watched, probes).nonzero()[0]
        self.free, self.precise = (
            max(noise[kind], NOISE_FLOOR) ** -2 for kind in ("free", "measure")
        )

    def most_telling(self, interventions: Sequence[Experiment], turns: int) -> Experiment:
        """The first step of the short plan that leaves the least doubt, whatever it costs.

        A plan is an intervention or none, then the best Measure on each turn.
        """
        if not len(self.doubt) or not len(self.beliefs.watched):
            return WAIT
        experiments = [WAIT, *interventions]
        gaps = self._gaps(self._foresee(experiments, min(turns, _LOOKAHEAD)))
        doubt = self.doubt * _fade(self.free * gaps.sum(axis=(1, 3)))
        opening, everyone = WAIT, np.arange(len(experiments))
        for turn in range(gaps.shape[1] if len(self.measurable) else 0):
            kept = _fade((self.precise - self.free) * gaps[:, turn][..., self.measurable])
            best = np.einsum("ep,epm->em", doubt, kept).argmin(axis=1)
            if turn == 0:
                # Only the plan without an intervention has its first turn free for a Measure.
                opening = self._measure(self.measurable[best[0]])
                doubt[0] *= kept[0, :, best[0]]
            else:
                doubt *= kept[everyone, :, best]
        chosen = int(doubt.sum(axis=1).argmin())
        return experiments[chosen] if chosen else opening

    def best_buy(
        self, interventions: Sequence[Experiment], turns: int, prices: Prices
    ) -> Experiment:
        """The first step of the plan that removes the most doubt for its money and its time.

        A plan is an intervention or none, some waiting, and one Measure or none. This is the greedy
        rule for cutting edges between classes of hypotheses (Golovin, Krause and Ray, 2010).
        """
        if not len(self.doubt) or not len(self.beliefs.watched):
            return WAIT
        turns = min(turns, _PATIENCE)
        worth, _, opening = self._appraise([WAIT], turns, prices, 0.0)
        # No intervention can do better than to remove all doubt at once.
        promising = worth < 1 / (prices.intervene + prices.turn)
        if interventions and promising and prices.intervene <= _AFFORDABLE:
            most, best, _ = self._appraise(interventions, turns, prices, prices.intervene)
            return best if most > worth else opening
        return opening

    def _appraise(
        self, experiments: Sequence[Experiment], turns: int, prices: Prices, price: float
    ) -> tuple[float, Experiment, Experiment]:
        """The best plan's worth, its experiment, and its first step if that is a Wait."""
        logs = self._foresee(experiments, turns)
        # Most molecules may be the same in every rival, and can then be left out.
        telling = np.flatnonzero(np.ptp(logs, axis=2).max(axis=(0, 1)) > NOISE_FLOOR)
        gaps, whole = self._gaps(logs[..., telling]), self.doubt / self.doubt.sum()
        doubt = whole * _fade(self.free * gaps.sum(axis=3).cumsum(axis=1))
        costs = price + prices.turn * np.arange(1, turns + 1)
        worths = (1 - doubt.sum(axis=2, keepdims=True)) / costs[:, None]
        probes = np.isin(telling, self.measurable) & (price + prices.measure <= _AFFORDABLE)
        kept = _fade((self.precise - self.free) * gaps[..., probes])
        measured = (1 - np.einsum("etp,etpm->etm", doubt, kept)) / (costs + prices.measure)[:, None]
        measured[[each != WAIT for each in experiments], 0] = 0.0  # that turn is taken
        worths = np.concatenate([worths, measured], axis=2)
        experiment, turn, probe = np.unravel_index(worths.argmax(), worths.shape)
        opening = self._measure(telling[probes][probe - 1]) if probe and not turn else WAIT
        return float(worths.max()), experiments[int(experiment)], opening

    def _foresee(self, experiments: Sequence[Experiment], turns: int) -> Floats:
        """The logarithms of what would be read, by experiment, turn, rival and watched molecule."""
        levels = self.beliefs.forecast(experiments, self.rivals, [1.0] * turns)
        return self.beliefs.shown(levels).astype(np.float32)

    def _gaps(self, logs: Floats) -> Floats:
        """By experiment, turn, pair and molecule, the Bhattacharyya distance at a noise of 1."""
        gaps: Floats = (logs[:, :, self.first] - logs[:, :, self.second]) ** 2 / 8
        return gaps

    def _measure(self, watched: int) -> Experiment:
        return Experiment(Verb.MEASURE, int(self.beliefs.watched[watched]))


def _fade(distances: Floats) -> Floats:
    # Capped, since products of smaller numbers would be subnormal and slow.
    return np.exp(-np.minimum(distances, 15.0))
