"""Train the generalist on a mixed batch: first by imitation of the references, and then by PPO.

Its answers are trained on the worlds' keys. With `reward_only` there is neither teacher nor key:
it draws its answers too, and PPO does all.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from abio_baselines.context import AgentContext
from abio_baselines.generalist import losses
from abio_baselines.generalist.checkpoint import Header
from abio_baselines.generalist.losses import Demonstration, Experience, Figures
from abio_baselines.generalist.muon import Muon
from abio_baselines.generalist.network import GraphNetwork, NetworkSize
from abio_baselines.generalist.player import Player, PolicyStep
from abio_baselines.graph_teacher import GraphTeacher
from abio_baselines.learning.checkpoints import Arrays
from abio_baselines.learning.learner import Learner, Update
from abio_baselines.references.commit_the_link import CrossedLinkFinder
from abio_baselines.references.pathway import PathInference
from abio_baselines.references.reactions import BudgetedNetworkInference
from abio_baselines.references.steady_state import SteadyStatePlanner
from abio_baselines.scientist import Scientist, reference
from abio_env.arrays import Flags, Floats, Integers
from abio_env.lab.graph.layout import COMMIT, WAIT, Global
from abio_env.lab.numeric.scaling import Vector
from abio_env.tasks.registry import get_task

ENVS = 512
LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.02
LARGEST_GRADIENT = 1.0

IMITATION_STEPS = 100_000
IMITATION_SHARE = 0.25  # of a run that is too short for that many
IMITATION_TURNS = 2  # in an update
REPLAYS = 5  # minibatches from the replay buffer, for each new one
BUFFER_SIZE = 200  # demonstrations

# Turns in an update. An answer that is still being entered at its end teaches nothing, and one may
# take 40 picks.
ROLLOUT = 64
PPO_RATE = 6e-4  # these two fall in a line to zero
ENTROPY_BONUS = 0.003
GAE_LAMBDA = 0.8  # there is no discount
LEAST_RETURN = -0.25  # harm has no bound, and a few ruined episodes would drown all the others

_MASTERED = 1.2  # a task is drawn in proportion to how far its score is below this
_SMOOTHING = 0.005  # the weight of one episode in its task's running score
_TEST_BATCH = 500
_FORMAT_2 = NetworkSize(48, 4, estimates=False)  # a `.resume` file does not state its size


def mixed_batch(tasks: Sequence[str], count: int, dials: dict[str, Any]) -> Any:
    options: dict[str, Any] = {"autoreset_mode": "SameStep", "threads": 1}
    return gym.make_vec("abio/Mixed-Graph-v1", count, tasks=list(tasks), **options, **dials)


def teacher(context: AgentContext) -> Scientist:
    """A task's reference, with a cheaper choice of experiments where its own is slow."""
    agent = reference(context)
    if isinstance(agent, PathInference):
        return BudgetedNetworkInference(context)  # which spreads its pulses, and fits nothing
    if isinstance(agent, CrossedLinkFinder):
        agent.fractions = (1.0,)
    if isinstance(agent, SteadyStatePlanner):
        agent.generations = 2
    return agent


