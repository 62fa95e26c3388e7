"""`abio watch`, as a process and in a real browser."""

import io
import json
import os
import shutil
import signal
import subprocess
import threading
from urllib.parse import urlsplit

import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from abio_env.society import World
from abio_harness.paid.ledger import LEDGER_FILE
from abio_harness.society import study, trace
from abio_harness.society.dials import read_study_dials
from abio_harness.society.driver import Driver
from abio_harness.storage.run_folder import Run
from abio_harness.viewer.forms import forms
from abio_harness.viewer.orders import MOST_WAITING, Orders
from abio_harness.viewer.recording import Recording
from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.runs import abio, records, run_spec, write_spec
from support.studies import SMALL, plan_for, read_trace, write_trace
from support.watching import (
    column,
    frame,
    key_color,
    map_color,
    page_socket,
    seek,
    send,
    spot,
    started,
    watching,
)

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
ARROWS = {"north": "ArrowUp", "south": "ArrowDown", "west": "ArrowLeft", "east": "ArrowRight"}
BACK = {"north": "south", "south": "north", "west": "east", "east": "west"}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        surprises = []
        page.set_default_timeout(120_000)
        page.on("dialog", surprises.append)
        page.on("pageerror", surprises.append)
        yield page
        assert surprises == []


def society(folder, agent, task="society-v1", trials=1, **dials):
    keys = {"agents": [agent], "trials": trials, "dials": SMALL | dials, "cost_ceiling_usd": 1}
    return write_spec(folder, task=task, **keys)


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    """An independent trial and a pooled one, whose second trace is then cut after 103 ticks."""
    dials = SMALL | {"population": 2, "ticks": 300}
    keys = {"agents": ["scripted"], "trials": 1, "axes": {"treatment": ["independent", "pooled"]}}
    keys["seed"] = 11  # its first agent builds a better artifact second, and its programs branch
    run = Run(run_spec(tmp_path_factory.mktemp("pooled"), task="society-v1", dials=dials, **keys))
    cut = study.traces(run.grid.trial(1))[1][0]
    write_trace(cut, [line for line in read_trace(cut) if line.get("tick", 0) < 103])
    return run


@pytest.fixture(scope="module")
def recording(pooled):
    with watching(pooled.folder, "--trial", 1) as url:
        yield url


@pytest.fixture(scope="module")
def ending(pooled):
    """The world that `recording` opens on, at its last tick."""
    path, driver = next(study.drivers(pooled.grid.trial(1)))
    for _ in trace.replay(path, driver):
        pass
    return driver.world


@pytest.fixture
def replay(page, recording):
    """A page at the end of the recording's first world."""
    page.goto(recording)
    page.select_option("#solo", "0")
    frame(page)
    seek(page, 300)
    return page


def test_a_program_shows_its_author_parent_and_difference(replay, ending):
    lineage = {program["id"]: program for program in ending.lineage()}
    replay.click("[data-tab=programs]")
    rows = column(replay, 1)
    depths = {row.lstrip(" │├└"): row.index("program_") for row in rows}
    assert depths == {name[:16]: program["depth"] for name, program in lineage.items()}

    fork = max(lineage.values(), key=lambda program: program["depth"])
    assert fork["depth"] > 1
    assert list(depths).index(fork["parent"][:16]) < list(depths).index(fork["id"][:16])
    replay.click(f"#listing [data-name={fork['id']}]")
    expect(replay.locator("#details .diff > *")).to_have_text(fork["diff"])
    expect(replay.locator("#details")).to_contain_text(f"{fork['author']} at tick {fork['tick']}")
    replay.click(f"#details dd [data-name={fork['parent']}]")
    parent = lineage[fork["parent"]]
    expect(replay.locator("#details .code")).to_have_text("\n".join(parent["instructions"]))
    assert parent["history"]
    expect(replay.locator("#details table").last.locator("td:last-child")).to_have_text(
        [f"{run['performance']:.2f}" for run in parent["history"]]
    )
    # That is a mean over the run, and not the performance that the list of artifacts gives.
    expect(replay.locator("#details th").last).to_have_text("run average")
    expect(replay.locator("#listing th").nth(4)).to_have_text("best run average")


