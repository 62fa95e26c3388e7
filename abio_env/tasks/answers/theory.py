"""A theory as an answer. It is scored on what it predicts."""

import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.chemistry import rng
from abio_env.expressions.formulas import names_in
from abio_env.expressions.tokens import MAX_CHARACTERS, TheoryError
from abio_env.tasks.answers.kind import AnswerKind, BadAnswerError, Hunch, Marks, Names, texts_in
from abio_env.tasks.world import LEVER_RANGE, World, structural_name
from abio_env.theories.equations import MAX_POSITED, Equations
from abio_env.theories.exam import DIGITS, EXPERIMENTS, Exam, Question, Specimen, skills
from abio_env.theories.notation import Theory, read_theory
from abio_env.theories.screening import check_equations
from abio_env.theories.simulation import Simulator

FLOOR = 0.02  # of a molecule's resting level: for readings, and for the exam's logarithms

_EXAM_STREAM = 1  # the label under the world's secret seed
_STRUCTURAL = re.compile(r"species_\d+")
_DECIMAL = re.compile(r"\d+\.\d+")
_NOTATION = """\
  A theory is one string or a list of lines, in a subset of Antimony. With made-up names:
    A -> x1; k1*A/(2.5 + A)     # a reaction and its flux; either side may be empty
    x1 + 2 B -> C; 0.1*x1*B^2
    D' = 0.3*C - 0.2*D          # or a rate of change, directly
    k1 = 0.8                    # a constant
    x1 = 0.4                    # a molecule that you posit, and where it starts
  Formulas take + - * / ^, exp, ln, sqrt, abs, min and max. The seen molecules start at rest.
  You may posit up to {most_posited} molecules, in {most_characters} characters. A theory that
  cannot be read is a rejected action. One that explodes, or is very stiff, has no skill there.
  The exam is {experiments} secret experiments from rest, each {turns} turns long, of four kinds:
    up to three molecules set at once, each to between 0.05 and 4 times its resting level;
    one held throughout, in that range; one set to between 6 and 12 times its resting level;
    one fed throughout, by about its resting level a turn.
  On each, your error is the mean of |ln(predicted + floor) - ln(true + floor)| over turns and seen
  molecules but a held one, and your skill is log10(null's error / your error), clipped to [0, 1].
  The null lets each molecule relax to rest by itself, at its best rate. The score is the mean.
  Resting levels have no noise, and the floor is {floor:.0%} of each.{floored}"""
_WITH_MECHANISM = """\
  A theory is lines of Antimony. With made-up names:
    A -> x; k*A/(2 + A)  # a reaction and its flux; a side may be empty
    B' = x - k*B  # or a rate of change
    k = 0.8; x = 1  # a constant, and the start of a molecule that you posit
  Use + - * / ^ exp ln sqrt min max. Limits: {most_posited} posited molecules, {most_characters} \
characters. A theory that cannot be read, or integrated on plain doses, is rejected.
  Score = prediction*(1 + mechanism)/2.
  prediction: your mean skill on {experiments} secret experiments from rest: several holds at \
once, pulse trains, doses of up to 3 caps, and {long_turns}-turn runs. Skill is log10(null error/\
your error), clipped to 0..1, or 0 if you explode. Error is the mean absolute error of ln(level + \
floor). The null lets each molecule relax to rest alone, at its best rate.
  mechanism: are your posited molecules real? Each seen one is set to its cap in turn. The \
effect of a posited or unseen one is how those logs change when it is frozen at its starting \
level, so its scale is free. Matched one to one with the unseen, each of yours earns 1 - the \
relative error of its effect, or 0. mechanism = \
2*earned/(unseen + posited that have an effect), or 1 if there are none.
  Resting levels are exact, and the floor is {floor:.0%} of each.{floored}"""


@dataclass(frozen=True)
class Proposal:
    """A theory that has been read, and the slot of each seen molecule that it may name."""

    text: str
    theory: Theory
    slots: Mapping[str, int]


class Setting(NamedTuple):
    """All that an exam depends on."""

    truth: str
    seed: int
    seen: tuple[int, ...]
    rest: tuple[float, ...]
    turns: int
    turn_length: float

    @property
    def specimen(self) -> Specimen:
        rest = dict(zip(map(structural_name, self.seen), self.rest, strict=True))
        return Specimen(rest, FLOOR, LEVER_RANGE, self.turns, self.turn_length)


