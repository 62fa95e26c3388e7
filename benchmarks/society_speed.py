"""Agent-steps a second through the society's array interface, against CartPole in the same run.

A step is `World.step` and `World.observe`, masks included. Agents take random legal choices of
every kind. Drawing actions is left out of both timings.
"""

import argparse
import time

import gymnasium as gym
import numpy as np

from abio_baselines.society import RandomPolicy
from abio_env.society import World
from abio_env.society.state.layout import NONE, PLAIN_GEOMETRY
from abio_env.society.state.programs import STOCK_PROGRAMS

ARTIFACTS = 256


def stock_with_artifacts(world, rng):
    """Top the world up to ARTIFACTS, since random agents dismantle more than they build."""
    state = world.state
    free = np.flatnonzero((state.cells["walkable"] == 1) & (state.cells["artifact"] == 0))
    for site in rng.choice(free, max(ARTIFACTS - len(world.sites), 0), replace=False):
        state.commons["artifact_count"] += 1
        built = state.artifacts[site]
        built["id"] = state.cells[site]["artifact"] = state.commons[0]["artifact_count"]
        built["builder"] = built["finder"] = built["programmer"] = NONE
        built["program"], built["mass"] = rng.integers(STOCK_PROGRAMS), 1000
        built["properties"], built["geometry"], built["recipe"][0] = 500, PLAIN_GEOMETRY, 1
        state.vitals[site]["health"], state.vitals[site]["reserve"] = 0.9, 0.2


def cartpole_seconds(steps):
    env = gym.make("CartPole-v1")
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(2, size=steps).tolist()
    start = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return (time.process_time() - start) / steps


def tick_seconds(world, ticks):
    """The mean time of a tick, and the mean number of artifacts standing after one."""
    policy, rng, spent, standing = RandomPolicy(), np.random.default_rng(world.tick), 0.0, 0
    seen = world.observe()
    for _ in range(ticks):
        stock_with_artifacts(world, rng)
        actions = policy.act(*seen)
        start = time.process_time()
        world.step(actions)
        seen = world.observe()
        spent += time.process_time() - start
        standing += len(world.sites)
    return spent / ticks, standing / ticks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=96, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    world = World(0, population=1024, ticks=10**6)
    tick_seconds(world, options.ticks)
    rounds = [
        (cartpole_seconds(20_000), *tick_seconds(world, options.ticks))
        for _ in range(options.rounds)
    ]
    cartpole, tick, standing = np.array(rounds).T
    ratios = 1024 * cartpole / tick
    print(f"CartPole-v1: {1 / np.median(cartpole):,.0f} steps/s")
    print(f"society: {1024 / np.median(tick):,.0f} agent-steps/s", end=" ")
    print(f"(1,024 agents, 72x54, {standing.mean():.0f} artifacts after a tick)")
    print(f"ratio: {np.median(ratios):.2f} (rounds from {ratios.min():.2f} to {ratios.max():.2f})")

    print("\nagents   cells  ms/tick  us/(agent + cell)  us/extra agent")
    for width, height in ((72, 54), (144, 108)):
        base = None
        for agents in (16, 1024, 4096, 10_000):
            world = World(0, population=agents, width=width, height=height, ticks=10**6)
            tick_seconds(world, options.ticks // 4)
            tick, cells = tick_seconds(world, options.ticks)[0], width * height
            extra = f"{1e6 * (tick - base) / (agents - 16):.2f}" if base else "-"
            base = base or tick
            each = 1e6 * tick / (agents + cells)
            print(f"{agents:6} {cells:7} {1e3 * tick:8.2f} {each:18.2f} {extra:>15}")


if __name__ == "__main__":
    main()
