"""A trained network on disk: a zip of NumPy arrays and one JSON header, with nothing pickled."""

import contextlib
import zipfile
import zlib
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from pydantic import BaseModel, model_validator

from abio_baselines.context import AgentContext
from abio_baselines.ppo.policy import SlotNetwork, count_options
from abio_env.lab.flat.layout import FIRST_OPTION, SLOT_ACTIONS, Vector
from abio_env.tasks.registry import get_task

FORMAT = 1  # covers the Flat view's layout as well as the network's
_HEADER = "header.json"
_LARGEST = 64 * 2**20  # bytes, unpacked
_DAMAGE = zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, RuntimeError, EOFError


class Header(BaseModel):
    """What a checkpoint was trained on."""

    format: int = FORMAT
    task: str
    dials: dict[str, Any]
    seed: int
    steps: int
    env_id: str = ""
    view: str = "flat"

    @model_validator(mode="after")
    def _name_the_id(self) -> Self:
        """The first checkpoints hold only a task's name, which means its oldest version."""
        with contextlib.suppress(ValueError):  # its task need not be installed
            self.env_id = self.env_id or get_task(self.task).env_id(self.view)
        return self


class _Version(BaseModel):
    format: int


def save(path: Path, header: Header, network: SlotNetwork) -> None:
    """Replace the file in one step, so that an interruption leaves the last checkpoint whole."""
    draft = path.with_suffix(".part")
    with zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header.model_dump_json())
        for name, weights in network.state_dict().items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, weights.numpy())
    draft.replace(path)


def load(path: Path) -> tuple[Header, SlotNetwork]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST:
                raise ValueError("too large")
            version = _Version.model_validate_json(archive.read(_HEADER)).format
            if version == FORMAT:
                return Header.model_validate_json(archive.read(_HEADER)), _read_network(archive)
    except _DAMAGE as error:
        raise ValueError(f"{path} is not a checkpoint from `abio train`, or is damaged") from error
    raise ValueError(f"{path} has format {version}, and this version reads {FORMAT}: train again")


def _read_network(archive: zipfile.ZipFile) -> SlotNetwork:
    weights = {
        name.removesuffix(".npy"): torch.from_numpy(np.load(archive.open(name), allow_pickle=False))
        for name in archive.namelist()
        if name != _HEADER
    }
    options = len(weights["other_logits.bias"]) - SLOT_ACTIONS - FIRST_OPTION
    network = SlotNetwork(options)
    network.load_state_dict(weights)
    return network


class PolicyAgent:
    """Takes the likeliest legal action."""

    def __init__(self, network: SlotNetwork) -> None:
        self._network = network

    def act(self, observation: Vector, info: dict[str, Any]) -> int:
        return int(self._network.choose(observation[None], info["action_mask"][None])[0])


def load_agent(context: AgentContext, checkpoint: str | Path) -> PolicyAgent:
    """The agent in a checkpoint. It plays any size of world, and any task with the same options."""
    header, network = load(Path(checkpoint))
    if header.view != context.view:
        raise ValueError(f"{checkpoint} plays the {header.view} view, not the {context.view} one")
    if count_options(context.observation_space, context.action_space) != network.options:
        raise ValueError(
            f"{checkpoint} was trained on {header.task}, whose answers are not {context.task}'s"
        )
    return PolicyAgent(network)
