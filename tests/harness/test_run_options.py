"""Private seeds, repeats, parts of suites, bare tasks, and progress in a log."""

import stat

import pytest

from abio_harness.common import terminal
from abio_harness.storage.run_folder import Run
from support.runs import abio, records, rewrite, run_spec, untimed, write_spec


def mode_of(folder):
    return stat.S_IMODE(folder.stat().st_mode)


@pytest.mark.parametrize("exists", [False, True])
def test_only_its_owner_can_open_a_private_run(tmp_path, exists):
    run = tmp_path / "run"
    if exists:
        run.mkdir(mode=0o755)
    assert abio("run", write_spec(tmp_path, trials=1), "--seed", "private", "--out", run) == 0
    assert mode_of(run) == 0o700
    (shown := tmp_path / "shown").mkdir(mode=0o755)
    assert abio("report", run, "--out", shown) == 0
    assert mode_of(shown) == 0o700


def test_a_seed_is_taken_from_another_run_and_never_printed(tmp_path, capsys):
    spec, first, second = write_spec(tmp_path, trials=1), tmp_path / "a", tmp_path / "b"
    assert abio("run", spec, "--seed", "private", "--out", first) == 0
    assert abio("run", spec, "--seed-from", first, "--out", second) == 0
    assert untimed(first) == untimed(second)
    assert mode_of(second) == 0o700
    assert abio("run", spec, "--seed-from", first, "--seed", 1, "--out", tmp_path / "c") == 2
    assert abio("run", spec, "--seed-from", tmp_path, "--out", tmp_path / "c") == 2
    assert str(Run(first).spec.seed) not in "".join(capsys.readouterr())


def test_a_served_run_takes_its_seed_from_another_and_closes_its_folder(
    tmp_path, monkeypatch, capsys
):
    spec, first, served = write_spec(tmp_path, trials=2), tmp_path / "a", tmp_path / "b"
    assert abio("run", spec, "--seed", "private", "--out", first) == 0
    served.mkdir(mode=0o755)
    monkeypatch.setattr("abio_harness.serving.server.serve", lambda run, *_: run.next_episode())
    serve = ["serve", spec, "--name", "mine", "--out", served, "--stdio", "--seed-from", first]
    assert abio(*serve) == 0 and mode_of(served) == 0o700
    assert abio(*serve, "--finish") == 0
    assert [r["world_seed"] for r in records(served)] == [r["world_seed"] for r in records(first)]
    assert str(Run(first).spec.seed) not in "".join(capsys.readouterr())


def test_repeats_play_one_world_again_with_another_agent_seed(tmp_path):
    once = untimed(run_spec(tmp_path, trials=2))
    thrice = untimed(run_spec(tmp_path, trials=2, repeats=3))
    assert [(r["index"], r["repeat"]) for r in thrice] == [divmod(n, 3) for n in range(6)]
    assert thrice[::3] == once
    assert len({r["world_seed"] for r in thrice}) == 2
    assert len({str(r["actions"]) for r in thrice}) == 6
    assert abio("verify", tmp_path / "run") == 0
    assert abio("run", write_spec(tmp_path, trials=2), "--out", tmp_path / "run") == 2


def test_a_part_of_a_suite_is_played_on_the_suites_own_worlds(tmp_path):
    def worlds(name, *options):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        assert abio("run", name, "--agent", "idle", "--out", out, *options) == 0
        return {(r["task"], str(r["condition"]), r["index"], r["world_seed"]) for r in records(out)}

    whole = worlds("mini-v1")
    assert worlds("mini-v1", "--task", "predict") == {w for w in whole if w[0] == "predict-v1"}
    assert worlds("mini-v1", "--trials", 11) > whole
    level = worlds("frontier-v0", "--dial", "level=2", "--trials", 1)
    assert len(level) == 1
    assert level < worlds("frontier-v0", "--dial", "level=[1, 2]", "--trials", 1)


@pytest.mark.parametrize("option", [("--task", "delta"), ("--dial", "budget=9")])
def test_a_suite_takes_no_task_or_dial_of_another(tmp_path, option):
    assert abio("run", "mini-v1", "--agent", "idle", "--out", tmp_path / "run", *option) == 2


def test_a_task_runs_without_a_spec(tmp_path):
    assert abio("run", "delta", "--trials", 2, "--out", tmp_path, "--workers", 1) == 0
    assert [(r["task"], r["agent"]) for r in records(tmp_path)] == [("delta-v1", "reference")] * 2
    assert all(0 < r["cpu_seconds"] <= r["seconds"] * 2 for r in records(tmp_path))


def test_a_file_that_kwargs_name_cannot_change_between_resumes(tmp_path, capsys):
    (tmp_path / "reader.py").write_text(
        "from abio_baselines import AGENTS\n"
        "def make(context, prompts, log):\n"
        "    open(log, 'a').write('played')\n"
        "    return AGENTS['idle'](context)\n"
    )
    prompt, run = tmp_path / "prompt.txt", tmp_path / "run"
    prompt.write_text("one")
    kwargs = {"prompts": {"first": ["prompt.txt", "x" * 5000]}, "log": str(tmp_path / "log")}
    agents = [{"name": "mine", "factory": "reader.py:make", "kwargs": kwargs}]
    for trials in (1, 2, 3):  # Its own output may grow.
        run_spec(tmp_path, agents=agents, trials=trials)
    prompt.write_text("two")
    assert abio("run", write_spec(tmp_path, agents=agents, trials=4), "--out", run) == 2
    assert "the file prompt.txt, which the kwargs of mine name, changed" in capsys.readouterr().err


def test_a_run_cannot_take_on_a_time_limit_that_it_has_passed(tmp_path, capsys):
    run = run_spec(tmp_path, agents=["reference"], trials=1)
    rewrite(run, lambda stored: stored[0].update(seconds=50.0))
    assert abio("run", tmp_path / "spec.yaml", "--out", run, "--trial-timeout", 40) == 2
    assert "took longer than the new trial_timeout" in capsys.readouterr().err
    assert abio("run", tmp_path / "spec.yaml", "--out", run, "--trial-timeout", 60) == 0


def test_a_log_hears_of_progress_while_one_item_takes_long(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "LOG_SECONDS", 0.01)
    with terminal.progress_bar("demo", 3) as advance:
        advance("")
        logged = ""
        while "demo: 1 of 3 after" not in logged:
            logged += capsys.readouterr().err
