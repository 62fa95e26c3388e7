"""Societies of mock models: failed decisions, the cache, and the evidence that verify asks for."""

import json
import shutil
from pathlib import Path

import pytest

from abio_harness.society import study, trace
from abio_harness.storage.run_folder import Run
from abio_harness.viewer.timeline import Timeline
from support.mock_provider import DUMMY_KEY, Answer, MockProvider
from support.runs import abio, records, rewrite, run_spec
from support.studies import SMALL, plan_for, planned_driver, read_trace, write_trace

DIALS = SMALL | {"population": 4, "ticks": 12, "plan_every": 4}
BAD = {  # by tick
    1: Answer("", stop="refusal"),
    2: Answer("<think>Hmm.</think>I would rather talk about the weather."),
    3: Answer('{"research": {', stop="cut_off"),
    5: Answer("prompt is too long", status=400),
    6: Answer("", stop="refusal"),
}
INSPECT = '{"research": {}, "plan": [{"op": "inspect"}]}'
HARVEST = INSPECT.replace("inspect", "harvest")


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    def script(request):
        return BAD.get(json.loads(request.messages[0])["tick"]) or plan_for(request.messages[0])

    with pytest.MonkeyPatch.context() as patch, MockProvider(script) as server:
        patch.setenv("OPENAI_API_KEY", DUMMY_KEY)
        agents = [server.entry("openai-chat", max_tokens=300)]
        keys = {"task": "society-v1", "trials": 1, "cost_ceiling_usd": 2, "dials": DIALS}
        return run_spec(tmp_path_factory.mktemp("models"), agents=agents, **keys), server


@pytest.fixture
def run(played, tmp_path):
    return Path(shutil.copytree(played[0], tmp_path / "run"))


def complaint(run, capsys):
    capsys.readouterr()
    assert abio("verify", run) == 1
    return " ".join("".join(capsys.readouterr()).split())


def test_a_society_with_refusals_and_bad_replies_finishes_verifies_and_counts_each(played, capsys):
    run, server = played
    [record] = records(run)
    assert (record["terminal_reason"], record["env_id"]) == ("ticks", "abio/Society-v1")
    counts = {"calls": 12, "refusals": 2, "invalid_plans": 2, "rejected_requests": 1}
    assert record["metrics"].items() >= counts.items()
    assert record["answered_by"] == ["mock-2026-01-01"]
    usage = record["usage"]
    assert usage["calls"] == len(server.requests)
    assert (3 * usage["input_tokens"] + 15 * usage["output_tokens"]) / 1e6 == pytest.approx(
        server.bill
    )
    ticks = [line for line in read_trace(run / record["traces"][0]) if line["type"] == "tick"]
    for tick in BAD:
        assert ticks[tick]["actions"][ticks[tick]["decisions"][0]["agent"]] is None
    assert abio("verify", run) == abio("report", run) == 0
    assert "12 2 2 1 0" in " ".join(capsys.readouterr().out.split())


def test_the_report_shows_a_plans_thinking(played):
    plans = study.detail(*next(Run(played[0]).trials()))["tables"]["Plans"]
    assert [(plan["tick"], plan["thinking"]) for plan in plans if "thinking" in plan] == [
        (2, "Hmm.")
    ]


def test_the_viewer_gives_a_rejection_in_the_servers_words(played):
    path, driver = next(study.drivers(Run(played[0]).grid.trial(0)))
    timeline = Timeline(driver)
    for entry in trace.replay(path, driver):
        timeline.add_tick(entry)
    [event] = [e for e in timeline.draw()["events"] if e.get("kind") == "rejected request"]
    assert "prompt is too long" in event["record"]["text"]


def _another_action(ticks):
    ticks[0]["actions"][0] = {"op": "inspect"}


def _another_plan(ticks):
    ticks[11]["decisions"][0]["plan"][2] = {"op": "wait"}  # the episode ends before its turn


def _another_reply(ticks):
    ticks[11]["decisions"][0]["call"]["reply"]["text"] += " "


def _erased_reply(ticks):
    ticks[6]["decisions"][0]["call"] |= {"reply": None, "sha256": "0" * 64}
    ticks[6]["decisions"][0]["failure"] = "rejected_requests"


def _hidden_refusal(ticks):
    ticks[6]["decisions"][0]["failure"] = "invalid_plans"


def _dropped_call(ticks):
    del ticks[1]["decisions"]


