"""A served run with no transport in the way."""

from contextlib import contextmanager

from abio_harness.scheduler.tool_plan import make_tool_plan
from abio_harness.serving.run import ServedRun
from abio_harness.storage.store import open_store
from support.runs import records, write_spec
from support.tool_play import episode_in


def plan_in(folder, **keys):
    spec = write_spec(folder, **{"task": "diagnose-v0"} | keys)
    return make_tool_plan(str(spec), "mine", "mcp", {}, folder / "run")


@contextmanager
def served(folder, max_open=4, plan=None, **keys):
    """Leaving this without `close` is what a killed server does."""
    plan = plan or plan_in(folder, **keys)
    with open_store(folder / "run", plan.manifest, plan.grid.places) as store:
        yield ServedRun(store, max_open, idle_seconds=600)


def begin(run, leave=None):
    return episode_in(run.next_episode(leave))[0]


def endings(folder):
    return [(record["index"], record["terminal_reason"]) for record in records(folder / "run")]
