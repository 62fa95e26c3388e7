"""The four actions as objects, and how one is found in text."""

import json
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

MAX_ACTION_TEXT = 200_000  # characters; far more than a model's longest reply
_MAX_OPENINGS = 1000  # places where an action might start, since each costs a parse
_OPENING = re.compile(r'\{\s*"')


@dataclass(frozen=True)
class Measure:
    """Pay for a precise reading of one molecule, taken as the turn ends."""

    probe: str


@dataclass(frozen=True)
class Intervene:
    """Set a molecule's level or a reaction's rate constant."""

    lever: str
    value: float


@dataclass(frozen=True)
class Commit:
    """End the episode. None gives no answer."""

    answer: Any = None


@dataclass(frozen=True)
class Wait:
    """Let turns pass."""

    duration: int = 1


Action: TypeAlias = Measure | Intervene | Commit | Wait


def to_json(action: Action) -> dict[str, Any]:
    return {"verb": type(action).__name__.lower(), **vars(action)}


def parse_text(text: str) -> dict[str, Any] | None:
    """The one JSON action in a text, amid any prose. None if it has none, or two that differ."""
    if len(text) > MAX_ACTION_TEXT:
        return None
    found: dict[str, Any] | None = None
    decoder, end = json.JSONDecoder(strict=False), 0
    for count, opening in enumerate(_OPENING.finditer(text)):
        if count == _MAX_OPENINGS:
            return None
        if opening.start() < end:
            continue
        try:
            value, after = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        if "verb" in value:
            if found is not None and value != found:
                return None
            found, end = value, after
    return found
