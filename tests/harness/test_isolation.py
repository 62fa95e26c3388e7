"""An agent that goes wrong harms its own trial, and nothing else."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from subprocess import PIPE

import pytest

from support.manual import ROOT
from support.runs import (
    abio,
    is_running,
    records,
    rough,
    run_spec,
    seed_of_trial,
    start,
    untimed,
    wait_until,
    write_spec,
)
from support.studies import SMALL

CAUSES = {
    "segfault": "ProcessDiedError: its process was killed by SIGSEGV",
    "leave": "ProcessDiedError: its process exited with status 0",
    "kill": "ProcessDiedError: its process was killed by SIGKILL",
    "exit": "SystemExit: ",
    "cancel": "CancelledError: ",
    "interrupt": "KeyboardInterrupt: ",
    "missing file": "FileNotFoundError: [Errno 2] No such file or directory: '/no/such/weights'",
    "hang": "TimeoutError: it ran past the trial_timeout of 3 s",
    "hang in C": "TimeoutError: it ran past the trial_timeout of 3 s",
}
KINDS = {
    "lab": {"task": "diagnose-v0"},
    "society": {"task": "society-v1", "dials": SMALL | {"population": 2, "ticks": 6}},
}
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "faults", "options"),
    [
        ("lab", list(CAUSES), ["--workers", 2]),
        ("lab", ["segfault", "leave", "hang"], ["--workers", 1]),
        ("society", ["leave", "exit", "missing file", "hang"], ["--workers", 1]),
        pytest.param("lab", list(CAUSES), ["--workers", 1], marks=slow),
        pytest.param("society", list(CAUSES), ["--workers", 2], marks=slow),
        pytest.param("lab", list(CAUSES), ["--ray", "local", "--workers", 2], marks=slow),
        pytest.param("society", list(CAUSES), ["--ray", "local", "--workers", 1], marks=slow),
    ],
)
def test_each_fault_is_its_own_trials_error_and_the_others_finish(tmp_path, kind, faults, options):
    agents = [rough("Rough", f, fault=f, seeds=[seed_of_trial(f, 0)]) for f in faults]
    keys = KINDS[kind] | {"trials": 2}
    spec = write_spec(tmp_path, agents=["random", *agents], trial_timeout=3, **keys)
    command = ["run", spec, "--out", tmp_path / "run", *options]
    assert (start(*command).wait() if "--ray" in options else abio(*command)) == 0
    stored = records(tmp_path / "run")
    failed = {r["agent"]: r for r in stored if r["terminal_reason"] == "error"}
    causes = {agent: r["error"].removeprefix("PolicyError: ") for agent, r in failed.items()}
    assert causes == {f: CAUSES[f] for f in faults}
    assert [r["error"] for r in stored[1::2]] == [None] * (len(faults) + 1)
    assert {(r["score"], r["env_id"]) for r in failed.values()} == {(0, stored[0]["env_id"])}
    for fault in failed.keys() & {"segfault", "hang"}:
        assert 'File "rough_agents.py"' in failed[fault]["traceback"]
    assert untimed(tmp_path / "run")[:2] == untimed(run_spec(tmp_path, "alone", **keys))
    assert abio("verify", tmp_path / "run") == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [("os._exit(0)", "exited with status 0"), ("ctypes.string_at(0)", "was killed by SIGSEGV")],
)
def test_a_module_that_dies_on_import_is_refused_by_name(tmp_path, capsys, line, cause):
    (tmp_path / "doomed.py").write_text(f"import ctypes, os\n{line}\n")
    spec = write_spec(tmp_path, agents=["random", {"name": "mine", "factory": "doomed:make"}])
    assert abio("run", spec, "--out", tmp_path / "run") == 2
    assert f"cannot import doomed:make: its process {cause}" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_process_that_is_killed_once_costs_no_trial(tmp_path):
    agent = rough("killed_once", marker=str(tmp_path / "killed"))
    (record,) = records(run_spec(tmp_path, agents=[agent], trials=1))
    assert (tmp_path / "killed").exists() and record["terminal_reason"] == "max_turns"


def test_a_timeout_ends_the_processes_that_the_agent_started(tmp_path):
    spec = write_spec(tmp_path, agents=[rough("hung_on_a_child", log=str(tmp_path / "pid"))])
    assert abio("run", spec, "--out", tmp_path / "run", "--trials", 1, "--trial-timeout", 1) == 0
    wait_until(lambda: not is_running(int((tmp_path / "pid").read_text())), seconds=10)


def test_a_timeout_needs_no_program_such_as_pgrep(tmp_path):
    assert (
        "psutil" in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    spec = write_spec(tmp_path, trials=1, trial_timeout=60)
    run = start("run", spec, "--out", tmp_path / "run", env=os.environ | {"PATH": ""}, stderr=PIPE)
    assert b"Traceback" not in run.communicate()[1]
    assert run.returncode == 0


def test_on_error_raise_names_the_trial_that_crashed(tmp_path, capsys):
    spec = write_spec(tmp_path, agents=[rough("Rough", fault="segfault")], on_error="raise")
    assert abio("run", spec, "--out", tmp_path / "run", "--workers", 1) == 1
    message = capsys.readouterr().err
    assert "killed by SIGSEGV" in message and "Stopped at diagnose-v0, mine, trial 0" in message


def test_nothing_that_an_agent_is_handed_reaches_the_env_or_the_next_trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = rough("meddler", log=str(tmp_path / "log"), notes={"seen": []})
    assert abio("run", write_spec(tmp_path, agents=[agent]), "--out", "run", "--workers", 1) == 0
    first, *others = (tmp_path / "log").read_text().splitlines()
    assert others == [first] * 2 and first.startswith("{'seen': []}")
    assert first.endswith(str(tmp_path)) and Path.cwd() == tmp_path
    assert [record["error"] for record in records(tmp_path / "run")] == [None] * 3
    assert abio("verify", "run") == 0


def test_a_module_that_changes_folder_on_import_moves_only_its_own_trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent" / "move.txt").write_text('{"verb": "wait"}')
    (tmp_path / "agent" / "homebody.py").write_text(
        "import os\n"
        "os.chdir(os.path.dirname(__file__))\n"
        "class Agent:\n"
        "    def __init__(self, context): pass\n"
        "    def act(self, observation, info): return open('move.txt').read()\n"
    )
    spec = write_spec(tmp_path, agents=[{"name": "mine", "factory": "agent/homebody.py:Agent"}])
    assert abio("run", spec, "--out", "run", "--workers", 1) == 0
    assert [record["terminal_reason"] for record in records(tmp_path / "run")] == ["max_turns"] * 3


def test_an_agents_open_files_and_exit_handlers_are_honoured(tmp_path):
    agent = rough("diarist", log=str(tmp_path / "log"), farewell=str(tmp_path / "farewell"))
    run_spec(tmp_path, agents=[agent], trials=1)
    assert (tmp_path / "log").read_text() == "played" and (tmp_path / "farewell").exists()


@slow
def test_an_agent_can_read_the_terminal(tmp_path):
    (tmp_path / "person.py").write_text(
        "class Agent:\n"
        "    def __init__(self, context): pass\n"
        "    def act(self, observation, info): return input()\n"
    )
    spec = write_spec(tmp_path, agents=[{"name": "me", "factory": "person:Agent"}], trials=1)
    process = start("run", spec, "--out", tmp_path / "run", stdin=subprocess.PIPE)
    process.communicate(b'{"verb": "commit", "answer": null}\n')
    assert records(tmp_path / "run")[0]["terminal_reason"] == "committed"
