"""Whole sweeps against the mock's own bill: faults, kills, pauses and resumes."""

import random
import signal
import threading
from collections import Counter

import pytest

from abio_baselines.llm import prompts_of
from support.mock_provider import DUMMY_KEY, PROVIDERS, WAIT, Answer
from support.paid_run import PaidRun

PAUSED = 3
CEILING = 2.0


def one_arm_each(server, **settings):
    return [server.entry(provider, max_tokens=200, **settings) for provider in PROVIDERS]


def prompt_key(request):
    return request.provider, request.text


def test_the_bill_stays_under_the_ceiling_through_faults_kills_and_resumes(server, tmp_path):
    faults = [
        Answer(delay=3, output_tokens=200),  # billed, and never seen
        Answer(torn=True, output_tokens=200),
        Answer(status=429, headers={"retry-after": "0.05"}),
        Answer(status=529),
        Answer('{"verb": "wa', stop="cut_off"),
    ]
    fatal = threading.Event()

    def script(request):
        if request.number in (60, 170):
            fatal.set()
        draw = random.Random(request.number)
        if draw.random() < 0.15:
            return draw.choice(faults)
        return Answer(f"{WAIT} reply {request.number}", delay=0.05, output_tokens=200)

    server.script = script
    arms = one_arm_each(server, timeout=1, attempts=10)
    run = PaidRun(tmp_path, *arms, turns=3, trials=50, cost_ceiling_usd=CEILING)
    finished = []

    def check():
        assert server.bill <= run.charged + 1e-9 <= run.spec["cost_ceiling_usd"] + 1e-9
        records = run.records
        assert all(record in records for record in finished)
        finished[:] = records

    for _ in range(2):
        with run.start("--workers=32") as process:
            assert fatal.wait(120)
            process.kill()
        fatal.clear()
        check()
    assert run.run("--workers=32") == PAUSED
    check()
    assert 0 < len(finished) < 150
    assert run.charged > 0.97 * CEILING

    bought = len(server.requests)
    old_prompts = {
        (
            record["agent"].split("/")[0],
            "\n".join([prompt.system, *(m.content for m in prompt.messages)]),
        )
        for record in finished
        for prompt in prompts_of(record)
    }
    assert old_prompts <= set(map(prompt_key, server.requests))
    run.spec["cost_ceiling_usd"] = 100
    assert run.run("--workers=32") == 0
    check()
    assert not old_prompts & set(map(prompt_key, server.requests[bought:]))
    assert Counter(record["terminal_reason"] for record in run.records) == {"max_turns": 150}
    assert sum(record["cost_usd"] for record in run.records) == pytest.approx(run.charged)
    # A reply that reached the ledger is in a record: none was dropped and bought again.
    stored = (run.folder / "ledger.jsonl").read_text().count('"reply":')
    assert stored == sum(len(record["calls"]) for record in run.records)
    assert run.verify() == 0
    assert not any(DUMMY_KEY in path.read_text() for path in run.folder.iterdir())


def test_32_workers_have_32_requests_under_way(server, paid_run):
    together = threading.Barrier(32, timeout=60)

    def script(request):
        together.wait()
        return WAIT

    server.script = script
    run = paid_run("openai", model={"retry_deadline": 0}, trials=32, turns=1)
    assert run.run("--workers=32") == 0


def test_near_the_ceiling_trials_in_hand_finish_and_arms_stay_balanced(server, tmp_path, capsys):
    server.play(Answer(output_tokens=200, delay=0.01))
    run = PaidRun(tmp_path, *one_arm_each(server), turns=4, trials=20, cost_ceiling_usd=0.4)
    assert run.run("--workers=32") == PAUSED
    assert "cost_ceiling_usd is reached" in capsys.readouterr().err
    counts = Counter(record["agent"] for record in run.records)
    assert len(counts) == 3 and max(counts.values()) - min(counts.values()) <= 1
    unfinished = server.bill - sum(record["cost_usd"] for record in run.records)
    assert unfinished < run.records[0]["cost_usd"] and server.bill <= 0.4


@pytest.mark.parametrize("outage", [Answer(status=529), Answer(status=401)])
def test_a_trial_cut_off_by_an_outage_is_not_scored_and_resumes_for_free(server, paid_run, outage):
    server.play(WAIT, WAIT, outage)
    run = paid_run(model={"retry_deadline": 0.05})
    assert (run.run(), run.records) == (PAUSED, [])
    server.play(WAIT)
    run.spec["agents"][0]["retry_deadline"] = 60
    record = run.record()
    assert record["terminal_reason"] == "max_turns"
    assert sum(request.answer.status == 200 for request in server.requests) == 4
    assert record["cost_usd"] == pytest.approx(server.bill)


def test_ctrl_c_keeps_the_reply_under_way(server, paid_run):
    run = paid_run("openai")
    with run.start() as process:

        def script(request):
            if request.number == 1:
                process.send_signal(signal.SIGINT)
                assert b"waiting to save" in process.stderr.readline()
            return WAIT

        server.script = script
        assert process.wait(120) == 130
    assert (run.records, len(server.requests)) == ([], 2)
    assert run.record()["cost_usd"] == pytest.approx(server.bill)
    assert len(server.requests) == 4


def test_a_second_ctrl_c_abandons_it_at_the_price_of_its_reservation(server, paid_run):
    run = paid_run("openai")
    with run.start() as process:

        def script(request):
            process.send_signal(signal.SIGINT)
            process.stderr.readline()
            process.send_signal(signal.SIGINT)
            process.wait(120)
            return WAIT

        server.script = script
        assert process.wait(120) == 130
    assert run.charged > server.bill


def test_a_run_whose_ledger_is_lost_spends_no_more(server, paid_run, capsys):
    run = paid_run()
    run.record()
    (run.folder / "ledger.jsonl").unlink()
    run.spec["trials"] = 2
    assert (run.run(), len(server.requests)) == (2, 4)
    assert "restore it" in capsys.readouterr().err


def test_free_agents_play_beside_models_on_the_same_worlds(server, tmp_path):
    run = PaidRun(tmp_path, "idle", server.entry(), trials=2)
    assert run.run("--workers=1") == run.verify() == 0
    assert [record["cost_usd"] > 0 for record in run.records] == [False, False, True, True]
    assert len({record["world_seed"] for record in run.records}) == 2
