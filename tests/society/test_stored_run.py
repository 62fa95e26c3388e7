"""A society's run folder from the first release, which every later one must open."""

import shutil
from pathlib import Path

from abio_harness import load_records
from support.runs import abio

STORED = Path(__file__).parents[1] / "fixtures/society-run"


def test_a_stored_society_verifies_and_reports(tmp_path):
    run = shutil.copytree(STORED, tmp_path / "run")
    assert abio("verify", run) == abio("report", run) == 0
    assert [row["agent"] for row in load_records(run)] == ["oracle", "scripted"]
