"""`abio list`."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from pydantic import BaseModel

from abio_harness.common.terminal import print_table, say


def _first_line(text: str | None) -> str:
    return " ".join((text or "").strip().split("\n\n")[0].split())


def _documented(functions: Mapping[str, object]) -> list[list[str]]:
    return [[name, _first_line(inspect.getdoc(item))] for name, item in functions.items()]


def _described(files: Mapping[str, Path]) -> list[list[str]]:
    from abio_env.yaml_file import read_yaml

    return [
        [name, _first_line(read_yaml(path).data.get("description"))] for name, path in files.items()
    ]


def command(
    task: Annotated[str | None, typer.Argument(help="Describe this task's dials.")] = None,
) -> None:
    """Show the tasks, their dials, the agents and the bundled specs."""
    from abio_baselines import AGENTS
    from abio_env.tasks.dials import Dials
    from abio_env.tasks.registry import all_tasks
    from abio_harness.config.programs import bundled_programs
    from abio_harness.config.sources import bundled_specs
    from abio_harness.config.suites import bundled_suites
    from abio_harness.readouts import READOUTS

    if task:
        _describe(task)
        return
    tasks, specs, suites = all_tasks().values(), bundled_specs(), bundled_suites()
    shared = Dials.model_fields
    print_table(
        "Tasks",
        ["task", "question", "its own dials"],
        [
            [t.label, t.summary, ", ".join(d for d in t.dials.model_fields if d not in shared)]
            for t in tasks
            if t.is_newest
        ],
    )
    if older := [t.label for t in tasks if not t.is_newest]:
        say(f"\nA bare name means the newest version. Older ones: {', '.join(older)}.")
    say(f"\nEvery task also takes: {', '.join(shared)}.\n`abio list TASK` explains each dial.")
    say("A spec may also have `task: society`, for many agents on a grid.")
    print_table("Agents", ["agent", "what it does"], _documented(AGENTS))
    programs = _described(bundled_programs())
    print_table("Coding agents, each with a --model", ["agent", "what it is"], programs)
    print_table("Read-outs", ["readout", "what it shows"], _documented(READOUTS))
    print_table("Bundled specs, for `abio run NAME`", ["spec", "what it is"], _described(specs))
    # In order of name, so that the last of each family is its newest.
    newest = {name.rpartition("-v")[0]: name for name in suites}.values()
    rows = _described({name: suites[name] for name in newest})
    print_table("Suites, for `abio run NAME --agent AGENT`", ["suite", "what it is"], rows)
    say(f"\nOlder suites: {', '.join(name for name in suites if name not in newest)}.")


def _describe(name: str) -> None:
    from abio_env.tasks.registry import get_task
    from abio_harness.common.values import show

    dials: BaseModel
    if name.lower() in ("society", "society-v0", "society-v1"):
        from abio_harness.society.dials import read_study_dials

        dials = read_study_dials({})
    else:
        task = get_task(name)
        say(f"{task.label}: {task.summary}", "bold")
        say(task.doc.removeprefix(task.summary).strip())
        say(", ".join(task.env_id(view) for view in task.views))
        if not task.is_newest:
            say(f"This is version {task.version}. For new work, use {task.newest.label}.")
        dials = task.configure().dials
    defaults = dials.model_dump(mode="json")
    print_table(
        "Dials",
        ["dial", "default", "meaning"],
        [
            [dial, show(defaults[dial]), field.description or ""]
            for dial, field in type(dials).model_fields.items()
            if dial != "version"  # a spec names that in `task`
        ],
    )