class ExamAttempt(NamedTuple):
    """An exam, with a theory's prediction for each of its questions."""

    exam: Exam
    simulator: Simulator | None  # None if no theory was committed
    predictions: list[Floats | None]


class TheoryAnswer(AnswerKind):
    """`truth_of` gives a world's own theory, in structural names. Its key holds a secret seed."""

    name, form = "theory", "THEORY"
    meaning = "ends the episode, and sends your theory to the exam."
    scoring = "a theory, by its mean skill on a secret exam"
    exam_type = Exam
    shapes_reward = True

    def __init__(self, truth_of: Callable[[World], str], turns: int) -> None:
        self._truth_of, self._turns = truth_of, turns

    def parse(self, answer: object, names: Names) -> Proposal:
        text = "\n".join(texts_in(answer, "a theory is one string, or a list of lines"))
        slots = {name: slot for slot, name in enumerate(names.names[: names.molecules]) if name}
        rest = {name: float(names.levels[slots[name]]) for name in sorted(slots)}
        try:
            theory = read_theory(text)
            equations = Equations(theory, rest)
        except TheoryError as error:
            raise BadAnswerError(f"the theory cannot be read: {error}") from None
        try:
            check_equations(equations, len(rest), self._turns, names.turn_length)
        except TheoryError as error:
            raise BadAnswerError(f"the theory cannot be integrated: {error}") from None
        return Proposal(text, theory, slots)

    def describe(self, answer: Proposal, names: Names) -> str:
        return answer.text

    def relocate(self, answer: Proposal, places: Integers) -> Proposal:
        slots = {name: int(places[slot]) for name, slot in answer.slots.items()}
        return replace(answer, slots=slots)

    def key(self, world: World, names: Names, places: Integers) -> str:
        known = _translation(world, names, places)
        return _STRUCTURAL.sub(lambda name: known.get(name[0], name[0]), self._truth_of(world))

    def grade(self, world: World, answer: Proposal) -> Marks:
        attempt = self._take_exam(world, answer)
        errors = attempt.exam.relative_errors(attempt.predictions)
        # Unlike the skill, this is not clipped: 1 if exact, 1/2 for the null, and less if worse.
        return self._marks(world, attempt, _mean(skills(errors)), _mean(1 / (1 + errors)))

    def _marks(self, world: World, attempt: ExamAttempt, skill: float, closeness: float) -> Marks:
        return Marks(skill, closeness, functools.partial(self._metrics, attempt))

    def _metrics(self, attempt: ExamAttempt) -> dict[str, float]:
        exam, simulator, predictions = attempt
        earned = skills(exam.relative_errors(predictions))
        kinds = np.array([question.kind for question in exam.questions])
        metrics = {f"skill_{kind}": earned[kinds == kind].mean() for kind in dict.fromkeys(kinds)}
        metrics["not_integrated"] = sum(course is None for course in predictions)
        equations = {"true": exam.true_equations} | (
            {"theory": simulator.equations} if simulator else {}
        )
        for whose, each in equations.items():
            metrics[f"{whose}_size"] = each.size
            metrics[f"{whose}_unseen"] = len(each.molecules) - len(exam.specimen.rest)
        metrics["sign_recovery"] = exam.sign_recovery(simulator) if simulator else 0.0
        return metrics

    def terms(self) -> dict[str, Any]:
        exam = {"experiments": EXPERIMENTS, "turns": self._turns}
        return exam | {
            "floor": FLOOR,
            "most_posited": MAX_POSITED,
            "most_characters": MAX_CHARACTERS,
        }

    def secret_numbers(self, world: World) -> set[str]:
        """The true constants, the unseen resting levels and the exam's doses."""
        written = _long_numbers(self.exam(world), self._truth_of(world))
        return written.difference(map(repr, world.model_levels.tolist()))

    def reveal(self, world: World, answer: Any, names: Names, places: Integers) -> dict[str, Any]:
        attempt, known = self._take_exam(world, answer or None), _translation(world, names, places)
        exam, _, predictions = attempt
        earned = skills(exam.relative_errors(predictions)).tolist()
        return self._findings(world, attempt, known) | {
            "reactions": _reactions(read_theory(self.key(world, names, places))),
            "theory": answer.text if answer else None,
            "exam": [
                _shown(*each, known)
                for each in zip(exam.questions, predictions, earned, strict=True)
            ],
        }

    def _findings(
        self, world: World, attempt: ExamAttempt, known: Mapping[str, str]
    ) -> dict[str, Any]:
        return {}

    def exam(self, world: World) -> Exam:
        return _exam(self.exam_type, self._setting(world))

    def _setting(self, world: World) -> Setting:
        seen = _seen(world)
        rest = tuple(world.species_terms["rest"].take(seen).tolist())
        clock = self._turns, float(world.rules["turn_length"])
        return Setting(self._truth_of(world), int(world.key[0]), seen, rest, *clock)

    def _take_exam(self, world: World, answer: Proposal | None) -> ExamAttempt:
        exam = self.exam(world)
        if answer is None:
            return ExamAttempt(exam, None, [None] * len(exam.questions))
        by_slot = sorted(answer.slots, key=answer.slots.__getitem__)
        levels = world.species_terms["rest"].tolist()
        rest = {name: levels[answer.slots[name]] for name in by_slot}
        simulator = exam.simulator(answer.theory, rest)
        return ExamAttempt(exam, simulator, exam.predictions(simulator))

    @classmethod
    def explain(cls, terms: Mapping[str, Any]) -> list[str]:
        text = _WITH_MECHANISM if "mechanism" in terms else _NOTATION
        floored = "" if terms.get("detection_floor") else " Lower readings show as 0."
        return text.format_map({**terms, "floored": floored}).splitlines()

    @classmethod
    def from_line(cls, line: str) -> str:
        return line

    @classmethod
    def guess(cls, hunch: Hunch) -> list[str]:
        """Each molecule relaxes to rest, and the first few follow the one before them."""
        rest = {each["name"]: each["level"] for each in hunch.brief["model"]["molecules"]}
        rate, ranked = 0.5 / hunch.brief["clock"]["turn_length"], hunch.molecules
        followed = dict(zip(ranked[1 : hunch.how_many(len(ranked))], ranked, strict=False))
        aims = {name: f"*{other}/{rest[other]}" for name, other in followed.items()}
        return [f"{name}' = {rate}*({rest[name]}{aims.get(name, '')} - {name})" for name in ranked]


