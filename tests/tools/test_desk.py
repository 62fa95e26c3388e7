"""What `abio serve` offers and records, with no transport in the way."""

import errno
import json
import shutil
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest

from abio_env.taint import TaintError
from abio_harness.serving import desk as desk_module
from abio_harness.serving.desk import NONE_LEFT, Desk
from abio_harness.storage.store import Store, open_store
from abio_harness.tool_trial.plan import outside_plan
from abio_wrappers import TaintAudit
from abio_wrappers.tool_calls import ToolCallError
from support.runs import abio, records, write_spec
from support.tool_play import episode_in, script

STORED = Path(__file__).parents[1] / "fixtures" / "served-run"


@contextmanager
def open_desk(folder, max_open=4, **keys):
    """Leaving this without `close` is what a killed server does."""
    plan = outside_plan(str(write_spec(folder, **keys)), "mine", "mcp", {}, folder / "run")
    with open_store(folder / "run", plan.manifest, plan.grid.places) as store:
        yield Desk(store, max_open, idle_seconds=600)


def begin(desk, leave=None):
    return episode_in(desk.next_episode(leave))[0]


def endings(folder):
    return [(record["index"], record["terminal_reason"]) for record in records(folder / "run")]


def test_a_trial_that_is_left_scores_nothing_and_is_not_offered_again(tmp_path):
    with open_desk(tmp_path, trials=2) as desk:
        first = begin(desk)
        desk.call(first, "wait", {})
        second, opening = episode_in(desk.next_episode(leave=first))
        assert opening == script("diagnose-v0", 1)[2][0]
        with pytest.raises(ToolCallError, match="not open"):
            desk.call(first, "wait", {})
        desk.call(second, "run", {"actions": script("diagnose-v0", 1)[0][-1:]})
        assert desk.next_episode() == NONE_LEFT
    left, played = records(tmp_path / "run")
    assert (left["terminal_reason"], left["score"], played["score"]) == ("abandoned", 0, 1)
    assert left["actions"] == [{"verb": "wait", "duration": 1}]
    assert abio("verify", tmp_path / "run") == abio("report", tmp_path / "run") == 0


def test_silence_abandons_only_the_silent_episode(tmp_path, monkeypatch):
    with open_desk(tmp_path) as desk:
        silent, busy = begin(desk), begin(desk)
        now = desk_module.time.monotonic()
        for later in (400, 800):
            monkeypatch.setattr(desk_module.time, "monotonic", lambda later=later: now + later)
            desk.call(busy, "wait", {})
        with pytest.raises(ToolCallError, match="timed out"):
            desk.call(silent, "commit", {})
    assert endings(tmp_path) == [(0, "abandoned")]


def test_the_specs_trial_timeout_holds(tmp_path):
    with open_desk(tmp_path, trial_timeout=1e-9) as desk:
        begin(desk)
        desk.expire()
    assert "trial_timeout" in records(tmp_path / "run")[0]["error"]


def test_the_limit_on_open_episodes_costs_no_trial(tmp_path):
    with open_desk(tmp_path, max_open=1, trials=2) as desk:
        first = begin(desk)
        with pytest.raises(ToolCallError, match="limit on open episodes is 1"):
            desk.next_episode()
        desk.call(first, "commit", {})
        desk.call(begin(desk), "commit", {})
    assert endings(tmp_path) == [(0, "committed"), (1, "committed")]


def test_only_a_lone_player_may_leave_out_the_id(tmp_path):
    with open_desk(tmp_path) as desk:
        begin(desk)
        desk.call(None, "commit", {})
        one, _ = begin(desk), begin(desk)
        desk.call(one, "commit", {})
        with pytest.raises(ToolCallError, match="episode's id"):
            desk.call(None, "commit", {})  # which would end the other player's episode
    assert len(endings(tmp_path)) == 2


def test_a_restart_abandons_what_was_open_and_drops_a_torn_line(tmp_path):
    with open_desk(tmp_path) as desk:
        begin(desk)
        desk.call(begin(desk), "commit", {})
    with (tmp_path / "run/started.jsonl").open("a") as file:
        file.write('{"format":1,"tri')
    with open_desk(tmp_path) as desk:
        assert episode_in(desk.next_episode())[1] == script("diagnose-v0", 2)[2][0]
    with open_desk(tmp_path) as desk:
        assert desk.next_episode() == NONE_LEFT
    assert endings(tmp_path) == [(0, "abandoned"), (1, "committed"), (2, "abandoned")]
    assert json.loads((tmp_path / "run/manifest.json").read_text())["finished"]


@pytest.mark.parametrize(
    ("line", "cause"), [("{broken", "not valid JSON"), ('{"format": 2}', "needs a newer")]
)
def test_a_damaged_list_of_started_trials_is_refused(tmp_path, line, cause):
    with open_desk(tmp_path):
        (tmp_path / "run/started.jsonl").write_text(f"{line}\n")
    with pytest.raises(ValueError, match=f"line 1: .*{cause}"), open_desk(tmp_path):
        pass


def test_a_fault_in_the_lab_is_recorded_and_not_told(tmp_path, monkeypatch):
    def leak(self, action):
        raise TaintError(["secret name species_3"], [])

    with open_desk(tmp_path) as desk:
        episode = begin(desk)
        monkeypatch.setattr(TaintAudit, "step", leak)
        assert "species_3" not in desk.call(episode, "wait", {})
    assert records(tmp_path / "run")[0]["taint"] == ["secret name species_3"]


def test_a_full_disk_starts_no_further_trial(tmp_path, monkeypatch):
    def full(self, record):
        raise OSError(errno.ENOSPC, "No space left on device")

    with open_desk(tmp_path) as desk:
        episode = begin(desk)
        monkeypatch.setattr(Store, "append", full)
        for call in (lambda: desk.call(episode, "commit", {}), desk.next_episode):
            with pytest.raises(OSError, match="No space"):
                call()
    assert len((tmp_path / "run/started.jsonl").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["society-study"], "only the lab's tasks"),
        (["mini-v0", "--dial", "max_turns=50"], "frozen"),
        (["diagnos"], "diagnose-v0"),
        (["mini-v0", "--stdio", "--port", "1"], "neither --port"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, capsys, arguments, cause):
    assert abio("serve", *arguments, "--name", "mine", "--out", tmp_path / "run") == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_port_in_use_writes_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--name", "mine", "--out", tmp_path / "run", "--port", taken.getsockname()[1]]
        assert abio("serve", "diagnose-v0", *options) == 2
    assert not (tmp_path / "run").exists()


def test_abio_run_refuses_an_outside_agent(tmp_path, capsys):
    spec = write_spec(tmp_path, agents=[{"name": "reference", "played_through": "mcp"}])
    assert abio("run", spec, "--out", tmp_path / "run") == 2
    assert "mcp" in capsys.readouterr().err


def test_the_stored_run_verifies_and_resumes(tmp_path):
    """It was killed with its third trial open, and has a fourth still to offer."""
    assert abio("verify", STORED) == 0
    shutil.copytree(STORED, tmp_path / "run")
    with open_desk(tmp_path, trials=4) as desk:
        desk.call(begin(desk), "commit", {})
    assert endings(tmp_path) == list(
        enumerate(["committed", "abandoned", "abandoned", "committed"])
    )
