"""`abio run --retry-errors`."""

import json

import pytest

from abio_harness.storage.store import Store
from support.mock_provider import DUMMY_KEY, WAIT, Answer, MockProvider
from support.paid_run import PaidRun
from support.runs import abio, records, rewrite, rough, run_spec, seed_of_trial, untimed
from support.studies import SMALL

MISSING = "FileNotFoundError: [Errno 2] No such file or directory: '/no/such/weights'"


def retry(folder, *options):
    command = ["run", folder / "spec.yaml", "--out", folder / "run", "--workers", 1]
    return abio(*command, "--retry-errors", *options)


def test_only_errors_are_played_again_and_their_records_say_so(tmp_path, capsys):
    mended = tmp_path / "mended"
    agent = rough(
        "Rough", fault="missing file", seeds=[seed_of_trial("mine", 1)], unless=str(mended)
    )
    run = run_spec(tmp_path, agents=[agent])
    assert "add --retry-errors" in capsys.readouterr().out
    before = records(run)
    assert retry(tmp_path, "--dry-run") == 0 and records(run) == before
    assert "would be played again: 1" in capsys.readouterr().out
    assert retry(tmp_path) == 0
    assert (records(run)[1]["error"], records(run)[1]["retried"]) == (MISSING, [MISSING])
    mended.touch()
    assert retry(tmp_path, "--trial-timeout", 600) == 0
    first, second, third = records(run)
    assert [first, third] == before[::2]
    assert (second["terminal_reason"], second["error"]) == ("max_turns", None)
    assert (second["retried"], second["cost_usd"]) == ([MISSING] * 2, 0.75)
    aside = [json.loads(line) for line in (run / "retried.jsonl").read_text().splitlines()]
    assert len(aside) == 2 and aside[0] == before[1]
    assert abio("verify", run) == 0


def failed(*endings):
    def change(stored):
        for record, ending in zip(stored, endings, strict=True):
            record.update(terminal_reason=ending, score=0.0, error="lost")

    return change


def test_no_other_failure_is_retried(tmp_path):
    endings = ["abandoned", "refusal", "taint", "malformed", "token_ceiling"]
    run = run_spec(tmp_path, trials=5)
    rewrite(run, failed(*endings))
    before = records(run)
    assert retry(tmp_path) == 0
    assert records(run) == before and not (run / "retried.jsonl").exists()


@pytest.mark.parametrize("step", ["_put_in_order", "append"])
def test_an_interrupted_retry_still_leaves_its_mark_once(tmp_path, monkeypatch, step):
    run = run_spec(tmp_path, trials=2)
    expected = [record | {"retried": ["lost"]} for record in untimed(run)]
    rewrite(run, failed("error", "error"))

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, step, interrupt)
        assert retry(tmp_path) == 130
    assert retry(tmp_path) == 0
    assert untimed(run) == expected


def test_a_societys_policy_starts_its_world_afresh(tmp_path):
    keys = {"task": "society-v0", "dials": SMALL | {"population": 2, "ticks": 6}, "trials": 1}
    mended = tmp_path / "mended"
    agents = [rough("Rough", fault="missing file", turn=4, unless=str(mended))]
    run = run_spec(tmp_path, agents=agents, **keys)
    (trace,) = (run / "traces").iterdir()
    trace.write_bytes(b"")
    mended.touch()
    assert retry(tmp_path) == 0
    (record,) = records(run)
    assert (record["terminal_reason"], record["retried"]) == ("ticks", [f"PolicyError: {MISSING}"])
    assert abio("verify", run) == 0


def test_a_paid_trial_buys_only_the_replies_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    rejection = Answer("cannot tokenise", status=400, headers={"x-should-retry": "false"})
    with MockProvider(lambda request: rejection if request.number == 2 else WAIT) as server:
        run = PaidRun(tmp_path, server.entry("anthropic", name="model"), turns=4)
        before = run.record()
        assert (before["terminal_reason"], len(server.requests)) == ("error", 4)  # one is a control
        assert run.run("--retry-errors") == 0
    (after,) = run.records
    assert (after["terminal_reason"], len(server.requests)) == ("max_turns", 6)
    assert after["retried"] == [before["error"][:200]]
    billed = sum(request.usd for request in server.requests)
    assert after["cost_usd"] == pytest.approx(billed) == run.charged
    assert run.verify() == run.run() == 0
