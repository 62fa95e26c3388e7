"""The network at play in a batch of episodes. It experiments until the last turn, and answers."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from abio_baselines.generalist.answers import spell
from abio_baselines.generalist.network import GraphNetwork, Verdict
from abio_baselines.generalist.packing import Observations, Pack
from abio_env.arrays import Flags, Integers
from abio_env.lab.graph.layout import FIRST_SLOT, MEASURE, REST, SLOT_ACTIONS, WAIT, Global
from abio_env.lab.numeric.scaling import Vector


class Experiments(NamedTuple):
    """One for each world of a pack."""

    moves: Tensor  # as in `Verdict.moves`
    settings: Tensor  # these count only where the move sets a lever
    made: Tensor  # false where the world's answer is given instead

    @classmethod
    def of(cls, actions: Integers, pack: Pack) -> "Experiments":
        slots, choices = np.divmod(actions - FIRST_SLOT, SLOT_ACTIONS)
        measures, pulls = (slots >= 0) & (choices == MEASURE), (slots >= 0) & (choices >= REST)
        moves = (1 + slots) * measures + (1 + pack.slots + slots) * pulls
        arrays = moves, (choices - REST) * pulls, measures | pulls | (actions == WAIT)
        return cls(*(torch.as_tensor(array, device=pack.nodes.device) for array in arrays))

    def actions(self, pack: Pack) -> Integers:
        pulls, slots = np.divmod(self.moves.cpu().numpy() - 1, pack.slots)
        choices = np.where(pulls > 0, REST + self.settings.cpu().numpy(), MEASURE)
        return np.where(pulls < 0, WAIT, FIRST_SLOT + slots * SLOT_ACTIONS + choices)


class Decision(NamedTuple):
    """What the network saw and did, in the rows that were not busy spelling an answer."""

    rows: Integers
    pack: Pack
    experiments: Experiments
    log_probabilities: Tensor
    values: Tensor


def assess(
    network: GraphNetwork, pack: Pack, verdict: Verdict, experiments: Experiments
) -> tuple[Tensor, Tensor]:
    """Each experiment's log probability, and the entropy of its move and of any setting."""
    settings = network.settings(pack, verdict, (experiments.moves - 1) % pack.slots)
    pulls = experiments.moves > pack.slots
    logs = _at(verdict.moves, experiments.moves) + pulls * _at(settings, experiments.settings)
    return logs, _entropy(verdict.moves) + pulls * _entropy(settings)


class Player:
    """With a generator it draws its experiments, and without one it takes the likeliest."""

    def __init__(
        self, network: GraphNetwork, count: int, generator: torch.Generator | None = None
    ) -> None:
        self._network, self._generator = network, generator
        self._spellings: dict[int, list[int]] = {}  # by row, the actions that are still to come
        self._count = count

    @torch.no_grad()
    def act(self, observations: Observations, masks: Flags) -> tuple[Integers, Decision | None]:
        actions, decision = np.zeros(self._count, np.int64), None
        if len(rows := self._free_rows()):
            decision = self._decide(Pack(observations, masks, rows, self._network.device), rows)
            actions[rows] = decision.experiments.actions(decision.pack)
        for row, spelling in self._spellings.items():
            actions[row] = spelling.pop(0)
        self._spellings = {row: rest for row, rest in self._spellings.items() if rest}
        return actions, decision

    @torch.no_grad()
    def values(self, observations: Observations, masks: Flags, held: Vector) -> Vector:
        """Each row's value. One that is spelling its answer keeps the value that it `held`."""
        values = held.copy()
        if len(rows := self._free_rows()):
            pack = Pack(observations, masks, rows, self._network.device)
            values[rows] = self._network(pack).values.cpu().numpy()
        return values

    def _free_rows(self) -> Integers:
        return np.delete(np.arange(self._count), list(self._spellings))

    def _decide(self, pack: Pack, rows: Integers) -> Decision:
        verdict = self._network(pack)
        moves = self._choose(verdict.moves)
        settings = self._choose(self._network.settings(pack, verdict, (moves - 1) % pack.slots))
        answers = (pack.globals[:, Global.LAST_TURN] > 0) & (pack.globals[:, Global.OUTCOME] == 0)
        worlds = answers.cpu().numpy().nonzero()[0]
        self._spellings |= zip(rows[worlds].tolist(), spell(pack, verdict, worlds), strict=True)
        experiments = Experiments(moves, settings, ~answers)
        logs, _ = assess(self._network, pack, verdict, experiments)
        return Decision(rows, pack, experiments, logs, verdict.values)

    def _choose(self, logs: Tensor) -> Tensor:
        if self._generator is None:
            return logs.argmax(1)
        return torch.multinomial(logs.exp(), 1, generator=self._generator)[:, 0]


def _at(logs: Tensor, places: Tensor) -> Tensor:
    return logs.gather(1, places[:, None])[:, 0]


def _entropy(logs: Tensor) -> Tensor:
    return -(logs.exp() * logs).sum(1)
