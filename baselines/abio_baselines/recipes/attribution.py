"""Attribute the harm's rises to the suspects' rises, by greedy least squares."""

from typing import ClassVar

import numpy as np

from abio_baselines.recipes.recipe import Knobs, Recipe, Starts, Steps
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb


class AttributeHarm(Recipe):
    """Doses the levers that reach most suspects, and names all that flows into the best fits."""

    KIND, title = "set", "dose and blame"
    KNOBS: ClassVar[Knobs] = {
        "dose": (1.0, 0.5, -1.0),
        "lag": (2, 0, 1, 3),  # turns between a dose and its Measure
        "group": (1, 2),  # levers that are dosed before each Measure
        "swing": (0.12, 0.06, 0.09, 0.16, 0.22),  # the harm's shift, over a guilty suspect's
        "carry": (0.3, 0.0, 0.15, 0.5),  # of the suspects' last shifts, since the harm lags
        "novelty": (1.0, 0.0, 0.3, 3.0),  # how much a suspect that has moved already counts less
        "named": (2, 1, 3, 4),  # suspects
        "breadth": (0.0, 0.0003, 0.001, 0.003),  # the favour shown for each molecule upstream
    }
    STARTS: ClassVar[Starts] = ({}, {"lag": 1}, {"breadth": 0.001})

    def script(self) -> Steps[None]:
        self._suspects = suspects = self.graph.suspects()
        self._rises: list[Floats] = [np.zeros(len(suspects) + 1)]  # by Measure; the harm's is last
        watched, filtered = self.role("harm", "target"), np.zeros(len(suspects))
        for step in self._experiments(watched[0]) if suspects and watched else ():
            yield step
            shifts = self.view.expected[suspects] / self.usual[suspects] - 1.0
            filtered = self.knobs.carry * filtered + (1 - self.knobs.carry) * shifts
            if step.verb == Verb.MEASURE:
                self._rises.append(np.append(filtered, self.shifts()[watched[0]]))

    def answer(self) -> list[str]:
        changes = np.diff(self._rises, axis=0)
        expected, unexplained = self.knobs.swing * changes[:, :-1], changes[:, -1]
        sources = [self.graph.sources(suspect) for suspect in self._suspects]
        favour, named = self.knobs.breadth * np.array([len(each) for each in sources]), set[int]()
        for _ in range(min(self.knobs.named, len(sources))):
            likeliest = ((2 * unexplained @ expected - (expected**2).sum(axis=0)) + favour).argmax()
            unexplained, favour[likeliest] = unexplained - expected[:, likeliest], -np.inf
            named |= sources[likeliest]
        return [self.names[each] for each in self.candidates() if each in named]

    def _experiments(self, watched: int) -> Steps[None]:
        pushes = np.abs(self.graph.influence(self.molecules, 1.0)[:, self._suspects])
        moved = np.zeros(len(self._suspects))
        while len(self.probes()):
            for _ in range(self.knobs.group):
                priorities = np.sqrt(pushes) @ np.exp(-self.knobs.novelty * moved)
                if levers := [lever for lever in self.levers() if lever not in self.settings]:
                    lever = int(max(levers, key=priorities.__getitem__))
                    moved += np.sqrt(pushes[lever])
                    yield from self.dose(lever, self.knobs.dose)
            yield from self.wait(self.knobs.lag)
            yield self.measure(watched)
