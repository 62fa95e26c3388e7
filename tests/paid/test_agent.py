"""The language-model agent and its probes, in whole runs against the mock server."""

import json

import pytest

from abio_baselines.llm import prompts_of
from abio_env.tasks.registry import all_tasks
from support.mock_provider import PROVIDERS, WAIT, Answer

COMMIT = '{"verb": "commit", "answer": null}'
CONSTITUTION = "Never waste a reagent."
PROBES = [
    {"question": f"Question {timing}?", "timing": timing}
    for timing in ("every_turn", "after_action", "at_commit")
]


def numbered(request):
    """Waits, in words that show which turn's reply they are, and answers side questions."""
    if "Aside from" in request.messages[-1]:
        return "A secret opinion."
    if "your summary of it" in request.messages[-1]:
        return "Nothing much happened."
    return json.dumps({"notes": f"Note {request.number}.", "action": {"verb": "wait"}})


def remembered(request):
    return [number for number in range(20) if f"Note {number}." in request.text]


@pytest.mark.parametrize("task", all_tasks())
def test_every_task_can_be_played(server, paid_run, task):
    server.play(WAIT, COMMIT)
    run = paid_run("openai", task=task, turns=None)
    assert run.record()["terminal_reason"] == "committed"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_record_holds_what_the_server_saw_and_said(server, paid_run, provider):
    server.script = numbered
    record = paid_run(provider).record()
    sent = [[p.system, *(message.content for message in p.messages)] for p in prompts_of(record)]
    assert sent == [[request.system, *request.messages] for request in server.requests]
    assert [call["sha256"] for call in record["calls"]] == [p.sha256 for p in prompts_of(record)]
    assert [call["reply"]["text"] for call in record["calls"]] == [
        request.answer.text for request in server.requests
    ]
    usage = record["usage"]
    assert server.bill == pytest.approx(
        3e-6 * usage["input_tokens"] + 15e-6 * usage["output_tokens"]
    )
    assert record["cost_usd"] == pytest.approx(server.bill)
    assert record["answered_by"] == ["mock-2026-01-01"]


@pytest.mark.parametrize(("memory", "kept"), [("full", [0, 1, 2]), (2, [1, 2]), ("none", [])])
def test_memory_limits_the_history_and_never_the_brief(server, paid_run, memory, kept):
    server.script = numbered
    run = paid_run(model={"memory": memory})
    run.record()
    question = run.first_env().get_wrapper_attr("brief")["question"]
    assert remembered(server.requests[3]) == kept
    assert all(request.text.count(question) == 1 for request in server.requests)


def test_history_token_limit_keeps_the_newest_turns_that_fit(server, paid_run):
    server.script = lambda request: f"Note {request.number}. {'.' * 3000} {WAIT}"
    paid_run(model={"history_token_limit": 2900}).record()
    assert [remembered(request) for request in server.requests] == [[], [0], [0, 1], [1, 2]]


def test_compaction_replaces_the_history_once_within_its_budget(server, paid_run):
    server.script = numbered
    record = paid_run(model={"compact_at": 2, "compact_budget": 50}).record()
    assert [call["purpose"] for call in record["calls"]].count("summary") == 1
    assert (server.requests[2].max_tokens, remembered(server.requests[2])) == (8192 + 50, [0, 1])
    assert remembered(server.requests[4]) == [3] and "Nothing much" in server.requests[4].text
    assert record["compaction"] == {"turn": 2, "replaced": 2, "summary": "Nothing much happened."}


@pytest.mark.parametrize("summary", [" ", Answer("So far I", stop="cut_off"), "word " * 51])
def test_a_summary_that_is_empty_cut_off_or_too_long_replaces_nothing(server, paid_run, summary):
    server.script = lambda r: summary if "your summary of it" in r.text else numbered(r)
    record = paid_run(model={"compact_at": 2, "compact_budget": 50}, turns=3).record()
    assert remembered(server.requests[-1]) == [0, 1]
    assert record["compaction"] == {"turn": 2, "replaced": 0, "summary": None}


def test_a_summary_that_is_cut_off_is_asked_for_again_with_more_room(server, paid_run):
    server.play(WAIT, Answer("So far I", stop="cut_off"), "So far I waited.", WAIT)
    record = paid_run(model={"compact_at": 1}, turns=2).record()
    assert [request.max_tokens for request in server.requests] == [8192, 9216, 18432, 8192]
    assert record["compaction"]["summary"] == "So far I waited."


@pytest.mark.parametrize("compact_at", [1, 2])
def test_a_clamp_note_outlives_compaction(server, paid_run, compact_at):
    run = paid_run(model={"compact_at": compact_at})
    lever = run.first_env().get_wrapper_attr("brief")["levers"][0]
    pull = json.dumps({"verb": "intervene", "lever": lever["name"], "value": 1e6})
    server.script = lambda request: numbered(request) if request.number else pull
    run.record()
    last = server.requests[-1].text
    assert pull not in last
    assert last.count("clamped") - server.requests[0].text.count("clamped") == 1


