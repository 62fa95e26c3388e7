"""The transitive closure of a small directed graph."""

import numpy as np

from abio_env.arrays import Flags, Integers


def reachability(nodes: int, sources: Integers, targets: Integers) -> Flags:
    """[i, j] is whether these edges lead from node i to node j. Each node reaches itself."""
    adjacency = np.eye(nodes, dtype=bool)
    adjacency[sources, targets] = True
    return np.linalg.matrix_power(adjacency, nodes)
