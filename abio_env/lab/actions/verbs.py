"""The table of verbs, from which every reader, schema, tool and line of the brief is made."""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from abio_env.lab.actions.reading import MAX_ACTION_TEXT, json_list, json_objects, split_thinking
from abio_env.theories.protocol import MODES, ModeName


@dataclass(frozen=True)
class Measure:
    """Pay for a precise reading of one molecule, taken as the turn ends."""

    probe: str


@dataclass(frozen=True)
class Intervene:
    """Set a molecule's level or a reaction's rate constant.

    Where the brief offers them, the mode `hold` keeps a molecule at `value`, and `feed` adds that
    much in every unit of time, until its next `hold`, `feed` or `release`.
    """

    lever: str
    value: float
    mode: ModeName = "set"


@dataclass(frozen=True)
class Commit:
    """End the episode. None gives no answer."""

    answer: Any = None


@dataclass(frozen=True)
class Wait:
    """Let turns pass."""

    duration: int = 1


Action: TypeAlias = Measure | Intervene | Commit | Wait
Schema: TypeAlias = dict[str, Any]


class VerbEntry(NamedTuple):
    action: type[Action]  # its attributes are the verb's fields
    description: str


class FieldEntry(NamedTuple):
    schema: Schema
    placeholder: str  # in the brief
    description: str


VERBS = {
    "measure": VerbEntry(Measure, "Take a precise reading of one probe. This takes a turn."),
    "intervene": VerbEntry(Intervene, "Set one lever to a value. This takes a turn."),
    "wait": VerbEntry(Wait, "Let turns pass."),
    "commit": VerbEntry(Commit, "End the episode with your answer."),
}
# Names are not enumerated: one schema serves every world, so a provider compiles it only once,
# and a wrong name stays the model's mistake, for the lab to reject.
_TEXT: Schema = {"type": "string"}
FIELDS = {
    "probe": FieldEntry(_TEXT, "NAME", "One of the probes that the brief lists."),
    "lever": FieldEntry(_TEXT, "NAME", "One of the levers that the brief lists."),
    "value": FieldEntry(
        {"type": "number"}, "NUMBER", "Its new setting, from zero to the lever's cap."
    ),
    "mode": FieldEntry(
        _TEXT | {"enum": list(MODES)}, "MODE", "set, or another mode that the brief offers."
    ),
    "duration": FieldEntry({"type": "integer"}, "TURNS", "How many turns."),
    "answer": FieldEntry(
        {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}, {"type": "null"}]},
        "ANSWER",
        "A string or a list of strings, in the brief's form. Null if it asks for none.",
    ),
}


@functools.cache
def fields_of(verb: str, modes: bool = True) -> Mapping[str, Any]:
    """Each field of a verb with its default, or MISSING. Without `modes`, `mode` is left out."""
    fields = dataclasses.fields(VERBS[verb].action)
    return {field.name: field.default for field in fields if modes or field.name != "mode"}


def form(verb: str) -> str:
    """A verb's JSON form, as the brief shows it."""
    fields = [f', "{name}": {FIELDS[name].placeholder}' for name in fields_of(verb, modes=False)]
    return f'{{"verb": "{verb}"{"".join(fields)}}}'


def verb_of(action: object) -> str | None:
    word = action.get("verb") if isinstance(action, Mapping) else None
    return verb if isinstance(word, str) and (verb := word.strip().lower()) in VERBS else None


def stray_field(verb: str, action: Mapping[Any, Any]) -> str:
    """What to say of a field that the verb does not take, if there is one. Null means left out."""
    for name, value in action.items():
        if name != "verb" and name not in fields_of(verb) and value is not None:
            return f"{verb} has no field {json.dumps(str(name)[:40])}: its form is {form(verb)}"
    return ""


def as_released(action: Any) -> Any:
    """A stored action, so written that it is read today as it was when it was played.

    Before version 0.3, a field of another verb was ignored, and an answer that spelt a JSON list
    was one item. No later record holds an object with either.
    """
    if (verb := verb_of(action)) is None:
        return action
    kept = {name: action[name] for name in ("verb", *fields_of(verb)) if name in action}
    return kept | ({} if json_list(kept.get("answer")) is None else {"answer": [kept["answer"]]})


def stops_a_list(info: Mapping[str, Any]) -> bool:
    """Whether the actions that were planned after this step are dropped."""
    return "terminal_reason" in info or not info["outcome"]["accepted"]


def play_list(step: Callable[[Any], tuple[Any, ...]], actions: Iterable[Any]) -> Iterator[Any]:
    """What an env's `step` returns for each action, up to a rejection or an ending."""
    for action in actions:
        yield (result := step(action))
        if stops_a_list(result[-1]):
            return


def to_json(action: Action) -> dict[str, Any]:
    fields = {"verb": type(action).__name__.lower(), **vars(action)}
    if fields.get("mode") in (None, "set"):
        fields.pop("mode", None)
    return fields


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
