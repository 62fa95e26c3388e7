"""The network at play in a batch of episodes. It experiments until the last turn, and answers."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from abio_baselines.generalist.answers import answer_logs, choose_answers
from abio_baselines.generalist.batch import GraphBatch, bounded
from abio_baselines.generalist.estimates.estimator import Estimator, Observations
from abio_baselines.generalist.network import GraphNetwork, Output
from abio_env.arrays import Flags, Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.graph.layout import FIRST_SLOT, MEASURE, REST, SLOT_ACTIONS, WAIT, Global
from abio_env.lab.numeric.scaling import Vector


class Experiments(NamedTuple):
    """One for each world of a batch."""

    moves: Tensor  # as in `Output.moves`
    settings: Tensor  # these two count only where the move sets a lever
    forecasts: Tensor  # for each setting of that lever
    made: Tensor  # false where the world's answer is given instead

    def actions(self, graphs: GraphBatch) -> Integers:
        pulls, slots = np.divmod(self.moves.cpu().numpy() - 1, graphs.slots)
        choices = np.where(pulls > 0, REST + self.settings.cpu().numpy(), MEASURE)
        return np.where(pulls < 0, WAIT, FIRST_SLOT + slots * SLOT_ACTIONS + choices)


class PolicyStep(NamedTuple):
    """What the network saw and did, in the rows that were not busy entering an answer."""

    rows: Integers
    graphs: GraphBatch
    experiments: Experiments
    answers: Tensor | None  # laid out as keys are, if they were drawn
    log_probabilities: Tensor
    values: Tensor


def assess(
    graphs: GraphBatch,
    output: Output,
    settings: Tensor,
    experiments: Experiments,
    answers: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The log probability of each experiment or drawn answer, and the experiment's entropy."""
    moves, chosen, _, made = experiments
    logs = _at(output.moves, moves) + _at(settings, chosen)
    if answers is not None:
        logs = logs.where(made, answer_logs(graphs, output, answers))
    return logs, _entropy(output.moves) + _entropy(settings)


class Player:
    """With a seed it draws its experiments, and without one it takes the likeliest.

    It remembers each episode. To take another action than its own, write that into `actions`.
    """

    def __init__(
        self,
        network: GraphNetwork,
        count: int,
        seed: int | None = None,
        draws_answers: bool = False,
    ) -> None:
        self._network, self._estimator = network, Estimator()
        self._random = None if seed is None else np.random.default_rng(seed)
        self._draws_answers = draws_answers
        self._pending: dict[int, list[int]] = {}  # by row, the actions that are still to come
        self.actions = np.zeros(count, np.int64)

    @torch.no_grad()
    def act(self, observations: Observations, masks: Flags) -> PolicyStep | None:
        """Choose `actions`."""
        decision = None
        if len(rows := np.delete(np.arange(len(self.actions)), list(self._pending))):
            estimates = None
            if self._network.size.estimates:
                estimates = self._estimator.update(observations, rows, self.actions)
            graphs = GraphBatch(observations, masks, rows, self._network.device, estimates)
            decision = self._decide(graphs, rows)
            self.actions[rows] = decision.experiments.actions(graphs)
        for row, pending in self._pending.items():
            self.actions[row] = pending.pop(0)
        self._pending = {row: rest for row, rest in self._pending.items() if rest}
        return decision

    def experiments(self, actions: Integers, decision: PolicyStep) -> Experiments:
        """Another's actions as `Experiments`, for the rows of the latest decision."""
        slots, choices = np.divmod(actions - FIRST_SLOT, SLOT_ACTIONS)
        measures, pulls = (slots >= 0) & (choices == MEASURE), (slots >= 0) & (choices >= REST)
        moves = (1 + slots) * measures + (1 + decision.graphs.slots + slots) * pulls
        forecasts = self._forecasts(decision.rows, np.where(pulls, slots, NOTHING))
        arrays = moves, (choices - REST) * pulls, forecasts, measures | pulls | (actions == WAIT)
        return Experiments(*map(self._tensor, arrays))

    def _decide(self, graphs: GraphBatch, rows: Integers) -> PolicyStep:
        output = self._network(graphs)
        moves = self._choose(output.moves)
        forecasts = self._tensor(self._forecasts(rows, moves.cpu().numpy() - 1 - graphs.slots))
        settings = self._network.settings(graphs, output, moves, forecasts)
        made = (graphs.globals[:, Global.LAST_TURN] == 0) | (graphs.globals[:, Global.OUTCOME] > 0)
        experiments = Experiments(moves, self._choose(settings), forecasts, made)

        worlds = (~made).cpu().numpy().nonzero()[0]
        given = choose_answers(
            graphs, output, worlds, self._random if self._draws_answers else None
        )
        answers = np.full((len(rows), max((len(slots) for slots, _ in given), default=0)), NOTHING)
        for world, (slots, actions) in zip(worlds, given, strict=True):
            answers[world, : len(slots)], self._pending[int(rows[world])] = slots, actions
        drawn = self._tensor(answers) if self._draws_answers else None
        logs, _ = assess(graphs, output, settings, experiments, drawn)
        return PolicyStep(rows, graphs, experiments, drawn, logs, output.values)

    def _forecasts(self, rows: Integers, levers: Integers) -> Vector:
        asked = levers if self._network.size.estimates else np.full_like(levers, NOTHING)
        return bounded(self._estimator.forecasts(rows, asked))

    def _choose(self, logs: Tensor) -> Tensor:
        if self._random is None:
            return logs.argmax(1)
        totals = logs.exp().cumsum(1)
        draws = self._tensor(self._random.random((len(logs), 1), np.float32)) * totals[:, -1:]
        return torch.searchsorted(totals, draws.clamp(min=1e-30))[:, 0]

    def _tensor(self, array: ArrayLike) -> Tensor:
        return torch.as_tensor(array, device=self._network.device)


def _at(logs: Tensor, places: Tensor) -> Tensor:
    return logs.gather(1, places[:, None])[:, 0]


def _entropy(logs: Tensor) -> Tensor:
    return -(logs.exp() * logs).sum(1)
