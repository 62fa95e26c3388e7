"""The package as a user gets it: from a wheel or a git URL, outside the checkout."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=clean, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, lambda _: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_the_demo_runs_from_an_install(source, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, with_pip=True)
    run(home / "bin/pip", "install", source(tmp_path))
    for demo, least in {"demo": 0.85, "demo-theorize": 0.5}.items():
        table = run(home / "bin/abio", "run", demo, "--out", demo, cwd=tmp_path)
        lines = (tmp_path / demo / "records.jsonl").read_text().splitlines()
        scores = [r["score"] for r in map(json.loads, lines) if r["agent"] == "reference"]
        assert "reference" in table
        assert sum(scores) / len(scores) > least
        run(home / "bin/abio", "verify", demo, cwd=tmp_path)
