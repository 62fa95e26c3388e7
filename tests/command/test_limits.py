"""Each limit ends its own trial. Every program here stops by itself, so none can do harm."""

import json

import psutil
import pytest

from support.commands import COMMIT, needs_bubblewrap, played
from support.runs import records, rough, run_spec

pytestmark = needs_bubblewrap

# Each spins for `seconds` of CPU time, which no busy machine changes.
SPIN = "python -S -c 'import time\nwhile time.process_time() < {}: pass'"
HOLD = "python -S -c 'import time; kept = b\"x\" * 40_000_000; time.sleep(60)'"
UNCREDITED = """python -S -c '
import os, signal, time
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for _ in range(5):
    if os.fork() == 0:
        while time.process_time() < 0.2: pass
        time.sleep(0.5)
        os._exit(0)
    try: os.wait()
    except ChildProcessError: pass
'"""


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("for i in $(seq 40); do sleep 60 & done; wait", {"processes": 16}),
        ("head -c 5000000 /dev/zero > big; sleep 60", {"disk_mb": 2}),
        (f"{HOLD} & {HOLD}; wait", {"memory_mb": 64}),
    ],
)
def test_a_limit_of_the_sandbox_covers_all_processes(tmp_path, command, limit):
    # The outer shell outlives one that cannot fork.
    record = played(tmp_path, {"command": f"({command}); sleep 60; {COMMIT}", "sandbox": limit})
    ((name, value),) = limit.items()
    assert (record.terminal_reason, record.score) == ("error", 0)
    assert record.error == f"it reached the sandbox's limit on {name}, {value}"


def test_pages_that_forks_share_are_counted_once(tmp_path):
    forks = "import os, time; kept = b'x' * 40_000_000; os.fork(); os.fork(); time.sleep(0.5)"
    agent = {"command": f'python -S -c "{forks}"; {COMMIT}', "sandbox": {"memory_mb": 100}}
    assert played(tmp_path, agent).terminal_reason == "committed"


@pytest.mark.parametrize(
    "command", [f"for i in 1 2 3 4 5; do (setsid {SPIN.format(0.2)} &); done; sleep 60", UNCREDITED]
)
def test_cpu_time_counts_orphans_and_children_that_nobody_waits_for(tmp_path, command):
    record = played(tmp_path, f"{command}; {COMMIT}", trial_cpu_seconds=0.5)
    assert (record.terminal_reason, record.score) == ("out_of_time", 0)
    assert "trial_cpu_seconds" in record.error and 0.5 < record.cpu_seconds < 1.5


def test_a_factory_is_held_to_the_same_cpu_time(tmp_path):
    agents = [rough("Rough", fault="spin"), "idle"]
    spun, idle = records(run_spec(tmp_path, agents=agents, trials=1, trial_cpu_seconds=0.5))
    assert (spun["terminal_reason"], spun["score"]) == ("out_of_time", 0)
    assert 0.5 < spun["cpu_seconds"] < 10 and idle["terminal_reason"] != "out_of_time"


def test_a_hang_ends_with_all_of_its_processes(tmp_path):
    record = played(tmp_path, "trap '' TERM; setsid sleep 61.25 & sleep 61.25", trial_timeout=0.5)
    assert record.terminal_reason == "out_of_time" and "trial_timeout" in record.error
    running = [each.info["cmdline"] for each in psutil.process_iter(["cmdline"])]
    assert ["sleep", "61.25"] not in running


def test_a_finished_episode_keeps_its_ending_whatever_follows(tmp_path, monkeypatch):
    monkeypatch.setattr("abio_harness.command_trial.trial.SECONDS_TO_LEAVE", 0.2)
    hung = played(tmp_path, f"{COMMIT}; sleep 60")
    assert (hung.terminal_reason, hung.exit_status) == ("committed", None)
    assert played(tmp_path, f"{COMMIT}; exit 3").terminal_reason == "committed"


def test_a_flood_is_stopped_and_both_ends_of_the_output_are_kept(tmp_path, monkeypatch):
    command = f"echo first; seq 500000; echo last >&2; sleep NAP; {COMMIT} > /dev/null"
    record = played(
        tmp_path, {"command": command.replace("NAP", "0"), "sandbox": {"output_bytes": 200}}
    )
    assert record.terminal_reason == "committed" and len(record.output) < 250
    assert record.output.startswith("first\n1\n") and record.output.endswith("500000\nlast\n")
    assert "[3,388,706 bytes are left out]" in record.output
    monkeypatch.setattr("abio_harness.command_trial.trial.MAX_PRINTED_BYTES", 1_000_000)
    record = played(tmp_path, command.replace("NAP", "60"))
    assert (record.terminal_reason, record.error) == ("error", "it printed over 1,000,000 bytes")


def test_it_is_told_its_limits(tmp_path):
    agent = {"command": 'echo "$ABIO_LIMITS"; echo "$ABIO_PROMPT"', "sandbox": {"disk_mb": 7}}
    record = played(tmp_path, agent, trial_timeout=None, trial_cpu_seconds=12)
    limits, prompt = record.output.split("\n", 1)
    assert json.loads(limits) == {
        "seconds": 3600, "cpu_seconds": 12, "memory_mb": 4096, "disk_mb": 7, "processes": 512
    }  # fmt: skip
    assert "3600 seconds, 12 seconds of CPU time, 4096 MB of memory, 7 MB of files" in prompt
    assert (record.terminal_reason, record.exit_status) == ("abandoned", 0)
