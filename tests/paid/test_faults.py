"""Whose failure it is, and what it costs."""

import hashlib
import json
import random
import re
from dataclasses import replace

import pytest

from abio_baselines.llm.chat import Message, RequestRejectedError
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.failures import Paused
from abio_harness.paid.providers import connect
from support.gate_line import PROMPT, each_provider
from support.mock_provider import PROVIDERS, WAIT, Answer
from support.paid_run import PaidRun

PAUSED = 3
NO_RETRY = {"x-should-retry": "false"}
MODERATED = 'mock requires moderation on OpenAI. Your input was flagged for "violence".'


def counted(**usage):
    return Answer(edit=lambda body: body.update(usage={"prompt_tokens": 600, **usage}))


def error_in_200(**error):
    return Answer(raw=json.dumps({"error": error}).encode(), billed=False)


def fails_midway(body):
    if "choices" in body:
        body["choices"][0]["finish_reason"] = "error"
    elif "output" in body:
        body.update(status="failed", error={"code": "server_error", "message": "lost a GPU"})
    else:
        body["stop_reason"] = "aborted"


@pytest.mark.parametrize(
    ("usage", "price", "millionths"),
    [
        ({"total_tokens": 2120}, (3, 15), 600 * 3 + 1520 * 15),
        ({"total_tokens": 2120}, (15, 3), 2100 * 15 + 20 * 3),
        ({"completion_tokens_details": {"reasoning_tokens": 1500}}, (3, 15), 1800 + 1520 * 15),
        ({"completion_tokens_details": {"reasoning_tokens": 15}}, (3, 15), 1800 + 20 * 15),
        ({"total_tokens": 100}, (3, 15), 1800 + 20 * 15),
        ({"prompt_tokens_details": {"cached_tokens": 900}}, (3, 15), 1500 * 3 + 20 * 15),
    ],
)
def test_usage_that_does_not_add_up_is_read_the_dearer_way(
    server, open_line, usage, price, millionths
):
    server.play(counted(completion_tokens=20, **usage))
    line = open_line("openai-chat", price={"input": price[0], "output": price[1]})
    assert line.send().cost_usd == pytest.approx(millionths / 1e6)


def test_thinking_that_only_the_total_counts_stays_under_the_ceiling(server, paid_run):
    def hide(body):
        usage = body["usage"]
        usage.update(total_tokens=usage["prompt_tokens"] + 1520, completion_tokens=20)

    server.play(Answer(output_tokens=1520, edit=hide))
    run = paid_run("openai-chat", {"max_tokens": 2048}, turns=10, cost_ceiling_usd=0.1)
    assert run.run() == PAUSED
    assert 0.05 < run.charged == pytest.approx(server.bill) and server.bill <= 0.1


def test_a_regions_surcharge_is_reserved_and_charged(server, open_line):
    server.play(Answer(), Answer(region="us"))
    line = open_line()
    assert line.send("0").cost_usd * 1.1 == pytest.approx(line.send("1").cost_usd)
    assert line.ledger.total == pytest.approx(server.bill)
    assert line.worst == pytest.approx(1.1 * open_line("openai").worst)


@each_provider
def test_a_request_that_the_sdk_would_not_send_is_free(server, open_line, monkeypatch, provider):
    def refuse(*_, **__):
        raise TypeError("unexpected keyword argument")

    line = open_line(provider)
    monkeypatch.setattr(connect(line.endpoint).client.__class__, "_build_request", refuse)
    with pytest.raises(Paused, match="would not send the request: TypeError: unexpected"):
        line.send()
    assert (server.requests, line.ledger.total) == ([], 0)


@each_provider
def test_a_server_that_turns_a_request_away_is_retried_for_free(server, open_line, path, provider):
    server.play(
        "first",
        Answer("The engine is currently overloaded", status=503),
        Answer("model is being reloaded", status=400),
        error_in_200(code=429, message="no capacity now"),
        error_in_200(type="overloaded_error", message="Overloaded"),
        Answer("a hiccup", status=400),
        Answer("come again", status=403, headers={"x-should-retry": "true"}),
        "second",
    )
    line = open_line(provider)
    assert [line.send(call).text for call in "01"] == ["first", "second"]
    assert line.ledger.total == pytest.approx(server.bill)
    assert "no capacity now" in path.read_text()


