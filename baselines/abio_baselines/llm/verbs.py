"""The four verbs as JSON Schemas: as tools for either SDK, and as the form of a reply."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, TypeAdapter, ValidationError

from abio_env.lab.actions.reading import json_objects, split_thinking
from abio_env.lab.actions.verbs import Commit, Intervene, Measure, Wait, sole_action, to_json
from abio_env.leniency import Number

Schema = dict[str, Any]

NAME: Schema = {"type": "string"}
ANSWER: Schema = {"anyOf": [NAME, {"type": "array", "items": NAME}, {"type": "null"}]}

# Names are not enumerated: one schema serves every world, so a provider compiles it only once,
# and a wrong name stays the model's mistake, for the lab to reject.
VERBS: dict[str, tuple[str, dict[str, Schema]]] = {
    "measure": ("Pay for a precise reading of one probe.", {"probe": NAME}),
    "intervene": ("Set one lever to a value.", {"lever": NAME, "value": {"type": "number"}}),
    "wait": ("Let one or more turns pass.", {"duration": {"type": "integer"}}),
    "commit": (
        "End the episode with an answer, or with null if the task asks for none.",
        {"answer": ANSWER},
    ),
}
_KINDS = {kind.__name__.lower(): kind for kind in (Measure, Intervene, Wait, Commit)}


def _whole(number: float) -> int:
    if not number.is_integer():
        raise ValueError("a whole number is needed")
    return int(number)


# As in the env, a number may be quoted.
_FIELDS: dict[str, TypeAdapter[Any]] = {
    "probe": TypeAdapter(str),
    "lever": TypeAdapter(str),
    "value": TypeAdapter(Annotated[float, Number]),
    "duration": TypeAdapter(Annotated[float, Number, AfterValidator(_whole)]),
    "answer": TypeAdapter(str | list[str] | None),
}


@dataclass(frozen=True)
class Decision:
    """What a reply asks for: actions to play in order, or else code to run."""

    actions: tuple[dict[str, Any], ...] = ()
    python: str = ""


def action_tools(api: Literal["anthropic", "openai", "openai-chat"]) -> list[Any]:
    """The four verbs as the `tools` argument of a request.

    `api` is "anthropic" for Messages, "openai" for Responses, or "openai-chat" for Chat
    Completions.
    """
    schema_key = "input_schema" if api == "anthropic" else "parameters"
    tools = [
        {"name": verb, "description": description, schema_key: _object(fields), "strict": True}
        for verb, (description, fields) in VERBS.items()
    ]
    match api:
        case "anthropic":
            return tools
        case "openai":
            return [{"type": "function", **tool} for tool in tools]
        case "openai-chat":
            return [{"type": "function", "function": tool} for tool in tools]
    raise ValueError(f"api must be anthropic, openai or openai-chat, not {api!r}")


def tool_action(name: str, arguments: Mapping[str, Any] | str) -> str:
    """Turn a model's tool call into the action that a Text env's `step` takes.

    `arguments` is a dict or its JSON text. If they cannot be read, the env rejects the action.
    """
    try:
        fields = json.loads(arguments) if isinstance(arguments, str) else arguments
        return json.dumps({**fields, "verb": name})
    except (ValueError, TypeError):
        return f"{name}({arguments})"


def reply_schema(notes: bool, python: bool = False) -> Schema:
    """A reply's JSON Schema. Providers want every key required, so an unused one is null."""
    actions = [
        _object({"verb": {"type": "string", "enum": [verb]}, **fields})
        for verb, (_, fields) in VERBS.items()
    ]
    choices = [*actions, {"type": "array", "items": {"anyOf": actions}}]
    keys: dict[str, Schema] = {"notes": {"type": "string"}} if notes else {}
    if python:
        keys["python"] = {"anyOf": [{"type": "string"}, {"type": "null"}]}
        choices.append({"type": "null"})
    return _object(keys | {"action": {"anyOf": choices}})


def read_reply(reply: str, python: bool = False) -> Decision:
    """One action wherever the env would find it, a list of them under `action`, or code."""
    objects = json_objects(split_thinking(reply).answer)
    found = [_decision(each, python) for each in objects]
    decisions = [each for each in found if each.actions or each.python]
    if not decisions or any(each != decisions[0] for each in decisions):
        raise ValueError('it must hold exactly one JSON action, or one list of them under "action"')
    return Decision(tuple(map(well_formed, decisions[0].actions)), decisions[0].python)


def _decision(found: dict[str, Any], python: bool) -> Decision:
    given = None if "verb" in found else found.get("action") or found.get("actions")
    if isinstance(given, list):
        actions = tuple(given)
    else:
        actions = (action,) if (action := sole_action([found])) else ()
    code = (found.get("python") if python else None) or ""
    if not isinstance(code, str) or (code.strip() and actions):
        raise ValueError('"python" takes one string of code, and then there can be no action')
    return Decision(actions, code.encode(errors="replace").decode() if code.strip() else "")


def well_formed(action: object) -> dict[str, Any]:
    """An action in its plain JSON form. Only the form is judged here: the lab judges the rest."""
    verb = str(action.get("verb")).strip().lower() if isinstance(action, dict) else None
    if verb not in VERBS or not isinstance(action, dict):
        raise ValueError(f"the verb must be one of {', '.join(VERBS)}")
    fields = VERBS[verb][1]
    try:
        given = {name: action[name] for name in fields if action.get(name) is not None}
        return to_json(_KINDS[verb](**{k: _FIELDS[k].validate_python(v) for k, v in given.items()}))
    except (ValidationError, TypeError, RecursionError):
        raise ValueError(f"{verb} takes {json.dumps(fields)}") from None


def _object(fields: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