def _mean(values: Floats) -> float:
    return float(values.sum() / max(len(values), 1))


def _seen(world: World) -> tuple[int, ...]:
    return tuple(np.flatnonzero(world.species_terms["named"][: world.rules["molecules"]]).tolist())


def _translation(world: World, names: Names, places: Integers) -> dict[str, str]:
    return {structural_name(slot): names.name(places[slot]) for slot in _seen(world)}


@functools.lru_cache(maxsize=32)
def _exam(exam_type: type[Exam], setting: Setting) -> Exam:
    stream = rng.new_stream(setting.seed, _EXAM_STREAM)
    return exam_type(read_theory(setting.truth), setting.specimen, stream)


@functools.lru_cache(maxsize=32)
def _long_numbers(exam: Exam, truth: str) -> set[str]:
    protocols = [question.protocol for question in exam.questions]
    written = _DECIMAL.findall(f"{truth} {protocols}")
    return {text for text in written if len(text.replace(".", "").lstrip("0")) >= DIGITS}


def _shown(
    question: Question, predicted: Floats | None, skill: float, known: Mapping[str, str]
) -> dict[str, Any]:
    def by_name(course: Floats) -> dict[str, list[float]]:
        return dict(sorted(zip(known.values(), course.T.tolist(), strict=True)))

    protocol = question.protocol.renamed(known)
    later = [step._asdict() for step in protocol.steps() if step.turn]
    return {
        "kind": question.kind,
        "set": dict(protocol.doses.get(0, {})),
        "hold": dict(protocol.hold),
        "feed": dict(protocol.feed),
        **({"interventions": later} if later else {}),
        "skill": skill,
        "true": by_name(question.truth),
        "predicted": None if predicted is None else by_name(predicted),
    }


def _reactions(theory: Theory) -> list[dict[str, Any]]:
    """The true reactions, as `truth()` lists any world's."""
    molecules = {name for each in theory.reactions for name in (*each.reactants, *each.products)}
    return [
        {
            "name": f"reaction_{row}",
            "hidden": True,
            "role": None,
            "reactants": list(reactants),
            "products": list(products),
            "modifiers": sorted(molecules.intersection(names_in(flux.tree)) - reactants.keys()),
        }
        for row, (reactants, products, flux) in enumerate(theory.reactions)
    ]
