"""`tools: [fit]` for a model."""

import json
import statistics

import pytest

from abio_harness.scheduler import preview
from support import structure_trier
from support.mock_provider import Answer

COMMIT = json.dumps({"verb": "commit", "answer": "m01' = 0"})
THEORY = "m01' = a - b*m01\na = 1\nb = 1"


@pytest.fixture
def fitting_run(paid_run, server):
    server.script = lambda request: structure_trier.reply(request.system, request.messages)

    def fitting_run(task="theorize-v0", tools=("fit",), **keys):
        return paid_run(
            model={"tools": tools, "retry_deadline": 0},
            task=task,
            turns=None,
            dials={"level": 1},
            **keys,
        )

    return fitting_run


def test_a_model_that_only_tries_structures_solves_level_1(fitting_run):
    run = fitting_run(trials=3)
    assert run.run() == 0 and run.verify() == 0
    assert statistics.mean(record["score"] for record in run.records) > 0.8
    record = run.records[0]
    assert record["tools"] == ["fit"] and len(record["fits"]) == structure_trier.FITS
    path = run.folder / "records.jsonl"
    path.write_text(path.read_text().replace('"checks":0', '"checks":1', 1))
    assert run.verify() != 0


@pytest.mark.slow
@pytest.mark.parametrize(("task", "least"), [("theorize-v0", 0.8), ("theorize-v1", 0.1)])
def test_its_score_on_twenty_worlds(fitting_run, task, least):
    run = fitting_run(task, trials=20)
    assert run.run() == 0 and run.verify() == 0
    scores = [record["score"] for record in run.records]
    print(f"{task}: {statistics.mean(scores):.3f}, sd {statistics.stdev(scores):.3f}")
    assert statistics.mean(scores) > least


def test_a_resumed_trial_sees_the_stored_replies(fitting_run, server, monkeypatch):
    calls = [{"verb": "wait", "duration": 3}, {"fit": THEORY.splitlines()}, {"check": "m01 ->"}]
    server.play(*map(json.dumps, calls), Answer(status=401), COMMIT)
    run = fitting_run()
    assert run.run() == 3
    monkeypatch.delattr("abio_env.lab.record.notebook.fit")
    record = run.record()
    assert len(server.requests) == 5 and run.verify() == 0
    *_, fitted, _, checked = server.requests[-1].messages
    assert "Fits left: 19" in fitted and "would be rejected" in checked
    assert [fit["theory"] for fit in record["fits"]] == [THEORY] and record["checks"] == 1


def test_calls_that_use_no_fit_are_limited_too(fitting_run, server):
    server.play(json.dumps({"check": THEORY}))
    record = fitting_run().record()
    assert (record["terminal_reason"], record["checks"]) == ("malformed", 40)


def test_the_dry_run_prices_the_calls_and_refuses_another_task(fitting_run, paid_run, monkeypatch):
    forecasts = []
    monkeypatch.setattr(
        preview, "_preview_models", lambda p: forecasts.extend(p.forecasts.values())
    )
    assert fitting_run(tools=()).run("--dry-run") == fitting_run().run("--dry-run") == 0
    plain, fitting = forecasts
    assert len(fitting.expected_by_reply) == len(plain.expected_by_reply) + 10
    assert fitting.worst_usd > plain.worst_usd
    assert paid_run(model={"tools": ["fit"]}).run("--dry-run") != 0
