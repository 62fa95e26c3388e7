"""The one table of operations. The manual, schema, masks and dispatcher all come from it."""

import functools
import json
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from abio_env.society.setting.dials import Dials
from abio_env.society.setting.scenario import Strict
from abio_env.society.state.layout import DIRECTIONS, FEEDSTOCKS, STEPS, Op
from abio_env.tasks.dials import Share

MAX_TEXT, MAX_CITES = 600, 32

Id = Annotated[str, Field(max_length=64)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]


class RecipeInput(Strict):
    feedstock: Id
    parts: Annotated[int, Field(ge=1, le=100)] = 1


class RecipeStep(Strict):
    process: Id
    intensity: Annotated[float, Field(ge=0.01, le=1)] = 1.0


class Geometry(Strict):
    layers: Annotated[int, Field(ge=1, le=16)] = 4
    area: Annotated[float, Field(ge=0.25, le=4)] = 1.0
    channel_density: Share = 0.5
    anisotropy: Share = 0.5
    branching: Share = 0.5
    connectivity: Share = 0.5
    curvature: Share = 0.5
    modularity: Share = 0.5


class Prose(Strict):
    name: Text = ""
    function: Text = ""
    architecture: Text = ""
    inspiration: Text = ""
    predictions: Text = ""


@dataclass(frozen=True)
class Argument:
    """An operation's argument. It exists only while `switch` is on. The manual shows `example`."""

    type: Any
    example: Any
    switch: str | None = None


ARGUMENTS = {
    "direction": Argument(Literal[*DIRECTIONS], "north"),
    "feedstock": Argument(Id, "m00"),
    "amount": Argument(Annotated[float, Field(ge=0.001, le=8)], 0.3),
    "agent": Argument(Id, "agent_3"),
    "to": Argument(Id, "agent_3", "addressing"),
    "artifact": Argument(Id, "artifact_2"),
    "record": Argument(Id, "record_7"),
    "inputs": Argument(
        Annotated[list[RecipeInput], Field(min_length=1, max_length=FEEDSTOCKS)],
        [{"feedstock": "m00", "parts": 1}],
    ),
    "steps": Argument(
        Annotated[list[RecipeStep], Field(min_length=1, max_length=STEPS)],
        [{"process": "r00", "intensity": 1.0}],
    ),
    "publications": Argument(
        Annotated[list[Id], Field(min_length=2, max_length=2)], ["record_7", "record_9"]
    ),
    "materials": Argument(Annotated[list[Id], Field(max_length=FEEDSTOCKS)], ["m00"]),
    "geometry": Argument(Geometry, {"layers": 4, "area": 1.0}),
    "prose": Argument(Prose, dict.fromkeys(Prose.model_fields, "...")),
    "program": Argument(list[str], ["heal 0.01"]),
    "parent": Argument(Id, "program_..."),
    "skill": Argument(Id, "program_...", "skills"),
    "text": Argument(Text, "..."),
    "service": Argument(Id, "remediation"),
    "reply_to": Argument(Id, "record_7", "requests"),
    "fulfils": Argument(Id, "record_7", "requests"),
    "cites": Argument(Annotated[list[Id], Field(max_length=MAX_CITES)], ["record_7"]),
}
_ON_EVERY_OPERATION = ("cites", "fulfils")


@dataclass(frozen=True)
class Operation:
    """`arguments` are names from ARGUMENTS, optional if they end in "?". `cost` is energy."""

    verb: str
    arguments: str
    summary: str
    switch: str | None = None
    cost: int = 10


