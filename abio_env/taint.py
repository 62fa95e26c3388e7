"""The error for a secret that has reached an agent."""

from typing import Any


class TaintError(RuntimeError):
    """A secret of the world was about to reach the agent.

    `hits` names each secret that was found, and `transcript` is the episode so far.
    """

    def __init__(self, hits: list[str], transcript: list[Any]) -> None:
        super().__init__(hits, transcript)
        self.hits, self.transcript = hits, transcript

    def __str__(self) -> str:
        return "; ".join(self.hits)
