"""Sums along the edges of many small graphs at once."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import embedding_bag

from abio_env.arrays import Integers
from abio_env.lab.numeric.scaling import Vector


class _Csr(NamedTuple):
    """A sparse matrix, row by row."""

    columns: Tensor
    starts: Tensor
    weights: Tensor

    @classmethod
    def of(
        cls, rows: Integers, columns: Integers, weights: Vector, count: int, device: torch.device
    ) -> Self:
        # SciPy takes several times as long over its checks.
        order, lengths = rows.argsort(kind="stable"), np.bincount(rows, minlength=count)
        arrays = columns[order], lengths.cumsum() - lengths, weights[order]
        return cls(*(torch.as_tensor(array, device=device) for array in arrays))

    def times(self, values: Tensor) -> Tensor:
        # On a CPU this is several times as fast as index_add, or a sparse tensor's product.
        return embedding_bag(
            self.columns, values, self.starts, mode="sum", per_sample_weights=self.weights
        )


class _Product(torch.autograd.Function):
    """The gradient is a product with the transpose, which is at hand and need not be sorted."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, matrix: _Csr, transpose: _Csr) -> Tensor:
        ctx.transpose = transpose
        return matrix.times(values.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.transpose.times(gradient.contiguous()), None, None


_product: Callable[[Tensor, _Csr, _Csr], Tensor] = _Product.apply


class SparseEdges:
    """Weighted edges from sources to targets, of which `shape` gives the numbers."""

    def __init__(
        self,
        sources: Integers,
        targets: Integers,
        shape: tuple[int, int],
        device: torch.device,
        weights: ArrayLike = 1.0,
    ) -> None:
        each = np.full(len(sources), weights, np.float32)
        self._by_source = _Csr.of(sources, targets, each, shape[0], device)
        self._by_target = _Csr.of(targets, sources, each, shape[1], device)

    def to_targets(self, values: Tensor) -> Tensor:
        """For each target, the sum of its sources' rows."""
        return _product(values, self._by_target, self._by_source)

    def to_sources(self, values: Tensor) -> Tensor:
        """For each source, the sum of its targets' rows."""
        return _product(values, self._by_source, self._by_target)
