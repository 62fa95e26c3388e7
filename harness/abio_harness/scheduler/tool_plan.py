"""The plan of a run whose one agent plays from outside."""

import dataclasses
from pathlib import Path
from typing import Any, Literal

from abio_harness.common.terminal import warn
from abio_harness.config.sources import overridden, read_spec
from abio_harness.config.spec import AgentSpec, Spec
from abio_harness.config.suites import expand_suite
from abio_harness.scheduler.kinds import require_lab
from abio_harness.scheduler.plan import Plan, check_fit_tool, make_plan
from abio_harness.storage.run_folder import Manifest
from abio_harness.trials.grid import Grid

Route = Literal["mcp", "inspect", "harbor"]


def make_tool_plan(
    source: str,
    name: str,
    through: Route,
    dials: dict[str, Any],
    folder: Path | None = None,
    fits: int = 0,
    **keys: Any,
) -> Plan:
    """Check a spec, suite or task as `abio run` would, with `name` as its only agent.

    `folder` may hold a run to resume, `fits` is as in LabTools, and `keys` replace the spec's own.
    """
    file, home = read_spec(source)
    # A built-in agent stands in while each cell is drafted. An error is always recorded, since
    # stopping for one would cost the other players their open episodes.
    stand_in = {"name": name, "builtin": "idle"}
    file = overridden(file, dials, agents=[stand_in], on_error="record", **keys)
    file, suite = expand_suite(file)
    require_lab(file.validate(Spec).task[0])
    plan = make_plan(file, home, suite, folder)
    if plan.manifest.spec.probes:
        warn("The spec's probes are not asked: an outside agent has no way to answer them.")
    if fits:
        check_fit_tool(plan.grid)
    manifest = played_by(plan.manifest, name, through, fits)
    return dataclasses.replace(plan, manifest=manifest, grid=Grid(manifest.spec, plan.grid.places))


def played_by(manifest: Manifest, name: str, through: Route, fits: int = 0) -> Manifest:
    """The same run with one outside agent."""
    agents = [AgentSpec(name=name, played_through=through, kwargs={"fits": fits} if fits else {})]
    # Nothing holds such an agent to these, so a board must not rank it with agents that were.
    changes = {"agents": agents, "trial_cpu_seconds": None, "trial_cost_usd": None}
    changes["team"] = None  # It plays alone.
    return manifest.model_copy(update={"spec": manifest.spec.model_copy(update=changes)})
