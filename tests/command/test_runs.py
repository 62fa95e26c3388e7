"""A run of commands resumes, retries, verifies and ranks like any other."""

import json
import signal

import psutil
import pytest

from abio_harness.command_trial.trial import play
from abio_harness.trials.failures import TrialError
from support.commands import COMMIT, needs_bubblewrap, planned, played
from support.manual import ROOT
from support.runs import abio, records, rewrite, run_spec, start, wait_until, write_spec

pytestmark = needs_bubblewrap


def test_the_same_actions_get_the_same_record_as_in_process(tmp_path):
    (reference,) = records(run_spec(tmp_path, agents=["reference"], trials=1))
    (tmp_path / "actions.json").write_text(json.dumps(reference["actions"]))
    agent = {"command": "lab brief; lab act < actions.json", "files": ["actions.json"]}
    record = played(tmp_path, agent)
    assert record.output.startswith("Episode: ep-1") and record.score == reference["score"] > 0
    assert (record.actions, record.outcomes) == (reference["actions"], reference["outcomes"])


def test_a_mistake_in_calling_the_lab_takes_no_turn(tmp_path):
    record = played(tmp_path, f"lab act '{{verb'; lab; lab fit x; ABIO_TOKEN=x lab look; {COMMIT}")
    for words in ("that is not JSON", "lab act JSON", "no tool 'fit'", "401"):
        assert words in record.output
    assert (record.terminal_reason, len(record.actions)) == ("committed", 1)


def test_the_fit_tool_is_offered_where_asked_for(tmp_path):
    command = f"""echo "m01' = k*(1 - m01); k = 1" | lab check; {COMMIT}"""
    record = played(tmp_path, {"command": command, "tools": ["fit"]}, task="theorize-v1")
    assert (record.tools, record.checks) == (["fit"], 1)


def test_a_crash_is_an_error_that_names_its_last_words(tmp_path):
    record = played(tmp_path, "python -c '1/0'")
    assert record.terminal_reason == "error" and "status 1: ZeroDivisionError" in record.error
    with pytest.raises(TrialError, match="ZeroDivisionError"):
        played(tmp_path, "python -c '1/0'", on_error="raise")


def test_a_file_that_changes_during_the_run_stops_it(tmp_path):
    (tmp_path / "agent.sh").write_text(COMMIT)
    plan = planned(tmp_path, {"command": "sh agent.sh", "files": ["agent.sh"]})
    (tmp_path / "agent.sh").write_text("true")
    with pytest.raises(ValueError, match=r"changed during the run \(agent.sh\)"):
        play(plan.grid.trial(0), plan.manifest.factories["coder"])


def test_retry_extend_and_verify(tmp_path, capsys):
    (tmp_path / "state").mkdir(mode=0o755)
    script = tmp_path / "agent.sh"
    script.write_text(f"ls {tmp_path}/state/mended && {COMMIT}")
    agent = {"name": "coder", "command": "sh agent.sh", "files": "agent.sh", "mounts": "state"}
    run = run_spec(tmp_path, agents=[agent], trials=1)
    assert [record["terminal_reason"] for record in records(run)] == ["error"]
    (tmp_path / "state/mended").touch()
    again = "run", tmp_path / "spec.yaml", "--out", run, "--workers=1"
    assert abio(*again, "--retry-errors", "--trials=2") == abio("verify", run) == 0
    assert [record["terminal_reason"] for record in records(run)] == ["committed"] * 2
    assert "status 2" in records(run)[0]["retried"][0]
    script.write_text(COMMIT)
    assert abio(*again, "--trials=3") == 2
    assert "the source of coder changed (agent.sh)" in capsys.readouterr().err
    rewrite(run, lambda stored: stored[0].update(score=1.0))
    assert abio("verify", run) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--agent", "codex"], "codex needs a model, openai/NAME: give --model"),
        (["--agent", "Claude Code", "--model", "openai/gpt-5"], "needs a model, anthropic/NAME"),
        (["--agent", "codex", "--model", "openai/gpt-5"], "npm install -g @openai/codex"),
        (["--agent", "random", "--model", "openai/gpt-5"], "--model is for"),
        (["--agent", "{name: a, command: x, files: none.py}"], "there is no file or folder"),
        (["--agent", "{name: a, command: x, builtin: idle}"], "builtin or command, not both"),
        (["--agent", "{name: a, command: x, sandbox: {disk: 1}}"], "did you mean disk_mb"),
        (["--agent", "{name: a, command: x, tools: python}"], "input should be 'fit'"),
        (["--agent", "{name: a, command: x, sandbox: {launcher: nil}}"], "nil, is not installed"),
        (["--agent", "{name: a, command: x}"], "install bubblewrap"),
    ],
)
def test_a_bad_entry_gets_one_line(tmp_path, monkeypatch, capsys, options, words):
    monkeypatch.setenv("PATH", str(tmp_path))
    out = tmp_path / "run"
    assert abio("run", "diagnose-v0", *options, "--cost-ceiling-usd=1", "--out", out) == 2
    assert words in capsys.readouterr().err and not out.exists()


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_sandbox_outlives_the_run_which_then_resumes(tmp_path, ending):
    def sleepers():
        commands = (each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
        return sum(command == ["sleep", f"200.{ending:d}"] for command in commands)

    (tmp_path / "state").mkdir(mode=0o755)
    command = f"test -e {tmp_path}/state/go || sleep 200.{ending:d}; {COMMIT}"
    spec = write_spec(tmp_path, agents=[{"name": "a", "command": command, "mounts": "state"}])
    arguments = "run", spec, "--out", tmp_path / "run", "--workers=2"
    with start(*arguments) as process:
        wait_until(lambda: sleepers() == 2)
        process.send_signal(ending)
        wait_until(lambda: not sleepers(), seconds=60)
    (tmp_path / "state/go").touch()
    assert abio(*arguments) == 0
    assert [record["terminal_reason"] for record in records(tmp_path / "run")] == ["committed"] * 3


@pytest.mark.slow
def test_a_strangers_program_is_ranked(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    agent = "{name: guest, command: python shell_player.py, files: [examples/shell_player.py]}"
    run, site = tmp_path / "run", tmp_path / "site"
    assert abio("run", "mini-v1", "--agent", agent, "--seed=private", "--out", run) == 0
    assert {record["terminal_reason"] for record in records(run)} == {"committed"}
    assert abio("leaderboard", run, "--out", site) == 0
    assert "guest" in (site / "index.html").read_text()
