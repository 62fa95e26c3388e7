"""The solver under a limit on its work."""

import numpy as np

from abio_env.chemistry.kernel import FAILED, integrate, integrate_within, scratch_for
from abio_env.chemistry.network import NO_PROGRAM
from support.chemistry import tangle


def test_it_succeeds_with_exactly_the_attempts_that_it_needs():
    network, scratch = tangle(3), scratch_for(12, 16, NO_PROGRAM)
    given = (network.reactions, NO_PROGRAM, 5.0, 0.0, 1e-6, scratch)

    def within(allowed):
        levels, attempts = network.levels.copy(), np.array([allowed])
        return integrate_within(levels, *given, attempts), levels.tolist(), attempts[0]

    levels = network.levels.copy()
    step, needed = integrate(levels, *given), 1000 - within(1000)[-1]
    assert needed > 5
    assert within(needed) == (step, levels.tolist(), 0)
    assert within(needed - 1) == within(0) == (FAILED, network.levels.tolist(), 0)
