"""The generalist's checkpoint, and the agent in it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from abio_baselines.context import AgentContext
from abio_baselines.generalist.estimates.estimator import Observations
from abio_baselines.generalist.network import GraphNetwork, NetworkSize
from abio_baselines.generalist.player import Player
from abio_baselines.learning import checkpoints
from abio_baselines.learning.learner import set_weights
from abio_env.tasks.registry import stored_label

TRAINED = Path(__file__).with_name("core-v1.zip")  # by the command in docs/training.md


class Header(BaseModel):
    """What a checkpoint was trained on, and the size of its network."""

    format: int = checkpoints.FORMATS["graph"][-1]  # the network of format 2 has no input stage
    view: str = "graph"
    tasks: list[Annotated[str, AfterValidator(stored_label)]]
    env_ids: list[str]
    dials: dict[str, Any]
    seed: int
    steps: int
    reward_only: bool = False
    # Bounded, since the network is built before the file's weights can be checked against it.
    width: int = Field(default=NetworkSize().width, ge=2, le=256)
    layers: int = Field(default=NetworkSize().layers, ge=1, le=16)


def load(path: Path) -> tuple[Header, GraphNetwork]:
    checkpoints.check_view(path, "graph")
    with checkpoints.contents(path) as (text, arrays):
        header = Header.model_validate_json(text)
        network = GraphNetwork(NetworkSize(header.width, header.layers, header.format > 2))
        set_weights(network, arrays)
    return header, network


class GeneralistAgent:
    """Takes the likeliest experiment on each turn, and answers on the last."""

    def __init__(self, network: GraphNetwork) -> None:
        self._player = Player(network, 1)

    def act(self, observation: Observations, info: dict[str, Any]) -> int:
        batch = {name: array[None] for name, array in observation.items()}
        self._player.act(batch, info["action_mask"][None] > 0)
        return int(self._player.actions[0])


def load_agent(context: AgentContext, checkpoint: str | Path = TRAINED) -> GeneralistAgent:
    """The agent in a Graph checkpoint, by default ours. It plays any task with a Graph id."""
    checkpoints.check_view(Path(checkpoint), context.view)
    return GeneralistAgent(load(Path(checkpoint))[1])
