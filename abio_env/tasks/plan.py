"""A task at one setting of its dials: all that is the same in each of its worlds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from abio_env.arrays import Floats
from abio_env.chemistry.network import NO_PROGRAM


class Grading(IntEnum):
    """How an episode is scored."""

    OUTCOME = 0  # no answer: the least attained of the world's goals
    CHOICE = 1  # one candidate or option, right or wrong
    SET = 2  # Jaccard index
    PATH = 3  # the shared prefix, between endpoints that are given
    EDGES = 4  # reactions as sets of reactants and products, by Jaccard index
    EDGES_F1 = 5  # the same, by F1

    @property
    def kind(self) -> str:
        """What the brief calls this kind of answer."""
        return ("none", "choice", "set", "path", "edges", "edges")[self]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a task function returns.

    `draft(world, *arguments)` fills one `World`. Under `@compiled` it runs batched; plain Python
    works too. In `question`, `{name}` stands for a fact, or for whatever plays that role. A role
    is secret unless the brief's text uses it.
    """

    question: str
    grading: Grading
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
