"""Wherever a task is named, a bare name means the newest version, and `name-v0` version 0."""

import io
import json
import runpy
import shutil
from pathlib import Path

import gymnasium as gym
import pytest

from abio_env.chemistry.sbml.export import to_sbml
from abio_env.tasks.registry import all_tasks, get_task
from abio_harness.config.suites import load_suite
from abio_harness.scheduler.tool_plan import make_tool_plan
from abio_harness.storage.run_folder import Run
from abio_harness.tool_trial.episode import ToolEpisode
from support.runs import abio, records, rewrite, run_spec, untimed, write_spec

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXAMPLE = Path(__file__).parents[2] / "examples" / "inspect_task.py"
every_spelling = pytest.mark.parametrize(
    ("name", "version"), [("diagnose", 1), ("diagnose-v0", 0), ("Diagnose-V1", 1)]
)
# The commands have no business passing on Gymnasium's advice to upgrade.
no_advice = pytest.mark.filterwarnings("error:.*out of date")


def make(env_id, **dials):
    return gym.make(gym.spec(env_id), **dials)


def test_a_bare_name_is_the_version_that_gymnasium_gives():
    for task in all_tasks().values():
        newest = gym.envs.registration.find_highest_version("abio", gym.spec(task.env_id()).name)
        assert get_task(task.name).version == newest


@no_advice
@every_spelling
def test_a_spec(tmp_path, name, version):
    (record,) = records(run_spec(tmp_path, task=name, trials=1))
    assert record["env_id"] == f"abio/Diagnose-v{version}"
    assert Run(tmp_path / "run").spec.task == [record["task"]] == [f"diagnose-v{version}"]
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
    trial = make_tool_plan(name, "mine", through, {}).grid.trial(0)
    env = make(f"abio/Diagnose-Text-v{version}", split="test")
    assert ToolEpisode(trial).opening == env.reset(seed=trial.world_seed)[0]


@every_spelling
def test_the_inspect_example(name, version):
    from inspect_ai._util.registry import registry_params

    task = runpy.run_path(str(EXAMPLE))["abio"](name)
    assert registry_params(task.solver) == {"env_id": f"abio/Diagnose-Text-v{version}"}


def test_the_mixed_batch():
    def versions(version, **arguments):
        courses = gym.make_vec(f"abio/Mixed-Graph-v{version}", 1, **arguments).unwrapped.courses
        return [get_task(course.task).version for course in courses]

    assert versions(1, tasks=["diagnose-v0", "diagnose"]) == [0, 1]
    assert versions(0) == [0] * 13
    assert sorted(versions(1)) == [0] + [1] * 12  # phase1_pressure has one version


def test_a_run_that_began_under_a_bare_name_goes_on_with_version_zero(tmp_path):
    contrast = {"between": ["random", "idle"], "where": {"task": "diagnose-v0"}}
    keys = {"agents": ["random", "idle"], "contrast": contrast}
    whole, run = (run_spec(tmp_path, out, task="diagnose-v0", **keys) for out in ("whole", "run"))
    manifest = json.loads((run / "manifest.json").read_text().replace("diagnose-v0", "diagnose"))
    (run / "manifest.json").write_text(json.dumps(manifest | {"package_version": "0.2.0"}))
    rewrite(run, lambda stored: [stored.pop(), *(r.update(task="diagnose") for r in stored)])
    contrast["where"]["task"] = "diagnose"
    assert abio("run", write_spec(tmp_path, task="diagnose", **keys), "--out", run) == 0
    assert untimed(run)[-1] == untimed(whole)[-1]
    assert abio("verify", run) == 0


def test_a_task_that_was_served_by_its_bare_name_goes_on_with_version_zero(tmp_path):
    run = shutil.copytree(FIXTURES / "served-run", tmp_path / "run")
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["spec"]["name"] = "diagnose"
    (run / "manifest.json").write_text(json.dumps(manifest))
    assert abio("serve", "diagnose", "--name", "mine", "--out", run, "--finish") == 0
    assert [record["env_id"] for record in records(run)] == ["abio/Diagnose-Text-v0"] * 10


@pytest.mark.parametrize("trained", ["diagnose", "generalist"])
def test_an_old_checkpoint_meets_new_worlds_only_if_they_are_named(tmp_path, capsys, trained):
    options = ["--agent", FIXTURES / f"{trained}-checkpoint.zip", "--out", tmp_path, "--dry-run"]
    assert abio("run", "diagnose", *options) == 2
    assert "write diagnose-v0, or diagnose-v1" in " ".join(capsys.readouterr().err.split())
    assert abio("run", "diagnose-v0", *options) == abio("run", "diagnose-v1", *options) == 0


def test_the_demo_of_the_last_release_resumes(tmp_path):
    contrast = {"between": ["reference", "watcher"], "effect_size": 0.8}
    tasks = ["diagnose-v0", "predict-v0", "intervene-v0"]
    agents = ["reference", "tinkerer", "watcher", "random"]
    run = run_spec(tmp_path, name="demo", task=tasks, agents=agents, contrast=contrast, trials=1)
    assert abio("run", "demo", "--trials", 2, "--workers", 1, "--out", run) == 0
    assert {record["task"] for record in records(run)} == set(tasks)


@pytest.mark.parametrize("suite", ["core-v0", "mini-v0", "frontier-v0"])
def test_the_released_suites(suite):
    assert {get_task(name).version for name in load_suite(suite).tasks} == {0}
