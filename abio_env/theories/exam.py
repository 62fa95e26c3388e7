"""The exam: secret experiments that go beyond an agent's own, and a theory's skill on each."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Flags, Floats
from abio_env.chemistry import rng
from abio_env.compiled import kernel
from abio_env.theories.limits import for_prediction, for_turns
from abio_env.theories.notation import Theory
from abio_env.theories.protocol import Intervention, Protocol, Schedule
from abio_env.theories.simulation import Simulator

DIGITS = 7  # in a secret number: no honest text holds it by chance, so the audit can look for it
EXPERIMENTS = 16  # shared evenly among the kinds
LONG = 3  # the length of version 1's long experiments, in samples
_DRAWS = 12  # tries at drawing an experiment that the null does not explain
_TELLING = 0.25  # the null's error that is enough, summed over molecules; well above noise
_NULL_RATES = np.geomspace(1e-4, 100.0, 97)  # in a turn
_TOLERANCE = 1e-5  # of version 1's integration: a thousandth of the least error that counts
_INFLUENCE = 0.01  # of a resting level in a turn: a smaller change is no influence


class Specimen(NamedTuple):
    """What an exam is set on."""

    rest: Mapping[str, float]  # of the seen molecules
    floor: float  # these two as multiples of a resting level
    cap: float
    turns: int
    turn_length: float

    def logs(self, course: Floats) -> Floats:
        """The seen molecules' log(level + floor) after each turn."""
        rest = np.array(list(self.rest.values()))
        levels = np.clip(course[..., 1:, : len(rest)], 0.0, 1e300)
        logs: Floats = np.log(levels + self.floor * rest)
        return logs


class Question(NamedTuple):
    kind: str
    protocol: Protocol
    schedule: Schedule  # the same, in the order of the seen molecules
    truth: Floats  # by turn and seen molecule
    null_error: float


