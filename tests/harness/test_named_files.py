import json
import shutil

import pytest

from support.runs import abio, records, run_spec, write_spec

SPEC = {"dials": {"sbml": "mes modèles/world 1.xml"}, "agents": ["biggest"], "trials": 2}


@pytest.fixture
def home(tmp_path, capsys):
    """A folder with a model in it, which is not the working folder."""
    assert abio("export", "diagnose-v0", "--seed", 3) == 0
    model = tmp_path / "home" / SPEC["dials"]["sbml"]
    model.parent.mkdir(parents=True)
    model.write_text(capsys.readouterr().out)
    return tmp_path / "home"


def test_a_run_keeps_its_own_copy_and_verifies_elsewhere(home, tmp_path, capsys):
    run = shutil.move(run_spec(home, **SPEC), tmp_path / "elsewhere")
    shutil.rmtree(home)
    assert [record["error"] for record in records(run)] == [None, None]
    assert abio("verify", run) == abio("report", run) == 0

    (copy,) = (run / "files").iterdir()
    copy.write_text(copy.read_text() + "\n")
    assert abio("verify", run) == 1
    assert "missing or edited" in capsys.readouterr().err


def test_a_path_on_the_command_line_is_relative_to_the_working_folder(home, monkeypatch):
    monkeypatch.chdir(home)
    options = ["--agent", "idle", "--trials", 1, "--workers", 1]
    assert abio("run", "demo", "--dial", f"sbml={SPEC['dials']['sbml']}", *options) == 0
    (copy,) = (home / "runs/demo/files").iterdir()
    assert copy.read_text() == (home / SPEC["dials"]["sbml"]).read_text()


def test_a_folder_cannot_name_a_file_outside_itself(home, capsys):
    run = run_spec(home, **SPEC)
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["spec"]["dials"]["sbml"] = str(home / SPEC["dials"]["sbml"])
    (run / "manifest.json").write_text(json.dumps(manifest))
    assert abio("verify", run) == 1
    assert "keeps no copy of the sbml file" in capsys.readouterr().err


def test_a_changed_or_missing_file_is_refused(home, capsys):
    command = ["run", write_spec(home, **SPEC), "--out", run_spec(home, **SPEC)]
    model = home / SPEC["dials"]["sbml"]
    model.write_text(model.read_text() + "\n")
    assert abio(*command) == 2
    assert "the sbml file mes modèles/world 1.xml changed" in capsys.readouterr().err
    model.unlink()
    assert abio(*command) == 2
    assert "dials.sbml: there is no file" in capsys.readouterr().err
