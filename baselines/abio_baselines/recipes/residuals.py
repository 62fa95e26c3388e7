"""Fault isolation: name the candidate whose signature best matches the residuals.

A residual is the logarithm of a reading over the model's expected level.
"""

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from abio_baselines.recipes.recipe import Knobs, Recipe, Starts, Steps
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb

_NOISE_FLOOR = 0.02


class MatchResiduals(Recipe):
    """Measures the largest and least known residuals, and may test a candidate by repairing it."""

    KIND, title = "choice", "survey and blame"
    KNOBS: ClassVar[Knobs] = {
        "lag": (0, 1, 2, 3),  # turns before the first Measure
        "pulses": (0, 1, 2, 3, 5, 8),  # of the likeliest candidates, before the survey
        "dose": (1.0, -1.0),
        "fading": (0.85, 1.0, 0.6, 0.3),  # what is left of a reading's weight a turn later
        "doubt": (8.0, 2.0, 4.0, 16.0, 40.0),  # the weight of the belief that nothing has moved
        "curiosity": (0.5, 0.0, 0.2, 1.0, 2.0),  # for a molecule about which little is known
        "products": (0.5, 0.0, 0.25, 0.75, 1.0, 1.5),  # their weight, beside the reactants' 1
        "beyond": (0.0, 0.15, 0.3, 0.6),  # that of the products' products, beside theirs
        "rivals": (0.0, 0.15, 0.3, 0.6),  # that of what else the reactants make
        "spread": (0.5, 0.0, 0.25, 1.0),  # the power of a pattern's size that divides its match
        "repairs": (0, 1, 2, 3),  # of the likeliest candidates, to see whether the residual goes
        "survey": (3, 1, 2, 4, 6, 8),  # Measures before each repair
        "repair": (0.0, -1.0),  # its dose: back to the usual rate, or a knockout
        "healing": (2, 0, 1, 3, 4),  # turns that it is given
        "healed": (0.5, 0.3, 0.7, 0.9),  # the most that may then be left of the residual
    }
    STARTS: ClassVar[Starts] = (
        {},
        {"lag": 2},
        {"lag": 2, "repairs": 1, "survey": 6},
        {"lag": 2, "repairs": 1, "survey": 6, "products": 1.0, "rivals": 0.15, "spread": 0.25},
    )

    @classmethod
    def suits(cls, brief: Mapping[str, Any]) -> bool:
        return super().suits(brief) and not brief["slots"][-1].isalpha()

    def script(self) -> Steps[None]:
        self._patterns = np.array([self._pattern(slot) for slot in self.candidates()])
        self._weights, self._sums = np.zeros((2, self.molecules))
        self._cleared = np.zeros(len(self._patterns), bool)
        for step in self._experiments():
            yield step
            noise, usual = self.view.noise, self.usual[: self.molecules]
            expected = np.where(self.view.expected > 0, self.view.expected, usual)
            faint = np.maximum(self.floors, _NOISE_FLOOR * usual)
            ratios = np.maximum(self.view.readings, faint) / np.maximum(expected, faint)
            precision = (noise > 0) / np.maximum(noise, _NOISE_FLOOR) ** 2
            self._weights = self.knobs.fading * self._weights + precision
            self._latest = np.log(ratios) + noise**2 / 2
            self._sums = self.knobs.fading * self._sums + precision * self._latest

    def answer(self) -> str:
        return self.names[self.candidates()[self._match_scores().argmax()]]

    def _experiments(self) -> Steps[None]:
        untried = np.ones(len(self._patterns))
        for _ in range(self.knobs.pulses):
            place = int(((self._match_scores() + 1) * untried).argmax())
            untried[place], candidate = 0.0, self.candidates()[place]
            pulsed = self.graph.reactants.get(candidate) or [candidate]
            yield from self.dose(pulsed[0], self.knobs.dose)
        yield from self.wait(self.knobs.lag)
        for _ in range(self.knobs.repairs):
            yield from itertools.islice(self._survey(), self.knobs.survey)
            if (yield from self._try_repair(int(self._match_scores().argmax()))):
                return
        yield from self._survey()

    def _try_repair(self, place: int) -> Steps[bool]:
        """Set a candidate's rate, which replaces any fault in it, and see if the residual goes."""
        candidate, residuals = self.candidates()[place], self._residuals()
        if candidate not in self.levers() or not self.can_spare(self.knobs.healing + 2, 1):
            return False
        worst, before = int(np.abs(residuals).argmax()), (self._weights, self._sums)
        yield Experiment(Verb.INTERVENE, candidate, self.dosed(candidate, self.knobs.repair))
        yield from self.wait(self.knobs.healing)
        yield self.measure(worst)
        healed = abs(self._latest[worst]) < self.knobs.healed * abs(residuals[worst])
        self._cleared[place] = not healed
        if healed:
            self._weights, self._sums = before  # in which it was the likeliest
        return bool(healed)

    def _survey(self) -> Steps[None]:
        while len(probes := self.probes()):
            sd = (self._weights + self.knobs.doubt) ** -0.5
            leaders = np.abs(self._patterns[np.argsort(-self._match_scores())[:3]]).sum(axis=0)
            priorities = sd * (np.abs(self._residuals()) + sd + self.knobs.curiosity * leaders)
            yield self.measure(int(probes[priorities[probes].argmax()]))

    def _residuals(self) -> Floats:
        return np.asarray(self._sums / (self._weights + self.knobs.doubt))

    def _match_scores(self) -> Floats:
        sizes = (self._patterns**2) @ (self._weights / (self._weights + self.knobs.doubt))
        matches = np.abs(self._patterns @ self._residuals()) / (sizes + 0.1) ** self.knobs.spread
        return np.where(self._cleared, 0.0, matches)

    def _pattern(self, slot: int) -> Floats:
        """By molecule, its residual's sign and weight if this slot were too fast or too full."""
        pattern, graph, knobs = np.zeros(self.molecules), self.graph, self.knobs
        if slot < self.molecules:
            pattern[slot] = 1.0
        for ends, weight, onward in (
            (graph.reactants, -1.0, knobs.rivals),
            (graph.products, knobs.products, knobs.beyond),
        ):
            for end in ends.get(slot, ()):
                pattern[end] += weight
                for reaction, sign in graph.forward[end]:
                    pattern[graph.products[reaction]] += weight * onward * sign * (reaction != slot)
        return pattern
