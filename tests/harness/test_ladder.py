"""Suites that climb a dial, and their boards."""

import csv
import math

import numpy as np
import pytest
import yaml

from abio_harness.common.stats import SCORE, Sample
from abio_harness.config import suites
from abio_harness.config.suites import Ladder, Suite, freeze_task
from abio_harness.leaderboard.ladder import crossing, in_words
from support.runs import abio, records

LEVELS = [1, 2, 4, 8]
INF = math.inf


def samples(scores):
    return [Sample(row, SCORE) for row in scores]


def steady(*means):
    return np.repeat(np.array(means, float)[:, None], 6, axis=1)


@pytest.mark.parametrize(
    ("means", "level", "words"),
    [
        ((0.9, 0.7, 0.3, 0.1), 3, "falls through 0.5 at level 3"),
        ((0.9, 0.8, 0.6, 0.2), 5, "falls through 0.5 at level 5"),
        ((0.5, 0.1, 0.1, 0.1), 1, "falls through 0.5 at level 1"),
        # The dip at 2 and the rise at 4 pool to 0.6, which falls to 0.2 at 8.
        ((0.9, 0.4, 0.8, 0.2), 5, "falls through 0.5 at level 5"),
        ((0.4, 0.3, 0.6, 0.1), -INF, "starts below 0.5"),
        ((1.0, 0.9, 0.7, 0.5), INF, "never falls through 0.5, up to level 8"),
    ],
)
def test_the_crossing_is_read_off_a_falling_curve(means, level, words):
    found = crossing(LEVELS, samples(steady(*means)))
    assert found.level == pytest.approx(level) and found.low < found.high
    assert in_words(Ladder("level", LEVELS), found).startswith(f"{words} (interval: ")


def test_an_interval_says_when_it_runs_off_the_ladder():
    scores = steady(1, 1, 1, 1)
    scores[3, :2] = 0  # four of six at the top level: a resample often has fewer than three
    found = crossing(LEVELS, samples(scores))
    assert (found.level, found.high) == (INF, INF) and 4 < found.low < 8
    assert in_words(Ladder("level", LEVELS), found).endswith(" to past 8)")


def test_the_interval_is_as_wide_as_the_delta_method_says():
    # The crossing is midway between two means, each with a standard error of 0.001.
    noise = np.random.default_rng(0).normal(0, 1, (2, 10_000))
    noise = (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
    found = crossing([1, 2], samples(np.array([[0.7], [0.3]]) + 0.1 * noise))
    margin = 1.96 * (0.001 / 2**0.5) / 0.4
    assert [1.5 - found.low, found.high - 1.5] == pytest.approx([margin] * 2, rel=0.15)


@pytest.fixture
def noisy(tmp_path, monkeypatch):
    """A suite with raw scores, on which measurements grow noisy."""
    dials, axes = {"split": "test"}, {"measure_noise": [0.03, 0.5, 1.0]}
    tasks = {task: freeze_task(task, dials, axes) for task in ("diagnose-v0", "predict-v0")}
    suite = Suite(
        name="noisy-v0", description="", dials=dials, axes=axes, trials=3, seed=0, tasks=tasks
    )
    (tmp_path / "noisy-v0.yaml").write_text(yaml.safe_dump(suite.model_dump()))
    monkeypatch.setattr(suites, "FOLDER", tmp_path)
    return suite


def table(path):
    return {row["agent"]: row for row in csv.DictReader(path.read_text().splitlines())}


def test_a_ladders_board_has_raw_scores_by_level(tmp_path, capsys, noisy):
    run, site = tmp_path / "run", tmp_path / "site"
    agents = ["--agent", "reference", "--agent", "idle"]
    assert abio("run", "noisy-v0", *agents, "--out", run, "--workers", 1) == 0
    assert abio("leaderboard", run, "--out", site) == 0
    assert "starts below 0.5" in capsys.readouterr().out
    own = [record for record in records(run) if record["agent"] == "reference"]
    assert len({record["world_seed"] for record in own}) == 18

    def mean(**wanted):
        chosen = [r["score"] for r in own if wanted.items() <= (r | r["condition"]).items()]
        return pytest.approx(np.mean(chosen))

    assert float(table(site / "leaderboard.csv")["reference"]["mean"]) == mean()
    assert float(table(site / "tasks.csv")["reference"]["predict-v0"]) == mean(task="predict-v0")
    for level in noisy.ladder.levels:
        shown = table(site / "levels.csv")["reference"][f"measure_noise_{level:g}"]
        assert float(shown) == mean(measure_noise=level)
    idle = table(site / "crossings.csv")["idle"]
    assert idle["measure_noise"] == "" and idle["in_words"].startswith("starts below 0.5")
    assert not (site / "anchors.csv").exists()


def test_a_part_of_a_ladder_is_no_entry(tmp_path, capsys, noisy):
    options = ["--agent", "idle", "--dial", "measure_noise=0.03", "--out", tmp_path / "run"]
    assert abio("run", "noisy-v0", *options, "--workers", 1) == 0
    assert abio("leaderboard", tmp_path / "run", "--out", tmp_path / "site") == 1
    assert "only a part of the suite" in capsys.readouterr().err


def test_the_frontier_runs_verifies_and_ranks(tmp_path):
    run, site = tmp_path / "run", tmp_path / "site"
    assert abio("run", "frontier-v0", "--agent", "idle", "--out", run, "--workers", 1) == 0
    assert [record["condition"]["level"] for record in records(run)[::6]] == list(range(1, 9))
    assert abio("leaderboard", run, "--out", site) == 0
    assert float(table(site / "levels.csv")["idle"]["level_8"]) == 0
    assert table(site / "crossings.csv")["idle"]["in_words"] == "starts below 0.5"
