"""What is played, kept and sent again, for replies in the forms that real servers give them."""

import json

import gymnasium as gym
import pytest

from abio_baselines.llm.verbs import read_reply
from support.gate_line import each_provider
from support.mock_provider import WAIT, Answer

COMMIT = '{"verb": "commit", "answer": null}'
THOUGHT = f"The second pool is low, so perhaps {COMMIT}"


def chat(**fields):
    return Answer(edit=lambda body: body["choices"][0]["message"].update(fields))


def output(item):
    return Answer(edit=lambda body: body.update(output=[item, body["output"][-1]]))


def text_part(kind):
    return [{"type": kind, "text": THOUGHT}]


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        ("openai-chat", Answer(f"<think>{THOUGHT}</think>\n{WAIT}")),
        ("openai-chat", Answer(f"{THOUGHT}</think>{WAIT}")),
        ("openai-chat", chat(reasoning_content=THOUGHT, reasoning=THOUGHT)),
        ("openai-chat", chat(reasoning_details=text_part("reasoning.text"))),
        (
            "openai-chat",
            chat(
                content=[
                    {"type": "thinking", "thinking": text_part("text")},
                    {"type": "text", "text": WAIT},
                ]
            ),
        ),
        ("openai", output({"type": "reasoning", "summary": text_part("summary_text")})),
        (
            "openai",
            output({"type": "message", "phase": "commentary", "content": text_part("output_text")}),
        ),
        ("anthropic", Answer(edit=lambda body: body["content"][0].update(thinking=THOUGHT))),
    ],
)
def test_thinking_is_kept_apart_from_the_answer(server, open_line, provider, answer):
    server.play(answer)
    reply = open_line(provider).send()
    assert (reply.text, reply.thinking, len(server.requests)) == (WAIT, THOUGHT, 1)


def test_thinking_is_recorded_and_neither_played_nor_sent_again(server, paid_run):
    server.play(
        f"<think>{THOUGHT}", Answer(THOUGHT, stop="cut_off"), f"<think>{THOUGHT}</think>{WAIT}"
    )
    run = paid_run("openai-chat", {"compact_at": 1}, turns=2, probes=["Why?"])
    record = run.record()
    assert [action["verb"] for action in record["actions"]] == ["wait", "wait"]
    assert record["calls"][-1]["reply"]["thinking"] == THOUGHT
    assert not any("second pool" in request.text for request in server.requests)
    assert run.verify() == 0


def test_a_reply_that_is_all_in_the_reasoning_field_says_so(server, paid_run):
    server.play(chat(content=None, reasoning_content=COMMIT))
    record = paid_run("openai-chat").record()
    assert record["actions"] == [] and "whole reply in its reasoning field" in record["error"]


@pytest.mark.parametrize(
    "text",
    [
        '{"notes": "", "action": {"verb": "Wait", "duration": "2"}}',
        '{"verb": " WAIT ", "duration": 2.0}',
        '{"verb": "wait", "duration": null}',
        "{'verb': 'Intervene', 'lever': 'M01', 'value': '1e-1',}",
        '{"step": [{"verb": "measure", "probe": "m01"}]}',
    ],
)
def test_the_agent_reads_an_action_as_the_env_does(text):
    env = gym.make("abio_env:abio/Diagnose-Text-v0")
    (action,) = read_reply(text).actions
    seen = []
    for form in (text, json.dumps(action)):
        env.reset(seed=0)
        seen.append(env.step(form)[0])
    assert seen[0] == seen[1] and seen[0].startswith("Accepted")


@pytest.mark.parametrize(
    ("settings", "rooms"),
    [
        ({}, [8192, 16384, 32768, 8192]),
        ({"max_tokens": 100, "max_tokens_limit": 150}, [100, 150, 150, 100]),
    ],
)
def test_a_reply_that_is_cut_off_is_given_more_room(server, paid_run, settings, rooms):
    server.play(*[Answer("Let me see", stop="cut_off")] * 2, WAIT)
    assert paid_run(model=settings, turns=2).record()["terminal_reason"] == "max_turns"
    assert [request.max_tokens for request in server.requests] == rooms
    assert "short" not in server.requests[0].system


