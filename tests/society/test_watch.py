"""`abio watch`, as a process and in a real browser."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.runs import ABIO, abio, records, write_spec
from support.studies import SMALL, plan_for, read_trace

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@contextmanager
def watching(*arguments):
    command = [*ABIO, "watch", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(line.split()[1] for line in process.stdout if line.startswith("Open "))
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(60)


@pytest.fixture
def page():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        surprises, page.received = [], []
        page.on("dialog", surprises.append)
        page.on("pageerror", surprises.append)
        page.on(
            "websocket",
            lambda socket: socket.on("framereceived", lambda f: page.received.append(f)),
        )
        yield page
        assert surprises == []


@pytest.fixture
def spec(tmp_path):
    dials = SMALL | {"population": 6, "ticks": 90}
    return write_spec(tmp_path, task="society", agents=["oracle"], trials=2, dials=dials)


def test_watch_possess_speak_and_seek(page, spec, tmp_path):
    run, tick = tmp_path / "run", page.locator("#tick")
    with watching(spec, "--out", run) as url:
        page.goto(url)
        expect(tick).to_have_text("0 / 90")
        page.click("#step")
        expect(tick).to_have_text("1 / 90")

        # Possess an agent that has a listener.
        agents = json.loads(page.received[-1])["world"]["agents"]
        speaker = min(
            range(6),
            key=lambda i: sorted(
                abs(a["at"][0] - agents[i]["at"][0]) + abs(a["at"][1] - agents[i]["at"][1])
                for a in agents
            )[1],
        )
        page.select_option("#chosen", index=speaker)
        page.click("#possess")
        expect(page.locator("#mode")).to_have_text("possessing")
        page.fill("#action", json.dumps({"verb": "commit", "op": "communicate", "text": MARKUP}))
        page.click("#send")
        expect(tick).to_have_text("2 / 90")
        frame = json.loads(page.received[-1])
        assert frame["possessed"]["view"]["outcomes"][-1]["accepted"]
        assert not {"world", "events", "series", "minds"} & frame.keys()
        page.click("#possess")
        expect(page.locator("#events")).to_contain_text(MARKUP)
        assert page.locator("main img, main script").count() == 0

        page.select_option("#speed", "1000")
        page.click("#play")
        expect(page.locator("#mode")).to_have_text("recording")
        expect(tick).to_have_text("90 / 90")
        for target in (85, 2, 85):
            page.locator("#seek").fill(str(target))
            expect(tick).to_have_text(f"{target} / 90")
            if target == 2:
                expect(page.locator("#events")).to_contain_text(MARKUP)

        artifact = json.loads(page.received[-1])["world"]["artifacts"][0]
        spot = page.evaluate(
            "([x, y]) => ({x: grid.left + (x+.5) * grid.size, y: grid.top + (y+.5) * grid.size})",
            artifact["at"],
        )
        for _ in range(len(agents) + 1):
            if page.input_value("#chosen") != artifact["id"]:
                page.click("#map", position=spot)
        expect(page.locator("#details pre")).to_have_text(
            "\n".join(artifact["program"]["instructions"])
        )

    [record] = records(run)
    assert record["metrics"]["human_actions"] == 1
    assert MARKUP in read_trace(run / record["traces"][0])[2]["actions"][speaker]
    assert abio("verify", run) == 0


def test_strangers_are_refused_and_a_stopped_run_replays(page, spec, tmp_path):
    with watching(spec, "--trial", 1, "--out", tmp_path / "run") as url:
        address = urlsplit(url)
        assert address.hostname == "127.0.0.1"
        assert page.goto(url + "x").status == 403
        assert page.request.get(f"http://{address.netloc}/index.html").status == 404
        own, frames = f"http://{address.netloc}", f"ws://{address.netloc}/frames?"
        for query, origin in (
            ("token=x", own),
            (address.query, "http://127.0.0.1:1"),
            (address.query, None),
        ):
            with pytest.raises(InvalidStatus, match="403"):
                connect(frames + query, origin=origin, proxy=None)
        with connect(frames + address.query, origin=own, proxy=None, max_size=None) as socket:
            for command in ("nonsense", '{"do": "order", "number": 99}', *['{"do": "step"}'] * 3):
                socket.send(command)
            while json.loads(socket.recv(60)).get("tick") != 3:
                pass
    assert abio("watch", tmp_path / "run", "--trial", 0) == 2
    with watching(tmp_path / "run") as url:
        page.goto(url)
        page.click("#play")
        expect(page.locator("#tick")).to_have_text("3 / 3")


def test_a_model_is_watched_through_an_outage(page, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    dials, run = SMALL | {"population": 2, "ticks": 4, "plan_every": 2}, tmp_path / "run"
    with MockProvider(lambda _: Answer(status=529)) as server:
        agents = [server.entry("openai-chat", max_tokens=300)]
        keys = {"agents": agents, "trials": 1, "dials": dials, "cost_ceiling_usd": 1}
        with watching(write_spec(tmp_path, task="society", **keys), "--out", run) as url:
            page.goto(url)
            expect(page.locator("#tick")).to_have_text("0 / 4")
            page.click("#play")
            expect(page.locator("#notice")).to_have_text("Waiting for the model...")
            expect(page.locator("#tick")).to_have_text("0 / 4")
            server.script = lambda asked: plan_for(asked.messages[0]).replace("look", MARKUP)
            expect(page.locator("#notice")).to_contain_text("Finished")
            expect(page.locator("#details")).to_contain_text(f"{MARKUP} around at 2")
    assert records(run)[0]["cost_usd"] == pytest.approx(server.bill)
    assert abio("verify", run) == 0


def test_only_a_society_can_be_watched(tmp_path, capsys):
    assert abio("watch", "demo", "--out", tmp_path / "run") == 2
    assert "only a society" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
