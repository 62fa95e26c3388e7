"""`abio serve` as a process, played with the MCP SDK's own client."""

import asyncio
import json
import os
import re
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from mcp import Client, MCPError

from abio_harness.serving import MAX_REQUEST_BYTES
from abio_harness.serving.run import NONE_LEFT
from abio_harness.serving.server import make_server
from abio_wrappers import TaintAudit
from abio_wrappers.tool_calls import tool_schemas
from support import served_run
from support.manual import ROOT
from support.runs import ABIO, abio, records, write_spec
from support.tool_play import (
    TASKS,
    TOKEN,
    as_call,
    ask,
    episode_in,
    http_client,
    script,
    server,
    stdio_client,
)


async def play_scripts(client):
    listed = [tool.name for tool in (await client.list_tools()).tools]
    assert listed == ["next_episode", "measure", "intervene", "wait", "commit", "run", "look"]
    for task in TASKS:
        actions, _, texts = script(task)
        episode, opening = episode_in(await ask(client, "next_episode"))
        said = [opening]
        for name, arguments in map(as_call, actions):
            said.append(await ask(client, name, episode=episode, **arguments))
        assert said == texts


def first_scores(run):
    return [record["score"] for record in records(run) if record["index"] == 0]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    spec = write_spec(folder, task=TASKS, trials=2)
    with server(spec, "--name", "mine", "--out", folder / "run", token="") as process:
        process.token = re.search(r"Token: (\S+)", process.printed)[1]
        process.run, process.spec = folder / "run", spec
        yield process


