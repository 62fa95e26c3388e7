"""The reference for `delta`."""

import numpy as np

from abio_baselines.references.bayesian import Bayesian
from abio_baselines.scientist import reference_for
from abio_env.arrays import Integers
from abio_env.lab.view import Column


@reference_for("delta")
class CauseFinder(Bayesian):
    """Gives no weight to a signal's size: it moves the signals and watches the target."""

    def label(self) -> Integers:
        return np.array(self.view.slots[self.suspects(), Column.MODIFIER] - 1, int)
