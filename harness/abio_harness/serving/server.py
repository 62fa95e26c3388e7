"""The desk as an MCP server."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server

from abio_harness.common.version import VERSION
from abio_harness.serving.desk import NONE_LEFT, Desk
from abio_wrappers.tool_calls import INSTRUCTIONS, ToolCallError, tool_schemas

Transport = Callable[[Server[Any]], Coroutine[Any, Any, None]]

_EXPIRY_SECONDS = 0.5  # how often timeouts are checked while no call comes
_EPISODE = {"type": "string", "description": "The id that next_episode gave you."}
_NEXT_EPISODE = types.Tool(
    name="next_episode",
    description=(
        f'Start the next episode, and get its id and its brief, or "{NONE_LEFT}" Each episode is '
        "offered once, and one that you do not finish scores 0."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "leave": {"type": "string", "description": "The id of an episode to give up first."}
        },
    },
)


def make_server(desk: Desk) -> Server[Any]:
    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_NEXT_EPISODE, *_lab_tools()])

    # It never awaits, so calls cannot interleave and a lost connection cannot cut one short.
    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return _result(_answer(desk, request.name, dict(request.arguments or {})))
        except ToolCallError as error:
            return _result(str(error), is_error=True)
        except Exception:  # The message may name a path or a secret, so it is only logged.
            logging.getLogger(__name__).exception("A tool call failed")
            return _result("The server had a fault.", is_error=True)

    return Server(
        "abio",
        version=VERSION,
        instructions=f"A lab. Call next_episode to get a brief. {INSTRUCTIONS}",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(desk: Desk, transport: Transport) -> None:
    """Serve until the transport ends or a signal asks to stop, and then close the desk."""
    asyncio.run(_serve(desk, transport))


async def _serve(desk: Desk, transport: Transport) -> None:
    serving = asyncio.create_task(transport(make_server(desk)))
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        if not serving.done():
            loop.call_soon_threadsafe(serving.cancel)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    while not serving.done():
        desk.expire()
        await asyncio.wait([serving], timeout=_EXPIRY_SECONDS)
    desk.close()
    if not serving.cancelled():
        serving.result()


def _lab_tools() -> list[types.Tool]:
    tools = []
    for name, description, schema in tool_schemas():
        schema["properties"] = {"episode": _EPISODE, **schema["properties"]}
        schema["required"] = ["episode", *schema["required"]]
        tools.append(types.Tool(name=name, description=description, input_schema=schema))
    return tools


def _answer(desk: Desk, name: str, arguments: dict[str, Any]) -> str:
    if name == _NEXT_EPISODE.name:
        if arguments.keys() - {"leave"}:
            raise ToolCallError("No episode was started: next_episode takes only leave.")
        return desk.next_episode(_episode_id(arguments.get("leave")))
    return desk.call(_episode_id(arguments.pop("episode", None)), name, arguments)


def _episode_id(given: object) -> str | None:
    return None if given is None else str(given).strip()


def _result(text: str, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)
