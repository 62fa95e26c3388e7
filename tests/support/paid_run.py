"""A spec and its run folder, driven through the command line."""

import json
import subprocess
import sys

import gymnasium as gym

from abio_env.tasks.registry import get_task, short_label
from abio_harness.cli import main
from abio_harness.paid.ledger import Bill
from abio_harness.trials.grid import derive_seed


class PaidRun:
    def __init__(self, home, *agents, turns=4, dials=None, **keys):
        home.mkdir(exist_ok=True)
        self.file, self.folder = home / "spec.yaml", home / "run"
        self.spec = {"task": "diagnose-v0", "agents": agents, "trials": 1, "cost_ceiling_usd": 100}
        self.spec |= {"dials": ({"max_turns": turns} if turns else {}) | (dials or {})} | keys

    def _arguments(self, options):
        self.file.write_text(json.dumps(self.spec))
        return ["run", str(self.file), "--out", str(self.folder), *options]

    def run(self, *options):
        return main(self._arguments(options))

    def start(self, *options):
        command = [sys.executable, "-m", "abio_harness", *self._arguments(options)]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def verify(self):
        return main(["verify", str(self.folder)])

    def record(self):
        """Run a spec of one trial."""
        assert self.run() == 0
        (record,) = self.records
        return record

    def first_env(self):
        """The first trial's world, reset."""
        task = self.spec["task"]
        env = gym.make(get_task(task).env_id("text"), split="test", **self.spec["dials"])
        env.reset(seed=derive_seed("world", 0, short_label(get_task(task).label), 0, {}))
        return env

    @property
    def records(self):
        lines = (self.folder / "records.jsonl").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]

    @property
    def charged(self):
        return Bill(self.folder / "ledger.jsonl").total
