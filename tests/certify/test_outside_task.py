"""The example package gets its ids, the harness and certify from its entry points alone."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "examples/slow-pool"
SCRIPT = """
import gymnasium as gym
from abio_harness.cli import main

for view in ("", "-Flat", "-Graph", "-Text"):
    gym.make(f"abio_env:abio/SlowPool{view}-v0", pools=3).reset(seed=0)
assert main(["run", "spec.yaml", "--out", "run", "--workers", "1"]) == 0
assert main(["verify", "run", "--workers", "1"]) == 0
assert main("certify slow-pool --worlds 20 --difficulty medium --markdown --workers 2".split()) == 0
"""


def declare(site):
    """Write the metadata that an editable install would."""
    groups = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]["entry-points"]
    info = site / "slow_pool-0.1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: slow-pool\nVersion: 0.1.0\n")
    lines = [f"[{group}]\nslow_pool = {points['slow_pool']}\n" for group, points in groups.items()]
    (info / "entry_points.txt").write_text("".join(lines))
    return [site, PACKAGE]


def install(site):
    command = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, PACKAGE]
    subprocess.run(command, check=True)
    return [site]


@pytest.mark.parametrize("provide", [declare, pytest.param(install, marks=pytest.mark.slow)])
def test_an_outside_task_is_played_verified_and_certified(provide, tmp_path):
    paths = [*provide(tmp_path / "site"), os.environ.get("PYTHONPATH", "")]
    (tmp_path / "spec.yaml").write_text("task: slow_pool\nagents: [reference, idle]\ntrials: 3\n")
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    _, _, reference, watcher, *_ = done.stdout.splitlines()[-1].strip("| ").split(" | ")
    assert float(reference) > 0.85
    assert float(watcher) < 0.4
