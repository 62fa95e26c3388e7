"""Pilot and trim: estimate each lever's sensitivity from one dose, and extrapolate from it."""

from typing import ClassVar

import numpy as np

from abio_baselines.recipes.recipe import Knobs, Starts, Steps
from abio_baselines.recipes.steering import Steering
from abio_env.arrays import Floats
from abio_env.lab.view import Column

_DOSES = np.array([-1.0, -0.6, -0.3, 0.0, 0.03, 0.06, 0.1, 0.15, 0.22, 0.33, 0.5, 0.7, 1.0])


class Trim(Steering):
    """Fills a limit with the levers that give most for their harm, and keeps rival goals level."""

    title = "pilot and trim"
    KNOBS: ClassVar[Knobs] = {
        **Steering.KNOBS,
        "by_level": (False,),
        "order": (1, 0, -1),  # 1: first the levers with the fewest suspects after them
        "pilot": (0.3, 0.06, 0.15, 0.5, 1.0, -1.0),  # the first dose
        "lag": (0, 1, 2, 3),
        "guesses": (0.0, 0.3, 0.6),  # a goal's progress for a full dose; 0: the goal is measured
        "power": (1.0, 0.7, 0.4),  # of a lever's value, to which its effect is in proportion
        "toll": (0.2, 0.0, 0.05, 0.1, 0.4, 0.8),  # on progress towards a limit, during the pilots
        "fairness": (0.0, 0.3, 0.6),  # during the pilots: the weight of the goal that lags most
        "least_gain": (0.03, 0.01, 0.06, 0.12, 0.25),  # for a second dose during the pilots
        "least_trim": (0.03, 0.01, 0.06),  # the same after them
        "rereads": (False, True),  # after a second dose
        "spare_turns": (6, 3, 4, 8, 11, 14),  # that the pilots must leave
        "spare_moves": (1, 0, 2, 3, 4),  # interventions whose price they must leave
        "settling": (2, 0, 1, 3),  # turns after a trim
    }
    STARTS: ClassVar[Starts] = (
        {},
        {"pilot": 0.15, "guesses": 0.3, "least_gain": 0.12},
        {"pilot": 0.15, "guesses": 0.3, "least_gain": 0.12, "rereads": True, "spare_moves": 3},
        {"pilot": 1.0, "fairness": 0.3, "spare_moves": 2},
        {"pilot": 1.0, "power": 0.4},
    )

    def script(self) -> Steps[None]:
        knobs = self.knobs
        self._pools = self.limits + self.goals
        self._reached = np.zeros(len(self._pools))  # by pool: its progress
        self._sensitivities: dict[int, Floats] = {}  # by lever and pool
        for lever in sorted(self.suspect_levers(), key=lambda s: knobs.order * self._ends(s)):
            if not self.can_spare(knobs.spare_turns, knobs.spare_moves + 1):
                break
            yield from self._pilot(lever)
            gain, dose = self._best_dose(lever, knobs.toll, knobs.fairness)
            if gain > knobs.least_gain:
                yield from self._move(lever, dose)
                if knobs.rereads:
                    yield from self._read(knobs.lag)
        while self._sensitivities and self.can_spare(1, 1):
            if self.can_spare(1, 2):  # the last move's price is not spent on readings
                yield from self._read(knobs.settling)
            trims = {lever: self._best_dose(lever, 0.0, 0.9) for lever in self._sensitivities}
            lever = max(trims, key=trims.__getitem__)
            gain, dose = trims[lever]
            if gain > knobs.least_trim and lever in self.levers():
                yield from self._move(lever, dose)
            elif self.can_spare(1, 2):
                yield from self.wait(1)
            else:
                return

    def _pilot(self, lever: int) -> Steps[None]:
        before, pilot = self._reached.copy(), self.knobs.pilot
        yield from self.dose(lever, pilot)
        step = self._size(lever, pilot)
        self._reached[len(self.limits) :] += self.knobs.guesses * step / self._size(lever, 1.0)
        yield from self._read(self.knobs.lag)
        self._sensitivities[lever] = (self._reached - before) / step

    def _read(self, lag: int) -> Steps[None]:
        yield from self.wait(lag)
        for place, pool in enumerate(self.limits if self.knobs.guesses else self._pools):
            yield self.measure(pool)
            self._reached[place] = self.progress(pool)

    def _move(self, lever: int, dose: float) -> Steps[None]:
        self._reached = self._predicted(lever, np.array([dose]))[0]
        yield from self.dose(lever, dose)

    def _best_dose(self, lever: int, toll: float, fairness: float) -> tuple[float, float]:
        """What the best dose of a lever would gain, and that dose."""
        reached = self._predicted(lever, np.append(_DOSES, self.settings.get(lever, 0.0)))
        harms, shares = reached[:, : len(self.limits)], reached[:, len(self.limits) :]
        has_band = self.view.slots[self.goals, Column.BAND] > 0
        shares = shares - np.maximum(shares - self.knobs.aim, 0.0) * (1 + has_band)
        worth = (1 - fairness) * shares.mean(axis=1) + fairness * shares.min(axis=1)
        worth -= (toll * harms + np.maximum(harms - self.knobs.margin, 0.0)).sum(axis=1)
        return float(worth[:-1].max() - worth[-1]), float(_DOSES[worth[:-1].argmax()])

    def _predicted(self, lever: int, doses: Floats) -> Floats:
        """By dose and pool, the progress that it would bring."""
        steps = self._size(lever, doses) - self._size(lever, self.settings.get(lever, 0.0))
        return np.asarray(self._reached + steps[:, None] * self._sensitivities[lever])

    def _size(self, lever: int, doses: Floats | float) -> Floats:
        most = self.view.slots[lever, Column.CAP] / self.usual[lever]
        return np.asarray(np.interp(doses, (-1, 0, 1), (0, 1, most)) ** self.knobs.power - 1.0)

    def _ends(self, lever: int) -> int:
        return sum(slot in self.graph.suspected for slot, _ in self.graph.downstream(lever))
