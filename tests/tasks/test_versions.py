"""Two versions of a task live side by side."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

import abio_env
from abio_env.tasks.registry import get_task, task_of
from support.slow import slow

TOY = """
import abio_env
from abio_env.chemistry import rng
from abio_env.tasks.plan import Grading, Plan

@abio_env.task(version={version}, medium={{"max_turns": 2}})
def toy() -> Plan:
    return Plan(
        question="Which?", grading=Grading.CHOICE, draft=draft_{version},
        molecules={pools}, reactions=0
    )

def draft_{version}(world):
    world.levels[:], world.species_terms.candidate = 1.0, True
    world.key[0] = rng.integer(world.secret, {pools})
"""
REFERENCE = """
from abio_baselines.scientist import Scientist, reference_for

@reference_for("{label}")
class Reference(Scientist):
    def is_certain(self):
        return True

    def answer(self):
        return self.names[{pools} - 1]
"""
SWEEP = """
import gymnasium as gym
from abio_harness.cli import main

for version, pools in enumerate((2, 5)):
    assert len(gym.make(f"abio/Toy-v{version}").reset(seed=0)[1]["brief"]["probes"]) == pools
assert main(["run", "spec.yaml", "--out", "run", "--workers", "1"]) == 0
assert main(["verify", "run"]) == 0
"""


@pytest.mark.parametrize("files", [slow(1), 2])
def test_each_id_has_its_own_worlds_and_runs_of_both_verify(tmp_path, files):
    # The newer comes first, since the order of registering must not matter.
    sources = [TOY.format(version=1, pools=5), TOY.format(version=0, pools=2)]
    modules = (
        {"toys": "".join(sources)}
        if files == 1
        else dict(zip(("new", "old"), sources, strict=True))
    )
    for name, source in modules.items():
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
    references = [REFERENCE.format(label="toy", pools=2), REFERENCE.format(label="toy-v1", pools=5)]
    (tmp_path / "solvers.py").write_text("".join(references))
    package = tmp_path / "toys-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
    points = "".join(f"{name} = {name}\n" for name in modules)
    (package / "entry_points.txt").write_text(
        f"[abio_env.tasks]\n{points}[abio_baselines.references]\ntoy = solvers\n"
    )
    (tmp_path / "spec.yaml").write_text("task: [toy-v0, Toy-V1]\nagents: reference\ntrials: 2")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "-c", "import abio_env" + SWEEP],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    records = map(json.loads, (tmp_path / "run/records.jsonl").read_text().splitlines())
    assert {(r["task"], r["env_id"], r["actions"][0]["answer"]) for r in records} == {
        ("toy-v0", "abio/Toy-v0", "m02"),
        ("toy-v1", "abio/Toy-v1", "m05"),
    }


def test_a_bare_name_means_the_newest_version():
    assert get_task("pressure") is get_task("Pressure-v1") is task_of("abio/Pressure-Flat-v1")[0]
    with pytest.raises(ValueError, match="no task 'pressure-v99'"):
        get_task("pressure-v99")


@pytest.mark.parametrize("version", [0, 7])
def test_a_built_in_task_takes_no_version_from_outside(version):
    def diagnose():
        raise AssertionError

    with pytest.raises(ValueError, match="already has a task named 'diagnose'"):
        abio_env.task(version=version)(diagnose)
