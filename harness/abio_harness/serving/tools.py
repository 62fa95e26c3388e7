"""The tools that a player is offered, and which method of the run answers each."""

from collections.abc import Mapping
from typing import Any, Protocol

import mcp_types as types

from abio_harness.serving.episode import LOOK, NEXT_EPISODE
from abio_harness.serving.run import NONE_LEFT
from abio_wrappers.tool_calls import ToolCallError, ToolSchema

MAX_CALL_ID = 200  # characters

_EPISODE = {"type": "string", "description": "The id that next_episode gave you."}
_CALL_ID = {
    "type": "string",
    "description": (
        "Optional: a new random string. If the reply is lost, send the call again with the same "
        "one, which plays nothing and gets the first reply."
    ),
}
_LEAVE = {"type": "string", "description": "The id of an episode to give up first."}
_NEXT_EPISODE = ToolSchema(
    NEXT_EPISODE,
    f'Start the next episode, and get its id and its brief, or "{NONE_LEFT}" Each episode is '
    "offered once, and one that you do not finish scores 0. Leave out call_id here unless a "
    "program drew it at random: another player's would give you that player's episode.",
    {"type": "object", "properties": {"leave": _LEAVE}, "required": []},
)
_LOOK = ToolSchema(
    LOOK,
    "See an episode's brief and all that has happened in it, even after its end. Takes no turn.",
    {"type": "object", "properties": {}, "required": []},
)


class Episodes(Protocol):
    """A served run, or one trial of a command."""

    def next_episode(self, leave: str | None, call_id: str | None) -> str: ...

    def call(
        self, episode_id: str | None, tool: str, arguments: Mapping[str, Any], call_id: str | None
    ) -> str: ...


def served_tools(schemas: list[ToolSchema]) -> list[types.Tool]:
    return [_as_tool(schema) for schema in (_NEXT_EPISODE, *schemas, _LOOK)]


def answer(run: Episodes, tool: str, arguments: dict[str, Any]) -> str:
    call_id = _identifier(arguments.pop("call_id", None))
    if call_id and len(call_id) > MAX_CALL_ID:
        raise ToolCallError(f"Nothing was played: a call_id has at most {MAX_CALL_ID} characters.")
    if tool == NEXT_EPISODE:
        if arguments.keys() - {"leave"}:
            raise ToolCallError("No episode was started: next_episode takes leave and call_id.")
        return run.next_episode(_identifier(arguments.get("leave")), call_id)
    episode = _identifier(arguments.pop("episode", None))
    if tool == LOOK and arguments:
        raise ToolCallError("look takes episode and call_id.")
    return run.call(episode, tool, arguments, call_id)


def _as_tool(schema: ToolSchema) -> types.Tool:
    episode = {} if schema.name == NEXT_EPISODE else {"episode": _EPISODE}
    parameters = schema.parameters | {
        "properties": episode | schema.parameters["properties"] | {"call_id": _CALL_ID},
        "required": [*episode, *schema.parameters["required"]],
    }
    # Without these hints a tool counts as destructive and as reaching the outside world, and an
    # unattended Codex cancels it. A call only adds to the history of a simulated episode.
    hints = types.ToolAnnotations(
        read_only_hint=schema.name == LOOK, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(
        name=schema.name, description=schema.description, input_schema=parameters, annotations=hints
    )


def _identifier(given: object) -> str | None:
    return None if given is None else str(given).strip() or None
