"""A task at one setting of its dials: all that is the same in each of its worlds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from abio_env.arrays import Floats
from abio_env.chemistry.network import NO_PROGRAM
from abio_env.tasks.answers import picks
from abio_env.tasks.answers.kind import AnswerKind


class Grading(IntEnum):
    """Names for the usual kinds of answer."""

    OUTCOME = 0  # no answer: the least attained of the world's goals
    CHOICE = 1  # one candidate or option, right or wrong
    SET = 2  # Jaccard index
    PATH = 3  # the shared prefix, between endpoints that are given
    EDGES = 4  # reactions as sets of reactants and products, by Jaccard index
    EDGES_F1 = 5  # the same, by F1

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


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a task function returns.

    `draft(world, *arguments)` fills one `World`. Under `@compiled` it runs batched; plain Python
    works too. In `question`, `{name}` stands for a fact, or for whatever plays that role. A role
    is secret unless the brief's text uses it.
    """

    question: str
    grading: Grading | AnswerKind
    draft: Callable[..., None]
    arguments: tuple[Any, ...] = ()
    molecules: int
    reactions: int
    secret_molecules: int = 0
    secret_reactions: int = 0
    roles: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # words that may be the answer
    turn_length: float = 1.0  # in the rate constants' unit of time
    hold_turns: int = 1  # goals are scored as the mean over this many final turns
    protects: bool = False  # whether a species has a harm scale
    program: Floats = field(default_factory=lambda: NO_PROGRAM)
    secret_words: tuple[str, ...] = ()  # taint, wherever they appear
    drafts_program: bool = False  # each world has secret equations, and `program` is their room
    samples: int = 0  # above zero, reaction 0 is the lever that replaces the sample
    sample_turns: int = 0  # for which a sample can be watched
    defaults: Mapping[str, Any] = field(default_factory=dict)  # for common dials that are unset

    @property
    def answer(self) -> AnswerKind:
        grading = self.grading
        return grading if isinstance(grading, AnswerKind) else _KINDS[grading]


def numbered(roles: tuple[str, ...]) -> range:
    """What a drafter writes to `terms.role` for each of a plan's roles. Zero is no role."""
    return range(1, len(roles) + 1)
