"""A served run loses nothing, and gives no second try, however its server stops."""

import errno
import json
import random
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from abio_harness.serving import episode as episode_module
from abio_harness.serving import run as run_module
from abio_harness.serving.journal import append_line
from abio_harness.serving.run import NONE_LEFT
from abio_harness.serving.tools import answer
from abio_harness.storage.store import Store
from abio_wrappers.tool_calls import ToolCallError
from support.runs import abio, records, untimed
from support.served_run import begin, endings, plan_in, served
from support.tool_play import as_call, episode_in, script

STORED = Path(__file__).parents[1] / "fixtures" / "served-run"
TASKS, TRIALS = ["diagnose-v0", "theorize-v0"], 3


class Killed(BaseException):
    pass


def player(heard):
    """Yields calls and is sent replies. What it does depends on its episode's brief alone."""
    scripts = [script(task, index) for task in TASKS for index in range(TRIALS)]
    leave = None
    while (opening := (yield "next_episode", {"leave": leave})) != NONE_LEFT:
        episode, brief = episode_in(opening)
        number = next(n for n, (_, _, texts) in enumerate(scripts) if texts[0] == brief)
        first, *rest = scripts[number][0]
        odd = {"verb": "intervene", "lever": "\ud800", "value": float("nan")}
        calls = [as_call(odd), ("run", {"actions": [first, first]}), ("look", {})]
        leave = episode if number == 1 else None
        assert number not in heard
        heard[number] = []
        for tool, arguments in calls + [as_call(action) for action in rest[-2:] if not leave]:
            reply = yield tool, {"episode": episode, **arguments}
            heard[number].append(reply.partition("\n\n")[2] if tool == "look" else reply)


def play(folder, monkeypatch, seed, trouble):
    """Three players take turns at random. `trouble` is the chance of each mishap."""
    rng, heard, stops, past = random.Random(seed), {}, 0, []
    folder.mkdir()
    plan = plan_in(folder, task=TASKS, trials=TRIALS)

    def risky(write, path_of):
        def attempt(*arguments):
            if rng.random() >= trouble:
                return write(*arguments)
            path = path_of(arguments[0])
            before = path.stat().st_size if path.exists() else 0
            write(*arguments)
            after = path.stat().st_size
            with path.open("r+b") as file:
                file.truncate(rng.choice([before, rng.randrange(before, after), after]))
            raise rng.choice([Killed(), OSError(errno.ENOSPC, "No space left on device")])

        return attempt

    def send(tool, arguments):
        nonlocal run, stops
        while True:
            try:
                run = run or server.enter_context(served(folder, plan=plan))
                reply = answer(run, tool, dict(arguments))
                if rng.random() < trouble:
                    raise Killed
                return reply
            except (Killed, OSError):
                server.close()
                run, stops = None, stops + 1

    with monkeypatch.context() as patch, ExitStack() as server:
        for module in (episode_module, run_module):
            patch.setattr(module, "append_line", risky(append_line, lambda path: path))
        patch.setattr(Store, "append", risky(Store.append, lambda s: s.folder / "records.jsonl"))
        run, waiting = None, {player(heard): None for _ in range(3)}
        while waiting:
            who = rng.choice(list(waiting))
            try:
                tool, arguments = who.send(waiting[who])
            except StopIteration:
                del waiting[who]
                continue
            call = tool, arguments | {"call_id": f"call-{len(past)}"}
            waiting[who] = send(*call)
            past.append((call, waiting[who]))
            if rng.random() < 2 * trouble:
                call, first_reply = rng.choice([past[-1], rng.choice(past)])
                assert send(*call) == first_reply
    with served(folder, plan=plan) as run:
        run.close()
    return untimed(folder / "run"), heard, stops


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 60), marks=pytest.mark.slow)])
def test_kills_a_full_disk_and_repeated_calls_change_no_record(tmp_path, monkeypatch, seeds):
    expected, replies, _ = play(tmp_path / "calm", monkeypatch, 0, trouble=0)
    assert [record["terminal_reason"] for record in expected].count("committed") == 5
    for seed in seeds:
        stored, heard, stops = play(tmp_path / str(seed), monkeypatch, seed, trouble=0.15)
        assert json.dumps(stored) == json.dumps(expected)
        assert heard == replies and stops > 5
    assert abio("verify", tmp_path / str(seed) / "run") == 0


@pytest.mark.parametrize("full", ["records", "journal"])
def test_after_a_failed_write_nothing_more_is_played(tmp_path, monkeypatch, full):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with served(tmp_path) as run:
        one, other = begin(run), begin(run)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(
                *{"records": (Store, "append"), "journal": (episode_module, "append_line")}[full],
                refuse,
            )
            run.call(one, "commit", {}, "c")
        for call in (lambda: run.call(other, "wait", {}), run.next_episode, run.expire):
            with pytest.raises(OSError, match="No space"):
                call()
    with served(tmp_path) as run:
        run.call(one, "commit", {}, "c")
        run.call(other, "commit", {})
    assert endings(tmp_path) == [(0, "committed"), (1, "committed")]


def test_a_restart_does_not_let_a_call_without_an_id_reach_another_player(tmp_path):
    with served(tmp_path) as run:
        begin(run)
        run.call(begin(run), "commit", {})
    with served(tmp_path) as run, pytest.raises(ToolCallError, match="episode's id"):
        run.call(None, "commit", {})


def test_a_finished_run_offers_nothing_more(tmp_path):
    with served(tmp_path) as run:
        episode = begin(run)
        run.call(episode, "wait", {})
    options = ["--name", "mine", "--out", tmp_path / "run", "--finish"]
    for _ in range(2):
        assert abio("serve", tmp_path / "spec.yaml", *options) == 0
    stored = [
        (r["terminal_reason"], r["score"], len(r["actions"])) for r in records(tmp_path / "run")
    ]
    assert stored == [("abandoned", 0, 1), ("abandoned", 0, 0), ("abandoned", 0, 0)]
    assert abio("verify", tmp_path / "run") == abio("report", tmp_path / "run") == 0
    with served(tmp_path) as run:
        assert run.next_episode() == NONE_LEFT
        assert run.call(episode, "look", {}).endswith("the run was finished without it.")


@pytest.mark.parametrize("name", ["started.jsonl", "episodes/*.jsonl"])
@pytest.mark.parametrize(
    ("line", "cause"), [("{broken", "not valid JSON"), ('{"format": 99}', "needs a newer")]
)
def test_a_damaged_journal_is_refused(tmp_path, name, line, cause):
    with served(tmp_path) as run:
        begin(run)
    next((tmp_path / "run").glob(name)).write_text(f"{line}\n")
    with pytest.raises(ValueError, match=f"line 1: .*{cause}"), served(tmp_path):
        pass


def test_a_run_that_stored_no_calls_verifies_and_goes_on(tmp_path):
    """An earlier release was killed with its third trial open, and has a fourth still to offer."""
    assert abio("verify", STORED) == 0
    shutil.copytree(STORED, tmp_path / "run")
    with served(tmp_path, task="diagnose", trials=4) as run:
        episode = begin(run)
    with served(tmp_path, task="diagnose", trials=4) as run:
        run.call(episode, "commit", {})
    expected = ["committed", "abandoned", "abandoned", "committed"]
    assert endings(tmp_path) == list(enumerate(expected))
