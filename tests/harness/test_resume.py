import json
import os
import random
import resource
import signal
import subprocess
from functools import partial

import filelock
import pytest

from abio_harness.trials.grid import derive_seed
from support.runs import (
    abio,
    outside,
    records,
    run_spec,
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


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return status.stdout.strip()[:1] not in ("", "Z")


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
        done = {derive_seed("agent", "mine", json.loads(line)["index"]) % 2**32 for line in saved}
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
        ({"task": "predict"}, "task[0] was diagnose and is predict"),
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
    interruptible = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    first = start(*command, stderr=subprocess.PIPE, text=True, preexec_fn=interruptible)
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
