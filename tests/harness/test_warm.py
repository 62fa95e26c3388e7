"""After `abio warm`, nothing waits for the compiler."""

import os
import subprocess

import pytest

from abio_env.tasks.registry import all_tasks
from support.runs import ABIO, write_spec


@pytest.mark.slow
def test_no_built_in_agent_compiles_after_it(tmp_path):
    cache = tmp_path / "cache"

    def compiled_after(*command):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        subprocess.run([*ABIO, *command], env=settings, cwd=tmp_path, check=True)
        return {file.name for file in cache.rglob("*.nbc")}

    warmed = compiled_after("warm")
    narrow = [label for label, task in all_tasks().items() if task.name != "theorize"]
    searches = [{"name": name, "kwargs": {"effort": 1}} for name in ("reference", "insider")]
    for out, tasks, agents in [
        ("narrow", narrow, ["reference", "random"]),
        ("theorize", ["theorize-v0", "theorize-v1"], [*searches, "linear", "random"]),
    ]:
        spec = write_spec(tmp_path, task=tasks, agents=agents, trials=1)
        assert compiled_after("run", spec, "--out", out, "--workers", "1") - warmed == set()
