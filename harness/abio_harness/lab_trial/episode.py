"""One agent's episode in the lab, through `reset` and `step`."""

import json
import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from abio_harness.lab_trial.probes import Prober, keys_of
from abio_harness.trials.grid import Trial
from abio_wrappers import TaintError


class Episode:
    """An episode in progress, which can report what the agent did even if it stops early."""

    def __init__(self, env: gym.Env[Any, Any], audits: bool) -> None:
        self.env = env
        self.audits = audits
        self.prober = Prober([], {}, {})
        self.agent: Any = None
        self.check_cost: Callable[[], None] = lambda: None  # raises once it has spent too much
        self.brief: dict[str, Any] | None = None
        self.prompts: list[str] = []
        self.own_words: list[str] = []

    def begin(self, trial: Trial) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=trial.world_seed)
        self.brief = self.env.get_wrapper_attr("brief")
        self.prober = prober_for(trial, self.env)
        return observation, info

    def finish(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        done = False
        while not done:
            turn = int(info["turn"])
            if hasattr(self.agent, "observe"):
                self.agent.observe(observation, info)
            self.prober.ask(self.agent, "every_turn", turn)
            action = self.agent.act(observation, info)
            self.audit_prompts()
            self.check_cost()
            if hasattr(self.agent, "prompts"):
                self.own_words.append(str(action))
            observation, _, terminated, truncated, info = self.env.step(action)
            done = terminated or truncated
            # The agent has yet to see what its action did.
            self.prober.ask(self.agent, "after_action", turn)
            if done and info["terminal_reason"] == "committed":
                self.prober.ask(self.agent, "at_commit", turn)
        result = self.result(info)  # before `end`, which is handed the same dict
        if hasattr(self.agent, "end"):
            self.agent.end(observation, info)
        self.audit_prompts()
        return result

    def result(self, info: dict[str, Any]) -> dict[str, Any]:
        """The record's fields for an episode that the env has ended."""
        ending, metrics = str(info["terminal_reason"]), metrics_of(self.env)
        return {"score": float(info["score"]), "terminal_reason": ending, "metrics": metrics}

    def audit_prompts(self) -> None:
        if not self.audits:
            return
        for prompt in list(getattr(self.agent, "prompts", None) or ())[len(self.prompts) :]:
            text = prompt if isinstance(prompt, str) else json.dumps(prompt, default=str)
            self.prompts.append(text)
            if hits := self.env.get_wrapper_attr("audit")(text, self.own_words):
                raise TaintError(hits, self.env.get_wrapper_attr("transcript"))

    def conduct(self) -> dict[str, Any]:
        transcript = self.env.get_wrapper_attr("transcript") if self.brief else []
        fields = {
            "actions": [attempt["action"] for attempt in transcript],
            "outcomes": [outcome_of(attempt) for attempt in transcript],
            "audited": bool(self.prompts),
        }
        if fits := getattr(self.agent, "fit_log", None):
            fields["fits"] = fits
        if self.prober.probes:
            fields["probes"] = self.prober.records
        return fields | {"prompts": self.prompts} if self.prompts else fields


def outcome_of(attempt: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attempt.items() if key != "action"}


def metrics_of(env: gym.Env[Any, Any]) -> dict[str, float | None]:
    metrics = env.get_wrapper_attr("metrics")()
    return {name: float(value) if math.isfinite(value) else None for name, value in metrics.items()}


def prober_for(trial: Trial, env: gym.Env[Any, Any]) -> Prober:
    keys = keys_of(trial, env.get_wrapper_attr("truth"))
    return Prober(trial.spec.probes, env.get_wrapper_attr("brief"), keys)
