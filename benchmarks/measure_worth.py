"""Is a Measure worth its price on `theorize`? Spend its money on a fourth dose, and compare.

    python benchmarks/measure_worth.py --level 3 --worlds 40

Both arms fit the true structure, so the difference is in the data alone. It is taken in the
error on the exam, since that fit is past the error at which the score stops rising.
"""

import argparse
from collections.abc import Callable

import gymnasium as gym
import numpy as np
from scipy import stats

from abio_baselines import AgentContext
from abio_baselines.typed_agent import Experiment
from abio_env.tasks.answers.theory import FLOOR
from abio_harness.certify.ceiling import Ceiling


class DosesOnly(Ceiling):
    def _plan(self) -> dict[int, Callable[[], Experiment]]:
        return {0: self._raise, 1: self._sustain, 6: self._lower, 9: self._raise}


def log_error(agent_type: type[Ceiling], level: int, seed: int) -> float:
    env = gym.make("abio/Theorize-v0", level=level, split="test")
    (observation, info), done = env.reset(seed=seed), False
    context = AgentContext("theorize", "typed", env.observation_space, env.action_space, seed)
    agent = agent_type(context, env.get_wrapper_attr("key"))
    while not done:
        observation, _, done, _, info = env.step(agent.act(observation, info))
    errors = [
        np.abs(
            np.log((np.maximum(each["predicted"][name], 0) + floor) / np.add(true, floor))
        ).mean()
        for each in env.get_wrapper_attr("truth")()["exam"]
        for name, true in each["true"].items()
        if (floor := FLOOR * true[0])
    ]
    return float(np.log(np.mean(errors)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", type=int, default=3)
    parser.add_argument("--worlds", type=int, default=40)
    options = parser.parse_args()
    measuring, dosing = (
        np.array([log_error(agent_type, options.level, seed) for seed in range(options.worlds)])
        for agent_type in (Ceiling, DosesOnly)
    )
    low, high = np.exp(stats.ttest_rel(measuring, dosing).confidence_interval())
    ratio = np.exp((measuring - dosing).mean())
    print(f"error with four Measures over a fourth dose: {ratio:.2f} ({low:.2f} to {high:.2f})")
