"""MCP over standard input and output, for a client that starts the server itself."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, BinaryIO, cast

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from pydantic_core import from_json

from abio_harness.common.threads import DaemonThreads
from abio_harness.serving import MAX_REQUEST_BYTES


async def over_stdio(server: Server[Any]) -> None:
    # The SDK's own reader has no limit on a line, and no signal can stop it while it waits.
    async def requests() -> AsyncIterator[str]:
        stdin = os.fdopen(sys.stdin.fileno(), "rb", closefd=False)
        while line := await asyncio.wrap_future(DaemonThreads().submit(_read_line, stdin)):
            if len(line.removesuffix(b"\n")) > MAX_REQUEST_BYTES:
                await replies.send(SessionMessage(_too_large(line)))
            else:
                yield line.decode(errors="replace")

    async with stdio_server(stdin=cast(Any, requests())) as (messages, replies):
        await server.run(messages, replies, server.create_initialization_options())


def _read_line(file: BinaryIO) -> bytes:
    """The next line, cut to one byte over the limit."""
    line = rest = file.readline(MAX_REQUEST_BYTES + 1)
    while rest and not rest.endswith(b"\n"):
        rest = file.readline(MAX_REQUEST_BYTES)
    return line


def _too_large(start: bytes) -> types.JSONRPCError:
    """A refusal, addressed to the request if its id lies in the part that was kept."""
    message = f"The request is over the limit of {MAX_REQUEST_BYTES:,} bytes."
    error = types.ErrorData(code=types.INVALID_REQUEST, message=message)
    with suppress(ValueError, LookupError, TypeError):
        request_id = from_json(start, allow_partial=True)["id"]
        return types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
    return types.JSONRPCError(jsonrpc="2.0", id=None, error=error)
