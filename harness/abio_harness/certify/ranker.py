"""A small neural network that scores each candidate with the same weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

Array = NDArray[Any]

_HIDDEN = 32
_BATCH = 32  # worlds
_STEP = 3e-3
_SPARSITY = 0.1  # the L1 pull on the inputs' weights, in steps: a leak lives in a few features
_EPOCHS = 60
_PATIENCE = 10  # epochs without a better held-out loss
_HELD_OUT = 0.2


class Ranker:
    """One hidden layer beside a linear path, under a softmax over each world's candidates.

    `features` has a matrix for each world, with a row for each candidate; `wanted` marks the
    right rows. Training is by Adam, and keeps the epoch that did best on held-out worlds.
    """

    def __init__(self, features: Sequence[Array], wanted: Sequence[Array]) -> None:
        rows = np.concatenate(features)
        self._centre, spread = rows.mean(axis=0), rows.std(axis=0)
        varied = np.flatnonzero(np.ptp(rows, axis=0) > 1e-6)
        # Many features coincide in any one task, and one of each is enough.
        _, distinct = np.unique(rows[:2000, varied], axis=1, return_index=True)
        self._used = varied[distinct]
        self._spread = spread[self._used]

        sizes = np.array([len(world) for world in features])
        real = np.arange(sizes.max()) < sizes[:, None]
        inputs = np.zeros((*real.shape, len(self._used) + 1), np.float32)
        inputs[real] = self._standardised(rows)
        targets = np.zeros(real.shape, np.float32)
        targets[real] = np.concatenate([marks / max(marks.sum(), 1) for marks in wanted])
        self._weights = _train(inputs, real, targets)

    def scores(self, features: Array) -> Array:
        return _forward(self._weights, self._standardised(features))[0]

    def _standardised(self, rows: Array) -> Array:
        scaled = (rows[:, self._used] - self._centre[self._used]) / self._spread
        return np.column_stack([scaled.clip(-6, 6), np.ones(len(rows))]).astype(np.float32)


def _forward(weights: list[Array], inputs: Array) -> tuple[Array, Array]:
    first, second = weights
    units = inputs @ first
    units[:, 1:] = np.maximum(units[:, 1:], 0)  # unit 0 stays linear
    return units @ second, units


def _loss_and_gradients(
    weights: list[Array], inputs: Array, real: Array, targets: Array
) -> tuple[float, list[Array]]:
    rows = inputs.reshape(-1, inputs.shape[-1])
    scores, units = _forward(weights, rows)
    logs = log_softmax(np.where(real, scores.reshape(real.shape), np.float32(-1e9)), axis=1)
    errors = (np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets).ravel() / len(real)
    back = np.outer(errors, weights[1])
    back[:, 1:] *= units[:, 1:] > 0
    return float(-(targets * logs).sum() / len(real)), [rows.T @ back, units.T @ errors]


def _train(inputs: Array, real: Array, targets: Array) -> list[Array]:
    random = np.random.default_rng(0)
    width, held = inputs.shape[-1], max(1, int(_HELD_OUT * len(inputs)))
    first = random.normal(0, 0.5 / width**0.5, (width, _HIDDEN)).astype(np.float32)
    weights = [first, np.resize([0.3, -0.3], _HIDDEN).astype(np.float32)]
    means, squares = ([np.zeros_like(array) for array in weights] for _ in range(2))
    best, lowest, stale, steps = weights, np.inf, 0, 0
    for _ in range(_EPOCHS):
        order = held + random.permutation(len(inputs) - held)
        for batch in np.array_split(order, max(1, len(order) // _BATCH)):
            _, gradients = _loss_and_gradients(weights, inputs[batch], real[batch], targets[batch])
            steps += 1
            step = _STEP * (1 - 0.999**steps) ** 0.5 / (1 - 0.9**steps)
            for array, mean, square, grad in zip(weights, means, squares, gradients, strict=True):
                mean += 0.1 * (grad - mean)
                square += 0.001 * (grad**2 - square)
                array -= step * mean / (np.sqrt(square) + 1e-8)
            first -= first.clip(-_STEP * _SPARSITY, _STEP * _SPARSITY)
        loss, _ = _loss_and_gradients(weights, inputs[:held], real[:held], targets[:held])
        stale += 1
        if loss < lowest:
            best, lowest, stale = [array.copy() for array in weights], loss, 0
        if stale == _PATIENCE:
            break
    return best
