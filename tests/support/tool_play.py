"""Scripts of actions with known scores, and MCP clients to play them with."""

import os
import re
import subprocess
from contextlib import asynccontextmanager, contextmanager
from functools import cache
from json import dumps

import gymnasium as gym

from abio_env.tasks.registry import get_task, short_label
from abio_harness.trials.grid import derive_seed
from support.runs import ABIO

TOKEN = "a-token-for-tests"
# One for each kind of answer that a tool must carry: a name, a list, none, and a theory.
TASKS = ["diagnose-v0", "identify_pathway-v0", "pressure-v0", "theorize-v0"]


def world_seed(task, index=0, seed=0):
    return derive_seed("world", seed, short_label(get_task(task).label), index, {})


def text_env(task, **dials):
    return gym.make(get_task(task).env_id("text"), **{"split": "test"} | dials)


@cache
def script(task, index=0, seed=0):
    """Actions with every verb and a rejection, then the score and texts that `env.step` gives."""
    env = text_env(task)
    opening, info = env.reset(seed=world_seed(task, index, seed))
    brief = info["brief"]
    actions = [{"verb": "measure", "probe": name} for name in (brief["probes"][0], "no-such")]
    for lever in brief["levers"][:1]:
        actions.append({"verb": "intervene", "lever": lever["name"], "value": lever["cap"] / 3})
    key = env.get_wrapper_attr("truth")()["key"]
    actions += [{"verb": "wait", "duration": 1}, {"verb": "commit", "answer": key}]
    texts = [opening]
    for count, action in enumerate(actions, 1):
        text, _, done, _, info = env.step(dumps(action))
        texts.append(text)
        if done:
            return actions[:count], info["score"], texts
    raise AssertionError("the commit was rejected")


def as_call(action):
    return action["verb"], {name: value for name, value in action.items() if name != "verb"}


@contextmanager
def server(*arguments, command=(*ABIO, "serve"), token=TOKEN, **options):
    """A server's process, with its `url` and the lines that it `printed` on starting."""
    words = [*command, *map(str, arguments), "--port", "0"]
    variables = os.environ | {"ABIO_TOKEN": token}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=variables, **options) as up:
        try:
            up.printed = ""
            while "Ctrl-C" not in up.printed:
                line = up.stdout.readline()
                assert line, "the server did not start"
                up.printed += line
            up.url = re.search(r"http://\S+", up.printed)[0]
            yield up
        finally:
            up.kill()


@asynccontextmanager
async def http_client(url, token=TOKEN, received=None, **options):
    """The SDK's client. Every response's headers and body are added to `received`."""
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    async def keep(response):
        if received is not None:
            received.append(repr(response.headers.raw).encode() + await response.aread())

    headers, hooks = {"Authorization": f"Bearer {token}"}, {"response": [keep]}
    async with (
        httpx2.AsyncClient(
            headers=headers, event_hooks=hooks, trust_env=False, timeout=120
        ) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


def stdio_client(*arguments):
    from mcp import Client, StdioServerParameters

    words = [*ABIO[1:], "serve", *map(str, arguments), "--stdio"]
    return Client(StdioServerParameters(command=ABIO[0], args=words, env=dict(os.environ)))


async def ask(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.content[0].text


def episode_in(text):
    """The id and the brief in what `next_episode` returned."""
    heading, _, opening = text.partition("\n\n")
    return heading.split()[1], opening
