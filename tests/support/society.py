"""Small societies, and shortcuts that put their agents where a test needs them."""

import numpy as np

from abio_baselines.society import make_policy
from abio_env.society import World
from abio_env.society.actions.turn import look_around
from abio_env.society.state.space import find_neighbours

SMALL = {"width": 24, "height": 18}
RECIPE = {"inputs": [{"feedstock": "m00"}], "steps": [{"process": "r00"}]}


def play(world, policy, ticks=None):
    chooser = make_policy(policy, world, world.seed)
    for _ in range(ticks or world.dials.ticks):
        world.step(chooser.act(*world.observe()))
    return world


def act(world, agent, op, /, **arguments):
    """One tick in which one agent acts. The reason for a refusal, or "" if there was none."""
    world.step({agent: {"op": op, **arguments}})
    return world.outcome(agent)["reason"]


def place(world, agent, cell):
    world.state.agents[agent]["cell"] = cell
    find_neighbours(world.state)
    look_around(world.state)


def workshop(seed=0, **dials):
    """Three agents on one workspace with 4 of m00 each. The first has tested a recipe."""
    world = World(seed, **SMALL | {"population": 3} | dials)
    world.state.agents["pack"][:, 0] = 4000
    world.state.ledger["initial"] += 4 * world.dials.population
    for agent in range(world.dials.population):
        place(world, agent, np.flatnonzero(world.state.cells["workspace"])[1])
    assert not act(world, 0, "propose_recipe", **RECIPE)
    assert not act(world, 0, "operate")
    assert not act(world, 0, "test")
    return world


def same_state(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first.state, second.state, strict=True))