def test_a_gateway_that_lost_the_reply_is_charged_the_reservation(server, open_line):
    server.play(Answer("upstream reset before headers", status=503), Answer())
    line = open_line("openai")
    assert line.send().cost_usd + line.worst == pytest.approx(line.ledger.total)


@each_provider
def test_a_reply_that_the_server_broke_off_is_asked_for_again(server, open_line, provider):
    server.play(Answer("half", edit=fails_midway), "whole")
    line = open_line(provider)
    assert line.send().text == "whole"
    assert line.ledger.total == pytest.approx(server.bill)


@pytest.mark.parametrize("status", [429, 500, 529])
def test_a_server_that_says_not_to_retry_is_obeyed(server, open_line, status):
    server.play(Answer("no use", status=status, headers=NO_RETRY))
    with pytest.raises(Paused, match="no use"):
        open_line().send()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [
        Answer("proxy authentication required", status=407),
        Answer("moved for now", status=307),
        Answer("on hold", status=400, error_code="organization_on_hold"),
        Answer("Your account is suspended", status=403, error_code="usage_policy_violation"),
        Answer("Access disabled by moderation", status=400),
        Answer("model is being reloaded", status=400),
        Answer("words that nobody foresaw", status=400),
        Answer("no such field", status=422, headers=NO_RETRY),
    ],
    ids=lambda fault: fault.text,
)
def test_a_fault_in_mid_run_scores_nobody(server, paid_run, capsys, fault):
    server.play(WAIT, WAIT, WAIT, fault)
    run = paid_run(model={"retry_deadline": 0.2}, trials=3, turns=2)
    assert run.run("--workers=1") == PAUSED
    assert fault.text in capsys.readouterr().err
    assert [record["terminal_reason"] for record in run.records] == ["max_turns"]
    assert run.charged == pytest.approx(server.bill)


def test_a_redirect_that_never_ends_pauses_for_free(server, open_line):
    server.play(Answer(status=307, headers={"location": f"{server.url}/messages"}))
    line = open_line()
    with pytest.raises(Paused, match="TooManyRedirects"):
        line.send()
    assert line.ledger.total == 0


@pytest.mark.parametrize(("headers", "sent"), [({}, 4), (NO_RETRY, 1)])
def test_an_unclear_rejection_is_a_trials_own_if_a_control_is_answered(
    server, open_line, headers, sent
):
    odd = Answer("cannot tokenise that", status=400, headers=headers)
    server.script = lambda request: odd if "odd" in request.text else "fine"
    line = open_line()
    line.send("earlier")
    with pytest.raises(RequestRejectedError, match="cannot tokenise"):
        line.send(prompt=replace(PROMPT, messages=(Message("user", "odd"),)))
    assert sum(request.answer is odd for request in server.requests) == sent
    assert line.ledger.total == pytest.approx(server.bill)


def test_the_same_rejection_of_three_requests_in_a_society_pauses(server, open_line):
    server.play("fine", Answer("prompt is too long", status=400))
    line = open_line()
    line.send("earlier")
    for call, ending in enumerate([RequestRejectedError, RequestRejectedError, Paused]):
        with pytest.raises(ending, match="too long"):
            line.send(str(call), prompt=replace(PROMPT, cache_messages=False))


def test_the_same_rejection_of_three_trials_in_a_row_pauses(server, paid_run, capsys):
    def script(request):
        odd = Answer(f"cannot tokenise byte {request.number}", status=400, headers=NO_RETRY)
        return odd if len(request.messages) > 1 else WAIT

    server.script = script
    run = paid_run(trials=6)
    assert run.run("--workers=1") == PAUSED
    assert "3 trials in a row" in capsys.readouterr().err and run.records == []
    server.script = lambda request: script(request) if request.number < 15 else WAIT
    assert run.run("--workers=1") == 0
    assert [record["terminal_reason"] for record in run.records] == 3 * ["error"] + 3 * [
        "max_turns"
    ]


