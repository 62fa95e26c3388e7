"""Thinking and streaming, on a mock that checks signatures and streams as the providers do."""

import json
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from abio_baselines.llm.chat import Message
from abio_harness.config.endpoint import Endpoint
from abio_harness.config.sources import read_spec
from abio_harness.config.spec import Spec
from abio_harness.paid.failures import Paused
from abio_harness.paid.providers import connect
from abio_harness.paid.streams import events_in
from abio_harness.paid.thinking import anthropic_thinking, openai_reasoning
from support.gate_line import PROMPT, each_provider
from support.mock_provider import THOUGHT, WAIT, Answer

each_thinker = pytest.mark.parametrize("provider", ["anthropic", "openai"])
ADAPTIVE = {"type": "adaptive", "display": "summarized"}
BUDGET = {"type": "enabled", "budget_tokens": 4096}


def thoughts_sent(server):
    assert all(request.answer.status == 200 for request in server.requests)
    return [len(request.thoughts) for request in server.requests]


@each_thinker
def test_thinking_is_asked_for_recorded_and_sent_back(server, paid_run, provider):
    server.play(Answer(output_tokens=4000))
    run = paid_run(provider)
    record = run.record()
    assert thoughts_sent(server) == [0, 1, 2, 3]
    assert {call["reply"]["thinking"] for call in record["calls"]} == {THOUGHT}
    assert record["cost_usd"] == pytest.approx(server.bill) and run.verify() == 0
    assert "signature" not in json.dumps(record) and "encrypted" not in json.dumps(record)
    assert "results and plans" in server.requests[0].system
    assert "reasoning" not in server.requests[0].system


def test_the_requests_fit_the_sdks_own_types(server, paid_run):
    from anthropic.types import ThinkingBlockParam, ThinkingConfigParam
    from openai.types.responses import ResponseReasoningItemParam
    from openai.types.shared_params import Reasoning

    for provider, field, setting, thought in [
        ("anthropic", "thinking", ThinkingConfigParam, ThinkingBlockParam),
        ("openai", "reasoning", Reasoning, ResponseReasoningItemParam),
    ]:
        paid_run(provider, {"effort": "high"}, turns=2, home=provider).record()
        last = server.requests[-1]
        assert TypeAdapter(setting).validate_python(last.body[field], extra="forbid")
        assert TypeAdapter(thought).validate_python(last.thoughts[0][1], extra="forbid")


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        ("claude-sonnet-5-5", ADAPTIVE),
        ("claude-sonnet-4-6", ADAPTIVE),
        ("claude-haiku-4-5-20251001", BUDGET),
        ("claude-sonnet-4-20250514", BUDGET),
        ("claude-3-haiku", None),
    ],
)
def test_each_claude_is_asked_in_its_own_way(model, asked):
    assert anthropic_thinking(Endpoint(model=f"anthropic/{model}"), 8192) == asked


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        ("gpt-6.1-sol", {"summary": "auto"}),
        ("gpt-5.4-mini", {"summary": "auto", "effort": "medium"}),
        ("gpt-4.1", None),
    ],
)
def test_each_gpt_is_asked_in_its_own_way(model, asked):
    assert openai_reasoning(Endpoint(model=f"openai/{model}")) == asked


@pytest.mark.parametrize("thinking", [None, {"type": "disabled"}])
def test_extra_body_turns_thinking_off(server, open_line, thinking):
    assert open_line(extra_body={"thinking": thinking}).send().thinking == ""
    assert server.requests[0].body.get("thinking") == thinking


@pytest.mark.parametrize(
    ("provider", "settings", "answers", "sent"),
    [
        ("anthropic", {"memory": 2}, [WAIT], [0, 1, 2, 0]),
        ("openai", {"memory": 2}, [WAIT], [0, 1, 2, 2]),
        ("anthropic", {"compact_at": 2}, [WAIT], [0, 1, 2, 0, 1]),
        # The corrected reply was written after messages that the history leaves out.
        ("anthropic", {}, [WAIT, "Hmm.", WAIT], [0, 1, 2, 1, 2]),
    ],
)
def test_a_block_is_sent_back_only_after_the_conversation_that_it_is_bound_to(
    server, paid_run, provider, settings, answers, sent
):
    server.play(*answers)
    assert paid_run(provider, settings).record()["terminal_reason"] == "max_turns"
    assert thoughts_sent(server) == sent


