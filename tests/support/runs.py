"""Writing specs, running the command and reading what it stored."""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

import yaml

from abio_harness.cli import main
from abio_harness.trials.grid import derive_seed

ABIO = [sys.executable, "-m", "abio_harness"]
OUTSIDE_AGENTS = Path(__file__).with_name("outside_agents.py")


def outside(factory, name="mine", view="typed", **kwargs):
    """A spec's entry for an agent of outside_agents.py."""
    return {"name": name, "factory": f"{OUTSIDE_AGENTS}:{factory}", "view": view, "kwargs": kwargs}


def rough(factory, name="mine", **kwargs):
    """A spec's entry for an agent of rough_agents.py."""
    path = Path(__file__).with_name("rough_agents.py")
    return {"name": name, "factory": f"{path}:{factory}", "kwargs": kwargs}


def seed_of_trial(agent, index):
    """What that agent's context holds as `seed`."""
    return derive_seed("agent", agent, index) % 2**32


def write_spec(folder, **keys):
    spec = {"name": "test", "task": "diagnose-v0", "agents": ["random"], "trials": 3} | keys
    path = folder / "spec.yaml"
    path.write_text(yaml.safe_dump(spec, sort_keys=False))
    return path


def abio(*arguments):
    return main([str(argument) for argument in arguments])


def run_spec(folder, out="run", workers=1, **keys):
    assert abio("run", write_spec(folder, **keys), "--out", folder / out, "--workers", workers) == 0
    return folder / out


def start(*arguments, **options):
    return subprocess.Popen([*ABIO, *map(str, arguments)], stdout=subprocess.DEVNULL, **options)


def whole_lines(run):
    path = run / "records.jsonl"
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def records(run):
    return [json.loads(line) for line in whole_lines(run)]


def untimed(run):
    return [record | {"seconds": None, "cpu_seconds": None} for record in records(run)]


def rewrite(run, change):
    """Apply `change` to the list of records, in place."""
    stored = records(run)
    change(stored)
    (run / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in stored))


def edit_manifest(run, change):
    manifest = json.loads((run / "manifest.json").read_text())
    change(manifest)
    (run / "manifest.json").write_text(json.dumps(manifest))
    return manifest


def table(folder, name):
    with (folder / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return status.stdout.strip()[:1] not in ("", "Z")


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
