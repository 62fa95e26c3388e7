"""A theory that is scored on what it predicts, and on whether its molecules are the real ones."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from abio_env.tasks.answers.kind import Marks
from abio_env.tasks.answers.theory import ExamAttempt, Setting, TheoryAnswer
from abio_env.tasks.world import World
from abio_env.theories.diagnosis import Behaviour, Pair, behaviour_of, diagnose, tally
from abio_env.theories.exam import LONG, ExtrapolationExam
from abio_env.theories.mechanism import NO_EFFECT, Blocking, mechanism_score
from abio_env.theories.notation import read_theory


class MechanisticAnswer(TheoryAnswer):
    """`kinds_of` says what kind each of a world's direct influences is, in structural names."""

    scoring = "a theory, by its skill on a secret exam and by the unseen molecules that it finds"
    exam_type = ExtrapolationExam

    def __init__(
        self,
        truth_of: Callable[[World], str],
        turns: int,
        kinds_of: Callable[[World], Mapping[Pair, str]] = lambda _: {},
    ) -> None:
        super().__init__(truth_of, turns)
        self._kinds_of = kinds_of

    def terms(self) -> dict[str, Any]:
        mechanism = {"turns": self._turns, "no_effect": NO_EFFECT}
        return super().terms() | {"long_turns": LONG * self._turns, "mechanism": mechanism}

    def _marks(self, world: World, attempt: ExamAttempt, skill: float, closeness: float) -> Marks:
        exam, simulator, _ = attempt
        assert simulator
        behaviours, mechanism = functools.cache(lambda: self._behaviours(world, attempt)), 1.0
        seen = len(exam.specimen.rest)
        # With no posited or unseen molecule, the slow runs behind `behaviours` are not needed.
        if len(simulator.start) > seen or len(exam.true_equations.start) > seen:
            mechanism = round(mechanism_score(*(each.effects for each in behaviours())), 12)

        def metrics() -> dict[str, float]:
            diagnosis = tally(diagnose(*behaviours(), self._kinds_of(world)))
            if errors := _errors(attempt):
                diagnosis["worst_error"] = max(errors.values())
            parts = {"prediction": skill, "mechanism": mechanism}
            return parts | self._metrics(attempt) | diagnosis

        return Marks(skill * (1 + mechanism) / 2, closeness, metrics)

    def _findings(
        self, world: World, attempt: ExamAttempt, known: Mapping[str, str]
    ) -> dict[str, Any]:
        diagnosis = diagnose(*self._behaviours(world, attempt), self._kinds_of(world))
        for entry in diagnosis["influences"]:
            entry |= {end: known.get(entry[end], entry[end]) for end in ("cause", "target")}
        errors = {known[name]: error for name, error in _errors(attempt).items()}
        worst = max(errors, key=errors.__getitem__, default=None)
        return {"diagnosis": diagnosis | {"errors": errors, "worst_predicted": worst}}

    def _behaviours(self, world: World, attempt: ExamAttempt) -> tuple[Behaviour, Behaviour]:
        true = _true_behaviour(self._setting(world))
        if attempt.simulator is None:
            return true, Behaviour(true.seen, {}, {}, {})
        return true, behaviour_of(Blocking(attempt.simulator, attempt.exam.specimen))


@functools.lru_cache(maxsize=32)
def _true_behaviour(setting: Setting) -> Behaviour:
    specimen = setting.specimen
    simulator = ExtrapolationExam.simulator(read_theory(setting.truth), specimen.rest)
    return behaviour_of(Blocking(simulator, specimen))


def _errors(attempt: ExamAttempt) -> dict[str, float]:
    """Each seen molecule's mean error, on the experiments that the theory could be run on."""
    exam, _, predictions = attempt
    errors = [
        exam.errors(predicted, question.truth)
        for question, predicted in zip(exam.questions, predictions, strict=True)
        if predicted is not None
    ]
    means = np.mean(errors, axis=0).tolist() if errors else []
    return dict(zip(exam.specimen.rest, means, strict=False))
