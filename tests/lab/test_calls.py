"""Actions as models really send them, and settings under which `theorize` once went wrong."""

import json
from pathlib import Path

import pytest

from abio_baselines.llm.verbs import read_reply
from abio_env import DialError, Intervene
from abio_env.lab.moves import Reason
from abio_env.lab.vector.info_arrays import code_of
from abio_harness.cli.play import _with_theory
from abio_wrappers import LabTools
from abio_wrappers.tool_calls import ToolCallError, call_tool
from support.episodes import make, play, score_of
from support.runs import abio, records


def started(task, **dials):
    tools = LabTools(make(task, "text", **dials))
    return tools, tools.reset(0)


@pytest.mark.parametrize(
    ("action", "field"),
    [
        ({"verb": "commit", "theory": "m01 -> m02; 0.3*m01"}, "theory"),
        ({"verb": "commit", "value": "m01' = 0"}, "value"),
        ({"verb": "commit", "Answer": "m01' = 0"}, "Answer"),
        ({"verb": "wait", "turns": 5}, "turns"),
        ({"verb": "intervene", "lever": "m01", "value": 1, "duration": 3}, "duration"),
        ({"verb": "measure", "probe": "m01", "species_2": 1}, "species_2"),
    ],
)
def test_a_field_that_the_verb_does_not_take_is_named_and_ends_nothing(action, field):
    tools, _ = started("theorize-v0", level=1)
    said = f'has no field "{field}"'
    assert said in tools.env.step(json.dumps(action))[0]
    assert said in tools.run([action])
    assert (tools.ended, code_of(tools.info["outcome"]["reason"])) == (False, Reason.UNKNOWN_FIELD)
    stored = tools.env.get_wrapper_attr("transcript")[-1]["action"]
    assert said in tools.env.step(stored)[0]
    with pytest.raises(ValueError, match=said):
        read_reply(json.dumps(action))
    with pytest.raises(ToolCallError, match=field):
        call_tool(tools, action["verb"], {k: v for k, v in action.items() if k != "verb"})


def test_null_means_left_out():
    tools, _ = started("diagnose-v0")
    nulls = dict.fromkeys(("probe", "lever", "value", "mode", "duration", "answer"))
    call_tool(tools, "wait", {"duration": None})
    call_tool(tools, "intervene", {"lever": "m01", "value": 0, "mode": None})
    tools.run([nulls | {"verb": "wait"}, nulls | {"verb": "intervene", "lever": "m01", "value": 0}])
    assert [step["accepted"] for step in tools.env.get_wrapper_attr("transcript")] == [True] * 4


@pytest.mark.parametrize("task", ["identify_pathway-v0", "diagnose-v0", "theorize-v0"])
def test_a_list_may_come_as_a_json_string(task):
    tools, _ = started(task)
    key = tools.env.get_wrapper_attr("key")
    tools.run(json.dumps([{"verb": "wait"}, {"verb": "wait"}]))
    tools.commit(json.dumps(key if isinstance(key, list) else key.splitlines()))
    assert (tools.score, tools.info["turn"]) == (1, 2)


def test_a_run_whose_actions_an_earlier_release_misread_still_verifies():
    run = Path(__file__).parents[1] / "fixtures/misread-actions-run"
    for record in records(run):
        assert record["actions"][0] == {"verb": "wait", "value": 3}
        assert [each["accepted"] for each in record["outcomes"]] == [True, True, True, False, True]
    assert abio("verify", run) == 0


def test_more_unseen_molecules_than_a_theory_may_posit_are_refused():
    with pytest.raises(DialError, match=r"observability.*26 molecules would be unseen"):
        make("theorize-v0", level=12, observability=0.1)
    assert score_of("random", make("theorize-v0", level=12, observability=0.25), 0) < 0.05


@pytest.mark.parametrize(("floor", "read"), [(0, 0), (0.001, 0.01), (0.05, 0)])
def test_the_detection_floor_is_the_only_floor_on_readings(floor, read):
    env = make("theorize-v1", level=1, detection_floor=floor, observation_noise=0)
    rest = env.reset(seed=0)[0]["readings"][0]
    reading = play(env, 0, [Intervene("m01", 0.01 * rest, "hold")])[-1][0]["readings"][0]
    assert reading == pytest.approx(read * rest)
    for version in ("theorize-v0", "theorize-v1"):
        assert started(version, level=2, detection_floor=floor)[1].count(" as 0.") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_theory_file_is_read_as_a_spec_is(encoding, tmp_path):
    theory = "m01' = 0  # in \N{MICRO SIGN}M\n"
    (tmp_path / "a.txt").write_text(theory, encoding=encoding)
    assert _with_theory(f"commit @{tmp_path}/a.txt") == f"commit {theory}"


def test_a_theory_file_in_another_encoding_is_refused_with_the_cure(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("# \N{MICRO SIGN}M", encoding="cp1252")
    assert _with_theory(f"commit @{tmp_path}/a.txt") == ""
    assert "save it as UTF-8" in " ".join(capsys.readouterr().out.split())