def test_the_mock_rejects_a_block_after_a_changed_conversation(server, open_line):
    line = open_line()
    reasoning = line.send().reasoning
    later = (*PROMPT.messages, Message("assistant", WAIT, reasoning), Message("user", "And now?"))
    provider = connect(line.endpoint)
    turns = [{"role": m.role, "content": m.content} for m in later]
    turns[0]["content"], turns[1]["content"] = "Another start.", reasoning.items
    with pytest.raises(provider.sdk.BadRequestError, match="conversation has changed"):
        provider.client.messages.create(
            model="m", max_tokens=9, system=PROMPT.system, messages=turns
        )
    line.send("1", prompt=replace(PROMPT, messages=later))
    assert len(server.requests[-1].thoughts) == 1


def test_phases_are_sent_back(server, paid_run):
    said = [{"type": "output_text", "text": "Let me look."}]
    aside = {"type": "message", "role": "assistant", "phase": "commentary", "content": said}
    server.play(Answer(edit=lambda body: body["output"].insert(1, aside)))
    paid_run("openai", turns=2).record()
    phases = [turn.get("phase") for turn in server.requests[1].turns]
    assert phases == [None, None, "commentary", "final_answer", None]


@each_thinker
def test_thinking_that_is_sent_back_is_reserved_for_and_survives_a_resume(
    server, paid_run, provider
):
    server.play(Answer(output_tokens=8000))
    run = paid_run(provider, turns=8, cost_ceiling_usd=0.9)
    assert run.run() == 3 and run.charged == pytest.approx(server.bill) and server.bill <= 0.9
    run.spec["cost_ceiling_usd"] = 10
    run.record()
    assert thoughts_sent(server) == list(range(8))


@each_provider
def test_every_reply_is_streamed_whatever_its_length(server, open_line, provider):
    server.play("one\u2028two ☃")
    reply = open_line(provider).send(prompt=replace(PROMPT, max_tokens=32_768))
    assert server.requests[0].body["stream"] is True
    assert (reply.text, reply.cost_usd) == ("one\u2028two ☃", pytest.approx(server.bill))


def test_the_mocks_streams_read_the_same_in_the_sdks(server, open_line):
    messages = [{"role": "user", "content": "Go."}]
    client = connect(open_line().endpoint).client
    with client.messages.stream(model="m", max_tokens=9, system="", messages=messages) as stream:
        assert stream.get_final_text() == WAIT
    client = connect(open_line("openai-chat").endpoint).client
    with client.chat.completions.stream(model="m", max_tokens=9, messages=messages) as stream:
        assert stream.get_final_completion().choices[0].message.content == WAIT


def test_events_may_have_comments_carriage_returns_and_several_lines():
    stream = (
        ': ping\r\n\r\nevent: a\r\ndata: {"a":\r\ndata: "\u2028"}\r\n\r\ndata:{}\n\ndata: [DONE]'
    )
    assert list(events_in(stream.encode())) == [{"a": "\u2028"}, {}]


@each_provider
@pytest.mark.parametrize("last", [[], [{"type": "error", "error": {"message": "Overloaded"}}]])
def test_a_stream_that_breaks_off_costs_its_reservation_and_is_asked_for_again(
    server, open_line, provider, last
):
    server.play(Answer("half", events=lambda events: events[:2] + last), "whole")
    line = open_line(provider)
    reply = line.send()
    assert reply.text == "whole"
    assert line.ledger.total == pytest.approx(line.worst + reply.cost_usd)


def test_an_error_in_a_stream_is_shown_in_the_servers_words(server, open_line):
    error = {"type": "error", "error": {"message": "Your credit balance is too low"}}
    server.play(Answer(events=lambda events: [error]))
    line = open_line()
    with pytest.raises(Paused, match="credit balance"):
        line.send()
    assert line.ledger.total == 0


def test_a_reply_that_failed_its_schema_is_discarded_and_is_no_cut_off(server, paid_run):
    commit = '{"verb": "commit", "answer": null}'
    server.play(
        Answer(commit, edit=lambda b: b.update(stop_reason="schema_enforcement_failed")), WAIT
    )
    run = paid_run(turns=1)
    assert run.record()["terminal_reason"] == "max_turns" and run.verify() == 0
    assert [request.max_tokens for request in server.requests] == [8192, 8192]
    assert "did not match the schema" in server.requests[1].messages[-1]


def test_the_bundled_society_names_a_current_model_and_leaves_it_room_to_think():
    from anthropic.types import Model

    (model,) = read_spec("society-models")[0].validate(Spec).models
    assert model.max_tokens == 8192 and f"'{model.model_name}'" in str(Model)