OPERATIONS = {
    Op.WAIT: Operation("wait", "", "Do nothing.", cost=0),
    Op.INSPECT: Operation(
        "measure", "artifact?", "Record the fields here and an adjacent artifact's services."
    ),
    Op.TEST: Operation("measure", "", "Learn the properties of your newest untested sample."),
    Op.MOVE: Operation(
        "intervene", "direction", "Step north (y - 1), east (x + 1), south or west.", cost=20
    ),
    Op.HARVEST: Operation(
        "intervene", "amount?", "Take up to 0.3 of the feedstock here. Your pack holds 8."
    ),
    Op.DEPOSIT: Operation(
        "intervene",
        "feedstock amount?",
        "At a workspace, put feedstock in the depot, which anyone at a workspace draws on.",
        "depot",
    ),
    Op.TRADE: Operation(
        "intervene",
        "agent feedstock amount?",
        "Give feedstock to an adjacent agent.",
        "communication",
    ),
    Op.METABOLIZE: Operation(
        "intervene", "feedstock", "Eat 0.3 of an edible feedstock for 0.15 energy.", "energy", 0
    ),
    Op.OPERATE: Operation(
        "intervene",
        "record?",
        "At a workspace, turn 0.25 of feedstock into a sample of a recipe (default: your draft).",
        cost=80,
    ),
    Op.BUILD: Operation(
        "intervene",
        "record? geometry? prose? program?",
        "Build here from a tested recipe (default: your draft), using sqrt(area * layers / 4) of "
        "feedstock. Geometry also takes channel_density, anisotropy, branching, connectivity, "
        "curvature and modularity, each from 0 to 1.",
        cost=120,
    ),
    Op.REPAIR: Operation(
        "intervene",
        "artifact?",
        "Restore up to 0.04 of an adjacent artifact's health, from its reserve.",
    ),
    Op.DISMANTLE: Operation(
        "intervene", "artifact?", "Remove an adjacent artifact and recover part of its feedstock."
    ),
    Op.WRITE_PROGRAM: Operation(
        "intervene", "program artifact?", "Install a program on an adjacent artifact, anyone's."
    ),
    Op.FORK_PROGRAM: Operation(
        "intervene",
        "program parent? artifact?",
        "Install a changed version of a program that you know (default: the artifact's own).",
        "forking",
    ),
    Op.PROPOSE_RECIPE: Operation(
        "commit",
        "inputs steps text?",
        "Make a recipe your draft: feedstock that you have seen, and up to 12 ordered steps.",
    ),
    Op.COMBINE_DESIGN: Operation(
        "commit",
        "publications inputs steps text?",
        "Draft a recipe that may use what two authors' publications vouch for.",
        "communication",
    ),
    Op.COMMUNICATE: Operation(
        "commit",
        "text? record? to? reply_to?",
        "Send words, a recipe or both to the 8 nearest agents within 5 cells.",
        "communication",
        15,
    ),
    Op.TEACH: Operation(
        "commit",
        "record? skill? to?",
        "Copy something that you know to the 8 nearest agents within 5 cells.",
        "communication",
        15,
    ),
    Op.PUBLISH: Operation(
        "commit",
        "text? record? materials?",
        "Add words, a recipe or both to the archive, vouching for feedstock that you have seen.",
        "communication",
        15,
    ),
    Op.DEPOSIT_INSIGHT: Operation(
        "commit", "text? record?", "Leave a note on this cell, readable within 5 cells.", "notes"
    ),
    Op.CLAIM_TASK: Operation(
        "commit",
        "service? text?",
        "Say on the task board what you are working on.",
        "communication",
    ),
}


def enabled_operations(dials: Dials) -> dict[str, Op]:
    return {op.name.lower(): op for op, row in OPERATIONS.items() if dials.allows(row.switch)}


def _arguments(op: Op, dials: Dials) -> dict[str, bool]:
    """Each argument that exists under these dials, and whether it is required."""
    words = OPERATIONS[op].arguments.split() + [f"{name}?" for name in _ON_EVERY_OPERATION]
    required = {word.rstrip("?"): not word.endswith("?") for word in words}
    return {
        name: needed
        for name, needed in required.items()
        if dials.allows(ARGUMENTS[name].switch)
        and (name != "fulfils" or dials.allows("communication"))
    }


@functools.lru_cache(maxsize=256)
def action_model(op: Op, dials: Dials) -> type[Strict]:
    fields: dict[str, Any] = {
        "verb": (Literal[OPERATIONS[op].verb], ...),
        "op": (Literal[op.name.lower()], ...),
    }
    for name, required in _arguments(op, dials).items():
        fields[name] = (ARGUMENTS[name].type, ... if required else None)
    return create_model(op.name.lower(), __base__=Strict, **fields)


def action_schema(dials: Dials) -> dict[str, Any]:
    """The closed JSON Schema of one action, with no references, so that it nests in another."""

    def tidy(node: Any, definitions: dict[str, Any]) -> Any:
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return tidy(definitions[node["$ref"].rpartition("/")[2]], definitions)
        noise = ("$defs", "title", "default")
        return {key: tidy(value, definitions) for key, value in node.items() if key not in noise}

    schemas = [
        action_model(op, dials).model_json_schema() for op in enabled_operations(dials).values()
    ]
    return {"anyOf": [tidy(schema, schema.get("$defs", {})) for schema in schemas]}


def operations_manual(dials: Dials) -> str:
    lines = ['An action is one JSON object. Keys marked "?" here are optional: omit the "?".']
    for name, op in enabled_operations(dials).items():
        form = {"verb": OPERATIONS[op].verb, "op": name} | {
            key + ("" if required else "?"): ARGUMENTS[key].example
            for key, required in _arguments(op, dials).items()
            if key not in _ON_EVERY_OPERATION
        }
        lines.append(f"{json.dumps(form)} {OPERATIONS[op].summary}")
    lines.append(f'Any action may add "cites": up to {MAX_CITES} ids of records that you know.')
    if "fulfils" in _arguments(Op.WAIT, dials):
        lines.append('Any action may add "fulfils": the id of a message that asked for it.')
    return "\n".join(lines)
