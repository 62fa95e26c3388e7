"""Your own agent for `diagnose`, which examples/demo.yaml names as `custom_agent:make`.

It measures the molecules that look furthest from their resting levels, then blames the reaction
whose two ends have moved most in opposite directions. Run this file to watch one episode.
"""

import math

import gymnasium as gym

from abio_env import Commit, Measure


class Sleuth:
    def __init__(self, trust):
        self.trust = trust  # how many free readings one measurement outweighs

    def act(self, observation, info):
        if "brief" in info:  # the first turn
            self.brief, self.measured = info["brief"], []
            self.resting = {m["name"]: m["level"] for m in self.brief["model"]["molecules"]}
            self.evidence = {name: [0.0] for name in self.brief["probes"]}
        for name, shifts in self.evidence.items():
            reading = observation["readings"][self.brief["slots"].index(name)]
            weight = self.trust if self.measured[-1:] == [name] else 1
            shifts += [math.log(max(reading, 1e-9) / self.resting[name])] * weight

        if info["turn"] == self.brief["clock"]["max_turns"] - 1:
            return Commit(max(self.brief["model"]["reactions"], key=self.strain)["name"])
        fresh = [name for name in self.evidence if name not in self.measured] or self.evidence
        self.measured.append(max(fresh, key=lambda name: abs(self.shift([name]))))
        return Measure(self.measured[-1])

    def shift(self, names):
        """How far above rest these molecules seem to be, in logarithms."""
        known = [self.evidence[name] for name in names if name in self.evidence]
        return sum(sum(shifts) / len(shifts) for shifts in known)

    def strain(self, reaction):
        return abs(self.shift(reaction["products"]) - self.shift(reaction["reactants"]))


def make(context, trust=10):
    """The harness calls this for each trial, with the spec's `kwargs`."""
    return Sleuth(trust)


if __name__ == "__main__":
    env, agent = gym.make("abio/Diagnose-v1"), make(context=None)
    observation, info = env.reset(seed=0)
    while "score" not in info:
        action = agent.act(observation, info)
        observation, _, _, _, info = env.step(action)
        print(action)
    print("score:", info["score"])
