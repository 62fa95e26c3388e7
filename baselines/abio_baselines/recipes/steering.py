"""Recipes for tasks with a goal: open the levers that seem to help, and correct by feedback."""

import itertools
from typing import ClassVar

import numpy as np

from abio_baselines.recipes.recipe import Knobs, Starts, Steps
from abio_baselines.recipes.screen import EVERY, Screen
from abio_env.arrays import Floats
from abio_env.lab.view import Column

_LARGEST_CORRECTION = 3.0  # as a factor on a dose


class Steering(Screen):
    """What the recipes for tasks with a goal share. A shift is (reading - rest) / rest."""

    KIND = "none"
    KNOBS: ClassVar[Knobs] = {
        "scope": ("suspects", "all"),
        "aim": (1.05, 1.0, 1.15, 1.4),  # of the way to a goal
        "margin": (0.9, 0.5, 0.7, 1.0, 1.3, 2.0),  # of the way to a limit
    }

    def begin(self) -> None:
        super().begin()
        slots, usual = self.view.slots[: self.molecules], self.usual[: self.molecules]
        limits = slots[:, Column.CEILING] + slots[:, Column.FLOOR]
        self.goals, self.limits = self.having(Column.GOAL).tolist(), limits.nonzero()[0].tolist()
        # By molecule, the shift at which it meets its goal or its limit.
        self.bounds = np.where(slots[:, Column.GOAL], slots[:, Column.GOAL], limits) / usual - 1.0
        self.bounds[self.bounds == 0] = 1.0

    def progress(self, molecule: int) -> float:
        """The share of the way to its goal or limit at which a molecule reads."""
        return float(self.shifts()[molecule] / self.bounds[molecule])

    def suspect_levers(self) -> list[int]:
        """The suspects' levers, or all levers from the nearest to a goal."""
        if self.knobs.scope == "suspects" and (levers := self.levers_for(self.graph.suspects())):
            return levers
        near = [slot for goal in self.goals for slot, _ in self.graph.upstream(goal)]
        levers = [
            slot for slot in dict.fromkeys(near + self.levers().tolist()) if self.view.caps[slot]
        ]
        return [
            lever for lever in levers if (lever < self.molecules) == self.knobs.by_level
        ] or levers


class ScreenAndSteer(Steering):
    """Screens the levers, opens the best that do no harm, and trims them as the readings come."""

    KNOBS: ClassVar[Knobs] = {
        **Screen.KNOBS,
        **Steering.KNOBS,
        "watch": ("limits", "goals", "both"),
        "spare_turns": (6, 2, 3, 4, 5, 8, 10, 13, EVERY),  # that the screen must leave
        "spare_moves": (2, 0, 1, 3, 4, 6),  # interventions whose price it must leave
        "untried": (0.5, 0.0, 1.1, 3.0),  # thresholds: the effect granted to a lever left untried
        "opened": (2, 1, 3, 4, EVERY),  # levers for each goal
        "opening": (1.0, 0.75, 0.5, 0.3, 0.15, 0.07),
        "others": (0.0, -1.0, None, 0.05),  # the dose for all other levers; None: as they are
        "harmful": (0.0, -1.0, -0.5, None),  # the same for those that moved a limited pool
        "gain": (0.7, 0.0, 0.4, 1.0, 1.4),
        "tolerance": (0.1, 0.04, 0.2, 0.4),  # of the way to a goal
        "patience": (0, 2, 3, 4),  # turns before the first correction
        "settling": (1, 0, 2, 3),  # turns after a correction
        "trims": (False, True),  # whether to close levers when past a goal that has no band
    }
    STARTS: ClassVar[Starts] = (
        {},
        {"dose": 0.06, "threshold": 0.07, "undo": "hits", "opened": EVERY, "gain": 0.0},
        {"dose": 0.12, "threshold": 0.04, "lag": 1, "undo": "hits", "opened": EVERY, "gain": 0.0},
        {"dose": 0.12, "threshold": 0.07, "opening": 0.3, "others": None, "harmful": -1.0},
        {"dose": -1.0, "threshold": 0.04, "watch": "goals", "opened": 1, "others": None},
        {"dose": -1.0, "threshold": 0.04, "lag": 1, "watch": "both"},
        {"dose": 0.5, "watch": "both", "undo": "always", "carry": 0.3},
        {"watch": "goals", "enough": 1, "opened": 1, "opening": 0.3, "others": None},
    )

    def has_time(self) -> bool:
        """Whether the screen may go on, and still leave the turns and money to steer."""
        return self.can_spare(self.knobs.spare_turns, self.knobs.spare_moves + 1)

    def script(self) -> Steps[None]:
        knobs, levers = self.knobs, self.suspect_levers()
        watched = {"limits": self.limits, "goals": self.goals, "both": self.limits + self.goals}
        yield from self.screen(levers, watched[knobs.watch] or self.goals)
        harm = {lever: max(self._effects_on(lever, self.limits), default=0.0) for lever in levers}
        doses = {
            lever: knobs.harmful if harm[lever] > knobs.threshold else knobs.others
            for lever in levers
        }
        levers_by_goal: dict[int, list[int]] = {}
        for goal in self.goals:
            effects = {lever: self._effects_on(lever, [goal])[0] for lever in levers}
            taken = list(itertools.chain(*levers_by_goal.values()))
            safe = [each for each in levers if harm[each] <= knobs.threshold and each not in taken]
            either_way = bool(self.view.slots[goal, Column.BAND])
            merit = {s: (abs(effects[s]) if either_way else effects[s]) - harm[s] for s in safe}
            levers_by_goal[goal] = sorted(safe, key=merit.__getitem__, reverse=True)[: knobs.opened]
            for lever in levers_by_goal[goal]:
                doses[lever] = knobs.opening * (-1 if either_way and effects[lever] < 0 else 1)
        self._doses = {lever: dose for lever, dose in doses.items() if dose is not None}
        for lever in sorted(self._doses, key=lambda lever: -self._doses[lever]):
            if self._doses[lever] or lever >= self.molecules:
                yield from self.dose(lever, self._doses[lever])
        yield from self.wait(knobs.patience)
        yield from self._feedback_loop(levers_by_goal, harm)

    def _effects_on(self, lever: int, pools: list[int]) -> list[float]:
        """How far raising a lever took each of these pools towards its bound."""
        granted = self.knobs.untried * self.knobs.threshold
        if lever not in self.effects:
            return [granted] * len(pools)
        effects: Floats = self.effects[lever] * np.sign(self.bounds[self.watched])
        return [effects[self.watched.index(s)] if s in self.watched else granted for s in pools]

    def _feedback_loop(
        self, levers_by_goal: dict[int, list[int]], harm: dict[int, float]
    ) -> Steps[None]:
        """Measure each limited or goal pool in turn, and rescale one dose if it is off target."""
        knobs, opened = self.knobs, list(itertools.chain(*levers_by_goal.values()))
        for pool in itertools.cycle(self.limits + self.goals) if knobs.gain and opened else ():
            yield self.measure(pool)
            progress = max(self.progress(pool), 0.01)
            if pool in levers_by_goal:
                factor = knobs.aim / progress
                closes = knobs.trims or self.view.slots[pool, Column.BAND]
                movable = [s for s in levers_by_goal[pool] if factor < 1 or abs(self._doses[s]) < 1]
                needed = abs(progress - knobs.aim) > knobs.tolerance and (factor > 1 or closes)
                lever = min(movable, key=lambda s: abs(self._doses[s]), default=None)
            else:
                factor, needed = knobs.margin / progress, progress > knobs.margin
                lever = max(opened, key=lambda s: (harm[s] + 1) * abs(self._doses[s]))
            if needed and lever is not None:
                step = np.clip(factor**knobs.gain, 1 / _LARGEST_CORRECTION, _LARGEST_CORRECTION)
                self._doses[lever] = float(np.clip(self._doses[lever] * step, -1.0, 1.0))
                yield from self.dose(lever, self._doses[lever])
                yield from self.wait(knobs.settling)


