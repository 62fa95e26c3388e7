"""What was done to each sample and what was read, in levels relative to rest."""

from typing import Any

import numpy as np

from abio_baselines.inference.theorist.dynamics import Guidance
from abio_env.arrays import Floats

_UNSEEN_ERROR = 0.3  # of the logarithm, for a level that is somewhere below the floor
_OUTLIER = 8.0  # standard deviations, past which a residual grows only as a logarithm


class Notebook:
    """Arrays are by sample, turn and seen molecule. A turn's reading follows its dose."""

    def __init__(self, brief: dict[str, Any]) -> None:
        molecules = brief["model"]["molecules"]
        self.names: list[str] = [molecule["name"] for molecule in molecules]
        self.rest: Floats = np.array([molecule["level"] for molecule in molecules])
        self.floor: float = brief["answer"]["floor"]
        self.turn_length: float = brief["clock"]["turn_length"]
        shape = brief["samples"]["count"], brief["samples"]["turns"], len(self.names)
        self.doses = np.full(shape, np.nan)
        self.logs = np.zeros(shape)  # of level + floor
        self.errors = np.full(shape, np.inf)  # their standard deviations

    def enter(self, sample: int, turn: int, readings: Floats, noise: Floats) -> None:
        levels = np.where(readings > 0, readings / self.rest, self.floor / 2)
        self.logs[sample, turn] = np.log(levels + self.floor) + noise**2 / 2  # the noise has mean 1
        self.errors[sample, turn] = np.where(readings > 0, noise, _UNSEEN_ERROR)

    def guidance(self, pull: float = 0.0) -> Guidance:
        pulls = pull * np.isfinite(self.errors)
        return Guidance(self.doses, np.exp(self.logs) - self.floor, pulls)

    def misfit(self, levels: Floats, slack: float) -> tuple[Floats, Floats]:
        """Residuals in standard deviations, and their slopes in the predicted levels.

        `slack` is added to every error, for what no approximate integration can match.
        """
        weights, below = 1 / np.hypot(self.errors, slack), np.minimum(levels, 0) / self.floor
        above = np.maximum(levels, 0) + self.floor
        scaled = weights * (np.log(above) + np.arcsinh(below) - self.logs) / _OUTLIER
        slopes = weights / above / np.hypot(1, below) / np.hypot(1, scaled)
        return _OUTLIER * np.arcsinh(scaled).ravel(), slopes
