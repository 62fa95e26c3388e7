"""Freeze a suite's dials, measure any anchors, and write its file.

    python benchmarks/anchors.py core-v1 mini-v1

A released suite is never measured again. Give a changed one a new name in SUITES.
"""

import argparse
import tempfile
from pathlib import Path

import yaml

from abio_baselines import BLIND
from abio_env.yaml_file import YamlFile
from abio_harness.config.suites import FOLDER, Suite, describe_task, freeze_task
from abio_harness.scheduler.plan import make_plan
from abio_harness.scheduler.sweep import sweep
from abio_harness.storage.run_folder import Run
from abio_harness.tables.summary import Summary

DIALS = {"difficulty": "medium", "split": "test"}
ANCHOR_SEED = 1  # not the suites' public seed, so that no ranked world sets its own scale
CORE = [
    *("conflict", "delta", "diagnose", "discover", "identify_pathway"),
    *("intervene", "predict", "pressure", "pressure_w2", "reconstruct"),
]
CORE_1 = [f"{name}-v1" for name in sorted([*CORE, "commit_the_link", "describe_the_world"])]
MINI = ["diagnose", "predict", "intervene"]
CORE_0, MINI_0 = ([f"{name}-v0" for name in names] for names in (CORE, MINI))
MINI_1 = [f"{name}-v1" for name in MINI]
SUITES = {
    "core-v0": ("Every certified task but the controls, at medium difficulty.", CORE_0, 50),
    "mini-v0": ("A cheap first look: three tasks, ten worlds each.", MINI_0, 10),
    "core-v1": ("Version 1 of twelve tasks, each with a detection floor and a budget.", CORE_1, 50),
    "mini-v1": ("A cheap first look: three tasks of core-v1, ten worlds each.", MINI_1, 10),
}
# Suites with raw scores, for which nothing is played.
LADDERS = {
    "frontier-v0": {
        "description": "Invent the model of an open world, at levels 1 to 8. Scores are raw.",
        "tasks": ["theorize-v0"],
        "axes": {"level": list(range(1, 9))},
        "trials": 6,
    },
    "frontier-v1": {
        "description": "Find the laws and the unseen molecules of a world, at levels 1 to 8. "
        "Scores are raw.",
        "tasks": ["theorize-v1"],
        "axes": {"level": [1, 2, 3, 5, 8]},
        "trials": 8,
    },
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


def ladder(name: str) -> Suite:
    fields, dials = LADDERS[name], {"split": "test"}
    tasks = {task: freeze_task(task, dials, fields["axes"]) for task in fields["tasks"]}
    return Suite(name=name, dials=dials, seed=0, **fields | {"tasks": tasks})


def write(suite: Suite) -> None:
    fields = {"format": suite.format} | suite.model_dump(exclude_unset=True)
    text = yaml.safe_dump(fields, sort_keys=False, default_flow_style=None, width=96)
    (FOLDER / f"{suite.name}.yaml").write_text(f"# Written by benchmarks/anchors.py.\n{text}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES | LADDERS)
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    anchored = [name for name in options.suites if name in SUITES]
    needed = dict.fromkeys(task for name in anchored for task in SUITES[name][1])
    anchors = measure(list(needed), options.worlds, options.workers) if anchored else {}
    for name in options.suites:
        if name in LADDERS:
            write(ladder(name))
            continue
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
        write(suite)


if __name__ == "__main__":
    main()