class HillClimb(Steering):
    """Moves one lever a step at a time, and takes back any step that does not pay."""

    title = "feedback controller"
    KNOBS: ClassVar[Knobs] = {
        **Steering.KNOBS,
        "by_level": (False,),
        "step": (0.25, 0.04, 0.08, 0.15, 0.5, 1.0, -0.5, -1.0),  # the first dose
        "growth": (2.0, 1.5, 4.0, 8.0, 30.0),  # of a dose that paid
        "lag": (0, 1, 2, 3),
        "least_gain": (0.03, -9.0, -0.05, 0.0, 0.08, 0.15),  # -9: a goal is never read
        "reverses": (False, True),  # whether to try the other way after a first step that lost
        "spare_turns": (3, 1, 2, 5, 7),
        "fairness": (0.0, 0.5, 1.0),  # the weight of the goal that lags most, beside the mean's
    }
    STARTS: ClassVar[Starts] = (
        {},
        {"step": 1.0},
        {"step": -1.0, "least_gain": 0.0},
        {"step": 0.08, "growth": 30.0, "least_gain": -9},
    )

    def script(self) -> Steps[None]:
        knobs, best = self.knobs, 0.0
        for lever in self.suspect_levers():
            kept, dose = 0.0, knobs.step
            while dose != kept and best < knobs.aim and self.can_spare(knobs.spare_turns, 2):
                yield from self.dose(lever, dose)
                yield from self.wait(knobs.lag)
                reached = yield from self._measure_progress()
                if reached is not None and reached - best > knobs.least_gain:
                    best, kept, dose = reached, dose, max(-1.0, min(dose * knobs.growth, 1.0))
                elif knobs.reverses and dose == knobs.step and reached is not None:
                    dose = -dose
                else:
                    break
            yield from self.dose(lever, kept)

    def _measure_progress(self) -> Steps[float | None]:
        """The share of the way to the goals, or None if a limit is too near."""
        for pool in self.limits:
            yield self.measure(pool)
            if self.progress(pool) > self.knobs.margin:
                return None
        shares = [0.0] * len(self.goals)
        for place, goal in enumerate(self.goals if self.knobs.least_gain > -1 else ()):
            yield self.measure(goal)
            past = max(0.0, self.progress(goal) - self.knobs.aim)
            shares[place] = self.progress(goal) - past * (
                1 + bool(self.view.slots[goal, Column.BAND])
            )
        mean = sum(shares) / max(len(shares), 1)
        return float(mean + self.knobs.fairness * (min(shares, default=0.0) - mean))
