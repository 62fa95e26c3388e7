"""The reference for `diagnose`."""

import numpy as np

from abio_baselines.references.bayesian import Bayesian
from abio_baselines.scientist import reference_for
from abio_env.arrays import Integers, Records
from abio_env.lab.view import Column


@reference_for("diagnose")
class FaultFinder(Bayesian):
    """Weighs two hypotheses for each candidate: one too fast, and one too slow."""

    def label(self) -> Integers:
        return np.repeat(self.having(Column.CANDIDATE), 2)

    def hypotheses(self) -> Records:
        return self.faults(self.having(Column.CANDIDATE), self.view.facts[0])
