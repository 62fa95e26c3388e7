"""A society's run folder from the first release, which every later one must open."""

import shutil
from pathlib import Path

from abio_harness import load_records
from abio_harness.society.dials import read_study_dials
from abio_harness.society.driver import Driver
from support.runs import abio, records
from support.studies import SMALL

STORED = Path(__file__).parents[1] / "fixtures/society-run"


def test_a_stored_society_verifies_and_reports(tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    assert abio("verify", run) == abio("report", run) == 0
    assert [row["agent"] for row in load_records(run)] == ["oracle", "scripted"]


def test_stored_replies_verify_as_they_were_read(tmp_path):
    # One reply has a trailing comma, and was refused. One is all thinking, and was played.
    run = shutil.copytree(STORED.with_name("society-model-run"), tmp_path / "run")
    assert abio("verify", run) == abio("report", run) == 0
    assert records(run)[0]["metrics"]["invalid_plans"] == 2


def test_a_persons_text_that_the_first_release_refused_replays_as_refused():
    played, replayed, today = (Driver(1, read_study_dials(SMALL)) for _ in range(3))
    loose = "{'verb': 'measure', 'op': 'inspect'}"
    played.order(0, "no action at all")
    entry = played.step()
    entry["actions"][0] = loose
    del entry["reader"]
    replayed.replay(entry)
    assert not replayed.world.outcome(0)["accepted"]
    today.order(0, loose)
    today.step()
    assert today.world.outcome(0)["accepted"]
