"""The four verbs as JSON Schemas: as tools for either SDK, and as the form of a reply."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from abio_env.lab.actions import Commit, Intervene, Measure, Wait, parse_text, to_json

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
_FORMS: dict[str, TypeAdapter[Any]] = {
    kind.__name__.lower(): TypeAdapter(kind) for kind in (Measure, Intervene, Wait, Commit)
}
_ANSWER: TypeAdapter[Any] = TypeAdapter(str | list[str] | None)


def action_tools(api: Literal["anthropic", "openai", "openai-chat"]) -> list[Any]:
    """The `tools` argument for Anthropic's Messages, OpenAI's Responses or Chat Completions."""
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
    """A tool call as the action for a Text env, which rejects it if the arguments are broken."""
    try:
        fields = json.loads(arguments) if isinstance(arguments, str) else arguments
        return json.dumps({**fields, "verb": name})
    except (ValueError, TypeError):
        return f"{name}({arguments})"


def reply_schema(notes: bool) -> Schema:
    """Providers want an object at the root, so the choice of verb sits under `action`."""
    actions = [
        _object({"verb": {"type": "string", "enum": [verb]}, **fields})
        for verb, (_, fields) in VERBS.items()
    ]
    return _object(
        ({"notes": {"type": "string"}} if notes else {}) | {"action": {"anyOf": actions}}
    )


def read_action(reply: str) -> dict[str, Any]:
    """The action in a reply, bare or under `action`. Only its form is judged here."""
    found = parse_text(reply)
    if found is None:
        raise ValueError("it must hold exactly one JSON action")
    if (form := _FORMS.get(str(found["verb"]))) is None:
        raise ValueError(f"the verb must be one of {', '.join(VERBS)}")
    try:
        action = to_json(form.validate_json(json.dumps(found), strict=True))
        _ANSWER.validate_python(action.get("answer"))
    except (ValidationError, RecursionError):
        fields = VERBS[found["verb"]][1]
        raise ValueError(f"{found['verb']} takes {json.dumps(fields)}") from None
    return action


def _object(fields: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
