import json
import os
import random
import resource
import signal
import subprocess
import sys
from functools import partial

import filelock
import pytest

from abio_harness.common.version import VERSION
from support.mock_provider import DUMMY_KEY, MockProvider
from support.paid_run import PaidRun
from support.runs import (
    abio,
    edit_manifest,
    is_running,
    outside,
    records,
    rewrite,
    run_spec,
    seed_of_trial,
    start,
    untimed,
    wait_until,
    whole_lines,
    write_spec,
)

BASE = {"agents": ["idle", "random"], "axes": {"max_turns": [4, 6]}, "trials": 2}


def plays(log):
    """The agent seed and process id of every trial that was started."""
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()]


def is_running_anywhere(pids):
    return any(map(is_running, pids))


@pytest.mark.parametrize("stops", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_a_killed_run_loses_and_repeats_nothing(tmp_path, stops):
    log, run = tmp_path / "log", tmp_path / "run"
    spec = {"agents": [outside("Guesser", log=str(log), pause=0.03)], "trials": 20 * stops}
    command = ["run", write_spec(tmp_path, **spec), "--out", run]
    saved = []

    def check_saved():
        assert set(saved) <= set(whole_lines(run))
        done = {seed_of_trial("mine", json.loads(line)["index"]) for line in saved}
        assert done.isdisjoint(seed for seed, _ in plays(log))

    for stop in range(stops):
        log.write_text("")
        target = len(saved) + random.Random(stop).randint(1, 6)
        process = start(*command, "--workers", 2 - stop % 2, stderr=subprocess.DEVNULL)
        wait_until(lambda target=target: len(whole_lines(run)) >= target)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        wait_until(lambda: not is_running_anywhere({pid for _, pid in plays(log)}))
        check_saved()
        saved = whole_lines(run)
    log.write_text("")
    assert abio(*command, "--workers", 1) == 0
    check_saved()
    assert untimed(run) == untimed(run_spec(tmp_path, "unbroken", **spec))


def test_a_file_cut_at_any_byte_resumes(tmp_path):
    run = run_spec(tmp_path, **BASE)
    whole, expected = (run / "records.jsonl").read_bytes(), untimed(run)
    end = whole.index(b"\n")
    for cut in [0, 1, end - 1, end, end + 1, end + 2, len(whole) // 2, len(whole) - 1]:
        (run / "records.jsonl").write_bytes(whole[:cut])
        assert untimed(run_spec(tmp_path, **BASE)) == expected
        kept = whole[: cut + 1].rpartition(b"\n")[0]
        assert (run / "records.jsonl").read_bytes().startswith(kept)


def test_a_full_disk_stops_the_run_cleanly_and_it_resumes(tmp_path):
    expected = run_spec(tmp_path, "unbroken", **BASE | {"trials": 6})
    room = (expected / "records.jsonl").stat().st_size // 2
    command = ["run", tmp_path / "spec.yaml", "--out", tmp_path / "run", "--workers", 1]
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = start(*command, preexec_fn=limit, stderr=subprocess.PIPE, text=True, env=environment)
    (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 1 and "the same command resumes" in message
    saved = whole_lines(tmp_path / "run")
    assert abio(*command) == 0
    assert saved and set(saved) < set(whole_lines(tmp_path / "run"))
    assert untimed(tmp_path / "run") == untimed(expected)


def test_more_trials_and_levels_extend_a_run(tmp_path):
    before = whole_lines(run_spec(tmp_path, **BASE))
    wider = BASE | {"trials": 3, "axes": {"max_turns": [5, "6", 4.0]}}
    run = run_spec(tmp_path, **wider)
    assert set(before) < set(whole_lines(run))
    assert untimed(run) == untimed(run_spec(tmp_path, "fresh", **wider))
    assert len(records(run)) == 18


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"trials": 1}, "trials fell from 2 to 1"),
        ({"seed": 1}, "seed changed"),
        ({"task": "predict-v0"}, "task[0] was diagnose-v0 and is predict-v0"),
        ({"agents": ["idle", "constant"]}, "agents[1].name was random and is constant"),
        ({"agents": ["idle", "random", "constant"]}, "agents had 2 entries and has 3"),
        ({"dials": {"split": "train"}}, "dials.split was test and is train"),
        ({"axes": {"max_turns": [4, 8]}}, "axes.max_turns lost [6]"),
        ({"axes": {"max_turns": [4, 6], "budget": [9]}}, "axes.budget is new"),
        ({"unmatched": ["max_turns"]}, "unmatched"),
    ],
)
def test_any_other_change_is_refused_by_name(tmp_path, capsys, change, named):
    run = run_spec(tmp_path, **BASE)
    before = {path: path.read_bytes() for path in run.iterdir()}
    for options in ([], ["--dry-run"]):
        assert abio("run", write_spec(tmp_path, **BASE | change), "--out", run, *options) == 2
        assert named in capsys.readouterr().err
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_a_second_process_is_refused_and_ctrl_c_is_clean(tmp_path, capsys):
    spec = write_spec(tmp_path, agents=[outside("Guesser", pause=0.2)], trials=1000)
    command = ["run", spec, "--out", tmp_path / "run", "--workers", 1]
    first = start(*command, stderr=subprocess.PIPE, text=True)
    try:
        wait_until(lambda: whole_lines(tmp_path / "run"))
        assert abio(*command) == 2
        assert "in use by another abio run" in capsys.readouterr().err
    finally:
        first.send_signal(signal.SIGINT)
    (message,) = first.communicate()[1].splitlines()
    assert first.returncode == 130 and "resumes" in message
    with filelock.FileLock(tmp_path / "run" / ".lock", blocking=False):
        assert abio("verify", tmp_path / "run") == 0


