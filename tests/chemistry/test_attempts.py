"""The solver under a limit on its work."""

import numpy as np

from abio_env.chemistry.kernel import FAILED, integrate, integrate_within, scratch_for, trajectory
from abio_env.chemistry.network import NO_PROGRAM, REACTION, Network
from abio_env.theories.equations import Equations
from abio_env.theories.notation import read_theory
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


def test_a_trajectory_has_one_limit_however_many_outputs_it_has():
    """x'' = -x for 10,000 cycles needs more steps than one call to `integrate` is allowed."""
    equations = Equations(read_theory("x' = y; y' = -x"), {"x": 1.0, "y": 0.0})
    network = Network(equations.start, np.zeros(0, REACTION), [0, 0], [1.0], equations.program)
    for outputs in (1, 100):
        end = trajectory(network, np.linspace(0, 2e4 * np.pi, outputs + 1))[-1]
        np.testing.assert_allclose(end, [1, 0], atol=0.01)
