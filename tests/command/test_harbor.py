"""A run as a Harbor dataset, and a job as a run."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from abio_harness.adapters.harbor import lab
from abio_harness.storage.run_folder import Run
from support.commands import needs_bubblewrap
from support.manual import ROOT
from support.outside_programs import installed
from support.runs import abio, records, run_spec

SEED = 2**100 + 12345
VALIDATE = """
import pathlib, sys
from harbor.models.task.task import Task
for folder in filter(pathlib.Path.is_dir, pathlib.Path(sys.argv[1]).iterdir()):
    print(Task(folder).config.environment.mcp_servers[0].url)
"""


@pytest.fixture
def dataset(tmp_path):
    run = run_spec(tmp_path, agents=["reference", "idle"], trials=2, seed=SEED)
    assert abio("harbor", run, "--out", tmp_path / "dataset") == 0
    return tmp_path / "dataset"


def attempt(task, folder, monkeypatch, actions, **result):
    """Leave what Harbor would for one trial."""
    (folder / "verifier").mkdir(parents=True)
    monkeypatch.setattr(lab, "JOURNAL", folder / "calls.jsonl")
    monkeypatch.setattr(lab, "LOGS", folder / "verifier")
    position = int((task / "tests/test.sh").read_text().split()[-1])
    sidecar = lab._lab(Run(task / "environment/sidecar/run"), position)
    sidecar.call(None, "run", {"actions": actions})
    lab.verify(Run(task / "tests/run"), position)
    times = {
        "started_at": f"2027-01-01T00:00:0{folder.name}Z",
        "finished_at": "2027-01-01T00:01:00Z",
    }
    agent = {"name": "codex", "model_info": {"name": "gpt"}}
    result = {"agent_info": agent, "agent_execution": times} | result
    (folder / "result.json").write_text(json.dumps(result))
    return json.loads((folder / "verifier/reward.json").read_text())["reward"]


def test_the_seed_is_only_in_the_sidecar_and_the_verifier(dataset):
    task = dataset / "diagnose-v0-0000"
    holders = [p for p in task.rglob("*") if p.is_file() and str(SEED) in p.read_text()]
    assert {str(path.parent.relative_to(task)) for path in holders} == {
        "environment/sidecar/run", "tests/run"
    }  # fmt: skip
    assert tomllib.loads((task / "task.toml").read_text())["agent"]["timeout_sec"] == 3600
    assert abio("harbor", dataset.parent / "run", "--out", dataset) == 2


def test_a_job_is_imported_with_its_attempts_as_repeats(dataset, tmp_path, monkeypatch, capsys):
    first, second = sorted(filter(Path.is_dir, dataset.iterdir()))
    oracle = list(map(json.loads, (first / "solution/actions.jsonl").read_text().splitlines()))
    usage = {"n_input_tokens": 100, "n_output_tokens": 20, "cost_usd": 0.25}
    late = {"exception_type": "AgentTimeoutError", "exception_message": "timed out"}
    job, run, waits = tmp_path / "job", tmp_path / "imported", [{"verb": "wait"}]
    reward = attempt(first, job / "0", monkeypatch, oracle, agent_result=usage)
    assert reward == records(tmp_path / "run")[0]["score"] > 0
    assert attempt(first, job / "1", monkeypatch, waits) == 0
    attempt(second, job / "2", monkeypatch, waits, exception_info=late)
    assert abio("import", job, "--out", run) == abio("verify", run) == 0
    won, again, lost = records(run)
    assert (again["world_seed"], again["repeat"], again["score"]) == (won["world_seed"], 1, 0)
    assert (won["agent"], won["score"], won["cost_usd"]) == ("codex with gpt", reward, 0.25)
    assert (won["usage"], won["seconds"], won["sealed"]) == ({"tokens": 120}, 60, False)
    assert lost["terminal_reason"] == "out_of_time" and len(lost["actions"]) == 1
    attempt(second, job / "3", monkeypatch, waits, agent_info={"name": "other"})
    assert abio("import", job, "--out", tmp_path / "mixed") == 2
    (job / "3/result.json").write_text("{")
    assert abio("import", job, "--out", tmp_path / "mixed") == 2
    said = capsys.readouterr().err
    assert "mixes agents" in said and "result.json: invalid JSON" in said


@pytest.mark.slow
@needs_bubblewrap
@pytest.mark.skipif(
    sys.version_info < (3, 12) and "ABIO_TEST_PROGRAMS" not in os.environ,
    reason="Harbor needs Python 3.12",
)
def test_harbor_validates_the_dataset_and_runs_the_oracle(dataset, tmp_path, tmp_path_factory):
    programs = installed("harbor", tmp_path_factory)
    shared = ["/usr", "/bin", "/lib", "/lib64", "/etc", "/tmp", sys.prefix, sys.base_prefix, ROOT]
    variables = {key: os.environ[key] for key in ("NUMBA_CACHE_DIR",) if key in os.environ} | {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "PYTHONPATH": f"{ROOT / 'tests/support'}:{os.environ.get('PYTHONPATH', '')}",
        "SHARED_FOLDERS": json.dumps(list(map(str, shared))),
        "HOME": str(tmp_path),
        "TMPDIR": str(tmp_path),
        "HARBOR_TELEMETRY": "off",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }

    def offline(*words):
        command = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", *words]
        return subprocess.check_output(command, env=variables, cwd=tmp_path, text=True)

    assert offline(programs / "python", "-c", VALIDATE, dataset) == "http://lab:8765/mcp\n" * 2
    options = ["--agent", "oracle", "--env", "harbor_containers:Folders", "--job-name", "job"]
    offline(programs / "harbor", "run", "--path", dataset / "diagnose-v0-0000", *options)
    (result,) = (json.loads(path.read_text()) for path in tmp_path.glob("jobs/job/*/result.json"))
    reference, run = records(tmp_path / "run")[0], tmp_path / "imported"
    assert result["exception_info"] is None
    assert result["verifier_result"]["rewards"] == {"reward": reference["score"]}
    assert abio("import", tmp_path / "jobs/job", "--out", run) == abio("verify", run) == 0
    (record,) = records(run)
    assert (record["agent"], record["actions"]) == ("oracle", reference["actions"])
