"""Stir and correlate: move many suspects at once, and see which one the watched pool follows."""

from typing import ClassVar

import numpy as np

from abio_baselines.recipes.answering import NameTheCause, PredictDirection
from abio_baselines.recipes.recipe import Knobs, Starts, Steps
from abio_baselines.recipes.screen import Screen
from abio_baselines.recipes.steering import ScreenAndSteer
from abio_env.arrays import Floats


class Correlation(Screen):
    """A screen whose effects are each suspect's posterior chance of having moved the pool."""

    title = "stir and correlate"
    KNOBS: ClassVar[Knobs] = {
        **dict.fromkeys(("group", "undo", "enough"), (None,)),  # which it has no use for
        "by_level": (False,),  # so that what it finds can be held by a rate
        "pulses": (True, False),  # stir by molecules' levels, not by rates
        "stirs": (2, 1, 3, 4),
        "dose": (1.0, -1.0, 0.5),
        "alternates": (False, True),  # whether every other dose is the opposite
        "gap": (0, 1, 2),  # turns after each Measure
        "lag": (1, 0, 2, 3, 4),
        "measures": (2, 1, 3, 4),
        "from_model": (True, False),  # follow the suspects' expected levels, not their readings
        "carry": (0.5, 0.0, 0.3, 0.65),  # of what follows a suspect, at each of two stages
        "steepness": (2.5, 0.7, 1.5, 4.0),  # of a response, before it levels off
        "swing": (0.8, 0.45, 0.6, 1.0, 1.2),  # of the pool, for a suspect's full response
        "slack": (0.2, 0.05, 0.1, 0.4),  # how loosely the pool may follow, beside the noise
        "reach": (1.0, 0.3, 0.6, 1.4),  # how much of a push each arrow passes on
    }
    STARTS: ClassVar[Starts] = ({}, {"pulses": False, "lag": 2}, {"gap": 1})

    def screen(self, levers: list[int], watched: list[int]) -> Steps[None]:
        self.watched, self.effects = watched, {}
        self._suspects = self.graph.suspects()
        if not self._suspects or not watched:
            return
        self._filtered = np.zeros((2, len(self._suspects)))
        self._misfits = np.zeros((2, len(self._suspects)))  # if it raises the pool, or lowers it
        for step in self._perturb():
            yield step
            self._compare()

    def _perturb(self) -> Steps[None]:
        """Each time, pull the lever on whose result the likeliest suspects disagree most."""
        knobs = self.knobs
        pushes = self.graph.influence(self.molecules, knobs.reach)[:, self._suspects]
        pushes = np.tanh(knobs.steepness * pushes)
        levers = [each for each in self.levers() if (each < self.molecules) == knobs.pulses]
        for number in range(knobs.stirs):
            if not levers or not self.has_time():
                return
            raising, lowering = self._posterior()
            spread = pushes**2 @ (raising + lowering) - (pushes @ (raising - lowering)) ** 2
            lever = max(levers, key=spread.__getitem__)
            levers.remove(lever)
            yield from self.dose(int(lever), knobs.dose * (-1) ** (number * knobs.alternates))
            yield from self.wait(knobs.lag)
            for _ in range(knobs.measures):
                yield self.measure(self.watched[0])
                yield from self.wait(knobs.gap)

    def _compare(self) -> None:
        knobs, view, pool = self.knobs, self.view, self.watched[0]
        levels = (view.expected if knobs.from_model else view.readings)[self._suspects]
        response = np.tanh(knobs.steepness * self._logs(levels, self._suspects))
        for filtered in self._filtered:
            response = filtered[:] = knobs.carry * filtered + (1 - knobs.carry) * response
        moved = np.tanh(self._logs(view.readings[[pool]], [pool]))
        gaps = moved - knobs.swing * np.outer([1, -1], response)
        self._misfits += gaps**2 / (view.noise[pool] ** 2 + knobs.slack**2)
        posterior = self._posterior()
        for suspect, share, rises in zip(
            self._suspects, posterior.sum(axis=0), posterior[0] > posterior[1], strict=True
        ):
            if found := self.lever_for(suspect):
                effect = share * found[1] * (1 if rises else -1)
                self.effects[found[0]] = np.full(len(self.watched), effect)

    def _posterior(self) -> Floats:
        weights = np.exp((self._misfits.min() - self._misfits) / 2)
        return np.asarray(weights / weights.sum())

    def _logs(self, levels: Floats, molecules: list[int]) -> Floats:
        return np.asarray(np.log(np.maximum(levels / self.usual[molecules], 0.1)))


class CorrelateToCause(Correlation, NameTheCause):
    KNOBS: ClassVar[Knobs] = {**NameTheCause.KNOBS, **Correlation.KNOBS}


class CorrelateAndPredict(Correlation, PredictDirection):
    KNOBS: ClassVar[Knobs] = {**PredictDirection.KNOBS, **Correlation.KNOBS}


class CorrelateAndSteer(Correlation, ScreenAndSteer):
    KNOBS: ClassVar[Knobs] = {
        **ScreenAndSteer.KNOBS,
        **Correlation.KNOBS,
        "watch": ("goals",),
        "opened": (1,),
        "others": (None, 0.0),
        "opening": (0.15, 0.07, 0.1, 0.22, 0.3, 0.5, 1.0),
        "spare_moves": (1, 0, 2),
    }
    STARTS: ClassVar[Starts] = (*Correlation.STARTS, {"measures": 1, "lag": 2, "patience": 3})
