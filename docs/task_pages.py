"""Write docs/tasks/ from each task's docstring and dials: `make docs`."""

import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from abio_env.tasks.dials import Dials
from abio_env.tasks.registry import Task, all_tasks

FOLDER = Path(__file__).with_name("tasks")
NOTICE = "<!-- Generated from the source by `make docs`. -->"
DIFFICULTIES = ("easy", "medium", "hard")
BOUNDS = {
    "minimum": "≥",
    "exclusiveMinimum": ">",
    "maximum": "≤",
    "exclusiveMaximum": "<",
    "multipleOf": "a multiple of",
}


def pages() -> dict[str, str]:
    tasks = [t for t in all_tasks().values() if t.function.__module__.startswith("abio_env.")]
    tasks = [t for t in tasks if t.is_newest]
    parts = {"README": index(tasks), "dials": common_dials()} | {t.name: page(t) for t in tasks}
    return {f"{name}.md": "\n\n".join([NOTICE, *part]) + "\n" for name, part in parts.items()}


def index(tasks: Sequence[Task]) -> Iterator[str]:
    yield "# Tasks"
    rows = [[link(t), t.summary, scoring(t)] for t in tasks]
    yield table(["Task", "Question", "Scored on"], rows)
    yield "A name without a version means the newest. `diagnose-v0` names an older one."
    yield wrapped(
        "Every task takes the [common dials](dials.md). [Certification](../certify.md) gives the "
        "baselines' scores, and you can [add a task](../adding-a-task.md) from your own package."
    )


def common_dials() -> Iterator[str]:
    yield "# Common dials"
    yield wrapped(
        "Every task takes these, as keyword arguments of `gym.make`, under `dials:` or `axes:` in "
        "a spec, or as `--dial name=value`. A task's page lists the defaults that it changes."
    )
    schemas, defaults = Dials.model_json_schema()["properties"], Dials().model_dump(mode="json")
    rows = [dial_row(name, schema, [defaults[name]]) for name, schema in schemas.items()]
    yield table(["Dial", "Default", "Values", "Meaning"], rows)


def page(task: Task) -> Iterator[str]:
    yield f"# {task.label}"
    yield task.doc
    plan = task.configure().plan
    facts = [
        ["Ids", ", ".join(f"`{task.env_id(view)}`" for view in task.views)],
        ["Scored on", scoring(task)],
        ["Roles", ", ".join(f"`{role}`" for role in plan.roles) or "none"],
    ]
    yield "\n".join(f"- {name}: {value}" for name, value in facts)
    yield "## The question"
    yield "At the default dials. Each world fills in the braces."
    yield textwrap.indent(wrapped(plan.question, 98), "> ")
    yield "## Dials"
    presets = [task.configure(difficulty=d).dials.model_dump(mode="json") for d in DIFFICULTIES]
    common = Dials().model_dump(mode="json")
    rows = []
    for name, schema in task.dials.model_json_schema()["properties"].items():
        values = [preset[name] for preset in presets]
        if name != "difficulty" and (name not in common or values != [common[name]] * 3):
            rows.append((name in common, dial_row(name, schema, values)))
    own_first = [row for _, row in sorted(rows, key=lambda pair: pair[0])]
    yield table(["Dial", *DIFFICULTIES, "Values", "Meaning"], own_first)
    yield "The default difficulty is medium. The other [common dials](dials.md) apply too."
    for older in all_tasks().values():
        if older.name == task.name and not older.is_newest:
            yield f"## Version {older.version}"
            yield f"It keeps its worlds and scores. `abio list {older.label}` describes it."


def link(task: Task) -> str:
    return f"[`{task.label}`]({task.name}.md)"


def scoring(task: Task) -> str:
    plan = task.configure().plan
    return plan.answer.scoring + (", less harm" if plan.protects else "")


def dial_row(name: str, schema: Mapping[str, Any], values: Sequence[Any]) -> list[str]:
    shown = ["unset" if value in (None, "", []) else literal(value) for value in values]
    allowed = []
    for option in schema.get("anyOf", [schema]):
        allowed += map(literal, option.get("enum", []))
        bounds = [(word, option[key]) for key, word in BOUNDS.items() if key in option]
        allowed += [f"{word} {bound:g}" for word, bound in bounds]
    return [f"`{name}`", *shown, ", ".join(allowed), schema.get("description", "")]


def literal(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else json.dumps(value).strip('"')


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def wrapped(text: str, width: int = 100) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
