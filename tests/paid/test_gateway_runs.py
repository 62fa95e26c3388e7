"""Whole runs of factories that spend money."""

import random
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from abio_harness.cli import main
from abio_harness.paid.ledger import Bill
from support.browser import opened
from support.mock_provider import WAIT, Answer
from support.paid_run import PaidRun

AGENTS = Path(__file__).parents[1] / "support" / "gateway_agents.py"
ASKER = {"factory": f"{AGENTS}:Asker", "view": "text", "max_tokens": 1000}


def test_a_factory_plays_through_the_gateway_pauses_at_the_ceiling_and_verifies(server, paid_run):
    server.play(Answer(output_tokens=1000))
    run = paid_run("openai-chat", ASKER, trials=2, cost_ceiling_usd=0.1)
    assert run.run() == 3 and len(run.records) == 1 and server.bill <= 0.1
    run.spec["cost_ceiling_usd"] = 1
    assert run.run() == 0 and run.verify() == 0
    assert len(server.requests) == sum(record["usage"]["calls"] for record in run.records) == 8
    assert sum(record["cost_usd"] for record in run.records) == pytest.approx(server.bill)


def test_a_default_client_is_metered_too_and_finds_no_real_key(server, paid_run, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OWN_KEY", "sk-dummy-own")
    entry = ASKER | {"factory": f"{AGENTS}:asker_by_environment", "api_key_env": "OWN_KEY"}
    run = paid_run("openai-chat", entry, turns=1, trials=2)
    assert run.run("--workers=1") == 0 and len(server.requests) == 2
    assert run.charged == pytest.approx(server.bill)
    assert not any("sk-dummy" in request.text for request in server.requests)


@pytest.mark.parametrize("entry", [ASKER, {"max_tokens": 1000}], ids=["factory", "model"])
def test_a_trial_ends_at_its_own_limit(server, paid_run, entry):
    server.play(Answer(output_tokens=1000))
    run = paid_run("openai-chat", entry, turns=9, trial_cost_usd=0.07)
    assert run.record()["terminal_reason"] == "out_of_money" and 0 < server.bill <= 0.07
    assert run.verify() == 0


def test_each_retry_allows_a_trial_its_limit_once_and_no_more(server, paid_run):
    server.play(Answer(torn=True, output_tokens=1000))
    run = paid_run("openai-chat", {"max_tokens": 1000}, trial_cost_usd=0.04)
    for limits, options in ((1, ["--retry-errors"]), (1, []), (2, ["--retry-errors"])):
        assert (run.run(*options), run.records) == (3, [])
        assert server.bill <= run.charged and 0.04 * (limits - 1) < run.charged <= 0.04 * limits


def test_a_request_with_a_secret_is_not_sent(server, paid_run):
    run = paid_run("openai-chat", ASKER | {"kwargs": {"system": "Mind species_1."}})
    assert run.record()["taint"] == ["secret name species_1"] and not server.requests
    assert run.verify() == 0


@pytest.mark.slow
def test_the_report_shows_the_conversation_as_text(server, paid_run):
    server.play(Answer(f"<script>alert(1)</script> {WAIT}"))
    run = paid_run("openai-chat", ASKER, turns=2)
    assert run.run() == main(["report", str(run.folder)]) == 0
    with opened(run.folder / "report.html") as page:
        request = page.locator("details", has_text="Request 2: <script>")
        request.locator("summary").click()
        request.locator("pre").first.wait_for()
        assert "Turn 1" in request.inner_text() and "You are player" not in request.inner_text()


def test_an_outage_does_not_count_against_the_time_limit(server, paid_run):
    server.play(Answer(status=529, headers={"retry-after": "5"}), Answer())
    record = paid_run("openai-chat", ASKER, trial_timeout=4).record()
    assert record["error"] is None and record["paused_seconds"] >= 5


def test_a_factory_that_reports_its_cost_stops_at_the_ceiling(tmp_path, capsys):
    log = tmp_path / "spent"
    entry = {"name": "own", "factory": f"{AGENTS}:SelfReporter", "kwargs": {"log": str(log)}}
    run = PaidRun(tmp_path / "home", entry | {"view": "text"}, trials=9, cost_ceiling_usd=0.05)
    for ceiling, trials in ((0.05, 2), (0.05, 2), (0.09, 4)):
        run.spec["cost_ceiling_usd"] = ceiling
        assert run.run("--workers", "2") == 3
        assert log.read_text().count("spent") == len(run.records) == trials
    assert "own has reported $0.0200" in " ".join("".join(capsys.readouterr()).split())
    assert run.records[0]["usage"] == {"input_tokens": 7}


@pytest.mark.slow
def test_sixteen_at_once_with_broken_streams_and_kills_pass_no_limit(server, paid_run):
    """A broken or killed request is charged its reservation, and any other the mock's own price."""
    draw, limit = random.Random(0), 0.15
    server.script = lambda _: Answer(
        WAIT, output_tokens=1000, torn=draw.random() < 0.15, delay=draw.uniform(0, 0.2)
    )
    run = paid_run("openai-chat", ASKER, turns=12, trials=16, trial_cost_usd=limit)

    def bills():
        by_trial = Counter()
        for request in server.requests:
            by_trial[re.search(r"player \d+", request.system)[0]] += request.usd
        return by_trial

    for room, kills_after in ((5, 20), (5, 20), (0.2, None), (5, None)):
        ceiling = room + (run.charged if server.requests else 0)
        run.spec["cost_ceiling_usd"], before = ceiling, len(server.requests)
        with run.start("--workers", "16") as process:
            while kills_after and len(server.requests) < before + kills_after:
                assert process.poll() is None
                time.sleep(0.01)
            if kills_after:
                process.kill()
            else:
                process.communicate()
                assert process.returncode == 3
        assert server.bill <= run.charged + 1e-9 and run.charged <= ceiling
        assert max(bills().values()) <= limit
    assert any(run.run("--workers", "16", "--retry-errors") == 0 for _ in range(5))
    assert run.verify() == 0
    assert {record["terminal_reason"] for record in run.records} == {"out_of_money"}
    total = sum(record["cost_usd"] for record in run.records)
    bill = Bill(run.folder / "ledger.jsonl")
    replies = [reply for trial in bill._purchases for _, reply in bill.purchases(trial)]
    lost = total - sum(reply.cost_usd for reply in replies)
    print(
        f"The mock billed ${server.bill:.4f}, and the records say ${total:.4f} (${lost:.4f} lost)."
    )
    assert (
        total == pytest.approx(run.charged) and total - lost <= server.bill + 1e-9 <= total + 2e-9
    )
    server.play(Answer(output_tokens=1000))
    calm = paid_run("openai-chat", ASKER, "calm", turns=12, trials=16, trial_cost_usd=limit)
    assert calm.run("--workers", "2") == 0
    assert [each["usage"] for each in run.records] == [each["usage"] for each in calm.records]
