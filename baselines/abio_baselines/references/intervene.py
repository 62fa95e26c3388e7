"""The reference for `intervene`."""

import numpy as np

from abio_baselines.references.bayesian import Bayesian
from abio_baselines.scientist import reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.lab.view import Column

_SURE_ENOUGH = 0.98
_PLAUSIBLE = 0.2  # of the leading hypothesis's weight
_SHORTLIST = 4  # levers
_WORTH_A_TURN = 0.01  # in the logarithm of the miss


@reference_for("intervene")
class PredictiveController(Bayesian):
    """Learns which hypothesis is real, and then steers by model-predictive control."""

    fractions = (0.125, 0.5, 1.0)
    fine = (0.0, *np.geomspace(0.06, 1.0, 13).tolist())  # of a cap: the settings that steer
    turns_to_steer = 4

    def is_certain(self) -> bool:
        return False

    def turns_to_explore(self) -> int:
        return self.turns_left - self.turns_to_steer

    def control(self) -> Experiment | None:
        if self.turns_to_explore() > 0 and self.posterior().max() < _SURE_ENOUGH:
            return None
        target, hypotheses = self.playing("target"), self.beliefs.likely(_PLAUSIBLE)
        goal, band = self.view.slots[target, [Column.GOAL, Column.BAND]]
        # Only the levers that move the target most are tried at every setting.
        levers, half_way = self.levers(), (0.5,)
        trials = [WAIT, *self.settings(levers, half_way)]
        ends = self.beliefs.forecast(trials, hypotheses, [self.turns_left])[:, 0, :, target]
        effects = np.abs(ends[1:] - ends[0]) @ self.beliefs.weights[hypotheses]
        options = [WAIT, *self.settings(levers[np.argsort(-effects)[:_SHORTLIST]], self.fine)]
        holds = self.turns_left > 1 and not self.imported
        stretches = [self.turns_left - 1, 1] if holds else [self.turns_left]
        levels = self.beliefs.forecast(options, hypotheses, stretches)[..., target]
        misses = np.abs(np.log(np.abs(levels / goal) + 1e-3))
        # Inside the band there is little left to gain, but the middle is the safest place.
        losses = np.maximum(misses, misses / 4 + np.log1p(band) / 2).mean(axis=1)
        losses = losses @ self.beliefs.weights[hypotheses]
        if losses.min() < losses[0] - _WORTH_A_TURN:
            return options[int(losses.argmin())]
        return self.measure(target)


@reference_for("intervene-v1")
class BudgetedPredictiveController(PredictiveController):
    """Reserves the price of steering, and starts sooner, since relays delay the response."""

    fine = (0.0, *np.geomspace(1 / 16, 1.0, 17).tolist())
    turns_to_steer = 6

    def money_to_explore(self) -> float:
        return super().money_to_explore() - float(self.brief["costs"]["intervene"])

    def random_experiment(self) -> Experiment:
        return self._if_spare(super().random_experiment())

    def measure(self, molecule: int) -> Experiment:
        return self._if_spare(super().measure(molecule))

    def _if_spare(self, experiment: Experiment) -> Experiment:
        price = self.brief["costs"].get(experiment.verb.name.lower(), 0.0)
        return experiment if price <= self.money_to_explore() else WAIT