def _moved_call(ticks):
    ticks[4]["decisions"][0]["call"] = ticks[0]["decisions"][0]["call"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (_another_action, "agent 0's action at tick 0 does not follow from its plan"),
        (_another_plan, "the plan of tick11/agent1 does not follow from its reply"),
        (_another_reply, "the reply to call tick11/agent1 is not the ledger's"),
        (_hidden_refusal, "the plan of tick6/agent2 does not follow from its reply"),
        (_dropped_call, "the agents that plan at tick 1 are not those that are due"),
        (_moved_call, "the call tick4/agent0 is missing"),
    ],
)
def test_actions_must_follow_from_plans_and_plans_from_bought_replies(run, capsys, edit, message):
    path = run / records(run)[0]["traces"][0]
    lines = read_trace(path)
    edit([line for line in lines if line["type"] == "tick"])
    write_trace(path, lines)
    assert message in complaint(run, capsys)


def test_a_reply_that_was_bought_cannot_be_passed_off_as_a_rejection(run, capsys):
    path = run / records(run)[0]["traces"][0]
    lines = read_trace(path)
    _erased_reply([line for line in lines if line["type"] == "tick"])
    write_trace(path, lines)
    rewrite(run, lambda stored: stored[0]["metrics"].update(refusals=1, rejected_requests=2))
    assert "the reply to call tick6/agent2 is not the ledger's" in complaint(run, capsys)


def test_a_scripts_episode_cannot_pass_as_a_models(run, tmp_path, capsys):
    scripted = run_spec(
        tmp_path, "s", task="society-v1", agents=["scripted"], trials=1, dials=DIALS
    )
    [theirs], [ours] = records(scripted), records(run)
    shutil.copy(scripted / theirs["traces"][0], run / ours["traces"][0])
    taken = {key: theirs[key] for key in ("score", "metrics", "digests", "lineage")}
    rewrite(run, lambda stored: stored[0].update(taken))
    assert "are not those that are due" in complaint(run, capsys)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda record: record["metrics"].update(genius=1), "its metric 'genius' is not one"),
        (lambda record: record["metrics"].clear(), "its frontier_auc is None"),
        (lambda record: record["metrics"].pop("refusals"), "its refusals is 0"),
        (lambda record: record["usage"].update(tokens=1), "its field usage"),
        (lambda record: record.update(answered_by=["a better one"]), "its field answered_by"),
        (lambda record: record.update(env_id="abio/Society-v0"), "env_id"),
        (lambda record: record["knockouts"].append({"loss": 1.0}), "its field knockouts"),
    ],
)
def test_invented_fields_are_refused(run, capsys, edit, message):
    rewrite(run, lambda stored: edit(stored[0]))
    assert message in complaint(run, capsys)


def test_only_the_manual_is_written_to_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    with MockProvider(lambda request: INSPECT) as server:
        keys = {"task": "society-v0", "trials": 1, "cost_ceiling_usd": 2}
        run_spec(
            tmp_path, agents=[server.entry(system="Be bold.")], dials=DIALS | {"ticks": 1}, **keys
        )
    [request] = server.requests
    assert request.system.startswith("Be bold.\n\nYou are one of many")
    assert "cache_control" in request.body.pop("system")[0]
    assert "cache_control" not in json.dumps(request.body)


@pytest.mark.parametrize(
    ("reply", "ops"),
    [
        (f"<think>Perhaps {HARVEST}</think>{INSPECT}", ["inspect"]),
        (f"Perhaps {HARVEST}</think>```json\n{INSPECT}\n```", ["inspect"]),
        (f"<think>{HARVEST}", []),
        (f"<think>{HARVEST}</think>", []),
        (f"{HARVEST} or {INSPECT}", []),
        (INSPECT.replace('"', "'"), ["inspect"]),
        (INSPECT.replace("inspect", "Inspect "), ["inspect"]),
        (
            "{\u201cresearch\u201d: {}, \u201cplan\u201d: [{\u201cop\u201d: \u201cwait\u201d},],}",
            ["wait"],
        ),
        (
            INSPECT.replace('"inspect"', """"move", "arguments": "{'direction': 'east',}" """),
            ["move"],
        ),
    ],
)
def test_the_one_reader_takes_plain_meanings_and_never_a_thought(reply, ops):
    [decision] = planned_driver(lambda _: reply)[0].step()["decisions"]
    assert [action["op"] for action in decision["plan"]] == ops
    assert ("error" in decision) == (not ops)


@pytest.mark.parametrize("arguments", ["east", "[1]", ["east"], 3])
def test_arguments_that_are_no_object_draw_a_plain_error(arguments):
    reply = json.dumps({"research": {}, "plan": [{"op": "move", "arguments": arguments}]})
    [decision] = planned_driver(lambda _: reply)[0].step()["decisions"]
    assert decision["error"] == (
        "plan.0.arguments: write one JSON object of the action's other keys, or {},"
        f" not {arguments!r}"
    )


def test_an_unknown_op_is_named():
    [decision] = planned_driver(lambda _: INSPECT.replace("inspect", "fly"))[0].step()["decisions"]
    assert decision["error"] == "the plan has an op that is not in the manual: 'fly'"
