"""The four actions as objects, and how one is found in text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from abio_env.lab.actions.reading import MAX_ACTION_TEXT as MAX_ACTION_TEXT
from abio_env.lab.actions.reading import json_objects, split_thinking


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
    """The one JSON action in a text, amid any prose. None if it has none, or two that differ.

    Thinking is never an action.
    """
    if len(text) > MAX_ACTION_TEXT:
        return None
    return sole_action(json_objects(split_thinking(text).answer))


def sole_action(values: Iterable[Any]) -> dict[str, Any] | None:
    """The object with a verb among these values, at any depth, unless two of them differ."""
    found, unseen = None, list(values)
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict) and "verb" in value:
            if found is not None and value != found:
                return None
            found = value
        elif isinstance(value, dict | list):
            unseen += value.values() if isinstance(value, dict) else value
    return found
