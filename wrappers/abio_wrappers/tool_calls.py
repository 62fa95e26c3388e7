"""LabTools for interfaces that describe a tool in JSON Schema and call it by name."""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from abio_wrappers.lab_tools import LabTools

Schema = dict[str, Any]

VERBS = ("measure", "intervene", "wait", "commit")
TOOL_NAMES = (*VERBS, "run")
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


def tool_schemas() -> list[ToolSchema]:
    """Every tool, from its method's signature and docstring."""
    schemas = {name: _describe(name) for name in TOOL_NAMES}
    schemas["run"].parameters["properties"]["actions"]["items"] = action_schema()
    return list(schemas.values())


def action_schema() -> Schema:
    """One action in JSON form. It is a single object, since some providers refuse a union."""
    fields: Schema = {"verb": {"type": "string", "enum": list(VERBS), "description": "What to do."}}
    for verb in VERBS:
        for name, field in _describe(verb).parameters["properties"].items():
            fields[name] = field | {"description": f"For {verb}. {field['description']}"}
    return {"type": "object", "properties": fields, "required": ["verb"]}


def check_call(name: str, arguments: Mapping[str, Any]) -> None:
    """Refuse a call that no method could take. Its values are for the lab to judge."""
    if name not in TOOL_NAMES:
        raise ToolCallError(f"There is no tool {name!r:.40}.")
    signature = inspect.signature(getattr(LabTools, name))
    try:
        signature.bind("self", **arguments)
    except TypeError:
        _, *wanted = signature.parameters
        raise ToolCallError(f"Nothing was played: {name} takes {' and '.join(wanted)}.") from None


def call_tool(tools: LabTools, name: str, arguments: Mapping[str, Any]) -> str:
    check_call(name, arguments)
    reply: str = getattr(tools, name)(**arguments)
    return reply


def _describe(name: str) -> ToolSchema:
    method = getattr(LabTools, name)
    description, _, arguments = inspect.cleandoc(method.__doc__).partition("\n\nArgs:\n")
    meanings = dict(line.strip().split(": ", 1) for line in arguments.splitlines())
    _, *parameters = inspect.signature(method).parameters.values()
    schema = {
        "type": "object",
        "properties": {
            p.name: TypeAdapter(p.annotation).json_schema() | {"description": meanings[p.name]}
            for p in parameters
        },
        "required": [p.name for p in parameters if p.default is p.empty],
        "additionalProperties": False,
    }
    return ToolSchema(name, description, schema)
