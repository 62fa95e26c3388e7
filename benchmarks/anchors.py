"""Measure a suite's anchors and write its file: python benchmarks/anchors.py core-v0 mini-v0

A released suite is never measured again. Give a changed one a new name in SUITES.
"""

import argparse
import tempfile
from pathlib import Path

import yaml

from abio_baselines import BLIND
from abio_env.tasks.registry import all_tasks
from abio_env.yaml_file import YamlFile
from abio_harness.asking.suites import FOLDER, Suite, describe_task
from abio_harness.running.plan import make_plan
from abio_harness.running.sweep import sweep
from abio_harness.storage.run_folder import Run
from abio_harness.tables.summary import Summary

DIALS = {"difficulty": "medium", "split": "test"}
ANCHOR_SEED = 1  # not the suites' public seed, so that no ranked world sets its own scale
COMPREHENSION_CONTROLS = ("commit_the_link", "describe_the_world")
CORE = [
    name
    for name, task in all_tasks().items()
    if not task.control and name not in COMPREHENSION_CONTROLS
]
MINI = ["diagnose", "predict", "intervene"]
SUITES = {
    "core-v0": ("Every certified task but the controls, at medium difficulty.", CORE, 50),
    "mini-v0": ("A cheap first look: three tasks, ten worlds each.", MINI, 10),
}


def measure(tasks: list[str], worlds: int, workers: int | None) -> dict[str, dict[str, object]]:
    agents = ["reference", *BLIND]
    spec = {"name": "anchors", "task": tasks, "agents": agents, "dials": DIALS, "trials": worlds}
    spec |= {"seed": ANCHOR_SEED, "on_error": "raise"}
    with tempfile.TemporaryDirectory() as folder:
        sweep(make_plan(YamlFile("anchors", spec), Path.cwd()), Path(folder), workers)
        means = Summary(Run(folder)).scores.mean(axis=1).reshape(len(tasks), -1).round(4)
    anchors = {}
    for task, (reference, *blind) in zip(tasks, means.tolist(), strict=True):
        best = agents[1 + blind.index(max(blind))]
        print(f"{task}: {best} {max(blind):.3f}, reference {reference:.3f}")
        if reference <= max(blind):
            raise SystemExit(f"{task} has no scale: its reference does not lead")
        anchors[task] = {"best_blind": best, "blind": max(blind), "reference": reference}
        anchors[task] |= describe_task(task, DIALS)
    return anchors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    needed = dict.fromkeys(task for name in options.suites for task in SUITES[name][1])
    anchors = measure(list(needed), options.worlds, options.workers)
    for name in options.suites:
        description, tasks, trials = SUITES[name]
        suite = Suite(
            name=name,
            description=description,
            dials=DIALS,
            trials=trials,
            seed=0,
            anchor_worlds=options.worlds,
            tasks={task: anchors[task] for task in tasks},
        )
        text = yaml.safe_dump(
            suite.model_dump(), sort_keys=False, default_flow_style=None, width=96
        )
        (FOLDER / f"{name}.yaml").write_text(f"# Written by benchmarks/anchors.py.\n{text}")


if __name__ == "__main__":
    main()
