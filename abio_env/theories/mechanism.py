"""Whether a theory's posited molecules are the real ones, by what blocking each of them does."""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.theories.exam import Specimen
from abio_env.theories.limits import for_mechanism
from abio_env.theories.protocol import Protocol
from abio_env.theories.simulation import Simulator

NO_EFFECT = 0.002  # a molecule whose blocking changes no log level by this much is not counted

_TOLERANCE = 1e-4
# At that tolerance, the error of integration alone can look like an effect of 0.02. So a small
# effect counts only if a finer integration shows it too.
_SMALL, _FINE = 0.25, 1e-7


class Blocking:
    """Doses a seen molecule to its cap, with or without a posited one held at its start."""

    def __init__(self, simulator: Simulator, specimen: Specimen) -> None:
        """The simulator's first molecules are the specimen's, in its order, under any names."""
        starts = list(zip(simulator.equations.molecules, simulator.start.tolist(), strict=True))
        self.simulator, count = simulator, len(specimen.rest)
        self.specimen, self.posited = (
            specimen._replace(rest=dict(starts[:count])),
            dict(starts[count:]),
        )
        self._work = np.array([for_mechanism(simulator.steps, count)])
        self._free: dict[tuple[str, float], Floats] = {}

    def free(self, dosed: str, tolerance: float = _TOLERANCE) -> Floats:
        """The levels by turn and molecule, or NaN if they cannot be integrated."""
        if (dosed, tolerance) not in self._free:
            self._free[dosed, tolerance] = self._run(dosed, {}, tolerance)
        return self._free[dosed, tolerance]

    def effect(self, blocked: str, dosed: str, tolerance: float = _TOLERANCE) -> Floats:
        """The change in the seen molecules' log levels, by turn and molecule."""
        free = self.free(dosed, tolerance)
        held = self._run(dosed, {blocked: self.posited[blocked]}, tolerance)
        return self.specimen.logs(held) - self.specimen.logs(free)

    def effects(self) -> dict[str, Floats]:
        """Of each posited molecule that has any, over the doses of every seen one."""
        effects = {
            blocked: [self.effect(blocked, dosed) for dosed in self.specimen.rest]
            for blocked in self.posited
        }
        return {name: np.ravel(each) for name, each in effects.items() if self._counts(name, each)}

    def _counts(self, blocked: str, effects: list[Floats]) -> bool:
        """Whether it has an effect. One that cannot be integrated is taken to."""
        sizes = np.abs(effects).max(axis=(1, 2))
        return not sizes.max() < _SMALL or any(
            not np.abs(self.effect(blocked, dosed, _FINE)).max() < NO_EFFECT
            for dosed, size in zip(self.specimen.rest, sizes, strict=True)
            if size >= NO_EFFECT
        )

    def _run(self, dosed: str, hold: dict[str, float], tolerance: float) -> Floats:
        rest, _, cap, turns, turn_length = self.specimen
        protocol = Protocol({0: {dosed: cap * rest[dosed]}}, hold, {}, turns, turn_length)
        course = self.simulator.run(protocol, tolerance, self._work)
        return np.full((turns + 1, len(self.simulator.start)), np.nan) if course is None else course


class Match(NamedTuple):
    unseen: str
    posited: str
    credit: float


def match(true: dict[str, Floats], claimed: dict[str, Floats]) -> list[Match]:
    """The one-to-one matching of effects with the most credit. One that has NaN earns none."""
    if not (true and claimed):
        return []
    from scipy.optimize import linear_sum_assignment  # it takes longer to import than to grade

    misses = [
        [np.abs(other - effect).sum() / np.abs(effect).sum() for other in claimed.values()]
        for effect in true.values()
    ]
    credits = np.nan_to_num(np.clip(1 - np.array(misses), 0.0, 1.0))
    return [
        Match(list(true)[row], list(claimed)[column], float(credits[row, column]))
        for row, column in zip(*linear_sum_assignment(credits, maximize=True), strict=True)
    ]


def mechanism_score(true: dict[str, Floats], claimed: dict[str, Floats]) -> float:
    count = len(true) + len(claimed)
    return 2 * sum(each.credit for each in match(true, claimed)) / count if count else 1.0
