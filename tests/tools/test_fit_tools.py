"""`check` and `fit`, through LabTools and through a served run."""

import inspect
import re

import jsonschema
import pytest

from abio_env import Intervene, Wait
from abio_harness.scheduler.tool_plan import make_tool_plan
from abio_harness.tool_trial.episode import ToolEpisode, schemas_for
from abio_wrappers import LabTools
from abio_wrappers.theory_tools import ACCEPTED
from abio_wrappers.tool_calls import ToolCallError
from support.episodes import make
from support.runs import abio, records, write_spec
from support.served_run import begin, served

RELAX = "m01' = k*(1 - m01); k = 1"
HOLDS = [
    action
    for name in ("m01", "m02", "m03")
    for action in (
        {"verb": "intervene", "lever": name, "value": 99, "mode": "hold"},
        {"verb": "wait", "duration": 5},
        {"verb": "intervene", "lever": name, "mode": "release"},
        {"verb": "wait", "duration": 5},
        {"verb": "intervene", "lever": "sample", "value": 1},
    )
][:-1]


def offered(tools):
    """As TRL finds them."""
    return {name for name, _ in inspect.getmembers(tools, inspect.ismethod) if name[0] != "_"}


def test_only_a_lab_with_fits_offers_the_two_tools():
    env = make("theorize-v0", "text", level=1)
    assert offered(LabTools(env, fits=1)) - offered(LabTools(env)) == {"check", "fit"}
    with pytest.raises(ValueError, match="only theorize"):
        LabTools(make("diagnose-v0", "text"), fits=1)


def test_they_take_no_turn_and_fits_run_out_until_the_next_episode():
    tools = LabTools(make("theorize-v0", "text", level=1, observation_noise=0), fits=1)
    for _ in range(2):
        tools.reset(0)
        assert "nothing to fit" in tools.fit(RELAX)
        tools.run([Intervene("m01", 0), Wait(5)])
        assert tools.check(RELAX) == ACCEPTED
        for reply in (tools.check("m01' = j"), tools.fit(["m01' = j"])):
            assert "line 1: j has no value" in reply
        assert "cannot be read" in tools.fit({"not": "text"})
        assert tools.fit([RELAX]).startswith("Fits left: 0. Chi-square")
        assert tools.fit(RELAX) == "No fits are left."
        assert len(tools.env.get_wrapper_attr("transcript")) == 2


def test_a_served_player_fits_rough_constants_and_the_run_records_it_and_verifies(tmp_path):
    spec = write_spec(tmp_path, task="theorize-v1", trials=1, dials={"level": 1})
    plan = make_tool_plan(str(spec), "mine", "mcp", {}, tmp_path / "run", fits=20)
    key = ToolEpisode(plan.grid.trial(0))._tools.env.get_wrapper_attr("key")
    rough = re.sub(r"(k\d+ = )", r"\g<1>1.3*", key)
    assert rough != key
    schemas = {tool.name: tool.parameters for tool in schemas_for(plan.grid)}
    jsonschema.validate({"theory": rough}, schemas["fit"])
    assert "mode" in schemas["intervene"]["properties"]
    with served(tmp_path, plan=plan) as run:
        episode = begin(run)
        assert "Stopped" not in run.call(episode, "run", {"actions": HOLDS})
        fitted = run.call(episode, "fit", {"theory": rough}).partition("numbers:\n")[2]
        assert run.call(episode, "check", {"theory": fitted}) == ACCEPTED
        run.call(episode, "commit", {"answer": fitted})
    (record,) = records(tmp_path / "run")
    (fit,) = record["fits"]
    assert (record["tools"], record["checks"], fit["turn"], fit["theory"]) == (
        ["fit"],
        1,
        record["metrics"]["turns"],
        rough,
    )
    assert 0.6 < fit["chi_square"] / (3 * fit["turn"]) < 1.4  # three readings a turn
    assert record["score"] > 0.8
    assert abio("verify", tmp_path / "run") == 0


def test_a_run_without_fits_refuses_the_call_and_goes_on(tmp_path):
    with served(tmp_path, trials=1) as run:
        episode = begin(run)
        with pytest.raises(ToolCallError, match="no tool 'fit'"):
            run.call(episode, "fit", {"theory": RELAX})
        assert run.call(episode, "wait", {}).startswith("Accepted")
