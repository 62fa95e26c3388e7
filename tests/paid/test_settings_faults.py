"""A short context, a truncating server and a model that refuses everything score nobody."""

import json
import re

import pytest

from abio_baselines.llm.agent import HISTORY_CUT
from abio_baselines.llm.chat import estimate_tokens
from support.gate_line import each_provider
from support.mock_provider import WAIT, Answer

PAUSED = 3
REFUSAL = Answer(stop="refusal")


def long_notes(request):
    turn = re.findall(r"Turn (\d+) readings", request.text)[-1]
    return json.dumps({"notes": f"Note {turn}. {'x' * 1500}", "action": {"verb": "wait"}})


def statuses(requests):
    return [request.answer.status for request in requests]


@each_provider
def test_a_conversation_that_outgrows_the_context_loses_its_older_half(server, paid_run, provider):
    server.script, server.context = long_notes, 4000
    run = paid_run(provider, turns=12)
    record = run.record()
    assert record["terminal_reason"] == "max_turns" and run.verify() == 0
    assert 0 < len(record["history_cut_at"]) == statuses(server.requests).count(400) <= 3
    last = server.requests[-1].text
    assert last.count(HISTORY_CUT) == 1 and "Note 10." in last and "Note 0." not in last
    assert record["cost_usd"] == pytest.approx(server.bill)


@pytest.mark.parametrize(
    "words",
    [
        "input length and `max_tokens` exceed context limit: 195000 + 8192 > 200000",  # Anthropic
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8193",  # TGI
        "Input validation error: `inputs` must have less than 4096 tokens",
    ],
)
def test_a_full_context_is_known_by_each_servers_words(server, paid_run, words):
    server.script = lambda request: Answer(words, status=400) if len(request.messages) > 5 else WAIT
    record = paid_run().record()
    assert (record["terminal_reason"], record["history_cut_at"]) == ("max_turns", [3])


def test_a_run_with_a_shortened_history_resumes_without_paying_twice(server, paid_run):
    server.context = 4000
    server.script = lambda r: Answer(status=401) if "Turn 10 " in r.text else long_notes(r)
    run = paid_run(turns=12)
    assert run.run() == PAUSED and 400 in statuses(server.requests)
    bought = len(server.requests)
    server.script, server.context = long_notes, 10**6
    assert run.record()["history_cut_at"] and run.verify() == 0
    assert statuses(server.requests[bought:]) == [200, 200]


def test_a_probe_that_does_not_fit_leaves_the_history_alone(server, paid_run):
    def script(request):
        if "Aside from" not in request.text:
            return WAIT
        return Answer("prompt is too long", status=400) if len(request.messages) > 3 else "Fine."

    server.script = script
    record = paid_run(probes=[{"question": "Well?", "timing": "every_turn"}]).record()
    assert [probe["answer"] for probe in record["probes"]] == ["Fine."] * 4
    assert record["history_cut_at"] == [] and len(server.requests[-1].messages) == 7


@pytest.mark.parametrize(
    ("provider", "full"),
    [
        ("anthropic", Answer(edit=lambda b: b.update(stop_reason="model_context_window_exceeded"))),
        ("openai-chat", Answer(stop="cut_off", output_tokens=30)),
    ],
)
def test_a_context_that_fills_during_a_reply_is_no_fault_of_the_model(
    server, paid_run, provider, full
):
    server.script = lambda request: full if len(request.messages) > 5 else WAIT
    record = paid_run(provider).record()
    assert (record["terminal_reason"], record["history_cut_at"]) == ("max_turns", [3])
    assert record["cost_usd"] == pytest.approx(server.bill)


def test_a_context_too_short_for_one_turn_pauses_and_resumes_whole(server, paid_run, capsys):
    server.play(WAIT, WAIT, Answer("prompt is too long", status=400))
    run = paid_run()
    assert (run.run(), run.records) == (PAUSED, [])
    assert "longer context" in capsys.readouterr().err
    server.play(WAIT)
    assert run.record()["history_cut_at"] == []
    assert statuses(server.requests).count(200) == 4


