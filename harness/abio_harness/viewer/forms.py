"""A form for each operation, filled in with things that one agent knows."""

from typing import Any

from abio_env.society import World
from abio_env.society.actions.operations import (
    ARGUMENTS,
    OPERATIONS,
    action_model,
    enabled_operations,
)
from abio_harness.society.driver import Json

_UNKNOWN = "..."  # for the person to fill in, where the agent knows of no such thing


def forms(world: World, agent: int) -> list[Json]:
    """Each operation's `action`, as a start to edit, and its `help`."""
    known, found = _known_to(world, agent), []
    for name, op in enabled_operations(world.dials).items():
        operation, fields = OPERATIONS[op], action_model(op, world.dials).model_fields
        arguments = [key for key in fields if key in ARGUMENTS]
        given = [key for key in arguments if fields[key].is_required()]
        if not given and operation.verb == "commit":
            given = arguments[:1]  # each way of sharing is optional, but one is needed
        values = {key: known.get(key, ARGUMENTS[key].example) for key in given}
        optional = ", ".join(key for key in arguments if key not in given)
        action = {"verb": operation.verb, "op": name} | values
        found.append({"action": action, "help": f"{operation.summary} Optional: {optional}."})
    return found


def _known_to(world: World, agent: int) -> dict[str, Any]:
    """Values for the arguments whose example in the manual this agent may never have met."""
    view, recalled = world.view(agent), world.recall(agent)
    feedstock = _first([*view.get("pack", ()), *view.get("seen", ())])
    records = [*view.get("records", ()), *recalled["memory"], *recalled.get("archive", ())]
    published = {each["author"]: each["id"] for each in records if "vouches_for" in each}
    return {
        "direction": _first([*view.get("can_move", ()), ARGUMENTS["direction"].example]),
        "feedstock": feedstock,
        "inputs": [{"feedstock": feedstock, "parts": 1}],
        "agent": _first([*view.get("agents", ())]),
        "record": _first([record["id"] for record in records]),
        "publications": [*published.values(), _UNKNOWN, _UNKNOWN][:2],
    }


def _first(names: list[str]) -> str:
    return names[0] if names else _UNKNOWN
