"""The experiments on which a certificate's fitters of `theorize` all work."""

from collections.abc import Iterator

import numpy as np

from abio_baselines.references.fixed_design import Experimenter, Plan
from abio_env import Intervene
from abio_env.theories import Intervention

_LOW = 0.1  # of a resting level: a population that is set to zero would never come back


class FixedDesign(Experimenter):
    """Raises one molecule in each sample and then lowers another, and measures with what is left.

    A subclass writes `theories`. Should one be rejected, it commits the next.
    """

    def theories(self) -> list[str]:
        raise NotImplementedError

    def begin(self) -> None:
        super().begin()
        self._answers: Iterator[str] | None = None

    def answer(self) -> str:
        with np.errstate(all="ignore"):
            self._answers = self._answers or iter(self.theories())
        return next(self._answers, "")

    def plan(self, purse: float, left: int) -> Plan:
        """The Measures are spread evenly over the turns without a dose."""
        names = [name for name in self.seen if name in self.caps]
        doses = self.doses(len(self.data.experiments), names) if names else {}
        steps = [Intervention(turn, d.lever, d.value, d.mode) for turn, d in doses.items()]
        steps = self.affordable(steps, purse)
        free = [turn for turn in range(self.turns) if turn not in doses]
        count = min(len(free), self.measures(steps, purse))
        plan: Plan = {
            free[(2 * index + 1) * len(free) // (2 * count)]: None for index in range(count)
        }
        return plan | {step.turn: step for step in steps}

    def doses(self, sample: int, names: list[str]) -> dict[int, Intervene]:
        """By turn. Once each molecule has been raised to its cap, it is raised half as far."""
        round_, first = divmod(sample, len(names))
        high, low = names[first], names[(round_ - 1 - first) % len(names)]
        level, half = self.caps[high] / (1 + round_ % 2), self.turns // 2
        lowered = _LOW * self.data.rest[low]
        if "modes" not in self.brief:
            raised = Intervene(high, level)  # twice, since an unseen molecule is slow to stir
            # With fewer samples than molecules, the second half raises those that are left out.
            left_out = names[self.brief["samples"]["count"] :][sample : sample + 1]
            later = [Intervene(name, self.caps[name]) for name in left_out]
            return {0: raised, 1: raised, half: later[0] if later else Intervene(low, lowered)}
        return {
            0: Intervene(high, level, "hold"),
            half - 1: Intervene(high, 0.0, "release"),
            half + 1: Intervene(low, lowered, "hold"),
        }
