"""Studies through the harness: traces, verify, resume, assays, controls and paid runs."""

import gzip
import os
import shutil
from pathlib import Path

import pytest

from abio_baselines.society import make_policy
from abio_env.society.setting.scenario import BUNDLED
from abio_harness.society import assays, trace
from abio_harness.society.dials import read_study_dials
from abio_harness.society.driver import Driver
from abio_harness.society.endpoints import ENDPOINTS, Measurements
from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.runs import abio, records, rewrite, run_spec, untimed, write_spec
from support.studies import SMALL, plan_for, read_trace, write_trace

STUDY = {"task": "society-v0", "agents": ["oracle"], "trials": 1}
DIALS = SMALL | {"population": 3, "ticks": 90}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    shutil.copytree(BUNDLED / "wetland", folder / "my world")
    dials = DIALS | {"scenario": "my world", "checkpoints": 60, "knockout_ticks": 2, "remove": [0]}
    dials["knock_out"] = ["Artifact_1+artifact_2", "artifact_99", "artifacts", "programs"]
    return run_spec(folder, dials=dials, **STUDY)


@pytest.fixture
def run(finished, tmp_path):
    return Path(shutil.copytree(finished, tmp_path / "elsewhere"))


def trace_of(run):
    return run / records(run)[0]["traces"][0]


def complaint(run, capsys):
    assert abio("verify", run) != 0
    return " ".join("".join(capsys.readouterr()).split())


def test_a_study_verifies_and_reports_away_from_its_spec(run, capsys):
    [record] = records(run)
    assert record["score"] > 0
    assert {*ENDPOINTS[1:], "score_at_60", "score_after_removal"} <= record["metrics"].keys()
    pair, absent, *_ = record["knockouts"]
    assert (pair["artifact"], absent["loss"]) == ("artifact_1 + artifact_2", None)
    assert abio("verify", run) == abio("report", run) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "Lineage of programs" in shown
    assert "The oracle is privileged" in shown
    kinds = [line["type"] for line in read_trace(trace_of(run))]
    assert (kinds[0], kinds.count("tick"), kinds[-1]) == ("header", 90, "snapshot")


def test_a_knockout_without_its_loss_is_no_pass(run, capsys):
    rewrite(run, lambda stored: stored[0]["knockouts"][0].pop("loss"))
    assert "its field knockouts" in complaint(run, capsys)


def test_one_changed_action_fails_at_its_tick(run, capsys):
    lines = read_trace(trace_of(run))
    entry = next(line for line in lines if line["type"] == "tick" and line["tick"] == 37)
    entry["actions"][1] = None if entry["actions"][1] else {"op": "inspect"}
    write_trace(trace_of(run), lines)
    assert "digest differs at tick 37" in complaint(run, capsys)


@pytest.mark.parametrize(
    ("key", "message"),
    [("engine", "cannot be checked: it is from engine"), ("scenario_hash", "scenario differs")],
)
def test_another_engine_or_scenario_is_no_pass(run, capsys, key, message):
    lines = read_trace(trace_of(run))
    write_trace(trace_of(run), [lines[0] | {key: "other"}, *lines[1:]])
    assert message in complaint(run, capsys)


def test_a_misshapen_line_is_named(run, capsys):
    lines = read_trace(trace_of(run))
    del lines[5]["actions"]
    write_trace(trace_of(run), lines)
    assert "line 6 of the trace: actions: this key is required" in complaint(run, capsys)


def test_an_edited_scenario_or_score_fails(run, capsys):
    rewrite(run, lambda stored: stored[0]["lineage"][0].update(depth=9))
    assert "lineage is not the replay's" in complaint(run, capsys)
    rewrite(run, lambda stored: stored[0]["metrics"].update(inventions=99))
    assert "its inventions is 99" in complaint(run, capsys)
    next(run.glob("files/*/prompt.md")).write_text("Another prompt.")
    assert "missing or edited" in complaint(run, capsys)


def test_an_invented_ending_fails(run):
    rewrite(run, lambda stored: stored[0].update(terminal_reason="tired", score=0))
    assert abio("verify", run) == 1


def test_a_trace_past_its_limit_is_refused(run, capsys):
    trace_of(run).write_bytes(gzip.compress(b" " * 2**24, 1) * 8)
    assert "over the limit" in complaint(run, capsys)


@pytest.mark.parametrize("kept", [0.0, 0.6])
def test_a_killed_run_resumes_mid_episode(finished, run, kept):
    path = trace_of(run)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    (run / "records.jsonl").write_text("")
    assert abio("run", finished.parent / "spec.yaml", "--out", run, "--workers", 1) == 0
    assert untimed(run) == untimed(finished)
    assert read_trace(path) == read_trace(trace_of(finished))


@pytest.fixture(scope="module")
def society(tmp_path_factory):
    path, driver = (
        tmp_path_factory.mktemp("trace") / "t.jsonl.gz",
        Driver(3, read_study_dials(DIALS)),
    )
    driver.policy = make_policy("oracle", driver.world)
    list(trace.record(path, driver))
    return path, driver


