"""What the generalist minimises, on one turn of a batch. Each figure has its name in the logs."""

from typing import NamedTuple

import torch
from torch import Tensor

from abio_baselines.generalist.answers import answer_loss
from abio_baselines.generalist.batch import GraphBatch
from abio_baselines.generalist.network import GraphNetwork
from abio_baselines.generalist.player import Experiments, PolicyStep, assess

Figures = dict[str, Tensor]

_CLIP = 0.2
_VALUE_WEIGHT = 2.0
_ANSWER_WEIGHT = 0.3  # beside PPO's objective


class Demonstration(NamedTuple):
    """What the teacher would have done, and the worlds' keys."""

    graphs: GraphBatch
    advice: Experiments
    keys: Tensor


class Experience(NamedTuple):
    """What the network did, and what came of it."""

    decision: PolicyStep
    keys: Tensor | None  # None when it learns from reward alone
    returns: Tensor


def imitation(network: GraphNetwork, demonstration: Demonstration) -> tuple[Tensor, Figures]:
    graphs, advice, keys = demonstration
    output = network(graphs)
    settings = network.settings(graphs, output, advice.moves, advice.forecasts)
    logs, entropy = assess(graphs, output, settings, advice)
    copying = -_mean(logs, advice.made)
    answers = answer_loss(graphs, output, keys)
    figures = {"loss/imitation": copying, "loss/answer": answers}
    return copying + answers, figures | {"policy/entropy": _mean(entropy, advice.made)}


def ppo(
    network: GraphNetwork, experience: Experience, spread: float, entropy_bonus: float
) -> tuple[Tensor, Figures]:
    """The clipped objective (Schulman and others, 2017). `spread` is that of the advantages."""
    (_, graphs, experiments, drawn, old_logs, old_values), keys, returns = experience
    output, made = network(graphs), experiments.made
    settings = network.settings(graphs, output, experiments.moves, experiments.forecasts)
    logs, entropies = assess(graphs, output, settings, experiments, drawn)
    chosen = made | (drawn is not None)
    ratios, advantages = (logs - old_logs).exp(), (returns - old_values) / spread
    clipped = ratios.clamp(1 - _CLIP, 1 + _CLIP)
    policy = -_mean(torch.minimum(ratios * advantages, clipped * advantages), chosen)
    value, entropy = (output.values - returns).square().mean(), _mean(entropies, made)
    answers = torch.zeros_like(value) if keys is None else answer_loss(graphs, output, keys)
    total = policy + _VALUE_WEIGHT * value + _ANSWER_WEIGHT * answers - entropy_bonus * entropy
    return total, {
        "loss/policy": policy,
        "loss/value": value,
        "loss/answer": answers,
        "policy/entropy": entropy,
        "policy/kl": _mean(ratios - 1 - (logs - old_logs), made),
        "policy/clipped": _mean((ratios != clipped).float(), made),
    }


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return values.where(counted, 0.0).sum() / counted.sum().clamp(min=1)
