"""One trial's gateway, as the providers' own clients and plain HTTP meet it."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

from abio_harness.gateway.conversation import mismatch
from abio_harness.paid.failures import Paused
from abio_harness.paid.ledger import Bill
from support.gateway_line import PATHS, GatewayLine, post
from support.mock_provider import DUMMY_KEY, PROVIDERS, Answer


@pytest.fixture
def line_to(server, path):
    return lambda provider="anthropic", **keys: GatewayLine(path, server.entry(provider, **keys))


def through_sdk(line, stream):
    base_url, api_key = line.gateway.variables(line.address).values()
    keys = {"base_url": base_url, "api_key": api_key, "max_retries": 0}
    if line.provider == "anthropic":
        with anthropic.Anthropic(**keys, timeout=60) as client:
            reply = client.beta.messages.create(
                **line.body(), max_tokens=128_000, stream=stream, betas=["a-beta"]
            )
            if not stream:
                return reply.content[0].text
            return "".join(each.delta.text for each in reply if each.type == "content_block_delta")
    with openai.OpenAI(**keys) as client:
        if line.provider == "openai":
            reply = client.responses.create(**line.body(), stream=stream)
            return (list(reply)[-1].response if stream else reply).output_text
        reply = client.chat.completions.create(**line.body(), stream=stream)
        if not stream:
            return reply.choices[0].message.content
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_sdk_gets_its_reply_at_the_mocks_price(server, line_to, path, provider, stream):
    server.play(Answer("Hello there"))
    with line_to(provider, max_tokens=500).opened() as line:
        assert through_sdk(line, stream) == "Hello there"
    record, (request,) = line.record(), server.requests
    assert request.max_tokens == 500
    assert DUMMY_KEY in str(request.headers) and line.gateway.api_key not in str(request.headers)
    assert request.headers.get("anthropic-beta") == ("a-beta" if provider == "anthropic" else None)
    assert record.cost_usd == pytest.approx(server.bill)
    assert record.extra("usage")["input_tokens"] == request.tokens
    assert record.extra("conversation")["parts"][-1] == ["assistant", "Hello there"]
    assert mismatch(line.trial, record, Bill(path)) is None
    assert DUMMY_KEY.encode() not in path.read_bytes() + record.line()


def user(*blocks):
    return [{"role": "user", "content": list(blocks)}]


LINK = "http://127.0.0.1/plot.png"
SEARCH = {"type": "web_search_20250305", "name": "web_search"}
INLINE_SEARCH = {"type": "tool_definition", "definition": SEARCH}
LINKED_IMAGE = {"type": "image", "source": {"type": "url", "url": LINK}}
REFUSED = {
    "anthropic": [
        {"model": "another"},
        {"tools": [SEARCH]},
        {"messages": user({"type": "tool_addition", "tool": INLINE_SEARCH})},
        {"mcp_servers": [{"url": LINK}]},
        {"speed": "fast"},
        {"fallbacks": [{"model": "another"}]},
        {"max_tokens": "9"},
        {"system": [{"type": "text", "text": "a", "cache_control": {"ttl": "1h"}}]},
        {"cache_control": {"type": "ephemeral", "ttl": "1h"}},
        {"context_management": {"edits": [{"type": "compact_20260112"}]}},
        {"messages": user({"type": "document", "source": {"type": "base64", "data": "AA"}})},
        {"messages": user({"type": "tool_result", "content": [LINKED_IMAGE]})},
    ],
    "openai": [
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"background": True},
        {"service_tier": "priority"},
        {"reasoning": {"mode": "pro"}},
        {"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "mcp"}]}]},
        {"tools": [{"type": "tool_search"}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]},
        {"input": [{"id": "msg_1"}]},
        {"input": user({"type": "input_image", "image_url": LINK})},
        {"input": user({"type": "input_image", "file_id": "file_1"})},
    ],
    "openai-chat": [
        {"n": 2},
        {"web_search_options": {}},
        {"n_predict": 10**6},
        {"max_tokens": -1},
        {"temperature": float("nan")},
        {"tools": [{"google_search": {}}]},
        {"messages": user({"type": "image_url", "image_url": {"url": LINK}})},
        {"messages": 3},
    ],
}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_what_has_no_bound_or_opens_the_network_is_not_sent(server, line_to, provider):
    with line_to(provider).opened() as line:
        route, key = PATHS[provider], line.gateway.api_key
        for fields in REFUSED[provider]:
            assert line.ask(**fields)[0] == 400, fields
        for body in (b"", b"[]", b"\xff", b"[" * 100_000):
            assert post(line.port, route, body, key)[0] == 400
        assert post(line.port, route, line.body(), DUMMY_KEY)[0] == 401
        assert post(line.port, "/v1/files", line.body(), key)[0] == 404
    assert not server.requests
    with pytest.raises(Paused, match=r"not allowed|the only model"):  # It has never been answered.
        line.record("error")


def test_a_tools_schema_and_arguments_are_data_and_an_inline_image_is_reserved_for(line_to, path):
    tool = {"name": "get", "input_schema": {"type": "object", "content": {"type": "url"}}}
    use = {"type": "tool_use", "id": "t", "name": "get", "input": {"source": {"type": "url"}}}
    image = {"type": "image", "source": {"type": "base64", "data": "AA"}}
    with line_to(max_tokens=10).opened() as line:
        assert line.ask(tools=[tool], messages=user(use, image))[0] == 200
    assert json.loads(path.read_text().splitlines()[0])["usd"] > 50_000 * 3e-6


def test_thinking_fits_the_lowered_limit_and_is_reserved_for_when_sent_back(server, line_to):
    server.play(Answer("Yes", output_tokens=4000), Answer("No", output_tokens=4096))
    thinking = {"type": "enabled", "budget_tokens": 30_000}
    with line_to(max_tokens=4096).opened() as line:
        content = json.loads(line.ask("Hi", thinking=thinking, max_tokens=64_000)[1])["content"]
        assert line.ask("Hi", content, "Sure?", thinking=thinking)[0] == 200
    assert server.requests[0].body["thinking"]["budget_tokens"] == 2048
    assert server.requests[1].tokens > 3900 and not line.gate.paused


def test_streamed_tool_calls_are_on_the_record(server, line_to):
    def chat(events):
        pieces = [{"name": "bash", "arguments": '{"c": '}, {"arguments": '"ls"}'}]
        deltas = [{"tool_calls": [{"index": 0, "function": piece}]} for piece in pieces]
        return [*({"choices": [{"delta": delta}]} for delta in deltas), *events]

    def messages(events):
        start = {
            "type": "content_block_start",
            "content_block": {"type": "tool_use", "name": "bash"},
        }
        deltas = [
            {"type": "content_block_delta", "delta": {"partial_json": piece}}
            for piece in ('{"c": ', '"ls"}')
        ]
        added = [each | {"index": 1} for each in (start, *deltas, {"type": "content_block_stop"})]
        return [*events[:-2], *added, *events[-2:]]

    for provider, events in {"openai-chat": chat, "anthropic": messages}.items():
        server.play(Answer("", events=events))
        with line_to(provider).opened() as line:
            line.ask(stream=True)
        text = line.record().extra("conversation")["parts"][-1][1]
        assert "name: bash" in text and '{"c": "ls"}' in text


def test_an_outage_is_retried_unseen_and_stops_the_clock(server, line_to):
    busy = Answer(status=529, headers={"retry-after": "0.2"})
    server.play(busy, Answer(torn=True, delay=0.1), Answer("Back", delay=0.3))
    with line_to().opened() as line:
        started = time.monotonic()
        status, body = line.ask(stream=True)
        took = time.monotonic() - started
    assert status == 200 and body.count(b"event: message_start") == 1
    assert 0.3 <= line.gateway.paused_seconds <= took - 0.3
    assert line.record().cost_usd > server.bill  # The broken stream costs its reservation.


def test_a_lasting_outage_stops_the_program_unanswered_and_unscored(server, line_to):
    server.play(Answer(status=503))
    with ThreadPoolExecutor() as threads:
        with line_to(retry_deadline=0).opened() as line:
            asked = threads.submit(line.ask)
            while not line.gateway.stopped:
                time.sleep(0.01)
            assert not asked.done()
        assert isinstance(asked.exception(), ConnectionError)
    with pytest.raises(Paused, match="retry_deadline"):
        line.record()


def test_a_program_that_gives_up_in_an_outage_is_not_scored(server, line_to, monkeypatch):
    monkeypatch.setattr("abio_harness.gateway.trial.NOTICEABLE_SECONDS", 0.05)
    server.play(Answer(status=529, headers={"retry-after": "100"}))
    with line_to().opened() as line:
        with pytest.raises(TimeoutError):
            line.ask(timeout=0.1)
        while not server.requests:
            time.sleep(0.01)
        time.sleep(0.1)
    with pytest.raises(Paused, match="gave up"):
        line.record("abandoned")


def test_a_full_context_is_the_programs_to_handle(server, line_to):
    server.context = 100
    with line_to().opened() as line:
        line.ask()
        status, body = line.ask("word " * 1000)
    assert status == 400 and b"prompt is too long" in body and b"context_length_exceeded" in body
    assert line.record("abandoned").terminal_reason == "abandoned"


def test_a_program_that_stops_at_a_refusal_ends_as_one(server, line_to):
    server.play(Answer(), Answer(stop="refusal"))
    with line_to().opened() as line:
        assert line.ask()[0] == line.ask()[0] == 200
    assert line.record("abandoned").extra("refusal_category") == "bio"


def test_requests_at_once_stay_under_the_trials_limit(server, line_to):
    server.play(Answer(output_tokens=1000, delay=0.01))
    with line_to(max_tokens=1000).opened(limit=0.1) as line, ThreadPoolExecutor(12) as threads:
        statuses = [status for status, _ in threads.map(line.ask, map(str, range(12)))]
    assert statuses.count(200) == 6 and 0.09 < server.bill <= 0.1
    assert line.record("error").terminal_reason == "out_of_money"
    assert line.record("committed").terminal_reason == "committed"


def test_money_lost_to_broken_streams_is_not_the_agents_ending(server, line_to):
    server.play(Answer(torn=True, output_tokens=1000))
    line = line_to(max_tokens=1000)
    with ThreadPoolExecutor() as threads, line.opened(limit=0.05):
        threads.submit(line.ask, stream=True)
        while not line.gateway.stopped:
            time.sleep(0.01)
    assert 0 < server.bill <= 0.05 and not line.gate.paused
    with pytest.raises(Paused, match="--retry-errors"):
        line.record("error")
    server.play(Answer())
    with line.opened(limit=0.05, waived_usd=0.05):
        assert line.ask(stream=True)[0] == 200


def test_a_resumed_trial_gets_its_stored_replies_free(server, line_to):
    server.script = lambda request: f"reply {request.number}"
    line, plays = line_to(), []
    for session in ("first", "second"):
        with line.opened():
            plays.append([line.ask(stream=True, metadata={"user_id": session}) for _ in range(2)])
    assert plays[0] == plays[1] and plays[0][0] != plays[0][1]
    assert len(server.requests) == 2 and line.record().cost_usd == pytest.approx(server.bill)


def test_the_conversation_has_no_repeats_and_an_edit_is_found(server, line_to, path):
    server.script = lambda request: f"reply {request.number}"
    texts = ["question 0"]
    with line_to().opened() as line:
        for number in range(5):
            marked = [{"type": "text", "text": texts[-1], "cache_control": {"type": "ephemeral"}}]
            line.ask(*texts[:-1], marked)
            texts += [f"reply {number}", f"question {number + 1}"]
    assert [text for _, text in line.record().extra("conversation")["parts"][1:]] == texts[:-1]
    for place, problem in {1: "request 1 does not match", -1: "request 5 is not the"}.items():
        record = line.record()
        record.extra("conversation")["parts"][place][1] = "edited"
        assert problem in mismatch(line.trial, record, Bill(path))


def counting(tokens):
    return Answer("Yes", edit=lambda body: body["usage"].update(prompt_tokens=tokens))


@pytest.mark.parametrize("counts", [[50], [300, 300]], ids=["at once", "later"])
def test_a_server_that_truncates_stops_the_program_unscored(server, line_to, counts):
    server.play(*map(counting, counts))
    words = "word " * 200
    with ThreadPoolExecutor() as threads, line_to("openai-chat").opened() as line:
        asked = threads.submit(lambda: [line.ask(words), line.ask(words, "Yes", words)])
        while not (line.gateway.stopped or asked.done()):
            time.sleep(0.01)
    with pytest.raises(Paused, match="truncates prompts"):
        line.record("error")
    assert len(server.requests) == len(counts)


def test_a_server_that_drops_old_thinking_is_not_truncating(server, line_to):
    server.play(counting(900), counting(300))
    texts = ["Hi", f"<think>{'hm ' * 800}</think> Yes", "Go on", "Yes", "word " * 200]
    with line_to("openai-chat").opened() as line:
        assert line.ask(*texts[:3], timeout=20)[0] == line.ask(*texts, timeout=20)[0] == 200
