"""A task at one setting of its dials: all that is the same in each of its worlds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from abio_env.arrays import Floats
from abio_env.chemistry.network import NO_PROGRAM
from abio_env.tasks.answers import picks
from abio_env.tasks.answers.kind import AnswerKind
from abio_env.theories.protocol import ModeName


class Grading(IntEnum):
    """The usual kinds of answer, for a `Plan`.

    `OUTCOME` has no answer, and scores the least attained of the world's goals. `CHOICE` is one
    candidate or option, right or wrong. `SET` is scored by the Jaccard index, and `PATH` by how
    much of its beginning is right. `EDGES` is a set of reactions, each as its reactants and
    products, scored by the Jaccard index, and `EDGES_F1` is the same by F1.
    """

    OUTCOME = 0
    CHOICE = 1
    SET = 2
    PATH = 3
    EDGES = 4
    EDGES_F1 = 5

    @property
    def kind(self) -> str:
        """What the brief calls this kind of answer."""
        return _KINDS[self].name


_KINDS: dict[Grading, AnswerKind] = {
    Grading.OUTCOME: picks.Outcome(),
    Grading.CHOICE: picks.Choice(),
    Grading.SET: picks.Set(),
    Grading.PATH: picks.Path(),
    Grading.EDGES: picks.Edges(),
    Grading.EDGES_F1: picks.EdgesByF1(),
}


class Offer(NamedTuple):
    """The terms on which a task offers a mode of Intervene."""

    price: float = 1.0  # as a multiple of the dial `intervene_cost`
    cap: float = 1.0  # as a multiple of the lever's cap; for a feed, what it adds in a turn


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a task function returns: all that is the same in each of the task's worlds.

    `draft(world, *arguments)` fills in one `World`. It may be plain Python, or `@compiled` for
    speed. `molecules` and `reactions` count those that an agent may be able to name, and
    `secret_molecules` and `secret_reactions` count any more that it never can.

    In `question`, `{name}` stands for one of `facts`, or for whatever plays one of `roles`. A role
    is secret unless the brief's text uses it. `options` are words that may be the answer.
    """

    question: str
    grading: Grading | AnswerKind
    draft: Callable[..., None]
    arguments: tuple[Any, ...] = ()
    molecules: int
    reactions: int = 0
    secret_molecules: int = 0
    secret_reactions: int = 0
    roles: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # words that may be the answer
    turn_length: float = 1.0  # in the rate constants' unit of time
    hold_turns: int = 1  # goals are scored as the mean over this many final turns
    protects: bool = False  # whether a species has a harm scale
    program: Floats = field(default_factory=lambda: NO_PROGRAM)
    secret_words: tuple[str, ...] = ()  # the taint audit refuses any text that holds one
    drafts_program: bool = False  # each world writes its own secret equations into `program`
    samples: int = 0  # above zero, the lever `sample` takes the last slot, and fetches a fresh one
    sample_turns: int = 0  # the turns for which a sample can be watched
    instant_fetch: bool = False  # fetching a sample takes no turn
    modes: Mapping[ModeName, Offer] = field(default_factory=dict)  # besides set; needs samples
    one_mode_at_a_time: bool = False  # only one molecule can be held or fed at once
    compact: bool = False  # the Text view says the same in fewer tokens
    percent_readings: bool = False  # it is shorter still, with readings as percentages of rest
    defaults: Mapping[str, Any] = field(default_factory=dict)  # for common dials that are unset

    def __post_init__(self) -> None:
        if self.samples and self.reactions:
            raise ValueError("a plan with samples has no reactions that an agent can name")
        if self.modes and not (self.samples and self.drafts_program):
            raise ValueError("only a plan with samples and a drafted program can offer modes")

    @property
    def answer(self) -> AnswerKind:
        grading = self.grading
        return grading if isinstance(grading, AnswerKind) else _KINDS[grading]

    @property
    def rewards(self) -> list[str]:
        """The values of the dial `reward` that mean something here."""
        offered = {
            "score": True,
            "unfloored": self.protects,
            "dense": self.protects or not self.answer.traits.has_answer,
            "shaped": self.answer.shapes_reward,
        }
        return [name for name in offered if offered[name]]


def numbered(roles: tuple[str, ...]) -> range:
    """What a drafter writes to `terms.role` for each of a plan's roles. Zero is no role."""
    return range(1, len(roles) + 1)
