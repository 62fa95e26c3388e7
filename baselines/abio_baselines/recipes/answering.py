"""Answers that are read straight off a screen."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from abio_baselines.recipes.recipe import Knobs, Steps
from abio_baselines.recipes.screen import Screen


class ScreenAndRank(Screen):
    """Screens the levers of some subjects against one pool, and ranks them by their effect."""

    KNOBS: ClassVar[Knobs] = {
        **Screen.KNOBS,
        "untried": (0.9, 0.0, 0.5, 1.5),  # thresholds: the effect granted to a lever left untried
        "signed": (0, 1, -1),  # the way in which an effect must go to count; 0: either
    }

    def subjects(self) -> list[int]:
        return self.graph.suspects()

    def script(self) -> Steps[None]:
        return self.screen(self.levers_for(self.subjects()), self.role("harm", "target", "product"))

    def effect(self, slot: int) -> float | None:
        """What raising a slot did to the watched pool, if that was tried."""
        lever, sign = self.lever_for(slot) or (-1, 0)
        return sign * float(self.effects[lever].sum()) if lever in self.effects else None

    def strength(self, slot: int) -> float:
        if (effect := self.effect(slot)) is None:
            return float(self.knobs.untried * self.knobs.threshold)
        return float(self.knobs.signed * effect or abs(effect))


class NameTheCause(ScreenAndRank):
    """Names the candidate that moves the target most."""

    KIND = "choice"

    @classmethod
    def suits(cls, brief: Mapping[str, Any]) -> bool:
        return super().suits(brief) and bool(brief["roles"]) and not _has_word_options(brief)

    def subjects(self) -> list[int]:
        return self.candidates()

    def answer(self) -> str:
        return self.names[max(self.subjects(), key=self.strength)]


class NameTheRoutes(ScreenAndRank):
    """Names the candidates that lie after the levers which move the pool most."""

    KIND = "set"
    KNOBS: ClassVar[Knobs] = {
        **ScreenAndRank.KNOBS,
        "named": (0, 1, 2, 3, 4, 5, 6, 8),  # levers; 0: all that pass the threshold
        "each": (False, True),  # screen each candidate, and not just the suspects
        "reach": ("nearest", "any", "every"),  # which of a candidate's levers must be among them
    }

    def subjects(self) -> list[int]:
        return self.candidates() if self.knobs.each else super().subjects() or self.candidates()

    def answer(self) -> list[str]:
        levers = sorted(self.levers_for(self.subjects()), key=self.strength, reverse=True)
        passed = sum(self.strength(lever) > self.knobs.threshold for lever in levers)
        chosen = levers[: self.knobs.named or passed]

        def belongs(candidate: int) -> bool:
            verdicts = [s in chosen for s, _ in self.graph.upstream(candidate) if s in levers]
            rule = all if self.knobs.reach == "every" else any
            return bool(verdicts) and rule(verdicts[: 1 if self.knobs.reach == "nearest" else None])

        return [self.names[candidate] for candidate in self.candidates() if belongs(candidate)]


class PredictDirection(ScreenAndRank):
    """Finds what drives the target, and multiplies the signs on the way there from the change."""

    KIND = "choice"
    KNOBS: ClassVar[Knobs] = {
        **ScreenAndRank.KNOBS,
        "subjects": ("reached", "suspects", "products", "reactants"),
        "reach": (1.0, 0.3, 0.6, 1.4),  # how much of a push each arrow passes on
        "deaf": (0.03, 0.0, 0.01, 0.08, 0.2),  # the largest push that is taken to change nothing
    }

    @classmethod
    def suits(cls, brief: Mapping[str, Any]) -> bool:
        return super().suits(brief) and _has_word_options(brief)

    def script(self) -> Steps[None]:
        # By molecule, the way in which the change would push it.
        self._signs = np.ones(self.molecules)
        for changed in self.role("changed"):
            pushes = self.graph.influence(self.molecules, self.knobs.reach)[changed]
            faster = 1 if self.view.facts[0] > 1 else -1
            self._signs = faster * np.sign(pushes) * (np.abs(pushes) > self.knobs.deaf)
        return super().script()

    def subjects(self) -> list[int]:
        """The suspects, those that the change reaches, or its own ends as stand-ins for it."""
        changed, suspects = self.role("changed"), self.graph.suspects()
        if self.knobs.subjects in ("products", "reactants") and changed:
            return list(getattr(self.graph, self.knobs.subjects).get(changed[0], ()))
        return [s for s in suspects if self._signs[s] or self.knobs.subjects == "suspects"]

    def answer(self) -> str:
        up, down, neither, *_ = self.brief["answer"]["candidates"] * 3
        driver = max(self.subjects(), key=self.strength, default=None)
        if driver is None or self.strength(driver) < self.knobs.threshold:
            return str(neither)
        way = (self.effect(driver) or 1.0) * self._signs[driver]
        return str(neither if not way else up if way > 0 else down)


def _has_word_options(brief: Mapping[str, Any]) -> bool:
    """Options, which are words, come after all other slots."""
    return brief["slots"][-1] in brief["answer"]["candidates"] and brief["slots"][-1].isalpha()
