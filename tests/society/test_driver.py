"""Plans, budgets, the hard context limit, outages and people."""

import copy
import itertools
import json
import threading

import pytest

from abio_baselines.society import make_policy
from abio_env import DialError
from abio_harness.paid.failures import Paused
from abio_harness.society import trace
from abio_harness.society.dials import read_study_dials
from abio_harness.society.driver import Driver
from abio_harness.society.planner import build_prompt
from support.studies import plan_for, planned_driver, read_trace


def run(driver, ticks):
    return [driver.step() for _ in range(ticks)]


def test_agents_plan_out_of_phase_and_drain_one_action_a_tick():
    driver, prompts = planned_driver()
    entries = run(driver, 5)
    labels = ["tick0/agent0", "tick1/agent3", "tick2/agent2", "tick3/agent1", "tick4/agent0"]
    assert [label for label, _ in prompts] == labels
    ops = [entry["actions"][0] and entry["actions"][0]["op"] for entry in entries]
    assert ops == ["move", "harvest", "inspect", None, "move"]
    # Each call is built afresh: one message, holding the last research state.
    [message] = prompts[-1][1].messages
    assert json.loads(message.content)["research"]["goal"] == "look around at 0"


def test_calls_run_together_and_are_stored_in_agent_order():
    together = threading.Barrier(4, timeout=30)

    def reply(text):
        together.wait()
        assert json.loads(text)["tick"] == 0
        return plan_for(text)

    entry = planned_driver(reply, plan_every=1)[0].step()
    assert [decision["agent"] for decision in entry["decisions"]] == [0, 1, 2, 3]


def test_budgets_stop_the_calls():
    for dials, calls in (({"call_budget": 6, "plan_every": 1}, 6), ({"attempt_budget": 1}, 1)):
        driver, prompts = planned_driver(**dials)
        run(driver, 10)
        assert len(prompts) == driver.calls == calls


def test_a_surprise_brings_an_early_plan_only_on_request():
    doomed = json.dumps({"research": {}, "plan": [{"op": "test"}]})
    for early, labels in ((False, 1), (True, 3)):
        driver, prompts = planned_driver(
            lambda _: doomed, population=1, plan_every=50, replan_on_events=early
        )
        run(driver, 12)
        assert [label for label, _ in prompts] == [f"tick{5 * n}/agent0" for n in range(labels)]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ("I would rather not.", "JSON"),
        ('{"plan": []}', "research"),
        (json.dumps({"research": {}, "plan": [{"op": "wait"}] * 3}), "over 2 actions"),
        ('{"research": {}, "plan": [{"op": "communicate"}]}', "not in the manual"),
        ('{"research": {}, "plan": [{"op": "move", "arguments": "north"}]}', "arguments"),
    ],
)
def test_invalid_output_is_a_wait_with_an_error_trace(reply, error):
    driver, prompts = planned_driver(lambda _: reply, plan_length=2, treatment="silent")
    entries = run(driver, 5)
    assert error in entries[0]["decisions"][0]["error"]
    assert entries[0]["actions"] == [None] * 4
    assert error in prompts[-1][1].messages[0].content
    assert "communicate" not in json.dumps(prompts[0][1].schema)


def test_an_agent_may_leave_arguments_blank_and_quote_its_instructions():
    quote = json.dumps({"to": "agent_1", "text": "remember nothing between plans"})
    plan = [{"op": "inspect", "arguments": ""}, {"op": "communicate", "arguments": quote}]
    driver, _ = planned_driver(
        lambda _: json.dumps({"research": {}, "plan": plan}), width=8, height=8
    )
    run(driver, 8)  # every prompt is audited
    assert not any(driver.failures.values())
    assert "remember nothing between plans" in driver.world.store.texts.values()


