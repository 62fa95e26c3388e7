"""Write docs/tasks/ from each task's docstring and dials: `make docs`."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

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


class Dial(NamedTuple):
    name: str
    allowed: str
    meaning: str

    def row(self, *default: str) -> list[str]:
        return [f"`{self.name}`", *default, self.allowed, self.meaning]


def pages() -> dict[str, str]:
    tasks = [t for t in all_tasks().values() if t.function.__module__.startswith("abio_env.")]
    tasks = [t for t in tasks if t.is_newest]
    uses = Counter(dial for task in tasks for dial in own_dials(task))
    shared = sorted(dial for dial, count in uses.items() if count > 1)
    parts = {"README": index(tasks), "dials": common_dials(shared)}
    parts |= {task.name: page(task, shared) for task in tasks}
    return {f"{name}.md": "\n\n".join([NOTICE, *part]) + "\n" for name, part in parts.items()}


def index(tasks: Sequence[Task]) -> Iterator[str]:
    yield "# Tasks"
    rows = [[link(t), t.summary, scoring(t)] for t in tasks]
    yield table(["Task", "Question", "Scored on"], rows)
    yield wrapped(
        "`abio play TASK` shows a task's brief. `abio list TASK` describes any "
        "[version](../lab.md#versions) with all of its dials, as in `abio list diagnose-v0`. "
        "[Certification](../certify.md) gives the baselines' scores, and you can "
        "[add a task](../adding-a-task.md) from your own package."
    )


def common_dials(shared: Iterable[Dial]) -> Iterator[str]:
    yield "# Dials"
    yield wrapped(
        "Give a dial as a keyword argument of `gym.make`, under `dials:` or `axes:` in a spec, or "
        "as `--dial name=value`. A task's page has its own defaults. Where it gives three, they "
        "are for easy, medium and hard."
    )
    yield "## Of every task"
    defaults = Dials().model_dump(mode="json")
    rows = [dial.row(literal(defaults[dial.name])) for dial in dials_of(Dials)]
    yield table(["Dial", "Default", "Values", "Meaning"], rows)
    yield "## Of several tasks"
    yield table(["Dial", "Values", "Meaning"], [dial.row() for dial in shared])


def page(task: Task, shared: Sequence[Dial]) -> Iterator[str]:
    yield f"# {task.label}"
    yield task.doc
    presets = [task.configure(difficulty=d).dials.model_dump(mode="json") for d in DIFFICULTIES]
    defaults = {name: by_difficulty([preset[name] for preset in presets]) for name in presets[0]}
    common = {name: literal(value) for name, value in Dials().model_dump(mode="json").items()}
    settings = [dial.name for dial in own_dials(task) if dial in shared]
    settings += [name for name in common if name != "difficulty" and defaults[name] != common[name]]
    versions = [t for t in all_tasks().values() if t.name == task.name]
    facts = {
        "Ids": [f"`{task.env_id(view)}`" for view in task.views],
        "Older": [f"`{t.label}` (`{t.env_id('typed')}`)" for t in versions if not t.is_newest],
        "Roles": [f"`{role}`" for role in task.configure().plan.roles],
        "[Dials](dials.md)": [f"`{name}` {defaults[name]}" for name in settings],
    }
    yield "\n".join(f"- {name}: {', '.join(items)}" for name, items in facts.items() if items)
    if rows := [dial.row(defaults[dial.name]) for dial in own_dials(task) if dial not in shared]:
        yield table(["Its own dial", "Default", "Values", "Meaning"], rows)


def link(task: Task) -> str:
    return f"[`{task.label}`]({task.name}.md)"


def scoring(task: Task) -> str:
    plan = task.configure().plan
    return plan.answer.scoring + (", less harm" if plan.protects else "")


def own_dials(task: Task) -> list[Dial]:
    return [dial for dial in dials_of(task.dials) if dial.name not in Dials.model_fields]


def dials_of(model: type[Dials]) -> Iterator[Dial]:
    for name, schema in model.model_json_schema()["properties"].items():
        allowed = []
        for option in schema.get("anyOf", [schema]):
            allowed += map(literal, option.get("enum", []))
            bounds = [(word, option[key]) for key, word in BOUNDS.items() if key in option]
            allowed += [f"{word} {bound:g}" for word, bound in bounds]
        yield Dial(name, ", ".join(allowed), schema.get("description", ""))


def by_difficulty(values: Sequence[Any]) -> str:
    shown = [literal(value) for value in values]
    return shown[0] if len(set(shown)) == 1 else "/".join(shown)


def literal(value: Any) -> str:
    if value in (None, "", []):
        return "unset"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value).strip('"')


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
