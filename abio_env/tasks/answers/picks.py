"""Answers that are made of names: none, a choice, a set, a path, or edges."""

import itertools
import re
from typing import Any

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.tasks.answers.kind import AnswerKind, BadAnswerError, Hunch, Names, Traits, texts_in
from abio_env.tasks.world import World, relocate_answer

EDGE = 4  # slots in one edge: two reactants, then two products
EDGES_PER_MOLECULE = 4  # bounds an answer without telling how many reactions there are
_ARROW = re.compile("-+>|=>|\N{RIGHTWARDS ARROW}")
_EMPTY_SIDE = {"", "0", "none", "nothing", "\N{EMPTY SET}"}


class Picks(AnswerKind):
    """A parsed answer is an array of slots. `compare` validates and grades it, by its traits."""

    def length(self, molecules: int, slots: int) -> int:
        return slots

    def parse(self, answer: object, names: Names) -> Integers:
        return np.array(self._slots(texts_in(answer), names), np.int64)

    def describe(self, answer: Integers, names: Names) -> Any:
        return [names.name(slot) for slot in answer if slot != NOTHING] or None

    def relocate(self, answer: Integers, places: Integers) -> Integers:
        moved = answer.copy()
        relocate_answer(places, answer, moved)
        return moved

    def key(self, world: World, names: Names, places: Integers) -> Any:
        return self.describe(self.relocate(world.key, places), names)

    def picks(self, answer: Integers) -> Integers:
        return answer

    @classmethod
    def from_line(cls, line: str) -> Any:
        return [word for word in _unbracketed(line).replace(",", " ").split() if word != "->"]

    @classmethod
    def guess(cls, hunch: Hunch) -> Any:
        ranked = hunch.candidates
        return ranked[0] if cls.traits.one_item else ranked[: hunch.how_many(len(ranked))]

    def _slots(self, items: list[str], names: Names) -> list[int]:
        return list(dict.fromkeys(map(names.slot, items)))


class Outcome(Picks):
    name, form = "none", "null"
    meaning = "stops acting. The world runs on to the last turn, and is scored there."
    scoring = "goals attained"
    traits = Traits(has_answer=False)

    def length(self, molecules: int, slots: int) -> int:
        return 1

    def parse(self, answer: object, names: Names) -> Integers:
        return super().parse(None, names)

    @classmethod
    def guess(cls, hunch: Hunch) -> None:
        return None


class Choice(Picks):
    name, form = "choice", "NAME"
    meaning = "ends the episode with one candidate."
    scoring = "one choice, right or wrong"
    traits = Traits(one_item=True)

    def length(self, molecules: int, slots: int) -> int:
        return 1

    def describe(self, answer: Integers, names: Names) -> Any:
        return (super().describe(answer, names) or [None])[0]

    @classmethod
    def from_line(cls, line: str) -> Any:
        return " ".join(super().from_line(line))


class Set(Picks):
    name, form = "set", "[NAME, ...]"
    meaning = "ends the episode with a set. Wrong and missing members both cost."
    scoring = "a set, by Jaccard index"


class Path(Picks):
    name, form = "path", "[NAME, ...]"
    meaning = "ends the episode with a path, in order. It earns until it errs."
    scoring = "a path, by shared prefix"
    # It may pass through any molecule in sight, so that its endpoints can be repeated.
    traits = Traits(ordered=True, any_molecule=True)


class Edges(Picks):
    name, form = "edges", '["A -> B", "A + B -> C", "-> A", "A ->", ...]'
    meaning = "ends the episode with a set of reactions. Wrong and missing ones both cost."
    scoring = "reactions, by Jaccard index"
    traits = Traits(item_width=EDGE, any_molecule=True)

    def length(self, molecules: int, slots: int) -> int:
        return EDGE * EDGES_PER_MOLECULE * molecules

    def describe(self, answer: Integers, names: Names) -> Any:
        def side(slots: Integers) -> str:
            return " + ".join(sorted(names.name(slot) for slot in slots if slot != NOTHING))

        edges = [edge for edge in answer.reshape(-1, EDGE) if (edge != NOTHING).any()]
        return [f"{side(edge[:2])} -> {side(edge[2:])}".strip() for edge in edges] or None

    @classmethod
    def from_line(cls, line: str) -> Any:
        return [edge.strip() for edge in _unbracketed(line).split(",") if edge.strip()]

    @classmethod
    def guess(cls, hunch: Hunch) -> Any:
        """Neighbours in the ranking first, up to the longest answer allowed."""
        molecules = hunch.molecules
        pairs = itertools.permutations(range(len(molecules)), 2)
        nearest = sorted(pairs, key=lambda pair: abs(pair[0] - pair[1]))
        edges = [f"{molecules[source]} -> {molecules[target]}" for source, target in nearest]
        return edges[: hunch.how_many(min(len(edges), EDGES_PER_MOLECULE * len(molecules)))]

    def _slots(self, items: list[str], names: Names) -> list[int]:
        slots = []
        for item in dict.fromkeys(items):
            sides = [
                {name.strip().lower() for name in side.split("+")} - _EMPTY_SIDE
                for side in _ARROW.split(item)
            ]
            if len(sides) != 2 or not 0 < max(len(side) for side in sides) <= 2:
                raise BadAnswerError
            for side in sides:
                slots += [*sorted(map(names.slot, side)), NOTHING, NOTHING][:2]
        return slots


class EdgesByF1(Edges):
    scoring = "reactions, by F1"
    traits = Edges.traits._replace(by_f1=True)


def _unbracketed(line: str) -> str:
    """A list may come in brackets, quoted or not."""
    return re.sub(r"""[\[\]"']""", "", line)
