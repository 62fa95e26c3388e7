"""The labelled children of a world's seed."""

from enum import IntEnum

import numpy as np


class Draw(IntEnum):
    MAP = 0
    NAMES = 1
    RECIPES = 2
    CELLS = 3
    SPAWNS = 4
    WEATHER = 5


def generator(seed: int, label: Draw, *indices: int) -> np.random.Generator:
    """Call only `.random` on it: NumPy may change its other methods' results between releases."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(label, *indices)))


def shuffled(rng: np.random.Generator, count: int) -> list[int]:
    order: list[int] = np.argsort(rng.random(count)).tolist()
    return order