@pytest.mark.parametrize(
    ("headers", "size", "status"),
    [
        ({}, 0, 200),
        ({"Authorization": ""}, 0, 401),
        ({"Authorization": f"Bearer {TOKEN}"}, 0, 401),
        ({"Authorization": "Bearer \N{SNOWMAN}".encode()}, 0, 401),
        ({"Origin": "https://elsewhere.example"}, 0, 403),
        ({"Origin": "http://127.0.0.1:1"}, 0, 403),
        ({"Origin": "null", "MCP-Protocol-Version": "2026-07-28"}, 0, 403),
        ({}, MAX_REQUEST_BYTES, 413),
    ],
)
def test_http_admits_only_the_token_its_own_origin_and_small_requests(
    served, headers, size, status
):
    usual = {
        "Authorization": f"Bearer {served.token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}) + " " * size
    reply = httpx2.post(served.url, content=body, headers=usual | headers, trust_env=False)
    assert reply.status_code == status


def test_http_gives_the_texts_and_scores_of_env_step_and_stops_cleanly(served):
    async def play():
        async with http_client(served.url, served.token) as client:
            await play_scripts(client)
        async with http_client(served.url, served.token, mode="legacy") as older:
            episode, _ = episode_in(await ask(older, "next_episode"))
            await ask(older, "wait", episode=episode, duration=2)
            assert (await older.call_tool("wait", {"episode": episode, "turns": 2})).is_error

    asyncio.run(play())
    served.send_signal(signal.SIGTERM)
    assert served.wait(60) == 0
    assert first_scores(served.run) == [script(task)[1] for task in TASKS]
    assert len(records(served.run)) == len(TASKS)
    assert abio("serve", served.spec, "--name", "mine", "--out", served.run, "--finish") == 0
    left = [(r["terminal_reason"], len(r["actions"])) for r in records(served.run) if r["index"]]
    assert left == [("abandoned", 1)] + [("abandoned", 0)] * (len(TASKS) - 1)
    assert json.loads((served.run / "manifest.json").read_text())["finished"]
    assert abio("verify", served.run) == 0


def test_stdio_gives_the_texts_and_scores_of_env_step(tmp_path):
    async def play():
        spec = write_spec(tmp_path, task=TASKS, trials=2)
        async with stdio_client(spec, "--name", "mine", "--out", tmp_path / "run") as client:
            await play_scripts(client)
            await ask(client, "next_episode")
            with pytest.raises(MCPError, match="over the limit"):
                await client.call_tool("commit", {"answer": "x" * MAX_REQUEST_BYTES})
            await ask(client, "wait")

    asyncio.run(play())
    assert first_scores(tmp_path / "run") == [script(task)[1] for task in TASKS]
    assert len(records(tmp_path / "run")) == len(TASKS)  # One is still open.


def test_a_slow_commit_holds_up_no_other_player(tmp_path, monkeypatch):
    step, grading, others_done = TaintAudit.step, threading.Event(), threading.Event()

    def first_is_slow(self, action):
        if not grading.is_set():
            grading.set()
            assert others_done.wait(60)
        return step(self, action)

    async def play(mcp_server):
        async with Client(mcp_server) as client:
            one, _ = episode_in(await ask(client, "next_episode"))
            slow = asyncio.create_task(ask(client, "commit", episode=one))
            assert await asyncio.to_thread(grading.wait, 60)
            other, _ = episode_in(await ask(client, "next_episode"))
            await ask(client, "commit", episode=other)
            others_done.set()
            await slow

    with served_run.served(tmp_path) as run, ThreadPoolExecutor() as threads:
        monkeypatch.setattr(TaintAudit, "step", first_is_slow)
        asyncio.run(play(make_server(run, tool_schemas(), threads)))
    assert served_run.endings(tmp_path) == [(1, "committed"), (0, "committed")]


@pytest.mark.slow
def test_an_episode_goes_on_under_one_token_after_every_kind_of_stop(tmp_path):
    actions, score, texts = script("diagnose-v0")
    calls, said, tokens = [("next_episode", {}), *map(as_call, actions)], [], set()
    stops = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL] * 2

    async def call(url, token, tool, arguments):
        async with http_client(url, token) as client:
            said.append(await ask(client, tool, **arguments))

    for (tool, arguments), stop in zip(calls, stops, strict=False):
        with server("diagnose-v0", "--name", "mine", "--out", tmp_path / "run", token="") as up:
            tokens.add(re.search(r"Token: (\S+)", up.printed)[1])
            asyncio.run(call(up.url, *tokens, tool, arguments))
            up.send_signal(stop)
            up.wait(60)
    assert said[1:] == texts[1:] and first_scores(tmp_path / "run") == [score]
    assert stat.S_IMODE((tmp_path / "run/.token").stat().st_mode) == 0o600


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_stdio_while_its_input_is_open(tmp_path, number):
    words = [*ABIO, "serve", "diagnose-v0", "--name", "mine", "--out", tmp_path / "run", "--stdio"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(number)
        assert process.wait(60) == 0


@pytest.mark.slow
def test_the_example_player_plays_every_trial(tmp_path):
    with server("predict-v0", "--name", "mine", "--out", tmp_path / "run", "--trials", 2) as served:
        variables = {"ABIO_URL": served.url, "ABIO_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}
        example = ROOT / "examples/mcp_player.py"
        subprocess.run([sys.executable, example], env=os.environ | variables, check=True)
    assert [record["terminal_reason"] for record in records(tmp_path / "run")] == ["committed"] * 2


def test_four_players_take_a_private_suite_through_a_kill(tmp_path):
    run, received, briefs, held = tmp_path / "run", [], [], []
    arguments = ["mini-v0", "--name", "team", "--out", run, "--seed", "private"]

    async def player(url, together, finishes):
        """Play in step with the others, and then hold one more episode open if any is left."""
        async with http_client(url, received=received) as client:
            if finishes == 30:
                await ask(client, "commit", episode=held.pop())
            for played in range(finishes + 1):
                if (text := await ask(client, "next_episode")) == NONE_LEFT:
                    return
                episode, opening = episode_in(text)
                briefs.append(opening)
                if played == 0:
                    await together.wait()
                await ask(client, "measure", episode=episode, probe="seed")
                await client.call_tool("measure", {"episode": "wrong"})
                if played < finishes:
                    await ask(client, "run", episode=episode, actions=[{"verb": "commit"}])
            held.append(episode)

    async def four(url, finishes):
        together = asyncio.Barrier(4)
        await asyncio.gather(*(player(url, together, finishes) for _ in range(4)))

    with server(*arguments) as first:
        asyncio.run(four(first.url, finishes=2))
        first.send_signal(signal.SIGKILL)
    finished = records(run)
    assert len(finished) == 8
    with server(*arguments) as second:
        asyncio.run(four(second.url, finishes=30))

    stored = records(run)
    assert len(briefs) == len(set(briefs)) == len(stored) == 30
    assert [record for record in finished if record not in stored] == []
    assert {(r["terminal_reason"], len(r["actions"])) for r in stored} == {("committed", 2)}
    assert abio("verify", run) == 0
    assert abio("leaderboard", run, "--out", tmp_path / "site") == 0
    assert "team" in (tmp_path / "site/index.html").read_text()

    assert stat.S_IMODE(run.stat().st_mode) == 0o700
    seed = int(json.loads((run / "manifest.json").read_text())["spec"]["seed"])
    assert seed >= 2**64
    sent = b"".join(received).lower()
    assert sent.count(b"episode: ep-") == 30
    for secret in (seed, *(int(record["world_seed"]) for record in stored)):
        for spelling in (str(secret), f"{secret:x}"):
            assert spelling[:14].encode() not in sent
            assert spelling[-14:].encode() not in sent
