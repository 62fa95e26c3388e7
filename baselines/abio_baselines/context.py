"""What an agent is, and what it is told when it is built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium


@dataclass(frozen=True)
class AgentContext:
    """What the harness passes to an agent's factory, for each trial.

    `task` is the task's name, and `view` is the view that the agent plays in, with these two
    spaces. `seed` is for the agent's own random choices. It depends only on the agent's name and
    the trial's index, so it tells nothing of the world. If the entry has a `model`, `base_url` and
    `api_key` are for that provider's client, and lead to this trial's gateway.
    """

    task: str
    view: str
    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    seed: int
    base_url: str | None = None
    api_key: str | None = None


class Agent(Protocol):
    def act(self, observation: Any, info: dict[str, Any]) -> Any: ...


Factory = Callable[..., Agent]
