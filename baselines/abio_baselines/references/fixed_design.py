"""Experiments on `theorize` that do not depend on any theory, and a linear fit to them."""

import numpy as np

from abio_baselines.context import AgentContext
from abio_baselines.scientist import Manner, Scientist
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env import Commit, Intervene
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.moves import Verb
from abio_env.lab.view import SampleStatus, Status
from abio_env.tasks.registry import get_task
from abio_env.theories import Intervention, fit

LOW = 0.05  # of a resting level: a population that is set to zero would never come back

_MEASURED = (4, 9, 2, 11, 7, 3, 5, 8, 10, 1)  # the turns of the Measures, best first

# By turn of a sample: an intervention, a molecule to measure, or None to choose one then.
Plan = dict[int, Intervention | str | None]


class Experimenter(Scientist):
    """Runs a fixed design. A subclass writes `answer`, from `self.data`.

    Each sample begins with another molecule raised, or held where the lab can, and has a second
    dose halfway. The rest of its share of the budget goes on Measures.
    """

    def __init__(self, context: AgentContext, manner: Manner = "reference") -> None:
        if get_task(context.task).name != "theorize":
            raise ValueError("this agent plays theorize only")
        super().__init__(context, manner)

    def begin(self) -> None:
        self.seen, self.turns = list(self.data.rest), int(self.brief["samples"]["turns"])
        self.prices = {mode: terms["cost"] for mode, terms in self.brief.get("modes", {}).items()}
        self.prices["set"] = self.brief["costs"]["intervene"]
        self.caps = {each["name"]: each["cap"] for each in self.brief["levers"]}
        self.raised, self._lowered, self._measured = (dict.fromkeys(self.seen, 0) for _ in range(3))
        self._plan: Plan | None = None
        self._held: str | None = None

    def decide(self) -> Experiment | Intervene | Commit:
        turn = int(self.turns - self.view.status[SampleStatus.TURNS_LEFT])
        fresh = [slot for slot in self.levers() if self.names[slot] == SAMPLE]
        if self.must_answer or (turn == self.turns and (not fresh or self.manner == "watcher")):
            return Commit(self.answer())
        if turn == self.turns:
            self._plan = self._held = None
            return Experiment(Verb.INTERVENE, fresh[0], 1.0)
        if self._plan is None:
            self._plan = {} if self.manner == "watcher" else self.plan(*self._purse())
        if isinstance(step := self._plan.get(turn), Intervention):
            # A lever that is irreversible may have left the last hold in place.
            is_free = step.mode == "set" or self._held in (None, step.molecule)
            if step.molecule in self.dosable and is_free:
                self.raised[step.molecule] += step.value > self.data.rest[step.molecule]
                if step.mode != "set":
                    self._held = None if step.mode == "release" else step.molecule
                return Intervene(step.molecule, step.value, step.mode)
        elif turn in self._plan and self.measurable:
            return Experiment(Verb.MEASURE, self.names.index(step or self._probe()))
        return WAIT

    def plan(self, purse: float, left: int) -> Plan:
        """For this sample, with `left` more to come.

        A tinkerer spends the same, at random times and on random doses and probes.
        """
        steps = self.affordable(self._doses(left), purse)
        free = [
            turn for turn in _MEASURED if turn < self.turns and all(s.turn != turn for s in steps)
        ]
        plan: Plan = dict.fromkeys(free[: self.measures(steps, purse)])
        if self.manner != "tinkerer":
            return plan | {step.turn: step for step in steps}
        turns = iter(self.random.permutation(self.turns).tolist())
        plan = {
            next(turns): str(self.random.choice(self.measurable)) for _ in plan if self.measurable
        }
        for step, turn in zip(steps, turns, strict=False):
            name = str(self.random.choice(self.dosable))
            plan[turn] = Intervention(
                turn, name, self.random.uniform(0, self.caps[name]), step.mode
            )
        return plan

    @property
    def dosable(self) -> list[str]:
        return [self.names[slot] for slot in self.levers() if self.names[slot] in self.raised]

    @property
    def measurable(self) -> list[str]:
        return [self.names[slot] for slot in self.probes()]

    def affordable(self, steps: list[Intervention], purse: float) -> list[Intervention]:
        spent = np.cumsum([self.prices[step.mode] for step in steps])
        return steps[: np.count_nonzero(spent <= purse + 1e-9)]

    def measures(self, steps: list[Intervention], purse: float) -> int:
        """How many the purse can still pay for."""
        purse -= sum(self.prices[step.mode] for step in steps)
        return int(min(self.turns, purse / (self.brief["costs"]["measure"] or 1e-9) + 1e-9))

    def _doses(self, left: int) -> list[Intervention]:
        names = sorted(self.dosable, key=self.raised.__getitem__)

        def high(turn: int) -> Intervention:
            name = names.pop(0)
            return Intervention(turn, name, self.caps[name])

        def low(turn: int) -> Intervention:
            names.remove(name := min(reversed(names), key=self._lowered.__getitem__))
            self._lowered[name] += 1
            return Intervention(turn, name, LOW * self.data.rest[name])

        if not names:
            return []
        # A hold or a second dose, since a slow unseen molecule takes a while to stir.
        lowers = "hold" in self.prices and self.raised[names[0]] > 0
        first = low(0) if lowers else high(0)
        steps = (
            [first._replace(mode="hold")]
            if "hold" in self.prices
            else [first, first._replace(turn=1)]
        )
        behind = sum(not self.raised[name] for name in names) > left
        return [*steps, (high if lowers or behind else low)(self.turns // 2)] if names else steps

    def _purse(self) -> tuple[float, int]:
        """This sample's share of the budget, and the samples that will follow it."""
        left, dose = int(self.view.status[SampleStatus.SAMPLES_LEFT]), self.prices["set"]
        money = self.view.status[Status.BUDGET_LEFT]
        while left and money < (3 * left + 2) * dose:  # a sample is not worth fetching undosed
            left -= 1
        return float(money - left * dose) / (left + 1), left

    def _probe(self) -> str:
        """Far from rest a reading says most, unless that molecule is held or has had its share."""

        def merit(name: str) -> float:
            level = self.view.readings[self.names.index(name)] / self.data.rest[name]
            return float(
                abs(np.log((level + 0.2) / 1.2)) * (name != self._held) / (1 + self._measured[name])
            )

        self._measured[name := max(self.measurable, key=merit)] += 1
        return name


class Linear(Experimenter):
    """On `theorize`, fits a linear model to a fixed design."""

    def answer(self) -> list[str]:
        data, rate, lines = self.data, 0.4 / self.brief["clock"]["turn_length"], []
        offsets = [f"({name}/{level} - 1)" for name, level in data.rest.items()]
        for i, (name, level) in enumerate(data.rest.items()):
            terms = " + ".join(f"k{i}_{j}*{offset}" for j, offset in enumerate(offsets))
            lines.append(f"{name}' = {level * rate:.6g}*({terms})")
            lines += [f"k{i}_{j} = {-(i == j)}" for j in range(len(offsets))]
        # The model's own error is far larger than the readings'.
        result = fit(lines, data.rest, data.experiments, 0.3, floor=data.floor, at_rest=True)
        return result.theory.splitlines()
