import re
import shutil
import sys

import pytest

from abio_harness.trials import records as record_files
from support.runs import abio, edit_manifest, records, rewrite, run_spec


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    run = run_spec(tmp_path_factory.mktemp("verify"), agents=["reference"], trials=4)
    rewrite(run, lambda stored: stored.sort(key=lambda record: -record["score"]))
    assert records(run)[0]["score"] == 1
    return run


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved run é")


def test_a_moved_run_verifies_within_the_tolerance(run, capsys):
    rewrite(run, lambda stored: stored[0].update(score=1 - 5e-5))
    assert abio("verify", run) == 0
    assert "All 4 records match" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda r: r[0].update(score=0.999), "trial .*its score is 0.999, the replay's 1"),
        (lambda r: r[0]["actions"][-1].update(answer=None), "score|ends as|do not end"),
        (lambda r: r[0]["actions"].pop(), "do not end the episode"),
        (lambda r: r[0]["actions"].append({"verb": "wait"}), "replay ends after"),
        (lambda r: r[0].update(terminal_reason="budget"), "ends as budget"),
        (lambda r: r[0].update(terminal_reason="error"), "a failed trial scores 0"),
        (lambda r: r[0].update(terminal_reason="uncounted", score=0), "ends as uncounted"),
        (lambda r: r[0].update(metrics=dict.fromkeys(r[0]["metrics"], -7.0)), "is -7.0"),
        (lambda r: r[0].update(world_seed=r[1]["world_seed"]), "world_seed"),
        (lambda r: r[0]["dials"].update(difficulty="easy"), "dials"),
        (lambda r: r[0].update(env_id="this:Trap-v0"), "not this trial's id"),
        (lambda r: r[0].update(index=9), "line 1: not a trial of this run"),
        (lambda r: r.append(r[0]), "line 5: duplicated"),
        (lambda r: r.pop(), "1 of its records have been removed"),
        (lambda r: r[1].update(score=float("nan")), "line 2: score"),
        (lambda r: r[1].update(format=2), "line 2: format 2 needs a newer"),
    ],
)
def test_an_edited_run_fails(run, capsys, change, problem):
    rewrite(run, change)
    assert abio("verify", run) == 1
    assert re.search(problem, capsys.readouterr().err)


def test_nothing_that_a_folder_names_is_imported(run, monkeypatch):
    (run / "named_by_the_folder.py").write_text("make = None")
    monkeypatch.syspath_prepend(run)
    entry = {"factory": "named_by_the_folder:make"}
    edit_manifest(run, lambda manifest: manifest["spec"]["agents"][0].update(entry))
    assert abio("verify", run) == abio("report", run) == 0
    rewrite(run, lambda stored: stored[0].update(env_id="named_by_the_folder:Env-v0"))
    assert (abio("verify", run), abio("report", run)) == (1, 0)
    assert "named_by_the_folder" not in sys.modules


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"{oops", "not valid JSON"),
        (b"[" * 9000, "not valid JSON"),
        (b" " * 20_000, "over the limit"),
    ],
    ids=["broken", "deep", "long"],
)
def test_a_bad_line_is_named(run, capsys, monkeypatch, line, problem):
    monkeypatch.setattr(record_files, "MAX_LINE_BYTES", 19_000)
    path = run / "records.jsonl"
    path.write_bytes(line + b"\n" + path.read_bytes())
    assert abio("report", run) == 2
    assert f"line 1: {problem}" in capsys.readouterr().err


def test_a_manifest_with_a_vast_grid_is_refused(run, capsys):
    edit_manifest(run, lambda manifest: manifest["spec"].update(trials=10**12))
    assert abio("verify", run) == 2
    assert "limit of 5,000,000 trials" in capsys.readouterr().err
