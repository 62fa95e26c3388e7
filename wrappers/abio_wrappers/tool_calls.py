"""LabTools for interfaces that describe a tool in JSON Schema and call it by name."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import MISSING
from typing import Any, NamedTuple

from abio_env.lab.actions import verbs
from abio_env.lab.actions.verbs import FIELDS, Schema, fields_of
from abio_wrappers.lab_tools import LabTools

VERBS = tuple(verbs.VERBS)
TOOL_NAMES = (*VERBS, "run")
_RUN_ARGUMENT = "\n\nArgs:\n    actions: "
# A brief shows its actions as JSON, so a model that has tools is told this first.
INSTRUCTIONS = (
    "Act by calling tools. Each verb in the brief is a tool with the same fields, and `run` plays "
    "several actions in one call. Keep going until you are told that the episode has ended."
)


class ToolCallError(ValueError):
    """A call that names no tool, or not that tool's arguments. It takes no turn."""


class ToolSchema(NamedTuple):
    name: str
    description: str
    parameters: Schema


def tool_schemas(modes: bool = False) -> list[ToolSchema]:
    """Every tool. With `modes`, for a task whose plan offers some, `intervene` takes a `mode`."""
    schemas = [
        ToolSchema(verb, entry.description, _object(_properties(verb, modes), _required(verb)))
        for verb, entry in verbs.VERBS.items()
    ]
    description, meaning = inspect.cleandoc(LabTools.run.__doc__ or "").split(_RUN_ARGUMENT)
    actions = {"items": action_schema(modes), "type": "array", "description": meaning}
    return [*schemas, ToolSchema("run", description, _object({"actions": actions}, ["actions"]))]


def action_schema(modes: bool = False) -> Schema:
    """One action in JSON form. It is a single object, since some providers refuse a union."""
    fields: Schema = {"verb": {"type": "string", "enum": list(VERBS), "description": "What to do."}}
    for verb in VERBS:
        for name, field in _properties(verb, modes).items():
            fields[name] = field | {"description": f"For {verb}. {field['description']}"}
    return {"type": "object", "properties": fields, "required": ["verb"]}


def check_call(name: str, arguments: Mapping[str, Any]) -> None:
    """Refuse a call that no method could take. Its values are for the lab to judge."""
    if name not in TOOL_NAMES:
        raise ToolCallError(f"There is no tool {name!r:.40}.")
    known = ["actions"] if name == "run" else list(fields_of(name))
    required = set(known if name == "run" else _required(name))
    if arguments.get("mode") == "release":
        required.discard("value")
    stray = [f", and has no {each!r:.40}" for each in arguments if each not in known]
    if stray or required - arguments.keys():
        wanted = " and ".join(each for each in known if each != "mode")
        raise ToolCallError(f"Nothing was played: {name} takes {wanted}{''.join(stray[:1])}.")


def call_tool(tools: LabTools, name: str, arguments: Mapping[str, Any]) -> str:
    check_call(name, arguments)
    reply: str = getattr(tools, name)(**arguments)
    return reply


def _properties(verb: str, modes: bool) -> Schema:
    return {
        name: copy.deepcopy(FIELDS[name].schema) | {"description": FIELDS[name].description}
        for name in fields_of(verb, modes)
    }


def _required(verb: str) -> list[str]:
    return [name for name, default in fields_of(verb).items() if default is MISSING]


def _object(properties: Schema, required: list[str]) -> Schema:
    closed = {"required": required, "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}
