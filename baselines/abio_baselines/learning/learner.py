"""What the learners share: their clock, their device, and their state as plain arrays."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple, get_type_hints

import numpy as np
import torch
from pydantic import BaseModel
from torch import nn

from abio_baselines.learning.checkpoints import Arrays
from abio_env.arrays import Floats


class Update(NamedTuple):
    """One point of a learning curve."""

    steps: int
    seconds: float
    cpu_seconds: float
    episodes: int  # that ended since the last update
    score: float  # their mean, while exploring; NaN if there were none
    progress: float  # from 0 to 1

    @classmethod
    def of(cls, row: Mapping[str, float]) -> "Update":
        """From a stored row, which has only floats and may have further columns."""
        return cls(*(kind(row[name]) for name, kind in get_type_hints(cls).items()))


class Learner(ABC):
    """A network in training, which can be stopped after any update and resumed."""

    network: nn.Module
    optimizer: torch.optim.Optimizer
    last = Update(0, 0.0, 0.0, 0, np.nan, 0.0)
    figures: dict[str, float]  # of the last update, by their names in TensorBoard
    task_scores: dict[str, float]  # as `Update.score`, for each task of a mixed batch

    @abstractmethod
    def header(self) -> BaseModel:
        """That of its checkpoint."""

    @abstractmethod
    def begin(self) -> None:
        """Start the episodes, once `last` is known."""

    @abstractmethod
    def learn(self) -> tuple[int, Floats]:
        """Make one update. Return the steps that it took, and the scores of episodes that ended."""

    @abstractmethod
    def evaluate(self, task: str, worlds: int) -> Floats:
        """The score in each of so many test-split worlds."""

    def run(self, steps: float, seconds: float) -> Iterator[Update]:
        """Learn until either limit is reached. One of them may be infinite."""
        self.begin()
        started = time.monotonic() - self.last.seconds
        cpu_started = time.process_time() - self.last.cpu_seconds
        while self.last.progress < 1.0:
            taken, scores = self.learn()
            done, elapsed = self.last.steps + taken, time.monotonic() - started
            progress = min(1.0, max(done / steps, elapsed / seconds))
            mean = float(scores.mean()) if len(scores) else np.nan
            cpu = time.process_time() - cpu_started
            self.last = Update(done, elapsed, cpu, len(scores), mean, progress)
            yield self.last

    def state(self) -> Arrays:
        """The weights, and what the optimiser remembers of each."""
        memory = self.optimizer.state_dict()["state"]
        return weights_of(self.network) | {
            f"{index}:{name}": value.cpu().numpy()
            for index, values in memory.items()
            for name, value in values.items()
        }

    def resume(self, state: Arrays, last: Update) -> None:
        """Go on from `state()` as it was after this update."""
        self.last, whole = last, self.optimizer.state_dict()
        set_weights(self.network, {key: array for key, array in state.items() if ":" not in key})
        for key, array in state.items():
            index, colon, name = key.partition(":")
            if colon:
                whole["state"].setdefault(int(index), {})[name] = torch.from_numpy(array)
        self.optimizer.load_state_dict(whole)


def weights_of(network: nn.Module) -> Arrays:
    return {name: weights.cpu().numpy() for name, weights in network.state_dict().items()}


def set_weights(network: nn.Module, arrays: Arrays) -> None:
    network.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def find_device(name: str) -> torch.device:
    """A device by PyTorch's name for it. `auto` is a GPU if there is one."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if name == "auto":
        return gpu or torch.device("cpu")
    names = ["cpu"]
    if gpu:
        names += [gpu.type, *(f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count()))]
    if name not in names:
        raise ValueError(f"there is no device {name} here: choose auto or {' or '.join(names)}")
    return torch.device(name)
