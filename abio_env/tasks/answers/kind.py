"""What every kind of answer can do."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from abio_env.arrays import Integers
from abio_env.tasks.world import World

UNKNOWN = -2  # the slot of a name that does not exist

_KINDS: dict[str, type["AnswerKind"]] = {}


class Names:
    """The name of each slot, as one wrapper calls it. A slot that is secret has an empty name.

    `levels` holds the resting level that the brief shows for each molecule's slot.
    """

    def __init__(
        self,
        names: Sequence[str],
        molecules: int,
        levels: Sequence[float] = (),
        turn_length: float = 1.0,
    ) -> None:
        self.names, self.molecules = names, molecules
        self.levels, self.turn_length = levels, turn_length
        self._slots = {name.lower(): slot for slot, name in enumerate(names) if name}

    def name(self, slot: float) -> str:
        return (self.names[int(slot)] if 0 <= slot < len(self.names) else "") or "?"

    def slot(self, name: object) -> int:
        return self._slots.get(name.strip().lower(), UNKNOWN) if isinstance(name, str) else UNKNOWN


class BadAnswerError(ValueError):
    """An answer has the wrong form. The agent is told the message, if there is one."""


class Traits(NamedTuple):
    """What the compiled rules and the Flat view need to know of a kind."""

    has_answer: bool = True
    item_width: int = 1  # slots in one item
    one_item: bool = False
    ordered: bool = False  # graded by the shared prefix, not as a set
    by_f1: bool = False  # in place of the Jaccard index
    any_molecule: bool = False  # it may name molecules that are no candidates


class Marks(NamedTuple):
    score: float
    closeness: float  # from 0 to 1, and unlike the score, above 0 for a poor answer
    metrics: Callable[[], Mapping[str, float]]  # lazy, since they cost as much as the score


class Hunch(NamedTuple):
    """What a blind agent has to guess from. The lists of names come with its favourite first."""

    brief: Mapping[str, Any]
    candidates: list[str]
    molecules: list[str]
    how_many: Callable[[int], int]  # from the number of items available, how many to name


class AnswerKind:
    """Parses, grades and words one kind of answer, and supplies blind ones.

    The class methods are for code that has only a brief, and finds the class with `kind_named`.
    """

    name: ClassVar[str]  # in the brief
    form: ClassVar[str]  # the JSON that a Commit holds
    meaning: ClassVar[str]  # what a Commit does
    scoring: str  # for the task's page
    traits = Traits()
    shapes_reward = False  # whether its marks have a `closeness`

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _KINDS[cls.name] = cls

    def length(self, molecules: int, slots: int) -> int:
        """The room for an answer's slots, and for a world's `key`."""
        return 1

    def parse(self, answer: object, names: Names) -> Any:
        """An answer's JSON form in slots. Raises BadAnswerError."""
        raise NotImplementedError

    def describe(self, answer: Any, names: Names) -> Any:
        """A parsed answer's JSON form."""
        raise NotImplementedError

    def relocate(self, answer: Any, places: Integers) -> Any:
        """The same answer when each slot has moved to its place."""
        raise NotImplementedError

    def key(self, world: World, names: Names, places: Integers) -> Any:
        """The right answer's JSON form. `places` takes the lab's own slots to those of `names`."""
        raise NotImplementedError

    def picks(self, answer: Any) -> Integers | None:
        """The slots that the compiled rules validate and grade, if they do."""
        return None

    def grade(self, world: World, answer: Any) -> Marks | None:
        """The marks for a committed answer, where the compiled rules have not given them."""
        return None

    def terms(self) -> dict[str, Any]:
        """What the brief's `answer` says beside the kind and the candidates."""
        return {}

    def secret_numbers(self, world: World) -> set[str]:
        """The secret numbers that the taint audit should look for, as text."""
        return set()

    def reveal(self, world: World, answer: Any, names: Names, places: Integers) -> dict[str, Any]:
        """What `truth()` should say in place of its own entries, or beside them."""
        return {}

    @classmethod
    def explain(cls, terms: Mapping[str, Any]) -> list[str]:
        """The lines of a brief that follow the form of a Commit."""
        return [f"  Candidates: {', '.join(terms['candidates'])}"] if terms["candidates"] else []

    @classmethod
    def from_line(cls, line: str) -> Any:
        """The JSON form of an answer that a person has typed."""
        raise NotImplementedError

    @classmethod
    def guess(cls, hunch: Hunch) -> Any:
        """An answer made with no inference, for the blind agents."""
        raise NotImplementedError


def kind_named(name: str) -> type[AnswerKind]:
    return _KINDS[name]


def texts_in(answer: object, complaint: str = "") -> list[str]:
    """An answer as a list of strings. One string is a list of one, and None is an empty list."""
    items = [] if answer is None else answer if isinstance(answer, list) else [answer]
    texts = [item for item in items if isinstance(item, str)]
    if len(texts) < len(items):
        raise BadAnswerError(complaint)
    return texts
