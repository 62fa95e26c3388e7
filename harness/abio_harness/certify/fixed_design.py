"""The experiments on which a certificate's fitters of `theorize` all work."""

from collections.abc import Iterator

import numpy as np

from abio_baselines.typed_agent import WAIT, Experiment, TypedAgent
from abio_env import Commit, Intervene
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.moves import Verb
from abio_env.lab.view import Status

_LOW = 0.1  # of a resting level: a population that is set to zero would never come back

Step = Experiment | Intervene


class FixedDesign(TypedAgent):
    """Raises one molecule in each sample and then lowers another, and measures with what is left.

    A subclass writes `theories`. Should one be rejected, it commits the next.
    """

    def theories(self) -> list[str]:
        raise NotImplementedError

    def begin(self) -> None:
        self.turns: int = self.brief["samples"]["turns"]
        self.caps = {each["name"]: each["cap"] for each in self.brief["levers"]}
        self._measured = np.zeros(len(self.data.rest))
        self._steps, self._answers = self._experiments(), self._commits()

    def decide(self) -> Step | Commit:
        step = None if self.must_answer else next(self._steps, None)
        return step or next(self._answers, Commit(""))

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

    def _commits(self) -> Iterator[Commit]:
        with np.errstate(all="ignore"):
            theories = self.theories()
        yield from map(Commit, theories)

    def _experiments(self) -> Iterator[Step]:
        names = [name for name in self.data.rest if name in self.caps]
        count = self.brief["samples"]["count"] if SAMPLE in self.caps else 1
        fetch = Intervene(SAMPLE, 1.0)
        for sample in range(count):
            if sample and not self._allows(fetch):
                return
            yield from [fetch] * bool(sample)
            doses = self.doses(sample, names) if names else {}
            purse = (self._money + self._price(fetch)) / (count - sample) - self._price(fetch)
            yield from self._sample(doses, purse - sum(map(self._price, doses.values())))

    def _sample(self, doses: dict[int, Intervene], purse: float) -> Iterator[Step]:
        """The Measures that the purse buys are spread evenly over the turns without a dose."""
        free, held = [turn for turn in range(self.turns) if turn not in doses], None
        price = max(self.brief["costs"]["measure"], 1e-9)
        number = int(min(len(free), max(purse, 0) / price + 1e-9))
        measured = {free[(2 * index + 1) * len(free) // (2 * number)] for index in range(number)}
        for turn in range(self.turns):
            dose = doses.get(turn)
            if dose and self._allows(dose) and (dose.mode == "release") == bool(held):
                held = dose.lever if dose.mode in ("hold", "feed") else None
                yield dose
            else:
                yield self._measure(held) if turn in measured else WAIT

    def _price(self, dose: Intervene) -> float:
        offer = self.brief.get("modes", {}).get(dose.mode)
        return float(offer["cost"] if offer else self.brief["costs"]["intervene"])

    def _allows(self, dose: Intervene) -> bool:
        return self._price(dose) <= self._money and self.view.caps[self.names.index(dose.lever)] > 0

    @property
    def _money(self) -> float:
        return float(self.view.status[Status.BUDGET_LEFT])

    def _measure(self, held: str | None) -> Experiment:
        """Far from rest a reading says most, unless that molecule has had its share."""
        slots = [self.names.index(name) for name in self.data.rest]
        levels = self.view.readings[slots] / list(self.data.rest.values())
        merit = np.abs(np.log((levels + 0.2) / 1.2)) / (1 + self._measured)
        which = int((merit * [name != held for name in self.data.rest]).argmax())
        self._measured[which] += 1
        return Experiment(Verb.MEASURE, slots[which])
