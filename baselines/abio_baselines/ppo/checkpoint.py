"""The Flat baseline's checkpoint, and the agent in it."""

import contextlib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

from abio_baselines.context import AgentContext
from abio_baselines.learning import checkpoints
from abio_baselines.learning.learner import set_weights, weights_of
from abio_baselines.ppo.policy import SlotNetwork, count_options
from abio_env.lab.flat.layout import FIRST_OPTION, SLOT_ACTIONS
from abio_env.lab.numeric.scaling import Vector
from abio_env.tasks.registry import get_task, stored_label


class Header(BaseModel):
    """What a checkpoint was trained on."""

    format: int = checkpoints.FORMATS["flat"][-1]
    task: str
    dials: dict[str, Any]
    seed: int
    steps: int
    env_id: str = ""
    view: str = "flat"

    @model_validator(mode="after")
    def _name_the_id(self) -> Self:
        """The first checkpoints hold only a task's name, which means version 0."""
        self.task = stored_label(self.task)
        with contextlib.suppress(ValueError):  # its task need not be installed
            self.env_id = self.env_id or get_task(self.task).env_id(self.view)
        return self


def save(path: Path, header: Header, network: SlotNetwork) -> None:
    checkpoints.write(path, header, weights_of(network))


def load(path: Path) -> tuple[Header, SlotNetwork]:
    checkpoints.check_view(path, "flat")
    with checkpoints.contents(path) as (text, arrays):
        network = SlotNetwork(len(arrays["other_logits.bias"]) - SLOT_ACTIONS - FIRST_OPTION)
        set_weights(network, arrays)
        return Header.model_validate_json(text), network


class PolicyAgent:
    """Takes the likeliest legal action."""

    def __init__(self, network: SlotNetwork) -> None:
        self._network = network

    def act(self, observation: Vector, info: dict[str, Any]) -> int:
        return int(self._network.choose(observation[None], info["action_mask"][None])[0])


def load_agent(context: AgentContext, checkpoint: str | Path) -> PolicyAgent:
    """The agent in a checkpoint. It plays any size of world, and any task with the same options."""
    checkpoints.check_view(Path(checkpoint), context.view)
    header, network = load(Path(checkpoint))
    if count_options(context.observation_space, context.action_space) != network.options:
        raise ValueError(
            f"{checkpoint} was trained on {header.task}, whose answers are not {context.task}'s"
        )
    return PolicyAgent(network)