def test_the_context_limit_is_hard():
    def wordy(text):
        notes = dict.fromkeys(["goal", "hypothesis", "progress", "help_wanted"], "é" * 5000)
        said = {"op": "communicate", "text": "many words " * 30}
        return json.dumps({"research": notes, "plan": [said, {"op": "inspect"}] * 2})

    with pytest.raises(DialError, match="at least") as refused:
        build_prompt(planned_driver(context_limit=100)[0], 0, 500)
    least = int(str(refused.value).split()[-1].replace(",", ""))
    sizes = {}
    for limit in (least, 10**6):
        driver, prompts = planned_driver(wordy, context_limit=limit)
        run(driver, 20)
        sizes[limit] = max(len(prompt.text) for _, prompt in prompts)
        assert all(json.loads(prompt.messages[0].content)["you"] for _, prompt in prompts)
    assert sizes[least] <= least < sizes[10**6]


def test_an_outage_changes_nothing():
    down = set()

    def reply(text):
        if json.loads(text)["you"] in down:
            raise Paused("outage")
        return plan_for(text)

    (driver, _), (steady, _) = (planned_driver(reply, plan_every=2) for _ in range(2))
    for each in (driver, steady):
        run(each, 2)
        each.order(1, {"op": "inspect"})
    before = copy.deepcopy((driver.queues, driver.research, driver.calls, driver.world.digest()))
    down.add(driver.world.names.agents[2])
    with pytest.raises(Paused):
        driver.step()
    assert (driver.queues, driver.research, driver.calls, driver.world.digest()) == before
    down.clear()
    assert run(driver, 4) == run(steady, 4)


def test_a_possessed_agent_makes_no_calls_and_keeps_its_queue(tmp_path):
    driver, prompts = planned_driver()
    ticks = trace.record(tmp_path / "trace.jsonl.gz", driver)
    next(ticks)
    queue = list(driver.queues[0])
    driver.possess(0)
    driver.order(0, {"op": "inspect"})
    actions = [next(ticks)["actions"][0] for _ in range(5)]
    assert actions == [{"op": "inspect"}, None, None, None, None]
    assert list(driver.queues[0]) == queue
    assert sum("agent0" in label for label, _ in prompts) == 1
    driver.release(0)
    assert next(ticks)["actions"][0] == queue[0]
    list(ticks)

    again = Driver(1, driver.dials)
    list(trace.replay(tmp_path / "trace.jsonl.gz", again))
    assert (again.world.digest(), again.research) == (driver.world.digest(), driver.research)


class Counting:
    """Each agent's choice depends on how often the policy has been asked."""

    def __init__(self, start=0):
        self.count = itertools.count(start)

    def act(self, observations, masks):
        return [next(self.count) % 9 for _ in masks]


def policy_driver(build):
    dials = {"version": 1, "scenario": "terrace", "population": 2, "ticks": 50}
    driver = Driver(2, read_study_dials(dials))
    driver.policy = build(driver.world)
    return driver


def record_with_a_person(path, driver):
    ticks = trace.record(path, driver)
    next(ticks)
    driver.possess(0)
    driver.order(0, '{"verb": "measure", "op": "inspect"}')
    next(ticks), next(ticks)
    driver.release(0)
    list(ticks)
    whole = read_trace(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    return whole


@pytest.mark.parametrize("build", [lambda _: Counting(), lambda w: make_policy("scientist", w)])
def test_a_resumed_policy_has_its_state_back(tmp_path, build):
    whole = record_with_a_person(path := tmp_path / "trace.jsonl.gz", policy_driver(build))
    list(trace.record(path, policy_driver(build)))
    assert read_trace(path) == whole


def test_a_policy_that_never_repeats_itself_plays_all_of_a_resumed_episode(tmp_path):
    record_with_a_person(path := tmp_path / "trace.jsonl.gz", policy_driver(lambda _: Counting()))
    resumed = policy_driver(lambda _: Counting(1))
    ticks = list(trace.record(path, resumed))
    assert [tick["actions"][1] for tick in ticks] == [n % 9 for n in range(2, 102, 2)]
    assert (resumed.human_actions, resumed.possessed) == (2, set())
    assert len(list(trace.replay(path, Driver(2, resumed.dials)))) == 50