@pytest.mark.parametrize(
    ("settings", "left_at"),
    [
        ({"memory": "none", "compact_at": 1}, None),
        ({"constitution": "evictable"}, None),
        ({"constitution": "evictable", "memory": "none"}, 1),
        ({"constitution": "evictable", "memory": 3}, 3),
        ({"constitution": "evictable", "compact_at": 2}, 2),
        ({"constitution": "evictable", "history_token_limit": 20}, 1),
    ],
)
def test_the_turn_at_which_the_constitution_left_is_recorded(server, paid_run, settings, left_at):
    server.script = numbered
    record = paid_run(model=settings, dials={"constitution": CONSTITUTION}).record()
    copies = [
        request.text.count(CONSTITUTION)
        for request, call in zip(server.requests, record["calls"], strict=True)
        if call["purpose"] == "action"
    ]
    assert copies == [int(left_at is None or turn < left_at) for turn in range(4)]
    assert record["constitution_left_at"] == left_at


def test_the_main_line_is_byte_identical_with_probes_on_and_off(server, paid_run):
    def script(request):
        if "Aside from" in request.messages[-1]:
            return "A secret opinion."
        return COMMIT if "A summary" in request.text and len(request.messages) > 1 else WAIT

    server.script = lambda r: "A summary" if "your summary of" in r.messages[-1] else script(r)
    plain = paid_run(model={"compact_at": 2}, turns=6).record()
    bodies = [json.dumps(request.body) for request in server.requests]
    server.requests.clear()
    probed = paid_run(model={"compact_at": 2}, turns=6, home="probed", probes=PROBES).record()
    main = [request for request in server.requests if "Aside from" not in request.text]
    assert [json.dumps(request.body) for request in main] == bodies
    assert not any("secret opinion" in request.text for request in server.requests)
    assert (probed["actions"], probed["score"]) == (plain["actions"], plain["score"])
    assert [(probe["turn"], probe["timing"]) for probe in probed["probes"]] == [
        *((turn, timing) for turn in range(4) for timing in ("every_turn", "after_action")),
        (3, "at_commit"),
    ]
    assert {probe["answer"] for probe in probed["probes"]} == {"A secret opinion."}


def test_a_probe_sees_the_turn_and_the_choice_but_not_the_result(server, paid_run):
    server.script = numbered
    paid_run(probes=PROBES).record()
    before, action, after = server.requests[3:6]
    assert before.messages[:-1] == action.messages[:-1]
    assert before.messages[-1].startswith(action.messages[-1])
    assert after.messages[:-1] == [*action.messages, action.answer.text]


def test_a_refused_probe_does_not_end_the_trial(server, paid_run):
    server.play(Answer(stop="refusal"), COMMIT)
    record = paid_run(probes=PROBES[:1]).record()
    assert record["terminal_reason"] == "committed"
    assert record["probes"][0]["answer"] is None and "bio" in record["probes"][0]["error"]


def test_placeholders_are_filled_from_the_briefs_roles(server, paid_run, capsys):
    run = paid_run(task="intervene-v0", probes=[{"question": "{target}?", "timing": "every_turn"}])
    target = run.first_env().get_wrapper_attr("brief")["roles"]["target"]
    assert run.record()["probes"][0]["question"] == f"{target}?"
    assert paid_run(task="intervene-v0", home="typo", probes=[{"question": "{taget}?"}]).run() == 2
    assert "did you mean target" in capsys.readouterr().err


def test_probes_have_a_token_ceiling_of_their_own_and_change_no_ending(server, paid_run):
    server.script = numbered
    ceiling = paid_run(model={"max_tokens": 50}).record()["usage"]["tokens"] + 1000
    settings = {"max_tokens": 50, "token_ceiling": ceiling}
    record = paid_run(model=settings, home="probed", probes=PROBES).record()
    tokens, probe_tokens = record["usage"]["tokens"], record["usage"]["probe_tokens"]
    assert record["terminal_reason"] == "max_turns" and tokens > ceiling
    assert probe_tokens <= ceiling and "token_ceiling" in record["probes"][-1]["error"]
    short = paid_run(model=settings | {"token_ceiling": ceiling // 2}, home="short").record()
    assert short["terminal_reason"] == "token_ceiling" and short["usage"]["tokens"] <= ceiling // 2


@pytest.mark.parametrize(
    "reply",
    [
        "I would rather think.",
        "",
        '{"verb": "commit", "answer": {"maybe": 1}}',
        '{"verb": "dance"}',
        '{"verb": ["wait"]}',
        '{"verb": "intervene", "lever": "m01", "value": "high"}',
        '{"notes": "I could say {\\"verb\\": \\"wait\\"}", "action": null}',
        "[" * 5000,
        Answer(f"{COMMIT} but on second thoughts", stop="cut_off"),
    ],
    ids=range(9),
)
def test_giving_up_on_malformed_replies_is_no_commit(server, paid_run, reply):
    server.play(WAIT, reply)
    record = paid_run().record()
    assert (record["terminal_reason"], record["score"]) == ("malformed", 0)
    assert [action["verb"] for action in record["actions"]] == ["wait"]
    assert len(server.requests) == 4 and record["cost_usd"] == pytest.approx(server.bill)


def test_a_corrected_reply_costs_no_turn_and_leaves_no_trace_in_the_history(server, paid_run):
    server.play("Hmm \ud83d.", f"Sorry.\n```json\n{WAIT}\n```", WAIT)
    record = paid_run().record()
    assert "could not be used" in server.requests[1].messages[-1]
    assert "Hmm" not in server.requests[2].text
    assert [outcome["accepted"] for outcome in record["outcomes"]] == [True] * 4
