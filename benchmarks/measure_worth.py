"""Are the prices on `theorize` fair? Spend one budget in four ways, and compare.

    python benchmarks/measure_worth.py --level 3 --worlds 40

Every arm fits the true structure, so the difference is in the data alone. It is taken in the
error on the exam, since that fit is past the error at which the score stops rising.
"""

import argparse

import gymnasium as gym
import numpy as np
from scipy import stats

from abio_baselines import AgentContext
from abio_env import Intervene
from abio_harness.certify.ceiling import Ceiling


class Sets(Ceiling):
    """Three doses and four Measures, in place of two holds and three Measures."""

    def doses(self, sample: int, names: list[str]) -> dict[int, Intervene]:
        high, _, low = (
            Intervene(each.lever, each.value) for each in super().doses(sample, names).values()
        )
        return {0: high, 1: high, 7: low}


class SetsAlone(Sets):
    """A fourth dose in place of the Measures."""

    def doses(self, sample: int, names: list[str]) -> dict[int, Intervene]:
        doses = super().doses(sample, names)
        return doses | {9: doses[7]}


class Feeds(Ceiling):
    """A feed in place of the hold that raises."""

    def doses(self, sample: int, names: list[str]) -> dict[int, Intervene]:
        doses = super().doses(sample, names)
        return doses | {0: Intervene(doses[0].lever, doses[0].value / 2, "feed")}


def log_error(agent_type: type[Ceiling], level: int, seed: int) -> float:
    env = gym.make("abio/Theorize-v1", level=level)
    (observation, info), done = env.reset(seed=seed), False
    context = AgentContext("theorize-v1", "typed", env.observation_space, env.action_space, seed)
    agent = agent_type(context, env.get_wrapper_attr("key"))
    while not done:
        observation, _, done, _, info = env.step(agent.act(observation, info))
    errors = env.get_wrapper_attr("truth")()["diagnosis"]["errors"]
    return float(np.log(sum(errors.values())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", type=int, default=3)
    parser.add_argument("--worlds", type=int, default=40)
    options = parser.parse_args()
    errors = {
        arm: np.array([log_error(arm, options.level, seed) for seed in range(options.worlds)])
        for arm in (Ceiling, Feeds, Sets, SetsAlone)
    }
    for arm, other in ((Feeds, Ceiling), (Sets, Ceiling), (SetsAlone, Sets)):
        low, high = np.exp(stats.ttest_rel(errors[arm], errors[other]).confidence_interval())
        ratio = np.exp((errors[arm] - errors[other]).mean())
        print(f"error of {arm.__name__} / {other.__name__}: {ratio:.2f} ({low:.2f} to {high:.2f})")