class Trainer(Learner):
    """It computes on one thread, which suits so small a network and repeats exactly."""

    network: GraphNetwork

    def __init__(
        self,
        tasks: Sequence[str],
        dials: dict[str, Any],
        seed: int,
        device: torch.device,
        reward_only: bool = False,
    ) -> None:
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.tasks, self.dials, self.seed, self.reward_only = list(tasks), dials, seed, reward_only
        self.envs = mixed_batch(tasks, ENVS, {"reward": "dense"} | dials)
        self._build(NetworkSize(), device)
        self._buffer: list[Demonstration] = []
        self._running_scores = np.zeros(len(tasks))
        self._logged: dict[str, list[float]] = defaultdict(list)
        self._ended: list[tuple[int, float]] = []  # the task and score of each episode

    def _build(self, size: NetworkSize, device: torch.device) -> None:
        self.network = GraphNetwork(size).to(device)
        self.optimizer = Muon(self.network.parameters(), LEARNING_RATE, WEIGHT_DECAY)

    def resume(self, state: Arrays, last: Update) -> None:
        if "forecast_in.weight" not in state:  # It has no input stage.
            self._build(_FORMAT_2, self.network.device)
        super().resume(state, last)

    def header(self) -> Header:
        width, layers, estimates = self.network.size
        return Header(
            format=3 if estimates else 2,
            tasks=self.tasks,
            env_ids=[get_task(task).env_id("graph") for task in self.tasks],
            dials=self.dials,
            seed=self.seed,
            steps=self.last.steps,
            reward_only=self.reward_only,
            width=width,
            layers=layers,
        )

    def evaluate(self, task: str, worlds: int) -> Floats:
        return evaluate(self.network, task, self.dials, worlds)

    def begin(self) -> None:
        # A resumed run meets other worlds than those it began with.
        self._random = np.random.default_rng([self.seed, self.last.steps])
        worlds, choices = self._random.integers(2**62, size=2).tolist()
        self._player = Player(self.network, ENVS, choices, self.reward_only)
        self._observations, _ = self.envs.reset(seed=worlds)
        self._earned = np.zeros(ENVS)  # in each episode so far
        self._decision = self._player.act(self._observations, self.envs.action_masks())
        self._teacher = GraphTeacher(self.envs, self.seed, teacher)

    def learn(self) -> tuple[int, Floats]:
        self._logged.clear()
        self._ended.clear()
        annealed = max(self.last.steps / IMITATION_STEPS, self.last.progress / IMITATION_SHARE)
        imitating = annealed < 1 and not self.reward_only
        turns = self._imitate(annealed) if imitating else self._reinforce(1 - self.last.progress)
        self.envs.set_weights(_MASTERED - self._running_scores)
        tasks, scores = np.reshape(self._ended, (-1, 2)).T
        self.task_scores = {
            name: float(scores[tasks == task].mean()) if task in tasks else np.nan
            for task, name in enumerate(self.tasks)
        }
        self.figures = {name: float(np.mean(values)) for name, values in self._logged.items()}
        return turns * ENVS, scores

    def _imitate(self, annealed: float) -> int:
        """DAgger (Ross, Gordon and Bagnell, 2011): the network takes over more and more turns."""
        rate = LEARNING_RATE + annealed * (PPO_RATE - LEARNING_RATE)
        for _ in range(IMITATION_TURNS):
            advice = self._advice()
            if decision := self._decision:
                rows = decision.rows
                advised = self._player.experiments(advice[rows], decision)
                latest = Demonstration(decision.graphs, advised, self._keys(rows))
                self._buffer = [*self._buffer[-BUFFER_SIZE:], latest]
                led = advised.made.cpu().numpy() & (self._random.random(len(rows)) > annealed)
                self._player.actions[rows[led]] = advice[rows[led]]
                # The first demonstrations are not replayed so often as to be learnt by heart.
                for place in self._random.permutation(len(self._buffer))[:REPLAYS]:
                    self._optimise(*losses.imitation(self.network, self._buffer[place]), rate)
            self._step()
        return IMITATION_TURNS

    def _advice(self) -> Integers:
        """The teacher's experiments, or COMMIT for none. It is never asked for an answer."""
        overall = self._observations["globals"]
        steering = overall[:, Global.OUTCOME] > 0
        asked = steering | (overall[:, Global.LAST_TURN] == 0)
        advice = np.where(asked, self._teacher.advise(asked.nonzero()[0].tolist()), COMMIT)
        return np.where(steering & (advice == COMMIT), WAIT, advice)

    def _reinforce(self, left: float) -> int:
        """One update of PPO, with this share of the run left."""
        self._buffer.clear()
        experiences = self._roll_out()
        advantages = torch.cat([each.returns - each.decision.values for each in experiences])
        spread = float(advantages.std()) + 1e-3
        for place in self._random.permutation(len(experiences)):
            loss = losses.ppo(self.network, experiences[place], spread, ENTROPY_BONUS * left)
            self._optimise(*loss, PPO_RATE * left)
        return ROLLOUT

    def _roll_out(self) -> list[Experience]:
        """Play some turns. Each is a minibatch as it stands, since its rows are unrelated."""
        values, rewards, going, traces = np.zeros((4, ROLLOUT + 1, ENVS), np.float32)
        decisions: dict[int, tuple[PolicyStep, Tensor | None]] = {}
        for turn in range(ROLLOUT + 1):
            # The picks that enter an answer pass its reward straight back to the turn that gave it.
            values[turn], traces[turn] = values[turn - 1], 1.0
            if decision := self._decision:
                values[turn, decision.rows] = decision.values.cpu().numpy()
                traces[turn, decision.rows] = GAE_LAMBDA
            if turn == ROLLOUT:
                break
            if decision:
                decisions[turn] = decision, None if self.reward_only else self._keys(decision.rows)
            rewards[turn], ended = self._step()
            going[turn] = ~ended
        returns = torch.as_tensor(lambda_returns(values, rewards, going, traces))
        return [
            Experience(decision, keys, returns[turn, decision.rows].to(self.network.device))
            for turn, (decision, keys) in decisions.items()
        ]

    def _keys(self, rows: Integers) -> Tensor:
        return torch.as_tensor(self.envs.answer_keys()[rows], device=self.network.device)

    def _step(self) -> tuple[Floats, Flags]:
        """Take the player's actions, and have it choose the next. Returns rewards and endings."""
        self._observations, rewards, ended, _, info = self.envs.step(self._player.actions)
        self._decision = self._player.act(self._observations, self.envs.action_masks())
        for row in ended.nonzero()[0]:
            task, score = info["final_info"]["task"][row], info["final_info"]["score"][row]
            self._running_scores[task] += _SMOOTHING * (score - self._running_scores[task])
            self._ended.append((task, score))
        before, after = self._earned, self._earned + rewards
        self._earned = np.where(ended, 0.0, after)
        return after.clip(LEAST_RETURN) - before.clip(LEAST_RETURN), ended

    def _optimise(self, loss: Tensor, figures: Figures, rate: float) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), LARGEST_GRADIENT, foreach=True)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        for name, figure in figures.items():
            self._logged[name].append(figure.item())


def lambda_returns(values: Vector, rewards: Vector, going: Vector, traces: Vector) -> Vector:
    """By turn and env. Of the last turn, only its values are read."""
    returns = values.copy()
    for turn in reversed(range(len(values) - 1)):
        ahead = values[turn + 1] + traces[turn + 1] * (returns[turn + 1] - values[turn + 1])
        returns[turn] = rewards[turn] + going[turn] * ahead
    return returns


def evaluate(network: GraphNetwork, task: str, dials: dict[str, Any], worlds: int) -> Floats:
    """The score in each of so many test-split worlds, taking the likeliest experiments."""
    dials = dials | {"split": "test", "num_worlds": None}
    scores = np.full(worlds, np.nan)
    for first in range(0, worlds, _TEST_BATCH):
        batch = scores[first : first + _TEST_BATCH]
        envs, player = mixed_batch([task], len(batch), dials), Player(network, len(batch))
        observations, _ = envs.reset(seed=first)
        while np.isnan(batch).any():
            player.act(observations, envs.action_masks())
            observations, _, ended, _, info = envs.step(player.actions)
            if ended.any():
                np.copyto(batch, info["final_info"]["score"], where=ended & np.isnan(batch))
    return scores
