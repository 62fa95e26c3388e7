"""Wherever a task is named, a bare name means version 0, and `name-v1` means version 1."""

import io
import runpy
from pathlib import Path

import gymnasium as gym
import pytest

from abio_env.chemistry.sbml.export import to_sbml
from abio_env.tasks.registry import all_tasks, get_task
from abio_harness.config.suites import load_suite
from abio_harness.tool_trial.episode import OutsideEpisode
from abio_harness.tool_trial.plan import outside_plan
from support.runs import abio, records, run_spec

EXAMPLE = Path(__file__).parents[2] / "examples" / "inspect_task.py"
every_spelling = pytest.mark.parametrize(
    ("name", "version"), [("diagnose", 0), ("diagnose-v0", 0), ("Diagnose-V1", 1)]
)
# The commands have no business passing on Gymnasium's advice to upgrade.
no_advice = pytest.mark.filterwarnings("error:.*out of date")


def make(env_id, **dials):
    return gym.make(gym.spec(env_id), **dials)


def test_no_bare_name_has_moved_to_a_later_version():
    assert {get_task(task.name).version for task in all_tasks().values()} == {0}


@no_advice
@every_spelling
def test_a_spec(tmp_path, name, version):
    (record,) = records(run_spec(tmp_path, task=name, trials=1))
    assert record["env_id"] == f"abio/Diagnose-v{version}"
    assert abio("verify", tmp_path / "run") == 0


@no_advice
@every_spelling
def test_play(monkeypatch, capsys, name, version):
    env = make(f"abio/Diagnose-Text-v{version}")
    opening, _ = env.reset(seed=5)
    key = env.get_wrapper_attr("truth")()["key"]
    monkeypatch.setattr("sys.stdin", io.StringIO(f"commit {key}"))
    assert abio("play", name, "--seed", 5) == 0
    assert "".join(opening.split()) in "".join(capsys.readouterr().out.split())


@no_advice
@every_spelling
def test_export(capsys, name, version):
    env = make(f"abio/Diagnose-v{version}")
    env.reset(seed=5)
    assert abio("export", name, "--seed", 5) == 0
    assert capsys.readouterr().out == to_sbml(env.get_wrapper_attr("network")())


@no_advice
@every_spelling
@pytest.mark.parametrize("through", ["mcp", "inspect"])
def test_an_outside_player(name, version, through):
    trial = outside_plan(name, "mine", through, {}).grid.trial(0)
    env = make(f"abio/Diagnose-Text-v{version}", split="test")
    assert OutsideEpisode(trial).opening == env.reset(seed=trial.world_seed)[0]


@every_spelling
def test_the_inspect_example(name, version):
    from inspect_ai._util.registry import registry_params

    task = runpy.run_path(str(EXAMPLE))["abio"](name)
    assert registry_params(task.solver) == {"env_id": f"abio/Diagnose-Text-v{version}"}


def test_the_mixed_batch():
    def versions(**arguments):
        courses = gym.make_vec("abio/Mixed-Graph-v0", 1, **arguments).unwrapped.courses
        return [get_task(course.task).version for course in courses]

    assert versions(tasks=["diagnose", "diagnose-v1"]) == [0, 1]
    assert set(versions()) == {0}


@pytest.mark.parametrize("suite", ["core-v0", "mini-v0", "frontier-v0"])
def test_the_released_suites(suite):
    assert {get_task(name).version for name in load_suite(suite).tasks} == {0}
