"""A curriculum for learners that compare several rollouts on one world."""

from collections.abc import Sequence

import numpy as np

_MEMORY = 0.8  # the weight of a level's past groups, against its latest
_PASS_MARK = 0.5  # the running mean score at which the next level opens
_FIRST_SPREAD = 0.25  # taken for a level until it is tried
_LEAST_WEIGHT = 0.01  # so that an open level is never forgotten


class LevelSampler:
    """Draws each open level in proportion to the recent spread of scores within its groups.

    A group whose rollouts all score alike teaches GRPO nothing. The first of `levels` is open, and
    each of the others opens once the running mean score on the one before reaches 0.5.
    """

    def __init__(self, levels: Sequence[int], seed: int | None = None) -> None:
        self._levels = list(levels)
        if not self._levels or self._levels != sorted(set(self._levels)):
            raise ValueError("give one level or more, in rising order")
        self._random = np.random.default_rng(seed)
        self._means, self._spreads = np.zeros(len(levels)), np.full(len(levels), _FIRST_SPREAD)
        self._open = 1

    def sample(self) -> int:
        """The level for the next group."""
        weights = self._spreads[: self._open] + _LEAST_WEIGHT
        return self._levels[self._random.choice(self._open, p=weights / weights.sum())]

    def update(self, level: int, scores: Sequence[float]) -> None:
        """Enter one group's scores."""
        if level not in self._levels or len(scores) < 2 or not np.isfinite(scores).all():
            raise ValueError(f"give one of the levels {self._levels}, and two scores or more")
        place = self._levels.index(level)
        self._means[place] += (1 - _MEMORY) * (np.mean(scores) - self._means[place])
        self._spreads[place] += (1 - _MEMORY) * (np.std(scores) - self._spreads[place])
        if self._means[self._open - 1] >= _PASS_MARK:
            self._open = min(self._open + 1, len(self._levels))
