"""LabTools for interfaces that describe a tool in JSON Schema and call it by name."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import MISSING
from typing import Any, NamedTuple

from abio_env.lab.actions import verbs
from abio_env.lab.actions.verbs import FIELDS, Schema, fields_of
from abio_wrappers.lab_tools import LabTools

VERBS = tuple(verbs.VERBS)
TOOL_NAMES = (*VERBS, "run")
THEORY_TOOLS = ("check", "fit")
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


def tool_schemas(modes: bool = False, fits: bool = False) -> list[ToolSchema]:
    """Every tool. With `modes`, `intervene` takes a `mode`, and `fits` adds `check` and `fit`."""
    schemas = [
        ToolSchema(verb, entry.description, _object(_properties(verb, modes), _required(verb)))
        for verb, entry in verbs.VERBS.items()
    ]
    schemas.append(_from_docstring(LabTools.run, {"items": action_schema(modes), "type": "array"}))
    for name in THEORY_TOOLS if fits else ():
        text_or_lines = copy.deepcopy(FIELDS["answer"].schema["anyOf"][:2])
        schemas.append(_from_docstring(vars(LabTools)[name].method, {"anyOf": text_or_lines}))
    return schemas


def action_schema(modes: bool = False) -> Schema:
    """One action in JSON form. It is a single object, since some providers refuse a union."""
    fields: Schema = {"verb": {"type": "string", "enum": list(VERBS), "description": "What to do."}}
    for verb in VERBS:
        for name, field in _properties(verb, modes).items():
            fields[name] = field | {"description": f"For {verb}. {field['description']}"}
    return {"type": "object", "properties": fields, "required": ["verb"]}


def check_call(name: str, arguments: Mapping[str, Any]) -> None:
    """Refuse a call that no method could take. Its values are for the lab to judge."""
    if name not in (*TOOL_NAMES, *THEORY_TOOLS):
        raise ToolCallError(f"There is no tool {name!r:.40}.")
    known = list(fields_of(name)) if name in VERBS else ["actions" if name == "run" else "theory"]
    required = set(_required(name) if name in VERBS else known)
    if arguments.get("mode") == "release":
        required.discard("value")
    stray = [f", and has no {each!r:.40}" for each in arguments if each not in known]
    if stray or required - arguments.keys():
        wanted = " and ".join(each for each in known if each != "mode")
        raise ToolCallError(f"Nothing was played: {name} takes {wanted}{''.join(stray[:1])}.")


def call_tool(tools: LabTools, name: str, arguments: Mapping[str, Any]) -> str:
    """The reply of the tool with this name. A call that no tool can take raises ValueError."""
    check_call(name, arguments)
    if not hasattr(tools, name):
        raise ToolCallError(f"This episode has no tool {name!r}.")
    reply: str = getattr(tools, name)(**arguments)
    return reply


def _from_docstring(method: Callable[..., str], schema: Schema) -> ToolSchema:
    """A tool with one argument, of this schema."""
    description, argument = inspect.cleandoc(method.__doc__ or "").split("\n\nArgs:\n")
    name, meaning = argument.strip().split(": ", 1)
    parameters = _object({name: schema | {"description": meaning}}, [name])
    return ToolSchema(method.__name__, description, parameters)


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
