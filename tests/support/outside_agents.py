"""Agents as a user would write them, for specs to name with `factory:`."""

import os
import time
from pathlib import Path

import numpy as np


class Guesser:
    """Measures one probe, then names the first candidate."""

    def __init__(self, context, log=None, pause=0.0):
        self.brief = None
        if log:
            with Path(log).open("a") as file:
                file.write(f"{context.seed} {os.getpid()}\n")
        time.sleep(pause)

    def act(self, observation, info):
        if self.brief:
            return {"verb": "commit", "answer": self.brief["answer"]["candidates"][0]}
        self.brief = info["brief"]
        return {"verb": "measure", "probe": self.brief["probes"][0]}


class Sampler:
    def __init__(self, context):
        self.space = context.action_space

    def act(self, observation, info):
        return self.space.sample()


class Masked(Sampler):
    def act(self, observation, info):
        return self.space.sample(info["action_mask"])


class Crasher(Guesser):
    """Raises on its second turn."""

    def __init__(self, context, message="boom"):
        super().__init__(context)
        self.message = message

    def act(self, observation, info):
        if self.brief:
            raise RuntimeError(self.message)
        return super().act(observation, info)


class Talker:
    """Says one thing in the text view, and shows its prompts and cost."""

    cost_usd = 0.25

    def __init__(self, context, says="", knows=""):
        self.says, self.knows, self.prompts = says, knows, []

    def act(self, observation, info):
        self.prompts.append(f"{observation} {self.knows}")
        return self.says


def unbuildable(context):
    raise KeyError("no weights")


class Wild:
    """Returns what no agent should, one thing a turn."""

    def __init__(self, context):
        lever = {"verb": "intervene", "lever": "r01"}
        self.actions = [
            None,
            object(),
            np.ones(3),
            b"\xff",
            "\ud83d\x00",
            "x" * 300_000,
            {1: {2}, (3,): 4},
            lever | {"value": float("nan")},
            lever | {"value": 10**400},
            lever | {"value": np.float32(0.5)},
            {"verb": "commit", "answer": [["\ud83d"]]},
        ]

    def act(self, observation, info):
        return self.actions.pop(0) if self.actions else {"verb": "wait"}

    @property
    def cost_usd(self):
        raise KeyError("usage")
