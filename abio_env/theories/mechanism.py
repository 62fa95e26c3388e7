"""Whether a theory's posited molecules are the real ones, by what blocking each of them does."""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.theories.exam import Specimen
from abio_env.theories.limits import MECHANISM
from abio_env.theories.protocol import Protocol
from abio_env.theories.simulation import Simulator

NO_EFFECT = 0.002  # a molecule whose blocking changes no log level by this much is not counted

_TOLERANCE = 1e-4
_MANY = 12  # with more seen molecules to dose than this, the work allowed grows in proportion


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
        self._work = np.array([MECHANISM * simulator.steps * max(count, _MANY) // _MANY])
        self._free: dict[str, Floats] = {}

    def free(self, dosed: str) -> Floats:
        """The levels by turn and molecule, or NaN if they cannot be integrated."""
        if dosed not in self._free:
            self._free[dosed] = self._run(dosed, {})
        return self._free[dosed]

    def effect(self, blocked: str, dosed: str) -> Floats:
        """The change in the seen molecules' log levels, by turn and molecule."""
        free, held = self.free(dosed), self._run(dosed, {blocked: self.posited[blocked]})
        return self.specimen.logs(held) - self.specimen.logs(free)

    def effects(self) -> dict[str, Floats]:
        """Of each posited molecule that has any, over the doses of every seen one."""
        effects = {
            blocked: np.ravel([self.effect(blocked, dosed) for dosed in self.specimen.rest])
            for blocked in self.posited
        }
        return {name: each for name, each in effects.items() if not np.abs(each).max() < NO_EFFECT}

    def _run(self, dosed: str, hold: dict[str, float]) -> Floats:
        rest, _, cap, turns, turn_length = self.specimen
        protocol = Protocol({0: {dosed: cap * rest[dosed]}}, hold, {}, turns, turn_length)
        course = self.simulator.run(protocol, _TOLERANCE, self._work)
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
