"""Several runs in one report: joining, repeats, costs, stored baselines and files for a paper."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from abio_harness.common import stats
from abio_harness.report.baselines import stored_suites
from abio_harness.tables.costs import ScoreAndCosts, pareto_front
from abio_harness.tables.export import write_tables
from abio_harness.tables.section import Section
from support.manual import ROOT, commands
from support.runs import abio, records, rewrite, run_spec, table


def figures(row, name="mean"):
    return pytest.approx([float(row[column]) for column in (name, "ci_low", "ci_high")])


def report(*arguments):
    return abio("report", *arguments, "--max-trials", 0)


def plant(run, scores):
    """Scores in grid order."""

    def change(stored):
        for record, score in zip(stored, np.ravel(scores), strict=True):
            record["score"] = float(score)

    rewrite(run, change)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    first = run_spec(folder, "first", axes={"max_turns": [2, 3]}, trials=4)
    keys = {"axes": {"max_turns": [3, 4]}, "dials": {"difficulty": "medium"}, "trial_timeout": 600}
    return first, run_spec(folder, "second", agents=["random", "biggest"], trials=3, **keys)


def test_runs_are_joined_on_the_worlds_that_they_share(pair, tmp_path, capsys):
    contrast = ["--contrast", "biggest", "random", "--metric", "turns"]
    assert abio("report", *pair, "--out", tmp_path, "--workers", 1, *contrast) == 0
    cells = [(row["max_turns"], row["agent"], row["n"]) for row in table(tmp_path, "cells")]
    assert cells == [("3", name, "3") for name in ("random", "random (second)", "biggest")]
    turns = [
        [r["metrics"]["turns"] for r in records(run) if (r["agent"], r["dials"]["max_turns"]) == at]
        for run, at in zip(pair, [("random", 3), ("biggest", 3)], strict=True)
    ]
    (row,) = table(tmp_path, "post_hoc")
    assert float(row["difference"]) == pytest.approx(np.mean(turns[1]) - np.mean(turns[0][:3]))
    said = capsys.readouterr().out
    assert "9 of 9 trials" in said and "11 trials are left out" in said
    assert "named afterwards, so exploratory: turns at agent=biggest" in said
    assert "not one contest: first had no limits; second had trial_timeout=600" in said


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": "7"}, "their seeds differ"),
        ({"dials": {"split": "test", "difficulty": "easy"}}, "difficulty is medium against easy"),
        ({"unmatched": ["max_turns"]}, "only one has max_turns in its unmatched"),
        ({"axes": {"max_turns": [9]}}, "no max_turns is in all of them"),
    ],
)
def test_runs_on_other_worlds_are_not_joined(pair, tmp_path, capsys, change, reason):
    other = shutil.copytree(pair[1], tmp_path / "other")
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["spec"] |= change
    (other / "manifest.json").write_text(json.dumps(manifest))
    assert report(pair[0], other, "--out", tmp_path / "out") == 2
    assert reason in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--contrast", "random", "nobody"], "nobody is none of max_turns=2"),
        (["--contrast", "random", "max_turns=2"], "two agents, two tasks"),
        (["--contrast", "max_turns=3", "max_turns=2", "--metric", "fun"], "and no fun"),
        (["--baselines"], "stored only for the suites"),
    ],
)
def test_a_bad_option_names_its_cause(pair, capsys, options, reason):
    assert report(pair[0], *options) == 2
    assert reason in capsys.readouterr().err


def test_a_ladder_opens_with_one_comparison_and_counts_each_world_once(tmp_path, capsys):
    keys = {"axes": {"max_turns": [1, 2]}, "unmatched": ["max_turns"], "trials": 5, "repeats": 3}
    run = run_spec(tmp_path, agents=["idle", "random"], **keys)
    scores = np.random.default_rng(0).random((2, 2, 5, 3))  # by level, agent, world and repeat
    plant(run, scores)
    capsys.readouterr()
    assert report(run) == 0
    said = capsys.readouterr().out
    assert said.splitlines()[1].startswith("Overall: ") and "On diagnose" not in said
    mine, theirs = scores[:, 0], scores[:, 1]
    row = table(run, "overall")[0]
    assert row["n"] == "10" and stats.estimate(mine.mean(axis=2)).figures == figures(row)
    (row,) = table(run, "overall_contrasts")
    gap = stats.paired(mine.mean(axis=2), theirs.mean(axis=2)).estimate
    assert gap.figures == figures(row, "difference")
    row = table(run, "repeats")[0]
    assert stats.estimate(mine.max(axis=2)).figures == figures(row, "best_of_k")
    assert float(row["variance_within"]) == pytest.approx(mine.var(axis=2, ddof=1).mean())
    assert float(table(run, "levels")[1]["max_turns_2"]) == pytest.approx(theirs[1].mean())


def test_an_agent_is_unbeaten_unless_another_is_as_cheap_and_better():
    prices = {"free": (0, 0.1), "fair": (1, 0.5), "twin": (1, 0.5), "worse": (1, 0.4)}
    prices |= {"dearer": (2, 0.5), "best": (9, 0.9), "unknown": (None, 1.0)}
    agents = [
        ScoreAndCosts(name, stats.estimate(np.array([score])), [cost], [])
        for name, (cost, score) in prices.items()
    ]
    assert [agent.name for agent in pareto_front(agents, 0)] == ["free", "fair", "twin", "best"]


def test_a_name_stays_text_in_markdown_and_latex(tmp_path):
    rows = [["[a]_b|c & <i>50%\n\\input{x}", -0.25, -0.5, 0.125]]
    section = Section("t", "Title", ["agent", "mean", "ci_low", "ci_high"], rows)
    assert write_tables(tmp_path, [section], ["md", "tex", "pdf"]) == ["t.csv", "t.md", "t.tex"]
    assert (tmp_path / "t.md").read_text().splitlines()[:3] == [
        "| agent | mean (95% interval) |",
        "| --- | --: |",
        r"| \[a\]\_b\|c \& \<i\>50% \\input{x} | -0.250 (-0.500 to 0.125) |",
    ]
    assert (
        r"{[}a]\_b\textbar{}c \& \textless{}i\textgreater{}50\% \textbackslash{}input\{x\}"
        r" & $-$0.250 ($-$0.500 to 0.125) \\"
    ) in (tmp_path / "t.tex").read_text().splitlines()


@pytest.mark.parametrize(
    "suite",
    [pytest.param(s, marks=[pytest.mark.slow] * (s != "mini-v1")) for s in stored_suites()],
)
def test_a_stored_run_verifies_and_ranks(suite, tmp_path):
    assert abio("baselines", suite, "--out", tmp_path / "run") == 0
    assert abio("leaderboard", tmp_path / "run", "--out", tmp_path / "site", "--workers", 1) == 0
    assert "reference" in [row["agent"] for row in table(tmp_path / "site", "leaderboard")[:2]]
    assert abio("baselines", suite, "--out", tmp_path / "run") == 2


def test_baselines_need_the_public_seed(tmp_path, capsys):
    options = ["--agent", "idle", "--task", "diagnose", "--trials", 1, "--seed", "private"]
    assert abio("run", "mini-v1", *options, "--out", tmp_path, "--workers", 1) == 0
    assert report(tmp_path, "--baselines") == 2
    assert "only for a suite's public seed" in capsys.readouterr().err


def test_the_tutorial_goes_from_two_scaffolds_to_a_table_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    mock = [sys.executable, "examples/mock_model.py", "0"]
    with subprocess.Popen(mock, stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", url := server.stdout.readline().strip())
            assert url.startswith("http://127.0.0.1:")
            monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            for _, *words in commands(ROOT / "docs/tutorials/compare.md"):
                assert abio(*words, *["--trials", 2] * (words[0] == "run"), "--workers", 1) == 0
        finally:
            server.kill()
    paper = tmp_path / "paper"
    costs = {row["agent"]: row for row in table(paper, "costs")}
    stored = records(tmp_path / "runs/remembers")
    assert {record["terminal_reason"] for record in stored} == {"committed"}
    for column, each in [
        ("usd_per_trial", [record["cost_usd"] for record in stored]),
        ("tokens_per_trial", [record["usage"]["tokens"] for record in stored]),
    ]:
        assert float(costs["remembers"][column]) == pytest.approx(np.mean(each))
        assert float(costs["forgets"][column]) < np.mean(each)
    assert costs["reference"]["unbeaten_on"].startswith("dollars, tokens")
    mean = np.mean([record["score"] for record in stored])
    assert f"remembers & 6 & {mean:.3f} (" in (paper / "overall.tex").read_text()
    assert "exploratory" in (paper / "post_hoc.tex").read_text()
    for name in ("overall", "costs"):
        assert (paper / f"{name}.pdf").read_bytes().startswith(b"%PDF")