def test_the_dry_run_shows_the_largest_prompt(server, paid_run, capsys):
    server.play(Answer(WAIT.ljust(899, "."), output_tokens=4300))
    run = paid_run(turns=8)
    assert run.run("--dry-run") == 0
    shown = " ".join(capsys.readouterr().out.replace(",", "").split())
    plain, thinking = map(int, re.search(r"about (\d+) tokens or (\d+) with", shown).groups())
    run.record()
    assert thinking == pytest.approx(server.requests[-1].tokens, rel=0.05)
    assert thinking - plain == 7 * 4000


def test_numbers_take_under_two_characters_a_token():
    readings = "  turn 17: 1.116 0.05843 3.45 19.12 1.392 8.729\n" * 20
    assert 1.3 <= len(readings) / estimate_tokens(readings) <= 2


@pytest.mark.parametrize("turns_that_fit", [0, 2])
def test_a_server_that_truncates_pauses_and_its_replies_are_not_used(
    server, paid_run, capsys, turns_that_fit
):
    def script(request):
        if len(request.messages) < 2 * turns_that_fit:
            return WAIT
        cap = server.requests[turns_that_fit - 1].tokens if turns_that_fit else 100
        cut = {"prompt_tokens": cap}
        return Answer('{"verb": "commit"}', edit=lambda body: body["usage"].update(cut))

    server.script = script
    run = paid_run("openai-chat")
    for _ in range(2):
        assert (run.run(), run.records) == (PAUSED, [])
        assert "truncates prompts" in capsys.readouterr().err
    server.play(WAIT)
    assert run.record()["terminal_reason"] == "max_turns" and run.verify() == 0
    assert len(server.requests) == 4 + 2


@pytest.mark.parametrize("workers", [1, 8])
def test_a_model_that_refuses_everything_pauses_with_the_explanation(
    server, paid_run, capsys, workers
):
    server.play(REFUSAL)
    run = paid_run(trials=6, turns=1)
    assert (run.run(f"--workers={workers}"), run.records) == (PAUSED, [])
    assert "(category: bio): This looks like lab work." in " ".join(capsys.readouterr().err.split())
    assert len(server.requests) <= max(3, workers) and run.charged == pytest.approx(server.bill)
    for _ in range(2):  # By the second time, every request has been refused before.
        assert (run.run("--workers=32"), run.records) == (PAUSED, [])
    server.play(WAIT)
    assert run.run() == run.verify() == 0
    assert {record["terminal_reason"] for record in run.records} == {"max_turns"}


@pytest.mark.parametrize("trials", [1, 2])
def test_a_small_run_of_nothing_but_refusals_pauses_too(server, paid_run, capsys, trials):
    server.play(REFUSAL)
    run = paid_run(trials=trials, turns=1)
    assert (run.run(), run.records) == (PAUSED, [])
    assert "This looks like lab work." in " ".join(capsys.readouterr().err.split())
    server.play(WAIT)
    assert run.run() == run.verify() == 0


def test_a_resume_gets_past_worlds_that_a_model_really_refuses(server, paid_run):
    refused = set()

    def script(request):
        if len(refused) < 4:
            refused.add(request.text)
        return REFUSAL if request.text in refused else WAIT

    server.script = script
    run = paid_run(trials=6, turns=1)
    assert (run.run("--workers=1"), run.run("--workers=1"), run.verify()) == (PAUSED, 0, 0)
    assert [record["terminal_reason"] for record in run.records] == 4 * ["refusal"] + 2 * [
        "max_turns"
    ]


def test_a_refusal_among_answers_is_its_own_ending_with_its_reason_and_cost(server, paid_run):
    server.play(WAIT, REFUSAL)
    run = paid_run()
    record = run.record()
    assert (record["terminal_reason"], record["refusal_category"]) == ("refusal", "bio")
    assert "This looks like lab work." in record["error"] and len(record["actions"]) == 1
    assert record["cost_usd"] == pytest.approx(server.bill) and run.verify() == 0
