"""Trying levers, singly or in groups, to see which of them move a few watched pools."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from abio_baselines.recipes.recipe import Knobs, Recipe, Starts, Steps
from abio_env.arrays import Floats

EVERY = 99  # as a knob's setting: no limit


class Screen(Recipe):
    """One factor at a time; a knockout screen at a dose of -1; group testing if `group` > 1."""

    KNOBS: ClassVar[Knobs] = {
        "dose": (1.0, 0.5, 0.25, 0.12, 0.06, 0.03, -0.5, -1.0),
        "by_level": (False, True),  # pulse molecules, where it could set rates
        "group": (1, 2, 3, 4),
        "lag": (0, 1, 2, 3),  # turns between a dose and its reading
        "measures": (1, 0, 2),  # of each pool after each dose
        "threshold": (0.15, 0.02, 0.04, 0.07, 0.1, 0.22, 0.33, 0.5),  # in resting levels
        "carry": (1.0, 0.6, 0.3, 0.0),  # how much of the last reading's shift is taken to remain
        "from_model": (False, True),
        "undo": ("never", "hits", "misses", "always"),
        "enough": (EVERY, 1, 2, 3),  # hits on a pool, after which it is no longer watched
    }
    STARTS: ClassVar[Starts] = (
        {},
        {"dose": -1.0},
        {"group": 2},
        {"by_level": True},
        {"lag": 2, "threshold": 0.07},
        {"lag": 2, "threshold": 0.07, "dose": -1.0},
    )

    watched: list[int]
    effects: dict[int, Floats]  # by lever and watched pool: the shift that raising it caused

    @property
    def title(self) -> str:  # type: ignore[override]
        if self.knobs.group > 1:
            return "bisect"
        return "knock out and look" if self.knobs.dose == -1 else "pilot and threshold"

    def lever_for(self, slot: int) -> tuple[int, int] | None:
        """The nearest lever that drives a slot, and whether it raises or lowers it."""
        levers = [pair for pair in self.graph.upstream(slot) if self.view.caps[pair[0]]]
        preferred = [pair for pair in levers if (pair[0] < self.molecules) == self.knobs.by_level]
        return next(iter(preferred + levers), None)

    def levers_for(self, slots: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(found[0] for slot in slots if (found := self.lever_for(slot))))

    def screen(self, levers: list[int], watched: list[int]) -> Steps[None]:
        self.watched, self.effects = watched, {}
        self._before = np.zeros(len(watched))
        for start in range(0, len(levers), self.knobs.group):
            if not self.has_time() or not self._unsettled().any():
                return
            group = levers[start : start + self.knobs.group]
            before = self._before
            yield from self._narrow(group, (yield from self._toggle(group)))
            undone = [lever for lever in group if self._is_undone(lever)]
            for lever in undone:
                yield from self.dose(lever, 0.0)
            if undone:
                kept = [self.effects[lever] for lever in group if self.settings.get(lever)]
                self._before = before + np.sign(self.knobs.dose) * sum(kept)

    def has_time(self) -> bool:
        return True

    def hits(self, effect: Floats) -> Floats:
        """By watched pool, 1 if this effect counts."""
        return np.asarray(np.abs(effect) > self.knobs.threshold, float)

    def _unsettled(self) -> Floats:
        found = sum(map(self.hits, self.effects.values()), np.zeros(len(self.watched)))
        return np.asarray(found < self.knobs.enough, float)

    def _narrow(self, group: list[int], effect: Floats) -> Steps[None]:
        """Share a group's effect among its levers, by halves for as long as it is a hit."""
        self.effects |= dict.fromkeys(group, effect / len(group))
        if len(group) > 1 and self.hits(effect).any() and self.has_time():
            first, second = group[: len(group) // 2], group[len(group) // 2 :]
            part = yield from self._toggle(first)
            self.effects |= dict.fromkeys(second, (effect - part) / len(second))
            yield from self._narrow(first, part)
            yield from self._narrow(second, effect - part)

    def _toggle(self, group: list[int]) -> Steps[Floats]:
        """Dose these levers, or put them back if they are dosed, and give their joint effect."""
        is_dosed = bool(self.settings.get(group[0]))
        for lever in group:
            yield from self.dose(lever, 0.0 if is_dosed else self.knobs.dose)
        yield from self.wait(self.knobs.lag)
        unsettled, before = self._unsettled(), self.knobs.carry * self._before
        after = np.where(unsettled, self.shifts(self.knobs.from_model)[self.watched], before)
        for place in unsettled.nonzero()[0] if self.knobs.measures else ():
            readings = []
            for _ in range(self.knobs.measures):
                yield self.measure(self.watched[place])
                readings.append(self.shifts(self.knobs.from_model)[self.watched[place]])
            after[place] = sum(readings) / len(readings)
        self._before = after
        return np.asarray((after - before) * np.sign(self.knobs.dose) * (-1 if is_dosed else 1))

    def _is_undone(self, lever: int) -> bool:
        verdict = "hits" if self.hits(self.effects[lever]).any() else "misses"
        return bool(self.settings.get(lever)) and self.knobs.undo in (verdict, "always")