def secret_number(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")


def skills(relative_errors: Floats) -> Floats:
    """From 0 at the null's error to 1 at a tenth of it."""
    earned: Floats = np.log10(1 / relative_errors.clip(0.1, 1.0))
    return earned.round(12)  # so that the null itself scores exactly 0


@kernel
def _gap(level: float, true: float, floor: float) -> float:
    return abs(math.log((min(max(level, 0.0), 1e300) + floor) / (max(true, 0.0) + floor)))


@kernel
def _add_errors(predicted: Floats, truth: Floats, floors: Floats, errors: Floats) -> None:
    for turn in range(1, len(truth)):
        for each in range(len(floors)):
            gap = _gap(predicted[turn, each], truth[turn, each], floors[each])
            errors[each] += gap / (len(truth) - 1)


@kernel
def _null_error(
    doses: Floats,
    held: Flags,
    feed: Floats,
    turn_length: float,
    truth: Floats,
    rest: Floats,
    floors: Floats,
) -> float:
    """Each molecule relaxes to rest by itself, at the rate that suits this experiment best."""
    total = 0.0
    for each in range(len(rest)):
        least = math.inf
        for rate in _NULL_RATES:
            decay, offset, error, is_moved = math.exp(-rate), 0.0, 0.0, False
            for turn in range(len(doses)):
                if not math.isnan(doses[turn, each]):
                    offset = doses[turn, each] - rest[each]
                if not held[turn, each]:
                    is_moved |= offset != 0.0 or feed[turn, each] != 0.0
                    offset = offset * decay + feed[turn, each] * turn_length / rate * (1 - decay)
                error += _gap(rest[each] + offset, truth[turn + 1, each], floors[each])
                if error >= least:
                    break
            if least == math.inf and not is_moved:  # so every rate is alike
                least = error
                break
            least = min(least, error)
        total += least / len(doses)
    return total


class Exam:
    """Nothing changes it once it is set, so threads may share it."""

    def __init__(self, truth: Theory, specimen: Specimen, stream: rng.Stream) -> None:
        self.specimen, self._stream, self._theory = specimen, stream, truth
        self._rest = np.array(list(specimen.rest.values()))
        self._truth = self.simulator(truth, specimen.rest)
        self._floors = specimen.floor * self._rest
        self.true_equations = self._truth.equations
        self._turn: list[str] = []
        kinds = self._kinds()
        drawn = (
            self._ask(*kind) for _ in range(EXPERIMENTS // len(kinds)) for kind in kinds.items()
        )
        self.questions = sorted(filter(None, drawn), key=lambda question: question.kind)

    @staticmethod
    def simulator(theory: Theory, rest: Mapping[str, float]) -> Simulator:
        return Simulator(theory, rest)

    def predictions(self, theory: Simulator) -> list[Floats | None]:
        """For each question. The theory's first molecules are the seen ones, in the same order."""
        courses = self._run(theory, [each.schedule for each in self.questions])
        return [None if each is None else each[:, : len(self._rest)].copy() for each in courses]

    def relative_errors(self, predictions: list[Floats | None]) -> Floats:
        """By question, the error over the null's, or infinity where there is no prediction."""
        return np.array(
            [
                math.inf if each is None else sum(self.errors(each, truth).tolist()) / null_error
                for (*_, truth, null_error), each in zip(self.questions, predictions, strict=True)
            ]
        )

    def errors(self, predicted: Floats, truth: Floats) -> Floats:
        """By molecule, the mean absolute difference of log(level + floor) after each turn."""
        errors = np.zeros(len(self._rest))
        _add_errors(predicted, truth, self._floors, errors)
        return errors

    def sign_recovery(self, theory: Simulator) -> float:
        """The F1 score of the direct influences, with their signs, among the seen molecules."""
        true, claimed = self._true_influences, self._influences(theory)
        total = np.count_nonzero(true) + np.count_nonzero(claimed)
        return float(2 * np.count_nonzero(true * claimed > 0) / total) if total else 1.0

    @functools.cached_property
    def _true_influences(self) -> Floats:
        """On a simulator of its own, since threads cannot share one."""
        return self._influences(self.simulator(self._theory, self.specimen.rest))

    def _influences(self, simulator: Simulator) -> Floats:
        """The sign of the change in each time derivative when one other molecule is doubled."""
        start, count = simulator.start, len(self._rest)
        doubled = [simulator.derivatives(start * (1 + one)) for one in np.eye(count, len(start))]
        with np.errstate(all="ignore"):
            change = (doubled - simulator.derivatives(start))[:, :count] / self._rest
            change *= self.specimen.turn_length
            signs: Floats = np.where(np.abs(change) > _INFLUENCE, np.sign(change), 0.0)
        return signs * (1 - np.eye(count))

    def _run(self, simulator: Simulator, schedules: list[Schedule]) -> Iterator[Floats | None]:
        return (simulator.follow(each, self.specimen.turn_length) for each in schedules)

    def _kinds(self) -> dict[str, Callable[[], Protocol]]:
        return {
            "joint": self._joint,
            "overdose": self._overdose,
            "hold": self._hold,
            "feed": self._feed,
        }

    def _ask(self, kind: str, draw: Callable[[], Protocol]) -> Question | None:
        """The first telling experiment of a kind, or else the most telling of those drawn."""
        best = None
        for _ in range(_DRAWS):
            protocol = draw()
            schedule = protocol.schedule(list(self.specimen.rest))
            if (course := next(self._run(self._truth, [schedule]))) is not None:
                truth = course[:, : len(self._rest)].copy()
                error = _null_error(
                    *schedule, protocol.turn_length, truth, self._rest, self._floors
                )
                if error > (best.null_error if best else _TELLING / 100):
                    best = Question(kind, protocol, schedule, truth, error)
                if error >= _TELLING:
                    break
        return best

    def _joint(self) -> Protocol:
        doses = dict(self._raised_or_lowered() for _ in range(2 + rng.integer(self._stream, 2)))
        return self._protocol(doses={0: doses})

    def _overdose(self) -> Protocol:
        cap = self.specimen.cap
        return self._protocol(doses={0: dict([self._level(1.5 * cap, 3.0 * cap)])})

    def _hold(self) -> Protocol:
        return self._protocol(hold=dict([self._raised_or_lowered()]))

    def _feed(self) -> Protocol:
        length = self.specimen.turn_length
        return self._protocol(feed=dict([self._level(0.4 / length, 1.5 / length)]))

    def _raised_or_lowered(self) -> tuple[str, float]:
        raised = rng.chance(self._stream, 0.6)
        return self._level(2.0, self.specimen.cap) if raised else self._level(0.05, 0.3)

    def _level(self, low: float, high: float) -> tuple[str, float]:
        """A molecule, and a multiple of its resting level. All are drawn before any repeats."""
        self._turn = self._turn or list(self.specimen.rest)
        name = self._turn.pop(rng.integer(self._stream, len(self._turn)))
        factor = rng.log_uniform(self._stream, low, high)
        return name, secret_number(factor * self.specimen.rest[name])

    def _protocol(self, **parts: Any) -> Protocol:
        return Protocol(**parts, turns=self.specimen.turns, turn_length=self.specimen.turn_length)


class ExtrapolationExam(Exam):
    """Version 1's, for a lab that can hold and feed."""

    @staticmethod
    def simulator(theory: Theory, rest: Mapping[str, float]) -> Simulator:
        return Simulator(theory, rest, posited_too=True)

    def _run(self, simulator: Simulator, schedules: list[Schedule]) -> Iterator[Floats | None]:
        left = for_prediction(simulator.steps, len(self._rest))
        for schedule in schedules:
            allowed = min(left, for_turns(simulator.steps, len(schedule.doses)))
            work = np.array([allowed])
            yield simulator.follow(schedule, self.specimen.turn_length, _TOLERANCE, work)
            left -= allowed - int(work[0])

    def _kinds(self) -> dict[str, Callable[[], Protocol]]:
        return {
            "holds": self._holds,
            "pulses": self._pulses,
            "overdose": self._overdose,
            "long": self._long,
        }

    def _holds(self) -> Protocol:
        count, held = min(2 + rng.integer(self._stream, 2), len(self._rest) - 1), dict[str, float]()
        while len(held) < count:
            held.update([self._raised_or_lowered()])
        return self._protocol(hold=held)

    def _pulses(self) -> Protocol:
        """Two trains, each with its own molecule, level and period."""
        doses: dict[int, dict[str, float]] = {}
        for first, dose in enumerate(
            [self._level(2.0, self.specimen.cap), self._raised_or_lowered()]
        ):
            for turn in range(first, self.specimen.turns, 2 + rng.integer(self._stream, 3)):
                doses.setdefault(turn, {}).update([dose])
        return self._protocol(doses=doses)

    def _long(self) -> Protocol:
        """A hold or a feed for one to two samples' lengths, and then the aftermath."""
        protocol = self._hold() if rng.chance(self._stream, 0.7) else self._feed()
        (name,), turns = protocol.hold or protocol.feed, self.specimen.turns
        release = Intervention(turns + rng.integer(self._stream, turns + 1), name, mode="release")
        return replace(protocol, turns=LONG * turns, interventions=(release,))
