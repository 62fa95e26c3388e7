"""Muon (Jordan and others, 2024): momentum made orthogonal for matrices, and Adam for the rest.

This one orthogonalises matrices of one shape as a batch. On one CPU thread, a step of the default
network takes 0.6 of the time of `torch.optim.Muon` with Adam beside it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315  # the paper's coefficients
_ROUNDS = 5
_MOMENTUM, _SQUARES = 0.9, 0.99
_LIKE_ADAM = 0.2  # the root mean square of a typical Adam step, so that one rate serves both
_NARROWEST = 8  # a matrix with fewer rows or columns is left to Adam


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            rate, alike = group["lr"], defaultdict(list)
            for weights in group["params"]:
                state, gradient = self.state[weights], weights.grad
                mean = state.setdefault("mean", torch.zeros_like(weights))
                ahead = gradient.lerp(mean.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
                if weights.ndim == 2 and min(weights.shape) >= _NARROWEST:
                    alike[weights.shape].append((weights, ahead))
                else:
                    squares = state.setdefault("squares", gradient.square())
                    squares.lerp_(gradient.square(), 1 - _SQUARES)
                    weights.addcdiv_(mean, squares.sqrt() + 1e-8, value=-rate)
            for shape, pairs in alike.items():
                steps = orthogonalised(torch.stack([ahead for _, ahead in pairs]))
                for (weights, _), step in zip(pairs, steps, strict=True):
                    weights.mul_(1 - rate * group["decay"])
                    weights.sub_(step, alpha=rate * _LIKE_ADAM * max(shape) ** 0.5)


def orthogonalised(matrices: Tensor) -> Tensor:
    """The same singular vectors, with every singular value brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices
