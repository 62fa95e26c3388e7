"""The mechanisms and the web that drafters share, against SciPy and closed forms."""

import numpy as np
import pytest

from abio_env.chemistry import rng
from abio_env.chemistry.network import ACTIVATION, NO_PROGRAM, Network
from abio_env.lab.batch.drafting import prepare, python_world
from abio_env.tasks.parts.mechanisms import balance, control, saturate
from abio_env.tasks.parts.web import Web, lay_web, web_steps
from abio_env.tasks.parts.wiring import draw_pools, lay_step
from abio_env.tasks.setup import RULES
from abio_env.tasks.world import empty_worlds
from support.chemistry import fluxes_of, radau


def pools(seed, species, steps, compartments=1):
    rules = np.zeros(1, RULES)
    rules["all_species"], rules["all_reactions"] = species, steps + 2 * species
    world = python_world(empty_worlds(1, rules, NO_PROGRAM), 0)
    world = world._make(np.asarray(part) if np.ndim(part) else part for part in world)
    prepare(world, rng.key_from(seed))
    draw_pools(world, compartments)
    return world


def rest(world, row):
    for species in range(len(world.levels)):
        balance(world, species, row + 2 * species, 1.0)


def path(world, levels, time):
    network = Network(levels, world.reactions, world.compartments, world.volumes)
    return radau(network, np.array([0, time]))[-1]


@pytest.mark.parametrize("seed", range(6))
def test_a_web_rests_as_scipy_says(seed):
    web = Web(crossings=0.6, nonlinear=0.8)
    world = pools(seed, 8, web_steps(8, web), compartments=1 + seed % 2)
    row = lay_web(world, world.secret, web, np.arange(8), 0, 1.0)
    assert row == web_steps(8, web) == 11
    rest(world, row)
    assert (world.reactions["rate"] >= 0).all()
    np.testing.assert_allclose(path(world, world.levels, 3.0), world.levels, rtol=1e-6)


def test_each_mechanism_keeps_the_resting_flow_and_bends_the_rest():
    world = pools(0, 3, 2)
    for row in range(2):
        lay_step(world, row, 0, 1, 2.0)
    saturate(world, 0, 1.5)
    control(world, 1, 2, ACTIVATION, 2.0, 4)

    def flows(*factors):
        return fluxes_of(world.reactions[:2], world.levels * factors)

    np.testing.assert_allclose(flows(1, 1, 1), 2.0)
    np.testing.assert_allclose(flows(1e9, 1, 1)[0], 1.5 * 2.0)
    np.testing.assert_allclose(flows(1, 1, 2), [2.0, 2.0 * 17 / 2])
