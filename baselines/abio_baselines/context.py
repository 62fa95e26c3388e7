"""What an agent is, and what it is told when it is built."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium


@dataclass(frozen=True)
class AgentContext:
    """`seed` depends on the agent's name and the trial's index alone, and not on the world."""

    task: str
    view: str
    observation_space: gymnasium.Space[Any]
    action_space: gymnasium.Space[Any]
    seed: int


class Agent(Protocol):
    def act(self, observation: Any, info: dict[str, Any]) -> Any: ...


Factory = Callable[..., Agent]
