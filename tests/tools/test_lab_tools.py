import inspect
import json

import gymnasium as gym
import jsonschema
import numpy as np
import pytest

from abio_wrappers import LabTools
from abio_wrappers.tool_calls import ToolCallError, call_tool, tool_schemas
from support.tool_play import TASKS, as_call, script, text_env, world_seed

WAIT = {"verb": "wait"}


def started(task="diagnose-v0"):
    tools = LabTools(text_env(task))
    tools.reset(world_seed(task))
    return tools


@pytest.mark.parametrize("task", TASKS)
def test_tools_give_the_texts_and_score_of_env_step(task):
    actions, score, texts = script(task)
    tools = LabTools(text_env(task))
    said = [tools.reset(world_seed(task))]
    said += [call_tool(tools, *as_call(action)) for action in actions]
    assert (said, tools.score, tools.ended) == (texts, score, True)
    assert score > 0


@pytest.mark.parametrize("task", TASKS)
def test_run_is_the_same_as_one_by_one_and_stops_at_a_rejection_and_an_ending(task):
    actions, score, texts = script(task)
    tools = started(task)
    stopped = f"Stopped after 2 of the {len(actions)} actions."
    assert tools.run(actions) == "\n\n".join([*texts[1:3], stopped])
    assert tools.score == 0
    assert tools.run([*actions[2:], WAIT]).startswith("\n\n".join([*texts[3:], "Stopped"]))
    assert tools.score == score
    assert [step["action"] for step in tools.env.get_wrapper_attr("transcript")] == actions


def test_a_theory_is_one_string_or_a_list_of_lines():
    key = script("theorize-v0")[0][-1]["answer"]
    lines = key if isinstance(key, list) else key.splitlines()
    assert len(lines) > 1
    for answer in (lines, "\n".join(lines)):
        tools = started("theorize-v0")
        tools.commit("m01 -> ; (")
        assert (tools.info["outcome"]["accepted"], tools.ended) == (False, False)
        tools.intervene("sample", 1)
        assert tools.info["outcome"]["accepted"]
        tools.commit(answer)
        assert tools.score == pytest.approx(1)


def test_calls_after_the_end_change_nothing_and_a_reset_begins_afresh():
    actions, score, _ = script("diagnose-v0")
    tools = started()
    tools.run(actions[-1:])
    assert "nothing was played" in tools.commit(None)
    assert tools.score == score == 1
    tools.reset(0)
    assert (tools.score, tools.ended) == (0, False)


def test_an_env_that_its_owner_has_reset_is_played_as_it_stands():
    env = text_env("diagnose-v0")
    tools = LabTools(env)
    with pytest.raises(gym.error.ResetNeeded):
        tools.wait()
    for _ in range(2):
        env.reset(seed=world_seed("diagnose-v0"))
        tools.run(script("diagnose-v0")[0][-1:])
        assert tools.score == 1


@pytest.mark.parametrize("value", [float("nan"), -1, "much", None, {"a": 1}, object()])
def test_a_bad_value_is_a_rejected_action(value):
    tools = started()
    tools.intervene(script("diagnose-v0")[0][2]["lever"], value)
    assert (tools.info["turn"], tools.info["outcome"]["accepted"]) == (1, False)


def test_numpy_values_and_json_text_are_actions_too():
    tools = started()
    lever = script("diagnose-v0")[0][2]["lever"]
    tools.intervene(lever, np.float32(0))
    tools.run([json.dumps(WAIT), WAIT])
    assert (tools.info["turn"], tools.info["outcome"]["accepted"]) == (3, True)


@pytest.mark.parametrize("actions", [[], "wait", WAIT, None])
def test_run_without_a_list_takes_no_turn(actions):
    tools = started()
    assert "takes a list" in tools.run(actions)
    assert tools.info["turn"] == 0


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("reset", {}), ("wait", {"turns": 2}), ("measure", {}), ("wait", {"self": 1})],
)
def test_a_call_that_fits_no_tool_takes_no_turn(name, arguments):
    tools = started()
    with pytest.raises(ToolCallError):
        call_tool(tools, name, arguments)
    assert tools.info["turn"] == 0


def test_other_views_are_refused():
    with pytest.raises(TypeError, match="Text env"):
        LabTools(gym.make("abio/Diagnose-v0"))


def test_the_schemas_cover_every_public_method_and_admit_every_action():
    schemas = {tool.name: tool.parameters for tool in tool_schemas()}
    methods = {name for name, _ in inspect.getmembers(LabTools, inspect.isfunction)}
    assert {name for name in methods if name[0] != "_"} == {*schemas, "reset"}
    for task in TASKS:
        actions = script(task)[0]
        jsonschema.validate({"actions": actions}, schemas["run"])
        for name, arguments in map(as_call, actions):
            jsonschema.validate(arguments, schemas[name])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"lever": "r01", "value": "much"}, schemas["intervene"])
