"""The four verbs as JSON Schemas: as tools for either SDK, and as the form of a reply."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, TypeAdapter, ValidationError

from abio_env.lab.actions import verbs
from abio_env.lab.actions.reading import json_objects, split_thinking
from abio_env.lab.actions.verbs import FIELDS, VERBS, Schema, fields_of
from abio_env.leniency import AnyCase, Number
from abio_env.theories.protocol import ModeName
from abio_wrappers.team.moves import PASS, split_move

_BESIDE_AN_ACTION = (
    "notes",
    "python",
    "fit",
    "check",
)  # keys of a reply, which a model may put in its action


def _whole(number: float) -> int:
    if not number.is_integer():
        raise ValueError("a whole number is needed")
    return int(number)


# As in the env, a number may be quoted.
_READERS: dict[str, TypeAdapter[Any]] = {
    "probe": TypeAdapter(str),
    "lever": TypeAdapter(str),
    "value": TypeAdapter(Annotated[float, Number]),
    "mode": TypeAdapter(Annotated[ModeName, AnyCase]),
    "duration": TypeAdapter(Annotated[float, Number, AfterValidator(_whole)]),
    "answer": TypeAdapter(str | list[str] | None),
}


@dataclass(frozen=True)
class Decision:
    """What a reply asks for: actions to play in order, or else a tool and its code or theory."""

    actions: tuple[dict[str, Any], ...] = ()
    tool: str = ""
    text: str = ""


def action_tools(
    api: Literal["anthropic", "openai", "openai-chat"], modes: bool = False
) -> list[Any]:
    """The four verbs as the `tools` argument of a request.

    `api` is "anthropic" for Messages, "openai" for Responses, or "openai-chat" for Chat
    Completions. Pass `modes` for a task whose brief offers hold, feed and release.
    """
    schema_key = "input_schema" if api == "anthropic" else "parameters"
    tools = [
        {"name": verb, "description": entry.description}
        | {schema_key: _object(_schemas(verb, modes)), "strict": True}
        for verb, entry in VERBS.items()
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


def reply_schema(
    notes: bool,
    tools: Sequence[str] = (),
    modes: bool = False,
    team: Mapping[str, Any] | None = None,
) -> Schema:
    """A reply's JSON Schema. Providers want every key required, so an unused one is null."""
    fields = {verb: _schemas(verb, modes) for verb in VERBS}
    fields |= {"pass": {}} if team else {}
    say = {"say": {"type": "string"}} if team and team["message_limit"] else {}
    actions = [
        _object({"verb": {"type": "string", "enum": [verb]}, **fields[verb], **say})
        for verb in fields
    ]
    choices = [*actions, {"type": "array", "items": {"anyOf": actions}}]
    keys: dict[str, Schema] = {"notes": {"type": "string"}} if notes else {}
    if tools:
        keys |= {tool: {"anyOf": [{"type": "string"}, {"type": "null"}]} for tool in tools}
        choices.append({"type": "null"})
    return _object(keys | {"action": {"anyOf": choices}})


def read_reply(
    reply: str, tools: Sequence[str] = (), released: bool = False, team: bool = False
) -> Decision:
    """One action wherever the env would find it, a list of them under `action`, or a tool's call.

    `released` is as in `well_formed`. In a `team`, an action may be a pass, and hold a message.
    """
    objects = json_objects(split_thinking(reply).answer)
    found = [_decision(each, tools) for each in objects]
    decisions = [each for each in found if each.actions or each.tool]
    if not decisions or any(each != decisions[0] for each in decisions):
        raise ValueError('it must hold exactly one JSON action, or one list of them under "action"')
    actions = (_move(x) if team else well_formed(x, released) for x in decisions[0].actions)
    return replace(decisions[0], actions=tuple(actions))


def _move(move: Any) -> dict[str, Any]:
    action, say = split_move(move)
    return (PASS if action is PASS else well_formed(action)) | ({"say": say} if say else {})


def _decision(found: dict[str, Any], tools: Sequence[str]) -> Decision:
    given = None if "verb" in found else found.get("action") or found.get("actions")
    if isinstance(given, list):
        actions = tuple(given)
    else:
        actions = (action,) if (action := verbs.sole_action([found])) else ()
    decision = Decision(actions)
    for tool in tools:
        text = found.get(tool) or ""
        if tool != "python" and isinstance(text, list) and all(type(x) is str for x in text):
            text = "\n".join(text)  # A theory may be a list of lines.
        if not isinstance(text, str) or (text.strip() and (actions or decision.tool)):
            what = "string of code" if tool == "python" else "theory"
            others = " or other tool" * (len(tools) > 1)
            raise ValueError(f'"{tool}" takes one {what}, and then there can be no action{others}')
        if text.strip():
            decision = Decision((), tool, text.encode(errors="replace").decode())
    return decision


def well_formed(action: Any, released: bool = False) -> dict[str, Any]:
    """An action in its plain JSON form. Only the form is judged here: the lab judges the rest.

    With `released`, it is read as it was before version 0.3, which dropped unknown fields.
    """
    if (verb := verbs.verb_of(action)) is None:
        raise ValueError(f"the verb must be one of {', '.join(VERBS)}")
    own = {name: value for name, value in action.items() if name not in _BESIDE_AN_ACTION}
    if not released and (cause := verbs.stray_field(verb, own)):
        raise ValueError(cause)
    try:
        names = [name for name in fields_of(verb, not released) if action.get(name) is not None]
        given = {name: _READERS[name].validate_python(action[name]) for name in names}
        if given.get("mode") == "release":
            given.setdefault("value", 0.0)
        plain = verbs.to_json(VERBS[verb].action(**given))
    except (ValidationError, TypeError, RecursionError):
        raise ValueError(f"{verb} takes {json.dumps(_schemas(verb, 'mode' in own))}") from None
    return verbs.as_released(plain) if released else plain


def _schemas(verb: str, modes: bool) -> dict[str, Schema]:
    return {name: FIELDS[name].schema for name in fields_of(verb, modes)}


def _object(fields: dict[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
