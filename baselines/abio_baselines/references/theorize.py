"""Search for the equations that fit, and run the experiments on which rival theories disagree."""

import contextlib
import math
from typing import Literal

import numpy as np

from abio_baselines.context import AgentContext
from abio_baselines.inference.theorist import design, priors
from abio_baselines.inference.theorist.model import Layout
from abio_baselines.inference.theorist.search import Search
from abio_baselines.references.fixed_design import LOW, Experimenter, Plan
from abio_baselines.scientist import Manner, reference_for
from abio_env.theories import Intervention, Protocol, TheoryError
from abio_env.theories.fitting.batch import Series
from abio_env.theories.fitting.data import read_series
from abio_env.theories.notation import read_theory
from abio_env.theories.protocol import Schedule
from abio_env.theories.screening import check_integrable

Design = Literal["chosen", "fixed"]

_LEAST_NOISE = 0.003  # what the integrator can match
_OPENING = 3  # samples of the fixed design, before there is enough to go on
_EARLY_EFFORT = 0.4  # the share that is spent before the last sample
_TRIALS = 40  # random experiments, of which one is chosen


@reference_for("theorize")
class Theorist(Experimenter):
    """Does a fixed amount of work, of about `effort` CPU seconds, or less if that explains all."""

    def __init__(
        self,
        context: AgentContext,
        manner: Manner = "reference",
        effort: float = 10.0,
        design: Design = "chosen",
    ) -> None:
        if not (isinstance(effort, int | float) and 0 < effort < math.inf):
            raise ValueError(f"effort must be a positive number, not {effort!r}")
        if design not in ("chosen", "fixed"):
            raise ValueError(f"design is chosen or fixed, not {design!r}")
        super().__init__(context, manner)
        self._effort, self._chooses = effort, design == "chosen" and manner == "reference"

    def prior(self) -> priors.Prior:
        return priors.textbook()

    def begin(self) -> None:
        super().begin()
        self._rest, self._spent = np.array(list(self.data.rest.values())), 0.0
        self._length = self.brief["clock"]["turn_length"]
        self.search = Search(self._rest, self.data.floor, self.prior(), self.random)

    @np.errstate(all="ignore")
    def plan(self, purse: float, left: int) -> Plan:
        if not (self._chooses and self.dosable and len(self.data.experiments) >= _OPENING):
            return super().plan(purse, left)
        effort = max(_EARLY_EFFORT * self._effort - self._spent, self._effort / 50) / (left + 1)
        self._spent += self.search.improve(self._series(), effort, rough=True)
        trials = [self.affordable(self._trial(left), purse) for _ in range(_TRIALS)]
        protocols = [Protocol(turns=self.turns, interventions=steps) for steps in trials]
        schedules = [self._relative(protocol.schedule(self.seen)) for protocol in protocols]
        covariances, effort = design.covariances(self.search, schedules)
        self._spent += effort
        noise = [max(self.brief["noise"][kind], _LEAST_NOISE) for kind in ("free", "measure")]
        options, probes = [], np.isin(self.seen, self.measurable)
        for steps, covariance in zip(trials, covariances, strict=True):
            free = ~np.isin(range(self.turns), [step.turn for step in steps])
            count = self.measures(steps, purse)
            options.append(
                (*design.measures(covariance, np.outer(free, probes), count, *noise), steps)
            )
        _, measured, steps = max(options, key=lambda option: option[0])
        plan: Plan = {turn: self.seen[which] for turn, which in measured.items()}
        return plan | {step.turn: step for step in steps}

    @np.errstate(all="ignore")
    def answer(self) -> list[str]:
        if self.data.experiments:
            self.search.improve(self._series(), max(self._effort - self._spent, self._effort / 4))
        for rival in self.search.rivals:
            lines = Layout(rival.model, self._rest).written(self.seen, self._length)
            with contextlib.suppress(TheoryError):
                check_integrable(
                    read_theory("\n".join(lines)), self.data.rest, self.turns, self._length
                )
                return lines
        return Layout(self.search.blank, self._rest).written(self.seen, self._length)

    def _series(self) -> list[Series]:
        """In resting levels and turns. The noise has a mean of 1, and so a lower median."""
        errors = [
            {k: np.maximum(v, _LEAST_NOISE) for k, v in each.items()} for each in self.data.noise
        ]
        return [
            Series(
                lengths / self._length,
                self._relative(schedule),
                readings / self._rest * np.exp(noise**2 / 2),
                noise,
            )
            for lengths, schedule, readings, noise in read_series(
                self.data.experiments, errors, self.seen, []
            )
        ]

    def _relative(self, schedule: Schedule) -> Schedule:
        doses, held, feed = schedule
        return Schedule(doses / self._rest, held, feed * self._length / self._rest)

    def _trial(self, left: int) -> list[Intervention]:
        """A random experiment.

        No rival can know what a molecule does before it has been raised, so that comes first.
        """
        random, names = self.random, self.dosable
        new = random.permutation([name for name in names if not self.raised[name]]).tolist()
        new = new[: math.ceil(len(new) / (left + 1))]
        later = random.permutation(np.arange(1, self.turns - 2)).tolist()
        turns, held = [0, *sorted(later[: max(len(new) - 1, random.integers(3))])], None
        steps: list[Intervention] = []
        for turn in turns:
            name = (
                steps[-1].molecule if steps and random.random() < 0.3 else str(random.choice(names))
            )
            rest, cap = self.data.rest[name], self.caps[name]
            value = random.choice(
                [cap, LOW * rest, random.uniform(rest / 3, cap)], p=[0.45, 0.3, 0.25]
            )
            if new:
                name, value = new[-1], self.caps[new.pop()]
            step = Intervention(turn, name, float(value))
            if name == held and random.random() < 0.6:
                step, held = step._replace(value=0.0, mode="release"), None
            elif name == held or ("hold" in self.prices and not held and random.random() < 0.7):
                step, held = step._replace(mode="hold"), name
            steps.append(step)
        return steps
