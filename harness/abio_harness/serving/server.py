"""An MCP server over a run's episodes, and the loop that runs it."""

import asyncio
import logging
import signal
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server

from abio_harness.common.version import VERSION
from abio_harness.serving.run import ServedRun
from abio_harness.serving.tools import Episodes, answer, served_tools
from abio_wrappers.tool_calls import INSTRUCTIONS, ToolCallError, ToolSchema

Transport = Callable[[Server[Any]], Coroutine[Any, Any, None]]

_EXPIRY_SECONDS = 0.5  # how often timeouts are checked while no call comes
_MAX_THREADS = 2048  # made as needed: enough for a call and its retry in every open episode


def make_server(run: Episodes, tools: list[ToolSchema], threads: Executor) -> Server[Any]:
    async def list_tools(context: Any, request: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=served_tools(tools))

    # On a thread, a slow call holds up no other, and a lost connection cannot cut it short.
    async def call_tool(context: Any, request: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = threads.submit(answer, run, request.name, dict(request.arguments or {}))
            return _result(await asyncio.wrap_future(reply))
        except ToolCallError as error:
            return _result(str(error), is_error=True)
        except Exception:  # The message may name a path or a secret, so it is only logged.
            logging.getLogger(__name__).exception("A tool call failed")
            return _result("The server had a fault. Try the call again later.", is_error=True)

    return Server(
        "abio",
        version=VERSION,
        instructions=f"A lab. Call next_episode to get a brief. {INSTRUCTIONS}",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve(run: ServedRun, tools: list[ToolSchema], transport: Transport) -> None:
    """Serve until the transport ends or a signal asks to stop, and finish the calls under way."""
    with ThreadPoolExecutor(_MAX_THREADS) as threads:
        server = make_server(run, tools, threads)
        asyncio.run(_until_stopped(transport(server), run.expire))


async def _until_stopped(transport: Coroutine[Any, Any, None], tick: Callable[[], None]) -> None:
    serving = asyncio.create_task(transport)
    loop = asyncio.get_running_loop()

    def stop(*_: object) -> None:
        if not serving.done():
            loop.call_soon_threadsafe(serving.cancel)

    # Any other signal, such as SIGHUP, may kill the process: all that was answered is on disk.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    while not serving.done():
        tick()
        await asyncio.wait([serving], timeout=_EXPIRY_SECONDS)
    if not serving.cancelled():
        serving.result()


def _result(text: str, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], is_error=is_error)
