"""A command's trial, played in this process."""

import shutil

import pytest

from abio_harness.command_trial.trial import play
from abio_harness.config.sources import read_spec
from abio_harness.scheduler.plan import make_plan
from support.runs import write_spec

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
COMMIT = """lab act '{"verb": "commit", "answer": null}'"""


def planned(home, agent, **keys):
    agent = {"name": "coder"} | ({"command": agent} if isinstance(agent, str) else agent)
    spec = write_spec(home, **{"agents": [agent], "trials": 1, "trial_timeout": 300} | keys)
    return make_plan(*read_spec(str(spec)), folder=home / "run")


def played(home, agent, **keys):
    plan = planned(home, agent, **keys)
    return play(plan.grid.trial(0), plan.manifest.factories["coder"])
