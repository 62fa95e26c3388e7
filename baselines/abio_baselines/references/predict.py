"""The reference for `predict`."""

import numpy as np

from abio_baselines.references.bayesian import Bayesian
from abio_baselines.scientist import reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Integers
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column
from abio_env.tasks.builtin.predict import MOOT, direction


@reference_for("predict")
class Predictor(Bayesian):
    """Simulates the change under each hypothesis, and experiments to learn which is real."""

    fractions = (0.0, 0.125, 1.0)

    def label(self) -> Integers:
        changed, target = self.playing("changed"), self.playing("target")
        factor, turns = self.view.facts[:2]
        rate = self.view.slots[changed, Column.NOMINAL]
        change = Experiment(Verb.INTERVENE, changed, factor * rate)
        everyone = np.arange(len(self.beliefs.levels))
        left, moved = self.beliefs.forecast([WAIT, change], everyone, [turns])[:, 0, :, target]
        options = [direction(*pair) if rate else MOOT for pair in zip(left, moved, strict=True)]
        return np.array([len(self.view.slots) + option for option in options])
