"""A model's record must follow from what was bought, whichever version bought it."""

import json
import shutil
from pathlib import Path

import pytest

from support.mock_provider import WAIT, Answer
from support.runs import abio, records, rewrite, run_spec

ABSTAIN = '{"verb": "commit", "answer": null}'
RESULT = ("actions", "outcomes", "score", "metrics", "terminal_reason")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def copy_result(stored):
    stored[0].update({key: stored[1][key] for key in RESULT})


def relabel(stored):
    stored[0] = stored[1] | {"agent": "model", "env_id": stored[0]["env_id"], "cost_usd": 0.0}


@pytest.mark.parametrize(
    ("change", "empty_ledger", "problem"),
    [
        (copy_result, False, "do not follow from its model's replies"),
        (relabel, True, "do not follow from its model's replies"),
        (lambda r: (copy_result(r), r[0].update(prompts_dropped=True)), False, "do not follow"),
        (lambda r: r[0]["probes"][0].update(answer="Yes."), False, "answers to its probes"),
        (lambda r: r[0].update(model="openai/other"), False, "played by openai/other"),
        (lambda r: r[0].update(tools=["python"]), False, "tools are not the spec's"),
    ],
)
def test_a_result_that_the_model_did_not_earn_fails(
    server, paid_run, capsys, change, empty_ledger, problem
):
    server.play(ABSTAIN)
    run = paid_run(turns=None, probes=["Sure?"], dials={"difficulty": "easy"})
    run.spec["agents"] += ("reference",)
    assert run.run("--workers=1") == run.verify() == 0
    assert [record["score"] for record in run.records] == [0, 1]
    rewrite(run.folder, change)
    if empty_ledger:
        (run.folder / "ledger.jsonl").write_text("")
    assert run.verify() == 1 and problem in capsys.readouterr().err


@pytest.fixture(scope="module")
def idle_run(tmp_path_factory):
    return run_spec(tmp_path_factory.mktemp("idle"), agents=["idle"], trials=1)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda r: r["metrics"].update(insight=1.0), "only one of the two has insight"),
        (lambda r: r.update(metrics={}), "metrics are not the replay's"),
        (lambda r: r.update(outcomes=[{} for _ in r["outcomes"]]), "other outcomes"),
        (lambda r: r.update(outcomes=[]), "other outcomes"),
        (lambda r: r.update(terminal_reason="error", score=0), "failed trial has no metrics"),
    ],
)
def test_invented_metrics_and_empty_outcomes_fail(idle_run, tmp_path, capsys, change, problem):
    run = shutil.copytree(idle_run, tmp_path / "run")
    rewrite(run, lambda stored: change(stored[0]))
    assert abio("verify", run) == 1 and problem in capsys.readouterr().err


def test_a_run_that_the_first_reader_played_still_verifies():
    """It rejected single quotes, asked again after "Wait", and played an unclosed thought."""
    run = FIXTURES / "first-reader-run"
    script, model = records(run)
    assert script["actions"][0] == "{'verb': 'commit', 'answer': null}"
    assert model["actions"][-1]["answer"] == "r01"
    assert model["calls"][-1]["reply"]["text"].startswith("<think>")
    assert abio("verify", run) == 0


def bought_by(run, version):
    ledger = run.folder / "ledger.jsonl"
    lines = [json.loads(line) for line in ledger.read_text().splitlines()]
    ledger.write_text("".join(json.dumps(x | {"package_version": version}) + "\n" for x in lines))


@pytest.fixture
def paused(server, paid_run):
    server.play(WAIT, WAIT, Answer(status=401), WAIT)
    run = paid_run()
    assert run.run() == 3
    bought_by(run, "0.0.7")
    return run


def test_another_versions_replies_are_used_if_the_prompts_are_the_same(server, paused):
    assert paused.record()["terminal_reason"] == "max_turns"
    assert len(server.requests) == 5


def test_changed_prompts_name_the_version_that_will_finish_the_run(
    server, paused, monkeypatch, capsys
):
    before = {path: path.read_bytes() for path in paused.folder.iterdir()}
    monkeypatch.setattr("abio_baselines.llm.agent.NOTES_FORMAT", "Reply in another way.")
    assert paused.run() == 2
    assert "since abio-env 0.0.7 bought" in capsys.readouterr().err
    assert len(server.requests) == 3
    assert before == {path: path.read_bytes() for path in paused.folder.iterdir()}


@pytest.fixture
def first_release(paid_run):
    """The stored run of 0.1.0 and its spec, which leaves max_tokens to a default that has grown."""
    probes = [{"question": "How sure are you?", "timing": "at_commit"}]
    run = paid_run(model={"name": "mock"}, name="stored", dials={"difficulty": "easy"})
    run.spec["probes"] = probes
    shutil.copytree(FIXTURES / "paid-run", run.folder)
    return run


def test_a_finished_run_of_the_first_release_has_nothing_to_resume(server, first_release, capsys):
    before = first_release.records
    assert first_release.run() == 0 and first_release.records == before
    assert first_release.run("--trials=2") == 2
    assert "since abio-env 0.1.0 bought" in capsys.readouterr().err
    assert server.requests == []


def test_a_run_of_the_first_release_keeps_its_max_tokens(server, first_release):
    for name in ("records.jsonl", "ledger.jsonl"):
        (first_release.folder / name).write_text("")
    server.play(ABSTAIN)
    first_release.record()
    assert {request.max_tokens for request in server.requests} == {2048}


def test_a_stored_run_with_python_verifies_with_no_sandbox(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    run = shutil.copytree(FIXTURES / "python-run", tmp_path / "run")
    assert records(run)[0]["python"][0]["output"] == "24.0"
    assert abio("verify", run) == 0
    rewrite(run, lambda stored: stored[0]["python"][0].update(output="25.0"))
    assert abio("verify", run) == 1 and "code or output" in capsys.readouterr().err


def paused_by_0_2_0(paid_run, name, provider, **settings):
    run = paid_run(
        provider, settings, name="stored", trials=2, turns=2, dials={"difficulty": "easy"}
    )
    shutil.copytree(FIXTURES / name, run.folder)
    assert run.verify() == 0 and len(run.records) == 1
    return run


def test_a_paused_run_of_0_2_0_with_the_same_requests_resumes(server, paid_run):
    run = paused_by_0_2_0(paid_run, "paused-plain-run", "openai-chat", notes=False)
    assert run.run() == run.verify() == 0
    assert (len(run.records), len(server.requests)) == (2, 1)


@pytest.mark.parametrize("same_words", [False, True])
def test_one_that_asked_for_no_thinking_names_its_version(
    server, paid_run, monkeypatch, capsys, same_words
):
    if same_words:
        monkeypatch.setattr("abio_harness.scheduler.paid_lane.asks_the_same", lambda *_: True)
    run = paused_by_0_2_0(paid_run, "paused-notes-run", "anthropic")
    before = {path: path.read_bytes() for path in run.folder.iterdir()}
    assert run.run() == 2 and "since abio-env 0.2.0 bought" in capsys.readouterr().err
    assert server.requests == [] and before == {p: p.read_bytes() for p in run.folder.iterdir()}