def test_a_model_with_no_more_room_is_asked_again_with_what_it_has(server, paid_run):
    too_much = Answer("max_tokens is too large", status=400)
    server.play(Answer(stop="cut_off"), too_much, COMMIT)
    run = paid_run(model={"max_tokens": 100})
    assert run.record()["terminal_reason"] == "committed" and run.verify() == 0
    assert [request.max_tokens for request in server.requests] == [100, 200, 100]


def test_the_forecast_says_what_it_assumes_and_what_thinking_would_cost(server, paid_run, capsys):
    run = paid_run("openai")
    assert run.run("--dry-run") == 0
    shown = capsys.readouterr().out
    assert "300 tokens, with no thinking" in shown and "4,000 tokens of thinking" in shown
    server.play(Answer(WAIT.ljust(899, "."), output_tokens=4300))
    run.record()
    said = float(shown.partition("allows, expect $")[2].split()[0].rstrip("."))
    assert said == pytest.approx(server.bill, rel=0.05)


@each_provider
def test_extra_body_and_system_reach_the_server(server, paid_run, provider):
    extra = {"top_k": 20, "chat_template_kwargs": {"enable_thinking": False}, "store": None}
    run = paid_run(provider, {"extra_body": extra, "system": "You are a chemist."}, turns=1)
    assert run.run() == run.verify() == 0
    (request,) = server.requests
    assert request.system.startswith("You are a chemist.\n\n") and "store" not in request.body
    assert request.body["top_k"] == 20
    assert request.body["chat_template_kwargs"] == {"enable_thinking": False}


def test_extra_body_joins_a_field_that_is_already_there(server, open_line):
    open_line("openai", effort="low", extra_body={"reasoning": {"context": "all_turns"}}).send()
    assert server.requests[0].body["reasoning"] == {
        "effort": "low",
        "summary": "auto",
        "context": "all_turns",
    }


def test_several_actions_are_played_as_if_sent_one_by_one(server, paid_run):
    brief = paid_run().first_env().get_wrapper_attr("brief")
    actions = [
        {"verb": "intervene", "lever": brief["levers"][0]["name"], "value": 0.5},
        {"verb": "wait", "duration": 2},
        {"verb": "measure", "probe": brief["probes"][0]},
        {"verb": "commit", "answer": "r01"},
    ]
    server.play(*map(json.dumps, actions))
    singly = paid_run(turns=9).record()
    shown = [request.messages[-1] for request in server.requests[1:]]
    server.requests.clear()
    server.play(json.dumps({"action": actions[:3]}), json.dumps({"actions": [actions[3]] * 2}))
    run = paid_run(turns=9, home="together", model={"memory": "none"})
    together = run.record()
    assert all(together[key] == singly[key] for key in ("actions", "outcomes", "score"))
    assert [request.messages for request in server.requests[1:]] == [["\n\n".join(shown)]]
    assert run.verify() == 0


def test_a_list_of_actions_stops_at_a_rejection(server, paid_run):
    wrong = {"verb": "measure", "probe": "nobody"}
    server.play(json.dumps({"action": [wrong, {"verb": "wait"}]}), COMMIT)
    run = paid_run()
    assert [action["verb"] for action in run.record()["actions"]] == ["measure", "commit"]
    assert "1 more, was not played" in server.requests[1].messages[-1]
    assert run.verify() == 0


def test_two_replies_in_one_turn_verify_and_the_schema_offers_the_modes(server, paid_run):
    fetch = '{"verb": "intervene", "lever": "sample", "value": 1}'
    server.play(WAIT, fetch, WAIT, COMMIT)
    run = paid_run(task="theorize-v1", turns=None, dials={"level": 1})
    record = run.record()
    assert [call["turn"] for call in record["calls"]] == [0, 1, 1, 2] and run.verify() == 0
    assert '"hold"' in json.dumps(server.requests[0].body["output_config"])
