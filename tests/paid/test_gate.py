"""The gate, the ledger and the providers, through the real SDKs."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate

import pytest

from abio_baselines.llm.chat import RequestRejectedError, TaintedPromptError, Usage
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.allocation import Claim
from abio_harness.paid.failures import Paused, ProviderError
from abio_harness.paid.ledger import Bill, Ledger, LedgerError
from abio_harness.paid.prices import Tariff
from abio_harness.paid.providers import connect
from support.gate_line import PROMPT, SCHEMA, each_provider
from support.mock_provider import DUMMY_KEY, PROVIDERS, Answer


@each_provider
def test_a_reply_costs_what_the_server_billed_and_names_who_answered(server, open_line, provider):
    server.play("héllo")
    line = open_line(provider)
    reply = line.send()
    assert (reply.text, reply.model, reply.stop) == ("héllo", "mock-2026-01-01", "end")
    assert reply.cost_usd == pytest.approx(server.bill) == line.ledger.total
    assert server.requests[0].headers["authorization"] == f"Bearer {DUMMY_KEY}"


def test_requests_carry_the_schema_cache_marks_and_no_store(server, open_line):
    for provider in PROVIDERS:
        open_line(provider, effort="low").send(trial=provider)
    messages, responses, chat = (request.body for request in server.requests)
    assert messages["output_config"] == {
        "effort": "low",
        "format": {"type": "json_schema", "schema": SCHEMA},
    }
    assert messages["cache_control"] == messages["system"][0]["cache_control"]
    assert responses["text"]["format"]["schema"] == SCHEMA
    assert chat["response_format"]["json_schema"]["schema"] == SCHEMA
    assert responses["store"] is False and "store" not in chat
    assert [request.max_tokens for request in server.requests] == [100] * 3


@each_provider
def test_unstructured_endpoints_get_no_schema(server, open_line, provider):
    open_line(provider, structured=False).send()
    assert "schema" not in json.dumps(server.requests[0].body)


@each_provider
def test_cached_tokens_are_charged_at_their_own_rate(server, open_line, provider):
    server.play(Answer(cached_tokens=100))
    reply = open_line(provider, price={"input": 3, "output": 15, "cache_read": 1}).send()
    assert reply.cost_usd == pytest.approx(server.bill - 100 * 2e-6)


@pytest.mark.parametrize(
    ("provider", "category"),
    [("anthropic", "bio"), ("openai", "bio_policy"), ("openai-chat", "content_filter")],
)
def test_refusals_and_cut_off_replies_are_told_apart(server, open_line, provider, category):
    server.play(Answer(stop="refusal"), Answer('{"ver', stop="cut_off"))
    line = open_line(provider)
    refusal, cut = line.send("0"), line.send("1")
    assert (refusal.stop, refusal.category, cut.stop) == ("refusal", category, "cut_off")
    assert line.ledger.total == pytest.approx(server.bill)


def test_a_policy_error_is_a_refusal(server, open_line):
    server.play(Answer(status=400, error_code="bio_policy"))
    reply = open_line("openai").send()
    assert (reply.stop, reply.category, reply.cost_usd) == ("refusal", "bio_policy", 0)


def test_a_tainted_prompt_is_neither_sent_nor_charged(server, open_line, path):
    with pytest.raises(TaintedPromptError, match="lab"):
        open_line().send(audit=lambda text: ["lab"] if "lab" in text else [])
    assert (server.requests, path.read_text()) == ([], "")


def test_the_reservation_is_on_disk_before_the_request_arrives(server, open_line, path):
    server.script = lambda request: str(Bill(path).total)
    line = open_line()
    assert float(line.send().text) == line.worst


@each_provider
def test_attempts_of_unknown_usage_cost_their_reservation(server, open_line, provider):
    unknown = [Answer(torn=True), Answer(status=500), Answer(raw=b"<html>"), Answer(raw=b"{}")]
    server.play(*unknown, Answer(status=429), Answer(status=529), Answer(report_usage=False))
    line = open_line(provider)
    assert line.send().usage is None
    assert len(server.requests) == line.ledger.attempts == 7  # so the SDK added no retry
    assert line.ledger.total == pytest.approx(5 * line.worst)


@each_provider
def test_a_time_out_is_one_request_charged_in_full(server, open_line, provider):
    server.play(Answer(delay=2))
    line = open_line(provider, timeout=0.2, retry_deadline=0)
    with pytest.raises(Paused, match="Timeout"):
        line.send()
    assert (len(server.requests), line.ledger.total) == (1, line.worst)


def test_a_server_that_is_down_costs_nothing(open_line):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        line = open_line(base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}", retry_deadline=0.1)
        with pytest.raises(Paused, match="ConnectError"):
            line.send()
    assert line.ledger.cost("t") == 0


def test_retry_after_is_honoured_within_the_deadline(server, open_line):
    soon, late = (Answer(status=429, headers={"retry-after": wait}) for wait in ("0.3", "3600"))
    server.play(soon, Answer(), late)
    line = open_line()
    line.send()
    assert server.requests[1].time - server.requests[0].time >= 0.3
    with pytest.raises(Paused, match="retry_deadline"):
        line.send("1")
    assert len(server.requests) == 3


def test_retry_after_may_be_a_date_or_nonsense():
    def wait(value):
        return ProviderError.from_status(429, "", {"retry-after": value}).retry_after

    assert wait(formatdate(time.time() + 100, usegmt=True)) == pytest.approx(100, abs=10)
    assert wait("soon") == wait("nan") == 0


@pytest.mark.parametrize(
    ("provider", "answer", "cause"),
    [
        ("anthropic", Answer(DUMMY_KEY[:12], status=401), "key was refused"),
        ("openai", Answer(f"{DUMMY_KEY} may not\x1b[2J", status=403), "may not"),
        ("anthropic", Answer(status=429, error_code="enforced_spend_limit_reached"), "spend limit"),
        ("anthropic", Answer("Your credit balance is too low", status=400), "spend limit"),
        ("openai-chat", Answer(status=429, error_code="insufficient_quota"), "spend limit"),
        ("openai", Answer("no such model", status=404), "no such model"),
        ("openai", Answer("unsupported effort", status=400), "unsupported effort"),
    ],
)
def test_faults_of_account_or_settings_stop_the_sweep_at_once(
    server, open_line, path, provider, answer, cause
):
    server.play(answer)
    line = open_line(provider)
    for trial in "ab":
        with pytest.raises(Paused, match=cause) as raised:
            line.send(trial=trial)
    assert (len(server.requests), line.ledger.total) == (1, 0)
    assert DUMMY_KEY[:12] not in str(raised.value) + path.read_text()
    assert str(raised.value).isprintable()


def test_a_rejected_request_fails_only_its_own_trial(server, open_line):
    server.play("fine", Answer("prompt is too long", status=400), "fine")
    line = open_line()
    line.send("earlier")
    with pytest.raises(RequestRejectedError, match="too long"):
        line.send()
    assert line.send(trial="other").text == "fine"


def test_a_server_that_ignores_max_tokens_stops_the_sweep(server, open_line):
    server.play(Answer(output_tokens=10_000))
    line = open_line()
    assert line.send().cost_usd == pytest.approx(server.bill)
    with pytest.raises(Paused, match="honours max_tokens"):
        line.send("1")


def test_a_stored_reply_is_reused_only_for_the_same_call_and_prompt(server, open_line):
    server.script = lambda request: str(request.number)
    first = open_line().send()
    resumed = open_line()
    assert resumed.send() == first
    assert resumed.send("1").text == "1"
    assert resumed.send(trial="other").text == "2"
    assert resumed.send(prompt=replace(PROMPT, system="Changed.")).text == "3"
    assert resumed.ledger.total == pytest.approx(server.bill)


def test_a_ledger_cut_at_any_byte_covers_what_was_sent(server, open_line, path):
    line = open_line()
    line.send()
    whole = path.read_bytes()
    reserved = whole.index(b"\n") + 1
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        assert Bill(path).total == (line.worst if size >= reserved else 0)
    cost = open_line().send().cost_usd
    assert Bill(path).total == pytest.approx(line.worst + cost)


def test_a_damaged_ledger_is_refused_and_left_alone(open_line, path):
    open_line().send()
    damaged = path.read_bytes().replace(b'"usd":', b'"usd":-', 1)
    path.write_bytes(damaged)
    with pytest.raises(LedgerError, match="line 1"):
        Ledger(path)
    assert path.read_bytes() == damaged


def test_a_full_disk_pauses_before_anything_is_sent(server, open_line, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(Paused, match="No space"):
        open_line().send()
    assert not server.requests


def test_a_trials_charges_are_synced_before_it_can_be_recorded(open_line, path, monkeypatch):
    synced = []
    monkeypatch.setattr("os.fsync", lambda _: synced.append(path.read_bytes()))
    line = open_line()
    with line.gate.running("t", Claim(rank=0, expected_usd=0)):
        line.send()
    assert b'"settle"' in synced[-1]


def test_concurrent_requests_wait_for_room_and_use_the_ceiling_up(server, open_line):
    server.play(Answer(stop="cut_off", delay=0.02))
    line = open_line(ceiling=0.05)
    with ThreadPoolExecutor(32) as pool:
        futures = [pool.submit(line.send, trial=str(trial)) for trial in range(64)]
    assert any(isinstance(future.exception(), Paused) for future in futures)
    assert 0.05 - line.worst < server.bill <= 0.05


def test_listed_prices_match_the_vendors_table():
    sonnet = Tariff(Endpoint(model="anthropic/claude-sonnet-4-6"))
    usage = Usage(
        input_tokens=6000, cache_read_tokens=2000, cache_write_tokens=3000, output_tokens=500
    )
    assert sonnet.cost(usage) == pytest.approx((3000 + 2000 * 0.3 + 3000 * 3.75 + 500 * 15) / 1e6)
    assert sonnet.most(Usage(input_tokens=1000)) == pytest.approx(0.00375 * 1.1)  # in the US
    with pytest.raises(ValueError, match="no price is known"):
        Tariff(Endpoint(model="openai-chat/my-own-model"))


def test_only_a_server_of_ones_own_may_go_without_a_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert connect(Endpoint(**server.entry("openai"))).send(PROMPT).text
    with pytest.raises(ValueError, match="set OPENAI_API_KEY"):
        Endpoint(model="openai/gpt-5").api_key()
    monkeypatch.setenv("OTHER_KEY", " pasted\n")
    assert Endpoint(**server.entry(api_key_env="OTHER_KEY")).api_key() == "pasted"