def test_artifacts_are_listed_by_performance_and_found_on_the_map(replay, ending):
    ranked = sorted(ending.artifacts(), key=lambda artifact: -artifact["performance"])
    assert ranked != ending.artifacts()
    replay.click("[data-tab=artifacts]")
    assert column(replay, 1) == [artifact["id"] for artifact in ranked]
    assert column(replay, 2) == [f"{artifact['performance']:.2f}" for artifact in ranked]

    replay.click("[data-tab=map]")
    for _ in range(2):  # its builder may stand on it
        if replay.input_value("#chosen") != ranked[0]["id"]:
            replay.click("#map", position=spot(replay, ranked[0]["at"]))
    program = ranked[0]["program"]
    expect(replay.locator("#details .code")).to_have_text("\n".join(program["instructions"]))
    [parent] = [each["parent"] for each in ending.lineage() if each["id"] == program["id"]]
    expect(replay.locator("#details dl").first).to_contain_text(parent[:16])


def test_the_key_has_the_maps_own_colours(replay, ending):
    world = ending.snapshot()
    ground, things = world["map"], [thing["at"] for thing in world["agents"] + world["artifacts"]]
    clear = {
        cell: (x, y)
        for cell in range(len(ground["terrain"]))
        for y, x in [divmod(cell, ground["width"])]
        if all(max(abs(x - at[0]), abs(y - at[1])) > 1 for at in things)
    }
    samples = {
        "workspace"
        if [x, y] in ground["workspaces"]
        else ground["terrains"][ground["terrain"][cell]]["name"]: (x + 0.3, y + 0.3)
        for cell, (x, y) in clear.items()
    }
    assert len(samples) > 3
    services = {
        max(artifact["sustained"], key=artifact["sustained"].get).replace("_", " "): artifact["at"]
        for artifact in world["artifacts"]
        if things.count(artifact["at"]) == 1 and artifact["performance"] > 0.05
    }
    assert services
    samples |= services
    for label, point in samples.items():
        assert map_color(replay, *point) == pytest.approx(key_color(replay, label), abs=1), label

    replay.select_option("#field", "moisture")
    [scale, *_] = imread(io.BytesIO(replay.locator("#legend .scale").screenshot()))[6:] * 255
    moisture = world["fields"]["moisture"]
    cells = sorted(
        (c for c in clear if list(clear[c]) not in ground["workspaces"]), key=moisture.__getitem__
    )
    for cell in (cells[0], cells[len(cells) // 2], cells[-1]):
        keyed = scale[round(min(moisture[cell], 1) * (len(scale) - 1))]
        assert map_color(replay, *clear[cell])[:3] == pytest.approx(keyed[:3], abs=4)
    replay.hover("#map", position=spot(replay, clear[cells[0]]))
    expect(replay.locator("#pointed")).to_contain_text(f"moisture {moisture[cells[0]]:g}")


def test_an_agent_does_not_hide_the_artifact_that_it_stands_on(replay, pooled):
    path, driver = next(study.drivers(pooled.grid.trial(1)))
    for _ in trace.replay(path, driver):
        here = driver.world.view(0)["at"]
        if any(a["at"] == here and a["performance"] > 0.05 for a in driver.world.artifacts()):
            break
    [artifact] = [each for each in driver.world.artifacts() if each["at"] == here]
    seek(replay, driver.world.tick)
    service = max(artifact["sustained"], key=artifact["sustained"].get).replace("_", " ")
    assert map_color(replay, *here) == pytest.approx(key_color(replay, service), abs=1)
    assert map_color(replay, here[0] + 0.4, here[1] - 0.4) == key_color(replay, "agent")


def test_on_a_phone_the_map_fills_the_width(replay):
    replay.set_viewport_size({"width": 375, "height": 667})
    replay.wait_for_function("() => grid.size * frame.world.map.width > 320", timeout=20_000)
    assert replay.evaluate("document.documentElement.scrollWidth") == 375


def test_a_recording_says_what_it_shows(replay, pooled):
    caption, score = replay.locator("#caption"), records(pooled.folder)[1]["score"]
    expect(replay.locator("#title")).to_have_text(
        "test, trial 1: treatment=pooled, scripted, index 0"
    )
    expect(caption).to_have_text(
        "This is solo world 1 of 2, and the trial is scored on all their artifacts together."
        f" The trial finished, with a score of {score:.3f}."
    )
    replay.select_option("#chosen", "agent_0")
    replay.select_option("#solo", "1")
    expect(caption).to_contain_text("stops at tick 103 of 300: its file is cut short")
    expect(replay.locator("#chosen")).to_have_value("agent_1")
    replay.press("#seek", "End")
    expect(replay.locator("#tick")).to_have_text("103 / 300")
    assert "the best of them" in Recording(*next(pooled.trials())).open(0).caption


def test_a_society_that_died_out_is_not_called_cut(tmp_path):
    dials = SMALL | {"population": 1, "ticks": 2000, "energy": True, "respawn": False}
    run = Run(run_spec(tmp_path, task="society-v0", agents=["random"], trials=1, dials=dials))
    assert Recording(*next(run.trials())).open(0).caption.endswith("where the society died out.")


def test_the_slider_moves_a_tick_for_each_key_and_the_end_plays_again(replay):
    seek(replay, 200)
    for _ in range(10):
        replay.press("#seek", "ArrowLeft", delay=20)
    assert frame(replay)["tick"] == int(replay.input_value("#seek")) == 190

    seek(replay, 300)
    replay.select_option("#speed", "2")
    replay.get_by_role("button", name="Replay").click()
    replay.get_by_role("button", name="Pause").click()
    assert frame(replay)["tick"] < 100


def test_a_reload_keeps_the_layer_the_tab_and_the_selection(replay):
    replay.select_option("#field", "nutrients")
    [artifact] = replay.select_option("#chosen", index=1)
    replay.click("[data-tab=artifacts]")
    replay.reload()
    expect(replay.locator("#listing .chosen td").first).to_have_text(artifact)
    replay.click("[data-tab=map]")
    expect(replay.locator("#field")).to_have_value("nutrients")
    seek(replay, 0)
    expect(replay.locator("#details")).to_contain_text(f"holds no {artifact}")


def test_strangers_are_refused(page, recording):
    address = urlsplit(recording)
    assert address.hostname == "127.0.0.1"
    assert page.goto(recording + "x").status == 403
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
        socket.send("nonsense")
        for do, number in (("order", 0), ("possess", 0), ("world", 99), ("seek", 3)):
            socket.send(json.dumps({"do": do, "number": number}))
        while (shown := json.loads(socket.recv(60))).get("tick") != 3:
            pass
        assert "possessed" not in shown


def test_possess_speak_be_refused_and_finish(page, tmp_path):
    run, tick = tmp_path / "run", page.locator("#tick")
    with watching(
        society(tmp_path, "oracle", "society-v0", population=12, ticks=60), "--out", run
    ) as url:
        page.goto(url)
        page.click("#step")
        expect(tick).to_have_text("1 / 60")
        expect(page.locator("#op")).to_have_value("wait")

        # The northernmost agent that can see another.
        places = [agent["at"] for agent in frame(page)["world"]["agents"]]
        speaker = min(
            (i for i, (x, y) in enumerate(places)
             if sum(max(abs(x - u), abs(y - v)) <= 3 for u, v in places) > 1),
            key=lambda i: places[i][1],
        )  # fmt: skip
        page.select_option("#chosen", index=speaker)
        page.click("#possess")
        expect(page.locator("#mode")).to_have_text("possessing")
        shown = frame(page)
        assert not {"world", "programs", "events", "series", "planners"} & shown.keys()
        view = shown["possessed"]["view"]
        expect(page.locator("#details")).to_contain_text(next(iter(view["agents"])))

        send(page, '{"verb": "commit", "op": "communicate" "text": "hello"}')
        expect(page.locator("#notice")).to_contain_text("not JSON")
        assert frame(page)["tick"] == 1
        page.select_option("#op", "communicate")
        send(page, page.input_value("#action").replace("...", MARKUP))
        expect(page.locator("#outcomes li").first).to_contain_text("done")
        page.select_option("#op", "propose_recipe")
        page.click("#send")
        expect(page.locator("#details")).to_contain_text("draft")
        expect(page.locator("#notice")).to_be_empty()

        # Walk north into the world's edge, or whatever comes first.
        page.click("#map")
        while "north" in (view := frame(page)["possessed"]["view"])["can_move"]:
            page.keyboard.press("ArrowUp")
        x, y = view["at"]
        assert map_color(page, x + 0.3, y - 1.3) == key_color(page, "blocked")
        assert map_color(page, x + 0.3, y + 0.3) != key_color(page, "blocked")
        page.keyboard.press("ArrowUp")
        frame(page)
        page.click("#step")
        ordered = frame(page)["tick"] - 1
        for size in ({"width": 700, "height": 500}, {"width": 1280, "height": 720}):
            page.set_viewport_size(size)
            page.locator("#send").scroll_into_view_if_needed()
            expect(page.locator("#notice")).to_contain_text("refused")
            expect(page.locator("#notice")).to_be_in_viewport()

        page.click("#possess")
        expect(page.locator("#events")).to_contain_text(MARKUP)
        assert page.locator("main img, main script").count() == 0

        page.evaluate("""() => {
            window.ticks = [];
            socket.addEventListener("message", ({data}) => ticks.push(JSON.parse(data).tick));
        }""")
        page.select_option("#speed", "1000")
        page.click("#play")
        expect(page.locator("#mode")).to_have_text("recording")
        assert frame(page)["tick"] == 60
        assert page.evaluate("ticks") == sorted(page.evaluate("ticks"))
        assert seek(page, 2)["tick"] == 2
        expect(page.locator("#events")).to_contain_text(MARKUP)

    [record] = records(run)
    assert record["metrics"]["human_actions"] == ordered
    assert MARKUP in read_trace(run / record["traces"][0])[2]["actions"][speaker]
    assert abio("verify", run) == 0


def test_a_player_sees_a_crowded_map_and_a_tests_result_and_the_feed_says_what_it_drops(
    page, tmp_path
):
    spec = society(tmp_path, "scripted", population=12, ticks=150)
    assert abio("run", spec, "--out", tmp_path / "twin") == 0
    twin = Run(tmp_path / "twin")
    path, driver = next(study.drivers(twin.grid.trial(0)))
    events = [event for _ in trace.replay(path, driver) for event in driver.world.events()]
    test = next(event for event in events if event["event"] == "test")
    with watching(spec, "--out", tmp_path / "run") as url:
        page.goto(url)
        frame(page)
        page.evaluate("ticks => { while (ticks--) command('step'); }", test["tick"])
        world = frame(page)["world"]
        page.select_option("#chosen", test["agent"])
        page.click("#possess")
        view = frame(page)["possessed"]["view"]
        listed, (x, y) = [each["at"] for each in view["feedstock_in_sight"]], view["at"]
        width, taken = world["map"]["width"], [each["at"] for each in world["agents"]]
        unlisted = [
            (u, v)
            for cell, stock in enumerate(world["fields"]["stock"])
            for v, u in [divmod(cell, width)]
            if stock and max(abs(u - x), abs(v - y)) <= 4 and [u, v] not in listed + taken
        ]
        assert unlisted
        for u, v in unlisted:
            if max(abs(u - x), abs(v - y)) <= 2:
                assert map_color(page, u, v) == key_color(page, "unnamed")
            else:
                assert map_color(page, u + 0.3, v - 0.3) == key_color(page, "may hold more")

        send(page, {"verb": "measure", "op": "test"})
        for name, value in test["record"]["properties"].items():
            expect(page.locator("#notice")).to_contain_text(f"{name} {value:.3g}")
        expect(page.locator("#notice")).to_be_in_viewport()

    with watching(twin.folder) as url:
        page.goto(url)
        frame(page)
        expect(page.locator("#shown")).to_be_empty()
        seek(page, 150)
        routine = ("harvest", "inspect", "deposit", "propose_recipe", "operate", "test")
        count = sum(event["event"] not in routine for event in events)
        expect(page.locator("#shown")).to_have_text(f"the newest 60 of {count}")


@pytest.mark.parametrize("abandons", [False, True])
def test_ctrl_c_during_a_call_saves_the_reply_or_abandons_it(tmp_path, monkeypatch, abandons):
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    is_asked, may_answer = threading.Event(), threading.Event()

    def slow(asked):
        is_asked.set()
        may_answer.wait(120)
        return plan_for(asked.messages[0])

    with MockProvider(slow) as server:
        spec = society(tmp_path, server.entry("openai-chat", max_tokens=300), population=1)
        with started(spec, "--out", tmp_path / "run", stderr=subprocess.PIPE) as (process, url):
            with page_socket(url) as socket:
                socket.send(json.dumps({"do": "step"}))
                assert is_asked.wait(120)
            process.send_signal(signal.SIGINT)
            assert "waiting to save 1 paid" in process.stderr.readline()
            process.send_signal(signal.SIGINT) if abandons else may_answer.set()
            assert process.wait(30) == 130
            assert "Run the same command again" in process.stderr.read()
        may_answer.set()
    saved = "research" in (tmp_path / "run" / LEDGER_FILE).read_text()
    assert saved != abandons


def test_a_model_that_is_slow_then_unusable_then_down(page, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    run, tick, notice = tmp_path / "run", page.locator("#tick"), page.locator("#notice")
    may_answer = threading.Event()

    def slow(asked):
        may_answer.wait(60)
        return Answer(f"I would rather not. {MARKUP}", stop="end" if asked.number else "refusal")

    with MockProvider(slow) as server:
        model = server.entry("openai-chat", max_tokens=300)
        spec = society(tmp_path, model, trials=2, population=2, ticks=10, plan_every=1)
        with watching(spec, "--trial", 1, "--out", run) as url:
            page.goto(url)
            page.click("#possess")
            view = frame(page)["possessed"]["view"]
            way = view["can_move"][0]
            moves = [way, BACK[way], way, BACK[way], way]
            for move in moves:
                page.keyboard.press(ARROWS[move])
            expect(notice).to_have_text("Waiting for the model...")
            expect(page.locator("#waiting")).to_contain_text("5 to run")
            may_answer.set()
            expect(page.locator("#outcomes li")).to_have_text(
                [f"{at}agent_0 move {move} done" for at, move in enumerate(moves)][::-1]
            )
            assert frame(page)["tick"] == 5
            expect(page.locator("#waiting")).to_be_empty()

            page.click("#possess")
            page.select_option("#chosen", "agent_1")
            expect(page.locator("#details")).to_contain_text(
                "wait, since its model gave no usable plan"
            )
            failures = page.locator("#events .failed_decision")
            expect(failures.first).to_contain_text(MARKUP)
            expect(failures.last).to_contain_text("refusal by the model")

            # Two orders for an agent that is not possessed run on two ticks.
            for _ in range(2):
                send(page, {"verb": "measure", "op": "inspect"})
            server.script = lambda _: Answer(status=529)
            page.click("#step")
            expect(notice).to_contain_text("Retrying")
            page.select_option("#chosen", "agent_0")
            page.click("#possess")
            expect(notice).to_contain_text("Possession changes after this tick")
            server.script = lambda asked: plan_for(asked.messages[0]).replace("look", MARKUP)
            page.get_by_role("button", name="Release").click()
            expect(page.locator("#waiting")).to_have_text("1 for other agents")
            expect(page.locator("#details")).to_contain_text(f"{MARKUP} around at 5")
            send(page, {"verb": "measure", "op": "test"})
            expect(page.locator("#waiting")).to_have_text("1 to run: test · 1 for other agents")
            page.click("#cancel")
            expect(page.locator("#waiting")).to_have_text("1 for other agents")
            page.select_option("#chosen", "agent_1")
            expect(page.locator("#waiting")).to_have_text("1 to run: inspect")
            page.click("#cancel")
            expect(page.locator("#waiting")).to_be_empty()

            server.script = lambda _: Answer(status=403)
            page.click("#play")
            expect(notice).to_contain_text("run the same command again")
            expect(page.locator("#play")).to_be_disabled()

        assert abio("watch", run, "--trial", 0) == 2
        assert Recording(Run(run).grid.trial(1)).open(0).caption == (
            "The trial is unfinished, and has no score. The trace stops at tick 6 of 10."
        )
        server.script = lambda asked: plan_for(asked.messages[0])
        with watching(spec, "--trial", 1, "--out", run) as url:
            page.goto(url)
            expect(tick).to_have_text("6 / 10")
            page.click("#play")
            expect(page.locator("#caption")).to_contain_text("The trial finished")
        expect(page.locator("#mode")).to_have_text("stopped")
        for control in ("#play", "#step", "#speed", "#seek"):
            expect(page.locator(control)).to_be_disabled()
    [record] = records(run)
    assert record["cost_usd"] == pytest.approx(server.bill)
    assert record["metrics"]["human_actions"] == 6
    assert abio("verify", run) == 0


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_no_form_names_what_its_agent_has_not_met(seed, version):
    world = World(seed, version=version, width=24, height=18, population=12)
    world.step([{"op": "inspect"}] * 12)
    agent = next(i for i in range(12) if world.view(i)["agents"] and world.view(i)["seen"])
    actions = {form["action"]["op"]: form["action"] for form in forms(world, agent)}
    for op in ("move", "propose_recipe", "communicate", "teach", "publish", "claim_task"):
        twin = world.clone()
        twin.step({agent: actions[op]})
        assert twin.outcome(agent)["reason"] == "", op
    assert actions["trade"]["agent"] in world.view(agent)["agents"]


@pytest.mark.parametrize(
    "action",
    ["", "{", "[]", '{"verb": "intervene", "op": "fly"}', '{"verb": "intervene", "op": "move"}'],
)
def test_an_order_that_cannot_be_read_is_never_queued(action):
    orders = Orders(Driver(0, read_study_dials(SMALL | {"population": 1})))
    orders.place(0, action)
    assert orders.draw()["open"] == []
    assert [order["state"] for order in orders.draw()["over"]] == ["not sent"]


def test_orders_are_bounded_and_tell_a_player_no_more_than_its_agent_learns():
    driver = Driver(0, read_study_dials(SMALL | {"population": 2, "feedback": False}))
    orders = Orders(driver)
    driver.possess(0)
    for agent in [1] + [0] * (MOST_WAITING + 1):
        orders.place(agent, '{"verb": "measure", "op": "test"}')
    orders.start()
    driver.step()
    orders.finish()
    shown = orders.draw()
    assert len(shown["open"]) == MOST_WAITING - 1
    assert [(order["state"], order["reason"]) for order in shown["over"]] == [
        ("not sent", f"{MOST_WAITING} orders are waiting already"),
        ("played", ""),
    ]


def test_only_a_society_can_be_watched(tmp_path, capsys):
    assert abio("watch", "demo", "--out", tmp_path / "run") == 2
    assert "only a society" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.local_model
def test_a_real_model_is_watched_live(page, tmp_path):
    port = os.environ.get("ABIO_LLAMA_PORT") or pytest.skip("ABIO_LLAMA_PORT is not set")
    model = {"model": "openai-chat/local", "base_url": f"http://127.0.0.1:{port}/v1"}
    model |= {"price": {"input": 0, "output": 0}, "max_tokens": 100, "timeout": 900}
    spec = society(tmp_path, model, population=2, ticks=4, call_budget=1, treatment="silent")
    run = tmp_path / "run"
    with watching(spec, "--out", run) as url:
        page.goto(url)
        page.click("#play")
        expect(page.locator("#notice")).to_have_text("Waiting for the model...")
        page.select_option("#chosen", "agent_1")
        send(page, {"verb": "measure", "op": "inspect"})
        expect(page.locator("#waiting")).to_have_text("1 to run: inspect")
        expect(page.locator("#caption")).to_contain_text("The trial finished", timeout=1_800_000)

        [record] = records(run)
        lines = read_trace(run / record["traces"][0])
        [decision] = [decision for line in lines for decision in line.get("decisions", ())]
        assert decision["call"]["reply"]["usage"]["output_tokens"] > 0
        page.select_option("#chosen", "agent_0")
        shown = decision.get("error") or decision["research"]["goal"]
        expect(page.locator("#details")).to_contain_text(shown)
    assert record["metrics"]["calls"] == record["metrics"]["human_actions"] == 1
    assert abio("verify", run) == 0
