"""What `abio serve` offers and records, with no transport in the way."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from abio_env.taint import TaintError
from abio_harness.serving import limits
from abio_harness.serving.run import NONE_LEFT
from abio_harness.serving.tools import answer, served_tools
from abio_wrappers import TaintAudit
from abio_wrappers.tool_calls import ToolCallError, tool_schemas
from support.runs import abio, records, write_spec
from support.served_run import begin, endings, served
from support.tool_play import as_call, episode_in, script


@pytest.fixture
def clock(monkeypatch):
    """The system's clock. `serve` lets it run with a server ticking, and `now` can just jump."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    def serve(run, seconds):
        for _ in range(seconds):
            clock.now += 1
            run.expire()

    clock.serve = serve
    monkeypatch.setattr(limits, "time", clock)
    return clock


def test_a_trial_that_is_left_scores_nothing_and_is_not_offered_again(tmp_path):
    with served(tmp_path, trials=2) as run:
        first = begin(run)
        run.call(first, "wait", {})
        second, opening = episode_in(run.next_episode(leave=first))
        assert opening == script("diagnose-v0", 1)[2][0]
        with pytest.raises(ToolCallError, match="its player left it"):
            run.call(first, "wait", {})
        run.call(second, "run", {"actions": script("diagnose-v0", 1)[0][-1:]})
        assert run.next_episode() == NONE_LEFT
    left, played = records(tmp_path / "run")
    assert (left["terminal_reason"], left["score"], played["score"]) == ("abandoned", 0, 1)
    assert left["actions"] == [{"verb": "wait", "duration": 1}]
    assert abio("verify", tmp_path / "run") == abio("report", tmp_path / "run") == 0


def test_silence_abandons_only_the_silent_episode(tmp_path, clock):
    with served(tmp_path) as run:
        silent, busy = begin(run), begin(run)
        for tool in ("look", "wait"):
            clock.serve(run, 400)
            run.call(busy, tool, {})
        with pytest.raises(ToolCallError, match="silent for 600 seconds"):
            run.call(silent, "commit", {})
        assert run.call(silent, "look", {}).endswith("silent for 600 seconds.")
    assert endings(tmp_path) == [(0, "abandoned")]


def test_a_player_is_told_its_time_and_down_time_is_not_counted(tmp_path, clock):
    with served(tmp_path, trial_timeout=100) as run:
        opening = run.next_episode()
        assert "You have 100 seconds for it" in opening and "no call for 600 seconds" in opening
        episode, _ = episode_in(opening)
        clock.serve(run, 30)
        assert run.call(episode, "wait", {}).endswith("Time left: 70 seconds.")
    clock.now += 10_000  # killed
    with served(tmp_path, trial_timeout=100) as run:
        clock.now += 10_000  # still starting
        assert run.call(episode, "look", {}).endswith("Time left: 70 seconds.")
        clock.now += 10_000  # suspended, which costs at most LONGEST_GAP
        assert run.call(episode, "wait", {}).endswith("Time left: 65 seconds.")
        clock.serve(run, 65)
        assert endings(tmp_path) == []
        clock.serve(run, 1)
    (record,) = records(tmp_path / "run")
    assert "trial_timeout of 100" in record["error"]
    assert (record["seconds"], len(record["actions"])) == (101, 2)


def test_a_repeated_call_id_plays_nothing_and_gets_the_first_reply(tmp_path):
    actions, score, texts = script("theorize-v0")
    with served(tmp_path, task="theorize-v0", trials=2) as run:
        calls, replies = [("next_episode", {"call_id": "start"})], []
        calls += [
            (tool, fields | {"call_id": n})
            for n, (tool, fields) in enumerate(map(as_call, actions))
        ]
        calls.insert(2, ("look", {"call_id": "peek"}))
        for tool, arguments in calls:
            replies.append(answer(run, tool, dict(arguments)))
            assert answer(run, tool, dict(arguments)) == replies[-1]
    with served(tmp_path, task="theorize-v0", trials=2) as run:
        assert [answer(run, tool, dict(arguments)) for tool, arguments in calls] == replies
        assert "This is 2 of 2" in run.next_episode()
    assert [replies[1], *replies[3:]] == texts[1:]
    (record,) = records(tmp_path / "run")
    assert (record["score"], len(record["actions"])) == (score, len(actions))


def test_a_call_id_belongs_to_one_call_of_one_episode(tmp_path):
    with served(tmp_path) as run:
        one, other = begin(run), begin(run)
        first = run.call(one, "wait", {}, "1")
        with pytest.raises(ToolCallError, match="use a new call_id") as refusal:
            run.call(one, "commit", {}, "1")
        assert str(refusal.value).endswith(first)
        run.call(other, "commit", {}, "1")
        with pytest.raises(ToolCallError, match="at most 200"):
            answer(run, "wait", {"episode": one, "call_id": "x" * 201})
    assert endings(tmp_path) == [(1, "committed")]


def test_a_call_id_of_next_episode_is_no_resend_if_its_arguments_differ(tmp_path):
    with served(tmp_path) as run:
        one, other = begin(run), begin(run)
        first = run.next_episode(one, "7")
    with served(tmp_path) as run:
        assert run.next_episode(one, "7") == first
        for leave in (other, None):
            with pytest.raises(ToolCallError, match="use a new call_id"):
                run.next_episode(leave, "7")
    assert endings(tmp_path) == [(0, "abandoned")]


