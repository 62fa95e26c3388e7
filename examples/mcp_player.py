"""Play every trial that `abio serve` offers, with the MCP SDK's client. Put your agent in `play`.

ABIO_TOKEN=... ABIO_URL=http://127.0.0.1:8765/mcp python examples/mcp_player.py
"""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def play(client, episode, brief):
    """Stands in for an agent, which starts afresh on each brief: it waits, and gives no answer."""
    await call(client, "wait", episode=episode, duration=1)
    return await call(client, "commit", episode=episode, answer=None)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content[0].text)
    return result.content[0].text


async def main():
    url = os.environ.get("ABIO_URL", "http://127.0.0.1:8765/mcp")
    headers = {"Authorization": f"Bearer {os.environ['ABIO_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        while (brief := await call(client, "next_episode")).startswith("Episode:"):
            print(await play(client, brief.split()[1], brief))


asyncio.run(main())
