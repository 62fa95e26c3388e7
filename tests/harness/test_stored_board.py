"""A board that 0.3.0 stored, and a run of each kind on it, on two suites of two worlds."""

import shutil

import pytest

from abio_harness import load_records
from abio_harness.config import suites
from abio_harness.leaderboard.board import Board, Round
from abio_harness.scheduler.tool_plan import make_tool_plan
from abio_harness.storage.run_folder import Run
from support.manual import ROOT
from support.runs import abio, records, rewrite, table
from support.served_run import served

STORED = ROOT / "tests/fixtures/board"


@pytest.fixture(autouse=True)
def tiny_suites(monkeypatch):
    monkeypatch.setattr(suites, "FOLDER", STORED / "suites")


@pytest.mark.parametrize(
    ("kind", "holds"),
    [
        ("command", lambda row: len(row["conversation"]["calls"]) == 2 and row["sealed"]),
        ("team", lambda row: row["actions"][1]["member"] == "member_1"),
        ("repeats", lambda row: row["repeat"] == 1),
        ("fit", lambda row: (len(row["fits"]), row["checks"]) == (1, 1)),
        ("served", lambda row: row["actions"][0] == {"verb": "wait", "duration": 2}),
    ],
)
def test_a_run_opens_verifies_and_makes_the_entry_that_the_board_remembers(kind, holds):
    run = STORED / f"{kind}-run"
    assert holds(load_records(run)[-1]) and abio("verify", run) == 0
    (entry,) = Round().admit(Run(run), workers=1)
    remembered = [each for old in Board.of(STORED / "site").rounds for each in old.entries]
    assert entry.results == next(each.results for each in remembered if each.name == entry.name)


def test_the_board_ranks_without_its_runs(tmp_path):
    shutil.copy(STORED / "site.board.json", tmp_path)
    assert abio("leaderboard", "--out", tmp_path / "site") == 0
    ranked = [
        (row["rank"], row["agent"], row["kind"])
        for name in ("leaderboard", "leaderboard_2", "round-1/leaderboard")
        for row in table(tmp_path / "site", name)
    ]
    assert ranked == [
        ("1", "team", "team"),
        ("1", "tinkerer", "builtin"),
        ("3", "guest", "served"),
        ("1", "coder", "command"),
        ("1", "fitter", "model"),
    ]


def test_a_served_runs_journal_gives_its_record_and_its_replies_again(tmp_path):
    run = shutil.copytree(STORED / "served-run", tmp_path / "run")
    rewrite(run, list.pop)
    plan = make_tool_plan("tiny-diagnose-v0", "guest", "mcp", {}, run)
    with served(tmp_path, plan=plan) as server:
        assert "This is 2 of 2" in server.next_episode(call_id="start-1")
        assert server.call(None, "wait", {"duration": 2}, "first").startswith("Accepted")
    again, stored = records(run)[1], records(STORED / "served-run")[1]
    assert all(again[name] == stored[name] for name in ("actions", "score", "terminal_reason"))
