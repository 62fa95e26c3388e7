"""Runs of 0.2.0 whose theories were misread, ran out of steps, or would now be rejected."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from abio_harness import load_records
from abio_harness.scheduler.verify import regrade, verify
from abio_harness.storage.run_folder import Run
from support.runs import abio, records, rewrite

FIXTURES = Path(__file__).parents[1] / "fixtures"
RUN = FIXTURES / "misread-run"  # on frontier-v0; all but the first world of a level have no answer
# By level, what became of the true theory in its first world, and the score that it earns.
EARNED = {
    1: 1.0,  # its reactions were numbered
    2: 1.0,  # its line breaks were escaped, after a comment
    3: 1.0,  # it had a fast oscillator too, and ran out of steps
    4: 0.0,  # it was sent twice as two models, which is now rejected
    5: 1.0,  # a molecule of no effect explodes on a plain dose, which is now rejected
    6: 0.0,  # it was rejected for its bullets, which are now read, and a poor theory followed
    7: 0.0,  # it was sent in an unknown field, which was dropped
    8: 1.0,  # it was read rightly
}


@pytest.fixture
def first_worlds(tmp_path):
    """The run as if it had stopped after one world of each level, which is quicker to replay."""
    run = shutil.copytree(RUN, tmp_path / "run")
    rewrite(run, lambda stored: [stored.remove(each) for each in stored[:] if each["index"]])
    manifest = run / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"finished": true', '"finished": false'))
    return run


def test_readers_get_the_corrected_scores_and_the_stored_ones(first_worlds):
    rows, stored = load_records(first_worlds), records(first_worlds)
    first = {row["level"]: row for row in rows}
    assert {level: row["score"] for level, row in first.items()} == pytest.approx(EARNED, abs=1e-4)
    assert [level for level, row in first.items() if "regraded_from" in row] == [1, 2, 3, 4]
    for row, record in zip(rows, stored, strict=True):
        assert row.get("regraded_from", row["score"]) == record["score"]
        assert (row["actions"], row["outcomes"]) == (record["actions"], record["outcomes"])


def test_verify_says_what_was_regraded(first_worlds, capsys):
    assert abio("verify", first_worlds) == 0
    said = capsys.readouterr().out
    assert "4 records of an older version were regraded" in said and "0.072 is now 1.000" in said
    assert "The other 4 records match" in said and "edited" not in said


def test_a_resumed_run_prints_the_corrected_scores(first_worlds, capsys):
    manifest = json.loads((first_worlds / "manifest.json").read_text())
    manifest["spec"] |= {"trials": 1, "agents": [{"name": "writer", "builtin": "idle"}]}
    (first_worlds / "manifest.json").write_text(json.dumps(manifest))
    options = ["--agent", "writer=idle", "--trials", 1, "--out", first_worlds]
    assert abio("run", "frontier-v0", *options) == 0
    means = re.findall(r"-v0 +(\d) +writer +1 +(\d\.\d+)", capsys.readouterr().out)
    assert {int(level): float(mean) for level, mean in means} == EARNED


def test_a_reader_that_does_not_regrade_gets_no_pass(first_worlds):
    assert verify(Run(first_worlds)).mismatches == 4


def test_a_models_run_still_follows_from_its_replies():
    """It sent bullets and then a numbered list, and in another trial an unknown field."""
    assert abio("verify", FIXTURES / "misread-model-run") == 0


@pytest.fixture
def inflated(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    rewrite(run, lambda stored: [record.update(score=1.0) for record in stored])
    return run


def test_an_edited_score_ranks_as_its_actions_earn(inflated, tmp_path):
    assert abio("leaderboard", inflated, "--out", tmp_path / "board") == 0
    (row,) = csv.DictReader((tmp_path / "board/leaderboard.csv").read_text().splitlines())
    assert float(row["mean"]) == pytest.approx(np.sum([*EARNED.values()]) / 48, abs=1e-3)


@pytest.mark.parametrize(
    ("fixture", "fields", "problem"),
    [
        ("theorize-run", {"score": 0.99, "package_version": "0.3.0"}, "its score is 0.99"),
        ("theorize-run", {"terminal_reason": "error", "score": 1}, "a failed trial scores 0"),
        ("theorize-run", {"outcomes": []}, "other outcomes"),
        ("theorize-run", {"actions": []}, "do not end the episode"),
        ("lab-run", {"score": 0.99}, "its score is 0.99"),
        ("lab-run", {"score": 0.99, "env_id": "abio/Theorize-v0"}, "not this trial's id"),
    ],
)
def test_no_other_edit_is_excused(fixture, fields, problem, tmp_path):
    run = shutil.copytree(FIXTURES / fixture, tmp_path / "run")
    rewrite(run, lambda stored: stored[0].update(fields))
    assert problem in verify(regrade(Run(run))).problems[0]


def test_the_report_shows_the_corrected_scores(first_worlds, capsys):
    assert abio("report", first_worlds) == 0
    assert "4 records of an older version were regraded" in capsys.readouterr().out
    rows = csv.DictReader((first_worlds / "cells.csv").read_text().splitlines())
    assert [float(row["mean"]) for row in rows] == pytest.approx([*EARNED.values()], abs=1e-4)
