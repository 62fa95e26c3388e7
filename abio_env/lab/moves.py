"""An action as the rules take it, and the ways in which it can fail or end an episode."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel


class Verb(IntEnum):
    """The `verb` of an action that is given as numbers."""

    MEASURE = 0
    INTERVENE = 1
    COMMIT = 2
    WAIT = 3
    INVALID = 4  #: could not be read; the move's slot holds the Reason


class Reason(IntEnum):
    """Why an action was rejected, where an info holds numbers."""

    NONE = 0
    UNPARSEABLE = 1
    UNKNOWN_VERB = 2
    UNKNOWN_NAME = 3
    NOT_A_PROBE = 4
    NOT_A_LEVER = 5
    LOCKED = 6
    BAD_VALUE = 7
    BAD_DURATION = 8
    BAD_ANSWER = 9
    NOT_A_CANDIDATE = 10
    UNAFFORDABLE = 11
    BAD_PICK = 12
    SAMPLE_SPENT = 13
    NO_SAMPLES = 14
    BAD_MODE = 15
    UNKNOWN_FIELD = 16
    MODE_IN_USE = 17


# Constant words that echo nothing, so that no rejection can tell a hidden name from a false one.
REASONS = (
    "",
    "expected exactly one JSON action",
    "the verb must be measure, intervene, commit or wait",
    "no such name",
    "that is not one of the probes",
    "that is not one of the levers",
    "that lever is irreversible and has been set",
    "the value must be a finite number, zero or more",
    "the duration must be a whole number of turns, one or more",
    "the answer has the wrong form",
    "that is not one of the candidates",
    "the budget cannot pay for that",
    "that pick is not available",
    "the sample is spent",
    "no fresh sample is left",
    "that lever has no such mode",
    "the action has a field that its verb does not take",
    "release the molecule that is held or fed first",
)
CLAMPED = "clamped to the cap"


class Ending(IntEnum):
    """A `terminal_reason`, where an info holds numbers."""

    RUNNING = 0
    COMMITTED = 1
    ILLEGAL_ACTIONS = 2
    BUDGET = 3
    MAX_TURNS = 4
    INTEGRATION_FAILED = 5


ENDINGS = ("", *(ending.name.lower() for ending in Ending if ending))


Request = tuple[int, int, float, int]  # what the rules take of a move: verb, slot, value and mode


class Move(NamedTuple):
    """An action in slots. Wrappers hand these inward, so that each is parsed only once."""

    verb: int
    slot: int = NOTHING
    value: float = 0.0  # a lever's setting, or a number of turns
    requested: float = 0.0  # the setting before any clamp
    answer: Any = None  # as its kind parses it
    verbatim: Any = None  # the JSON form, where the slots cannot give it back
    cause: str = ""  # what is wrong with an answer, where its kind can say
    mode: int = 0  # an Intervene's Mode

    @property
    def request(self) -> Request:
        return int(self.verb), int(self.slot), float(self.value), int(self.mode)


@kernel
def clamp(caps: Floats, slot: int, value: float, share: float) -> float:
    """A setting, limited to `share` of its lever's cap. A bad one is left for the rules."""
    if 0 <= slot < len(caps) and share * caps[slot] > 0.0 and math.isfinite(value):
        return float(min(value, share * caps[slot]))
    return value