def test_removing_nobody_reproduces_the_run_and_removing_a_builder_its_services(society):
    path, driver = society
    world = driver.world
    assert assays.without(path, 3, driver.dials, []).digest() == world.digest()
    best = max(world.artifacts(), key=lambda artifact: artifact["performance"])
    builder = world.names.agents.index(best["builder"])
    reduced = assays.without(path, 3, driver.dials, [builder])
    assert best["builder"] not in [artifact["builder"] for artifact in reduced.artifacts()]
    assert reduced.portfolio() < world.portfolio()
    assert assays.without(path, 3, driver.dials, [0, 1, 2]).score == 0


def test_assays_leave_their_source_alone(society):
    world = society[1].world
    before = world.digest(), world.state.levels.tobytes(), world.services()
    assert assays.held_out_resilience(world, 2, 10) > 0
    assert max(assays.knockouts(world, 2).values()) > 0
    assert (world.digest(), world.state.levels.tobytes(), world.services()) == before


def test_the_score_is_the_worlds_own_mean_of_sustained_services(society):
    path, source = society
    driver, measured = Driver(3, source.dials), Measurements(source.dials)
    for _ in trace.replay(path, driver):
        measured.add_tick(driver.world)
    assert measured.endpoints()[0]["score"] == pytest.approx(source.world.score)


def test_the_controls_are_the_best_and_the_union_of_solo_worlds(tmp_path):
    dials = SMALL | {"ticks": 90}
    axes = {"treatment": ["independent", "pooled"], "population": [3]}
    independent, pooled = records(run_spec(tmp_path, dials=dials, axes=axes, **STUDY))
    dials |= {"population": 1}
    solos = records(
        run_spec(tmp_path, "solo", dials=dials, axes={"first_agent": [0, 1, 2]}, **STUDY)
    )
    assert independent["digests"] == pooled["digests"] == [solo["digests"][0] for solo in solos]
    for name, value in independent["metrics"].items():
        assert value == max(solo["metrics"][name] for solo in solos)
    assert pooled["metrics"]["artifacts"] == sum(solo["metrics"]["artifacts"] for solo in solos)
    assert pooled["score"] > independent["score"] == max(solo["score"] for solo in solos)


def test_outages_change_nothing_in_a_paid_society(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    monkeypatch.setattr("abio_harness.paid.gate.FIRST_BACKOFF", 0.01)
    dials = SMALL | {"population": 16, "ticks": 12, "plan_every": 4}

    def steady(request):
        return plan_for(request.messages[0])

    def flaky(request):
        failing = request.number % 4 == 1 or request.number >= 30
        return Answer(status=(429, 529)[request.number % 2]) if failing else steady(request)

    with MockProvider(steady) as server:
        agent = server.entry("openai-chat", max_tokens=300, retry_deadline=0.5)
        keys = STUDY | {"agents": [agent], "dials": dials, "cost_ceiling_usd": 2}
        [expected] = records(run_spec(tmp_path, "steady", **keys))
        server.requests.clear()
        server.script = flaky
        assert abio("run", write_spec(tmp_path, **keys), "--out", tmp_path / "flaky") == 3
        assert records(tmp_path / "flaky") == []
        server.script = steady
        [record] = records(run_spec(tmp_path, "flaky", **keys))
    assert record["digests"] == expected["digests"]
    assert sum(request.answer.status == 200 for request in server.requests) == 48
    assert (record["metrics"]["calls"], record["metrics"]["invalid_plans"]) == (48, 0)
    assert record["cost_usd"] == pytest.approx(server.bill) == expected["cost_usd"]
    assert server.bill <= 2
    assert abio("verify", tmp_path / "flaky") == 0


@pytest.mark.parametrize("name", ["society-study", "society-knowledge", "society-models"])
def test_the_bundled_studies_pass_every_check(name):
    assert abio("run", name, "--dry-run") == 0


@pytest.mark.local_model
def test_a_society_on_a_real_server_verifies(tmp_path):
    port = os.environ.get("ABIO_LLAMA_PORT") or pytest.skip("ABIO_LLAMA_PORT is not set")
    agent = {"model": "openai-chat/local", "base_url": f"http://127.0.0.1:{port}/v1"}
    agent |= {"price": {"input": 0, "output": 0}, "max_tokens": 200, "timeout": 900}
    dials = SMALL | {"population": 4, "ticks": 8, "plan_every": 8, "treatment": "silent"}
    run = run_spec(tmp_path, dials=dials | {"call_budget": 4}, **STUDY | {"agents": [agent]})
    [record] = records(run)
    assert (record["terminal_reason"], record["metrics"]["calls"]) == ("ticks", 4)
    assert abio("verify", run) == 0


@pytest.mark.slow
def test_memory_stays_flat_over_a_long_run(tmp_path):
    driver = Driver(0, read_study_dials({"population": 200, "ticks": 3200}))
    driver.policy, held = make_policy("scripted", driver.world), {}
    for entry in trace.record(tmp_path / "t.jsonl.gz", driver):
        if entry["tick"] % 800 == 799:
            held[entry["tick"] + 1] = int(Path("/proc/self/statm").read_text().split()[1])
    print({tick: f"{pages * 4096 / 2**20:.0f} MiB" for tick, pages in held.items()})
    assert held[3200] < 1.05 * held[800]
