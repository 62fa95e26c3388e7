"""A board over time: entries added one by one, contests under different limits, and rounds."""

import csv
import json
import shutil

import pytest

from abio_harness.scheduler import verify
from support.runs import abio, records, rewrite

SEED = 2**100 + 54321


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def play(folder, *agents, seed=0, more=()):
    options = [part for agent in agents for part in ("--agent", agent)]
    options += ["--seed", seed, "--out", folder, "--workers", 1, *more]
    assert abio("run", "mini-v1", *options) == 0
    return folder


def copy_as(run, name, **spec):
    """The same trials, by an agent of another name."""
    copy = shutil.copytree(run, run.with_name(name))
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["spec"] |= spec | {"agents": [{"name": name, "builtin": "biggest"}]}
    (copy / "manifest.json").write_text(json.dumps(manifest))
    rewrite(copy, lambda stored: [record.update(agent=name) for record in stored])
    return copy


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return play(tmp_path_factory.mktemp("entries") / "run", "biggest")


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def board(site):
    return lambda *arguments: abio("leaderboard", *arguments, "--out", site, "--workers", 1)


def test_adding_to_a_board_of_ten_replays_only_the_new_entry(run, site, board, monkeypatch):
    ten = [copy_as(run, f"entry{number}") for number in range(10)]
    assert board(*ten, "--date", "2026-03-04", "--keeper", "The lab") == 0
    before = table(site / "leaderboard.csv")
    for folder in ten[1:]:
        shutil.rmtree(folder)
    replayed, mismatch = [], verify.mismatch
    monkeypatch.setattr(verify, "mismatch", lambda pair: replayed.append(pair) or mismatch(pair))
    details = ["--link", "https://example.org/a", "--description", "A <b>new</b> one."]
    assert board(run, *details) == 0
    assert [record.agent for _, record in replayed] == ["biggest"] * 30
    assert table(site / "leaderboard.csv")[1:] == before
    assert {row["date"] for row in before} == {"2026-03-04"}
    page = (site / "index.html").read_text()
    assert 'A &lt;b&gt;new&lt;/b&gt; one. <a href="https://example.org/a">' in page
    assert "The lab" in page and "These cannot be told apart: biggest, entry0" in page


def test_an_entry_is_replaced_only_when_asked(run, site, board, capsys):
    other = copy_as(run, "Biggest", trial_timeout=60.0)
    assert board(run) == board(run, "--link", "javascript:alert(1)") == 0
    assert "(javascript:alert(1))" in (site / "index.html").read_text()
    assert board(other) == 1
    assert "another Biggest is entered" in capsys.readouterr().err
    assert board(other, "--remove", "nobody") == 2
    assert board(other, "--remove", "biggest") == 0
    assert [row["limits"] for row in table(site / "leaderboard.csv")] == ["60 s"]


def test_different_limits_are_different_contests_with_baselines_beside_each(run, site, board):
    assert board(run, copy_as(run, "hurried", trial_timeout=30.0), "--baselines") == 0
    free, timed = (table(site / f"{name}.csv") for name in ("leaderboard", "leaderboard_2"))
    assert [row["rank"] for row in free] == list("1234567")
    assert free[0]["agent"] == timed[0]["agent"] == "reference (baseline)"
    assert "hurried" not in [row["agent"] for row in free]
    assert [(row["agent"], row["rank"]) for row in timed if row["rank"]] == [("hurried", "1")]
    assert {(row["sealed"], row["tools"]) for row in timed} == {("no", "")}
    page = (site / "index.html").read_text()
    assert "Ranking, within 30 s a trial" in page and "Ranking, with no limits" in page
    assert "Ranks 3 to 6 cannot be told apart: tinkerer (baseline), random (baseline)" in page
    assert board("--remove", "hurried") == 0
    assert not list(site.glob("*_2.csv"))


def test_a_new_round_keeps_the_old_one_on_the_site(run, site, board, tmp_path):
    secret = play(tmp_path / "secret", "idle", seed=SEED, more=["--trials", 11])
    assert board(run, "--software", "https://example.org/code") == 0
    first = (site / "leaderboard.csv").read_text()
    assert board(secret) == 1 and board(run, "--new-round") == 2
    assert board(secret, "--new-round") == 0
    assert (site / "round-1/leaderboard.csv").read_text() == first
    assert "This round is closed" in (site / "round-1/index.html").read_text()
    assert [row["agent"] for row in table(site / "leaderboard.csv")] == ["idle"]
    assert {row["n"] for row in table(site / "task_intervals.csv")} == {"11"}
    page = (site / "index.html").read_text()
    assert 'href="round-1/index.html"' in page and 'href="https://example.org/code"' in page
    memory = tmp_path / "site.board.json"
    kept = "".join(path.read_text() for path in [memory, *site.rglob("*.*")])
    assert str(SEED) not in kept and records(secret)[0]["world_seed"] not in kept
    assert memory.stat().st_mode & 0o077 == 0
