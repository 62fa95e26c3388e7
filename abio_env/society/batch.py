"""Many societies in step, as one table of agents for a shared policy."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.society.world import World


class WorldBatch:
    """A `World` for each seed, all with the same dials, behind `World`'s numeric interface.

    Every array has a row for each agent, world after world. A world that ends before the others
    stands still, and its agents are paid 0.
    """

    def __init__(self, seeds: Iterable[int], **dials: Any) -> None:
        self.worlds = [World(seed, **dials) for seed in seeds]
        if not self.worlds:
            raise ValueError("a batch needs at least one seed")

    @property
    def done(self) -> bool:
        """Whether every world's episode is over."""
        return all(world.done for world in self.worlds)

    @property
    def scores(self) -> Floats:
        """Each world's score, whatever the dial `reward` is."""
        return np.array([world.score for world in self.worlds])

    def observe(self) -> tuple[Records, Records]:
        """Every agent's numeric observation and mask of choices."""
        observations, masks = zip(*(world.observe() for world in self.worlds), strict=True)
        return np.concatenate(observations), np.concatenate(masks)

    def step(self, choices: Integers) -> Floats:
        """Play one tick of every world, and return each agent's reward."""
        rewards = np.zeros((len(self.worlds), self.worlds[0].dials.population))
        if np.shape(choices) != (rewards.size,):
            raise ValueError(f"give one choice for each of the {rewards.size} agents")
        for row, chosen in enumerate(np.reshape(choices, rewards.shape)):
            if not self.worlds[row].done:
                rewards[row] = self.worlds[row].step(chosen)
        return rewards.ravel()
