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
    """A random generator for one purpose. Call only `.random`: NumPy may change the others."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(label, *indices)))


def shuffled(rng: np.random.Generator, count: int) -> list[int]:
    order: list[int] = np.argsort(rng.random(count)).tolist()
    return order
