"""A Text env as tools, for agents that act by calling functions."""

from typing import Any

import gymnasium

from abio_env.lab.actions.verbs import Commit, Intervene, Measure, Wait, to_json

ENDED = "The episode has ended, so nothing was played."


class LabTools:
    """A Text env as five tools for a model: the four verbs, and `run` for several at once.

    Each returns what the env says next. `ended`, `score` and `info` are for the caller.

    Trainers offer a model every public method but `reset`, and show it the docstrings. So those are
    written for the model, and a subclass should add only attributes and properties for itself.
    """

    def __init__(self, env: gymnasium.Env[str, Any]) -> None:
        if not isinstance(env.observation_space, gymnasium.spaces.Text):
            raise TypeError(f"LabTools takes a Text env such as abio/Diagnose-Text-v0, not {env}")
        self.env = env
        self.info: dict[str, Any] = {}  # from the latest reset or step

    @property
    def ended(self) -> bool:
        return "terminal_reason" in self.info

    @property
    def score(self) -> float:
        """The episode's score, which is 0 until it ends."""
        return float(self.info.get("score", 0.0))

    def reset(self, seed: int | None = None) -> str:
        """Begin an episode, and return its brief and first readings."""
        text, self.info = self.env.reset(seed=seed)
        return text

    def measure(self, probe: str) -> str:
        """Take a precise reading of one probe. This takes a turn.

        Args:
            probe: One of the probes that the brief lists.
        """
        return self.run([to_json(Measure(probe))])

    def intervene(self, lever: str, value: float) -> str:
        """Set one lever to a value. This takes a turn.

        Args:
            lever: One of the levers that the brief lists.
            value: Its new setting, from zero to the lever's cap.
        """
        return self.run([to_json(Intervene(lever, value))])

    def wait(self, duration: int = 1) -> str:
        """Let turns pass.

        Args:
            duration: How many turns.
        """
        return self.run([to_json(Wait(duration))])

    def commit(self, answer: str | list[str] | None = None) -> str:
        """End the episode with your answer.

        Args:
            answer: A string or a list of strings, in the brief's form. Null if it asks for none.
        """
        return self.run([to_json(Commit(answer))])

    def run(self, actions: list[dict[str, Any]]) -> str:
        """Play several actions in order, as if sent one by one. Stops at a rejection or an ending.

        Args:
            actions: JSON actions as the brief shows them, such as {"verb": "wait", "duration": 2}.
        """
        if not isinstance(actions, list | tuple) or not actions:
            return "Nothing was played: run takes a list of one or more actions."
        replies = []
        for action in actions:
            try:
                reply, _, _, _, self.info = self.env.step(action)
            except gymnasium.error.ResetNeeded:
                if self.ended:
                    return ENDED
                raise
            replies.append(reply)
            if self.ended or not self.info["outcome"]["accepted"]:
                break
        if len(replies) < len(actions):
            replies.append(f"Stopped after {len(replies)} of the {len(actions)} actions.")
        return "\n\n".join(replies)