def test_records_without_a_manifest_are_not_overwritten(tmp_path, capsys):
    (tmp_path / "records.jsonl").write_text("mine")
    assert abio("run", write_spec(tmp_path), "--out", tmp_path) == 2
    assert "no manifest.json" in capsys.readouterr().err
    assert (tmp_path / "records.jsonl").read_text() == "mine"


@pytest.fixture
def entrant(tmp_path, monkeypatch):
    """A spec's entry for a factory in a package, which takes its move from a module outside."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "entrant").mkdir()
    (tmp_path / "entrant" / "__init__.py").write_text("from .agent import Agent\n")
    (tmp_path / "entrant" / "agent.py").write_text(
        "class Agent:\n"
        "    def __init__(self, context): pass\n"
        "    def act(self, observation, info):\n"
        "        import entrant_moves, numpy, abio_env\n"
        "        return entrant_moves.MOVE\n"
    )
    (tmp_path / "entrant_moves.py").write_text("MOVE = {'verb': 'wait'}\n")
    yield {"name": "mine", "factory": "entrant:Agent"}
    for module in ("entrant", "entrant.agent"):
        sys.modules.pop(module, None)


def test_an_edited_factory_is_refused_by_name(tmp_path, capsys, entrant):
    run = run_spec(tmp_path, agents=[entrant], trials=1)
    files = {
        "entrant": "entrant/__init__.py",
        "entrant.agent": "entrant/agent.py",
        "entrant_moves": "entrant_moves.py",
    }
    assert list(json.loads((run / "manifest.json").read_text())["factories"]["mine"]) == list(files)
    command = ["run", tmp_path / "spec.yaml", "--out", run, "--trials", 2, "--workers", 1]
    for module, name in files.items():
        source = (tmp_path / name).read_bytes()
        (tmp_path / name).write_bytes(source + b"EDITED = True\n")
        assert abio(*command) == 2
        assert f"the source of mine changed ({module})" in capsys.readouterr().err
        (tmp_path / name).write_bytes(source.replace(b"\n", b"\r\n"))
    assert abio(*command, "--dry-run") == 0
    edit_manifest(run, lambda manifest: manifest.pop("factories"))  # as 0.1.0 wrote it
    assert abio(*command) == 0 and len(records(run)) == 2


def test_a_factory_edited_in_mid_run_never_plays(tmp_path, capsys, entrant):
    (tmp_path / "entrant_moves.py").write_text(
        "import os\nopen(__file__, 'w').write('MOVE = None')\nos._exit(1)\n"
    )
    spec = write_spec(tmp_path, agents=[entrant])
    assert abio("run", spec, "--out", tmp_path / "run", "--workers", 1) == 2
    assert "the source of mine changed during the run (entrant_moves)" in capsys.readouterr().err
    assert len(records(tmp_path / "run")) == 1


def test_another_version_resumes_a_paid_run_and_buys_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def as_an_older_version_wrote_it(manifest):
        manifest["package_version"] = "0.0.9"
        del manifest["spec"]["trial_timeout"], manifest["spec"]["agents"][0]["played_through"]

    with MockProvider() as server:
        entry = server.entry("anthropic", name="model")
        entry.pop("max_tokens", None)
        run = PaidRun(tmp_path, entry | {"max_tokens": 777}, turns=2)
        first = run.record()
        older = edit_manifest(run.folder, as_an_older_version_wrote_it)
        run.spec |= {"agents": [entry], "trials": 2}  # so 777 was that version's default
        assert run.run() == 0
    assert [request.max_tokens for request in server.requests] == [777] * 4
    assert run.records[0] == first and run.records[1]["package_version"] == VERSION
    older["spec"]["trials"] = 2
    assert json.loads((run.folder / "manifest.json").read_text()) == older
    assert run.verify() == 0


def test_a_version_with_other_ids_says_which_will_finish_the_run(tmp_path, capsys):
    run = run_spec(tmp_path, **BASE)
    edit_manifest(run, lambda manifest: manifest.update(package_version="0.0.9"))
    rewrite(run, lambda r: r[0].update(env_id="abio/Diagnose-v9", package_version="0.0.9"))
    assert abio("run", tmp_path / "spec.yaml", "--out", run) == 2
    message = capsys.readouterr().err
    assert "abio/Diagnose-v9" in message and "finish it with abio-env 0.0.9" in message


@pytest.mark.parametrize("names", [("random", "Random"), ("max-pull", "MAX_PULL")])
def test_names_that_differ_only_in_case_or_spacing_are_one_name(tmp_path, capsys, names):
    assert abio("run", write_spec(tmp_path, agents=list(names)), "--out", tmp_path / "run") == 2
    assert f"two agents are called {names[1]} ({names[0]} differs" in capsys.readouterr().err