def test_look_takes_no_turn_and_shows_everything_after_a_restart_and_the_end(tmp_path):
    actions, score, texts = script("diagnose-v0")
    with served(tmp_path) as run:
        episode = begin(run)
        for action in actions[:-1]:
            run.call(episode, *as_call(action))
            before = run.call(episode, "look", {})
    with served(tmp_path) as run:
        assert run.call(episode, "look", {}) == before
        run.call(episode, *as_call(actions[-1]))
    with served(tmp_path) as run:
        rest = run.call(episode, "look", {})
        for wrong, cause in [(episode, "has ended"), ("../started", "no episode with that id")]:
            with pytest.raises(ToolCallError, match=cause):
                run.call(wrong, "wait", {})
    for text in texts:
        _, found, rest = rest.partition(text)
        assert found
    (record,) = records(tmp_path / "run")
    assert (record["score"], len(record["actions"])) == (score, len(actions))


def test_a_slow_commit_is_not_timed_out_and_its_retry_waits_for_it(tmp_path, clock, monkeypatch):
    step, grading, graded = TaintAudit.step, threading.Event(), threading.Event()

    def slow(self, action):
        grading.set()
        assert graded.wait(60)
        return step(self, action)

    monkeypatch.setattr(TaintAudit, "step", slow)
    with served(tmp_path, trial_timeout=10) as run, ThreadPoolExecutor() as threads:
        episode = begin(run)
        calls = [threads.submit(run.call, episode, "commit", {}, "c") for _ in range(2)]
        assert grading.wait(60)
        clock.serve(run, 20)
        graded.set()
        assert calls[0].result() == calls[1].result()
    assert endings(tmp_path) == [(0, "committed")]


def test_players_on_threads_get_what_each_would_get_alone(tmp_path):
    scripts = [script("theorize-v0", index) for index in range(4)]

    def play(_):
        episode, brief = episode_in(run.next_episode())
        actions, _, texts = next(each for each in scripts if each[2][0] == brief)
        assert [run.call(episode, *as_call(action)) for action in actions] == texts[1:]

    with served(tmp_path, task="theorize-v0", trials=4) as run, ThreadPoolExecutor(4) as threads:
        list(threads.map(play, scripts))
    assert [r["score"] for r in records(tmp_path / "run")] == [score for _, score, _ in scripts]


def test_calls_that_take_no_turn_cannot_fill_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("abio_harness.serving.episode.MAX_JOURNAL_BYTES", 10_000)
    with served(tmp_path) as run:
        episode = begin(run)
        for _ in range(200):
            run.call(episode, "look", {})
    assert "limit of 10,000 bytes" in records(tmp_path / "run")[0]["error"]
    assert next(tmp_path.glob("run/episodes/*")).stat().st_size < 10_300


def test_no_tool_needs_a_persons_approval_and_each_takes_a_call_id():
    """Codex asks unless a tool is read-only, or is marked as neither destructive nor open."""
    tools = served_tools(tool_schemas())
    for tool in tools:
        assert (tool.annotations.destructive_hint, tool.annotations.open_world_hint) == (False,) * 2
        assert "call_id" in tool.input_schema["properties"].keys() - tool.input_schema["required"]
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == ["look"]


def test_the_limit_on_open_episodes_costs_no_trial(tmp_path):
    with served(tmp_path, max_open=1, trials=2) as run:
        first = begin(run)
        with pytest.raises(ToolCallError, match="limit on open episodes is 1"):
            run.next_episode()
        run.call(first, "commit", {})
        run.call(begin(run), "commit", {})
    assert endings(tmp_path) == [(0, "committed"), (1, "committed")]


def test_only_a_lone_player_may_leave_out_the_id(tmp_path):
    with served(tmp_path) as run:
        begin(run)
        run.call(None, "commit", {})
        one, _ = begin(run), begin(run)
        run.call(one, "commit", {})
        with pytest.raises(ToolCallError, match="episode's id"):
            run.call(None, "commit", {})  # which would end the other player's episode
    assert len(endings(tmp_path)) == 2


def test_a_fault_in_the_lab_is_recorded_and_not_told(tmp_path, monkeypatch):
    def leak(self, action):
        raise TaintError(["secret name species_3"], [])

    with served(tmp_path) as run:
        episode = begin(run)
        monkeypatch.setattr(TaintAudit, "step", leak)
        assert "species_3" not in run.call(episode, "wait", {})
    assert records(tmp_path / "run")[0]["taint"] == ["secret name species_3"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["society-study"], "only the lab's tasks"),
        (["mini-v0", "--dial", "max_turns=50"], "frozen"),
        (["diagnos"], "diagnose"),
        (["mini-v0", "--stdio", "--port", "1"], "neither --port"),
        (["mini-v0", "--finish"], "no run to finish"),
    ],
)
def test_bad_requests_write_nothing(tmp_path, capsys, arguments, cause):
    assert abio("serve", *arguments, "--name", "mine", "--out", tmp_path / "run") == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_port_in_use_writes_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--name", "mine", "--out", tmp_path / "run", "--port", taken.getsockname()[1]]
        assert abio("serve", "diagnose", *options) == 2
    assert not (tmp_path / "run").exists()


def test_abio_run_refuses_an_outside_agent(tmp_path, capsys):
    spec = write_spec(tmp_path, agents=[{"name": "reference", "played_through": "mcp"}])
    assert abio("run", spec, "--out", tmp_path / "run") == 2
    assert "mcp" in capsys.readouterr().err