@pytest.mark.parametrize(
    ("answer", "category"),
    [
        (Answer(MODERATED, status=403), "moderation"),
        (error_in_200(code=403, message=MODERATED), "moderation"),
        (
            Answer("Blocked.", status=403, error_code="misalignment_policy_violation"),
            "misalignment_policy_violation",
        ),
        (error_in_200(code="misalignment_policy_violation"), "misalignment_policy_violation"),
    ],
)
def test_a_refusal_of_one_prompt_does_not_pause(server, open_line, answer, category):
    server.play(answer, "fine")
    line = open_line("openai")
    refusal = line.send()
    assert (refusal.stop, refusal.category, refusal.cost_usd) == ("refusal", category, 0)
    assert line.send(trial="other").text == "fine"


def test_a_one_off_message_is_not_cached_and_the_system_prompt_is(server, open_line):
    one_off = replace(PROMPT, cache_messages=False)
    open_line().send(prompt=one_off)
    for model in ("openai/gpt-5.6", "openai/gpt-5"):  # Only the first charges for a write.
        connect(Endpoint(model=model, base_url=server.url)).send(one_off)
    anthropic, newer, older = (request.body for request in server.requests)
    assert "cache_control" not in anthropic and "cache_control" in anthropic["system"][0]
    assert newer["prompt_cache_options"] == {"mode": "explicit"}
    assert ["prompt_cache_breakpoint" in str(turn) for turn in newer["input"]] == [True, False]
    assert "prompt_cache" not in str(older)


def faults(text):
    """Each of these hides, delays or disguises the reply `text`, or what it cost."""

    def hide_thinking(body):
        usage = body["usage"]
        if "prompt_tokens" in usage:
            usage.update(total_tokens=usage["prompt_tokens"] + 150, completion_tokens=20)

    return [
        *(Answer("try later", status=status) for status in (408, 409, 429, 500, 502, 503, 529)),
        *(Answer("not now", status=status) for status in (307, 400, 401, 407)),
        Answer("on hold", status=400, error_code="organization_on_hold"),
        Answer("model is being reloaded", status=400),
        Answer("no use", status=500, headers=NO_RETRY),
        error_in_200(code=429, message="no capacity now"),
        error_in_200(message="something broke"),
        Answer(WAIT, edit=fails_midway, output_tokens=200),
        Answer(text, torn=True, output_tokens=200),
        Answer(raw=b"<html>Sign in</html>"),
        Answer(text, report_usage=False, output_tokens=200),
        Answer(text, region="us", output_tokens=200),
        Answer(text, output_tokens=150, edit=hide_thinking),
        Answer(f"<think>Or {WAIT}?</think>{text}"),
        Answer(text.replace('"', "'")),
    ]


def player(request):
    """A reply that depends on the latest readings alone, and so on every action before it."""
    draw = random.Random(hashlib.sha256(request.messages[-1].encode()).digest())
    lever = draw.choice(re.findall(r"m\d\d", request.messages[-1]))
    return json.dumps({"verb": "intervene", "lever": lever, "value": 2 * draw.random()})


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 20))]
)
def test_faults_change_no_result_and_never_pass_the_ceiling(server, tmp_path, seed):
    def sweep(home):
        arms = [server.entry(provider, max_tokens=200) for provider in PROVIDERS]
        return PaidRun(tmp_path / home, *arms, turns=4, trials=4, task="intervene-v0")

    def results(run):
        return [(r["actions"], r["score"], r["terminal_reason"]) for r in run.records]

    def faulty(request):
        draw, text = random.Random(f"{seed}/{request.number}"), player(request)
        return draw.choice(faults(text)) if draw.random() < 0.4 else text

    clean, run = sweep("clean"), sweep("faulty")
    server.script = player
    assert clean.run() == 0 and len({score for _, score, _ in results(clean)}) > 1
    server.requests.clear()
    server.script = faulty
    run.spec["cost_ceiling_usd"], raised = 0.1, 0
    while (status := run.run()) == PAUSED:
        assert server.bill <= run.charged + 1e-9 <= run.spec["cost_ceiling_usd"] + 2e-9
        if run.charged > run.spec["cost_ceiling_usd"] - 0.03:
            run.spec["cost_ceiling_usd"] += 0.1
            raised += 1
    assert server.bill <= run.charged + 1e-9 <= run.spec["cost_ceiling_usd"] + 2e-9
    assert raised and status == run.verify() == 0
    assert results(run) == results(clean)
