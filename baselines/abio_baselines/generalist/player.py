"""The network at play in a batch of episodes. It experiments until the last turn, and answers."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from abio_baselines.generalist.answers import answer_actions
from abio_baselines.generalist.batch import GraphBatch, Observations
from abio_baselines.generalist.network import GraphNetwork, Output
from abio_env.arrays import Flags, Integers
from abio_env.lab.graph.layout import FIRST_SLOT, MEASURE, REST, SLOT_ACTIONS, WAIT, Global
from abio_env.lab.numeric.scaling import Vector


class Experiments(NamedTuple):
    """One for each world of a batch."""

    moves: Tensor  # as in `Output.moves`
    settings: Tensor  # these count only where the move sets a lever
    made: Tensor  # false where the world's answer is given instead

    @classmethod
    def of(cls, actions: Integers, graphs: GraphBatch) -> "Experiments":
        slots, choices = np.divmod(actions - FIRST_SLOT, SLOT_ACTIONS)
        measures, pulls = (slots >= 0) & (choices == MEASURE), (slots >= 0) & (choices >= REST)
        moves = (1 + slots) * measures + (1 + graphs.slots + slots) * pulls
        arrays = moves, (choices - REST) * pulls, measures | pulls | (actions == WAIT)
        return cls(*(torch.as_tensor(array, device=graphs.nodes.device) for array in arrays))

    def actions(self, graphs: GraphBatch) -> Integers:
        pulls, slots = np.divmod(self.moves.cpu().numpy() - 1, graphs.slots)
        choices = np.where(pulls > 0, REST + self.settings.cpu().numpy(), MEASURE)
        return np.where(pulls < 0, WAIT, FIRST_SLOT + slots * SLOT_ACTIONS + choices)


class PolicyStep(NamedTuple):
    """What the network saw and did, in the rows that were not busy entering an answer."""

    rows: Integers
    graphs: GraphBatch
    experiments: Experiments
    log_probabilities: Tensor
    values: Tensor


def assess(
    network: GraphNetwork, graphs: GraphBatch, output: Output, experiments: Experiments
) -> tuple[Tensor, Tensor]:
    """Each experiment's log probability, and the entropy of its move and of any setting."""
    settings = network.settings(graphs, output, (experiments.moves - 1) % graphs.slots)
    pulls = experiments.moves > graphs.slots
    logs = _at(output.moves, experiments.moves) + pulls * _at(settings, experiments.settings)
    return logs, _entropy(output.moves) + pulls * _entropy(settings)


class Player:
    """With a generator it draws its experiments, and without one it takes the likeliest."""

    def __init__(
        self, network: GraphNetwork, count: int, generator: torch.Generator | None = None
    ) -> None:
        self._network, self._generator = network, generator
        self._pending: dict[int, list[int]] = {}  # by row, the actions that are still to come
        self._count = count

    @torch.no_grad()
    def act(self, observations: Observations, masks: Flags) -> tuple[Integers, PolicyStep | None]:
        actions, decision = np.zeros(self._count, np.int64), None
        if len(rows := self._free_rows()):
            graphs = GraphBatch(observations, masks, rows, self._network.device)
            decision = self._decide(graphs, rows)
            actions[rows] = decision.experiments.actions(graphs)
        for row, pending in self._pending.items():
            actions[row] = pending.pop(0)
        self._pending = {row: rest for row, rest in self._pending.items() if rest}
        return actions, decision

    @torch.no_grad()
    def values(self, observations: Observations, masks: Flags, held: Vector) -> Vector:
        """Each row's value. One that is entering its answer keeps the value that it `held`."""
        values = held.copy()
        if len(rows := self._free_rows()):
            graphs = GraphBatch(observations, masks, rows, self._network.device)
            values[rows] = self._network(graphs).values.cpu().numpy()
        return values

    def _free_rows(self) -> Integers:
        return np.delete(np.arange(self._count), list(self._pending))

    def _decide(self, graphs: GraphBatch, rows: Integers) -> PolicyStep:
        output = self._network(graphs)
        moves = self._choose(output.moves)
        settings = self._choose(self._network.settings(graphs, output, (moves - 1) % graphs.slots))
        flags = graphs.globals > 0
        answers = flags[:, Global.LAST_TURN] & ~flags[:, Global.OUTCOME]
        worlds = answers.cpu().numpy().nonzero()[0]
        sequences = answer_actions(graphs, output, worlds)
        self._pending |= zip(rows[worlds].tolist(), sequences, strict=True)
        experiments = Experiments(moves, settings, ~answers)
        logs, _ = assess(self._network, graphs, output, experiments)
        return PolicyStep(rows, graphs, experiments, logs, output.values)

    def _choose(self, logs: Tensor) -> Tensor:
        if self._generator is None:
            return logs.argmax(1)
        return torch.multinomial(logs.exp(), 1, generator=self._generator)[:, 0]


def _at(logs: Tensor, places: Tensor) -> Tensor:
    return logs.gather(1, places[:, None])[:, 0]


def _entropy(logs: Tensor) -> Tensor:
    return -(logs.exp() * logs).sum(1)
