"""A command's second door: the gateway."""

import signal
from pathlib import Path

import pytest

from support.commands import COMMIT, needs_bubblewrap
from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.paid_run import PaidRun
from support.runs import wait_until

pytestmark = needs_bubblewrap

ASKS = Path(__file__).parents[1] / "support/asks_model.py"


@pytest.fixture
def server():
    with MockProvider() as server:
        yield server


def asking(server, times, first="true"):
    command = f"{first}; python asks_model.py {times} && {COMMIT}"
    return server.entry(name="coder", command=command, files=[str(ASKS)])


def test_only_the_gateway_holds_the_key_and_the_record_has_the_bill(server, tmp_path):
    run = PaidRun(tmp_path, asking(server, 2, first="env"), trial_cost_usd=1)
    record = run.record()
    assert record["terminal_reason"] == "committed" and run.verify() == 0
    assert record["cost_usd"] == pytest.approx(server.bill) and record["usage"]["tokens"] > 0
    assert [DUMMY_KEY in str(request.headers) for request in server.requests] == [True] * 2
    assert DUMMY_KEY not in record["output"] and server.url not in record["output"]
    assert "$1 of requests to the model" in record["output"] and record["sealed"]


def test_a_trial_that_spends_its_limit_is_out_of_money(server, tmp_path):
    record = PaidRun(tmp_path, asking(server, 50), trial_cost_usd=0.02, on_error="raise").record()
    assert record["terminal_reason"] == "out_of_money" and 0 < server.bill <= 0.02


def test_a_pause_ends_the_sandbox_and_scores_nobody(server, tmp_path):
    run = PaidRun(tmp_path, asking(server, 2))
    server.play(Answer(), Answer("no credit", status=401))
    assert run.run() == 3 and not run.records
    server.play(Answer())
    assert run.record()["cost_usd"] == pytest.approx(server.bill)


@pytest.mark.slow
def test_an_outage_stops_the_clock(server, tmp_path):
    server.play(Answer(), Answer(status=529, headers={"retry-after": "12"}), Answer())
    record = PaidRun(tmp_path, asking(server, 2), trial_timeout=10).record()
    assert record["terminal_reason"] == "committed"
    assert record["seconds"] < 10 < record["paused_seconds"]


@pytest.mark.slow
def test_sixteen_sandboxes_with_broken_streams_and_a_kill_keep_to_the_limits(server, tmp_path):
    server.script = lambda request: Answer(torn=request.number % 23 == 5, delay=0.05)
    run = PaidRun(tmp_path, asking(server, 4), trials=16, trial_cost_usd=0.05, cost_ceiling_usd=0.8)
    with run.start("--workers=16") as process:
        wait_until(lambda: len(server.requests) >= 20)
        process.send_signal(signal.SIGKILL)
    assert run.run("--workers=16") == run.verify() == 0
    costs = [record["cost_usd"] for record in run.records]
    assert {record["terminal_reason"] for record in run.records} == {"committed"}
    assert len(costs) == 16 and max(costs) <= 0.05
    assert server.bill <= sum(costs) + 1e-9 and sum(costs) == pytest.approx(run.charged)
