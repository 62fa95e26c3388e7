"""The table of tasks, from which their dials and Gymnasium ids are made."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, get_type_hints, overload

import gymnasium
from pydantic import Field, create_model

from abio_env.names import did_you_mean, letters
from abio_env.tasks.dials import DialError, Dials, validate
from abio_env.tasks.imported import published
from abio_env.tasks.plan import Plan
from abio_env.tasks.setup import Setup

Preset = Mapping[str, Any]
Planner = Callable[..., Plan]

ID_SUFFIXES = {"typed": "", "flat": "-Flat", "graph": "-Graph", "text": "-Text"}
MIXED_IDS = ("abio/Mixed-Graph-v0", "abio/Mixed-Graph-v1")  # by version
_BATCHES = {
    "flat": "abio_wrappers.stacks:make_vector",
    "graph": "abio_wrappers.stacks:make_graph_vector",
}
_TYPED_BATCH = "abio_wrappers.stacks:make_typed_vector"
_TASKS: dict[tuple[str, int], "Task"] = {}
_BUILT_IN = "abio_env.tasks.builtin."
_VERSIONED = re.compile(r"(.+)-v(\d{1,6})", re.IGNORECASE)


@dataclass(frozen=True)
class Task:
    """A function under `@task`, with its difficulties."""

    function: Planner
    presets: Mapping[str, Preset]
    version: int
    control: bool  # poses no dilemma, so that only idling has to lose
    imported: Planner | None = None  # poses it on a published model
    views: tuple[str, ...] = tuple(ID_SUFFIXES)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def label(self) -> str:
        """What tables, manifests and records call it."""
        return f"{self.name}-v{self.version}"

    @property
    def is_built_in(self) -> bool:
        return self.function.__module__.startswith(_BUILT_IN)

    @property
    def newest(self) -> "Task":
        """The latest version of its name that is installed."""
        return _TASKS[self.name, _versions(self.name)[-1]]

    @property
    def is_newest(self) -> bool:
        return self.newest.version == self.version

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]

    @functools.cached_property
    def dials(self) -> type[Dials]:
        """The model of all its dials, with the defaults of `medium`."""
        hints = get_type_hints(self.function, include_extras=True)
        common = get_type_hints(Dials, include_extras=True)
        medium = {
            name: Field(value, validate_default=True)
            for name, value in self.presets["medium"].items()
        }
        fields: dict[str, Any] = {
            name: (common[name], medium[name]) for name in medium.keys() & common
        }
        for name, parameter in self._parameters.items():
            if name not in Dials.model_fields:
                fields[name] = (hints[name], medium.get(name, parameter.default))
            elif parameter.default is not parameter.empty:
                fields[name] = (common[name], medium.get(name, parameter.default))
        if self.imported:
            fields |= published.DIALS
        return create_model(f"{self.name}_dials", __base__=Dials, **fields)

    def env_id(self, view: str = "typed") -> str:
        if view not in self.views:
            raise ValueError(f"{self.label} has no {view} view, only {' and '.join(self.views)}")
        return f"abio/{self.name.title().replace('_', '')}{ID_SUFFIXES[view]}-v{self.version}"

    def configure(self, /, **values: Any) -> Setup:
        """Check the dials, and plan the task. Raises DialError."""
        difficulty = validate(self.dials, values).difficulty
        values = {**self.presets[difficulty], **values}
        dials = validate(self.dials, values)
        plan = self.function(**{name: getattr(dials, name) for name in self._parameters})
        plan = self._import(plan, dials) if self.imported else plan
        given = dials.model_dump(exclude_unset=True)
        if plan.defaults:
            dials = validate(self.dials, {**plan.defaults, **values})
        rebuild = functools.partial(_configure, self.label, given)
        return Setup(self.label, dials, plan, rebuild)

    def _import(self, generated: Plan, dials: Any) -> Plan:
        assert self.imported
        _, _, *shared = inspect.signature(self.imported).parameters
        own = self._parameters.keys() - {*shared, *Dials.model_fields}
        for name in sorted(own if dials.sbml else published.DIALS):
            usual = self.presets[dials.difficulty].get(name, self.dials.model_fields[name].default)
            if getattr(dials, name) != usual:
                need = "generated worlds, not `sbml`" if dials.sbml else "`sbml`"
                raise DialError(name, f"nothing would read it: it needs {need}")
        if dials.sbml is None:
            return generated
        model = published.publish(dials.sbml, dials.jitter, dials.turn_length, dials.max_turns)
        return self.imported(generated, model, *(getattr(dials, name) for name in shared))

    @functools.cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters


@overload
def task(function: Planner, /) -> Planner: ...
@overload
def task(
    *,
    easy: Preset | None = None,
    medium: Preset | None = None,
    hard: Preset | None = None,
    version: int = 0,
    control: bool = False,
    imported: Planner | None = None,
    views: tuple[str, ...] = tuple(ID_SUFFIXES),
) -> Callable[[Planner], Planner]: ...
def task(
    function: Planner | None = None,
    /,
    *,
    easy: Preset | None = None,
    medium: Preset | None = None,
    hard: Preset | None = None,
    version: int = 0,
    control: bool = False,
    imported: Planner | None = None,
    views: tuple[str, ...] = tuple(ID_SUFFIXES),
) -> Planner | Callable[[Planner], Planner]:
    """Register a function that returns a `Plan`, and give it an env id for each of `views`.

    Its typed parameters are its dials. One named after a common dial receives that dial's value.
    `medium` changes the defaults of any dials, and `easy` and `hard` change them from there.
    With `imported`, it takes the dial `sbml`: that function gets the usual plan, the published
    model and the dials that it names, and returns the plan to use. Each `version` of a name has
    ids of its own, and one function may be decorated once for each. A Flat id brings a Graph one.
    """

    def register(planner: Planner) -> Planner:
        presets = {"easy": easy or {}, "medium": medium or {}, "hard": hard or {}}
        offered = tuple(dict.fromkeys((*views, "graph"))) if "flat" in views else views
        entry = Task(planner, presets, version, control, imported, offered)
        _refuse_a_taken_name(entry)
        _TASKS[entry.name, version] = entry
        # A task with a Flat view is batched there, and the others in the typed view.
        batches = _BATCHES if "flat" in offered else {"typed": _TYPED_BATCH}
        for view in offered:
            gymnasium.registry.pop(entry.env_id(view), None)
            gymnasium.register(
                entry.env_id(view),
                entry_point=f"abio_wrappers.stacks:make_{view}",
                vector_entry_point=batches.get(view),
                kwargs={"task": entry.label},
            )
        return planner

    return register if function is None else register(function)


def all_tasks() -> dict[str, Task]:
    """Every version of every task, by label."""
    return {entry.label: entry for _, entry in sorted(_TASKS.items())}


def get_task(name: str) -> Task:
    """A task by `name-v0`, or the newest by `name`, however that is capitalised or hyphenated."""
    versioned = _VERSIONED.fullmatch(name)
    for known, version in sorted(_TASKS, reverse=True):
        if letters(known) == letters(name):
            return _TASKS[known, version]
        if versioned and (letters(known), version) == (letters(versioned[1]), int(versioned[2])):
            return _TASKS[known, version]
    names = all_tasks() if versioned else sorted({known for known, _ in _TASKS})
    raise ValueError(f"no task {name!r}{did_you_mean(name, names, or_list=True)}")


def unversioned(name: str) -> str:
    """A task's name without its version, in lower case."""
    versioned = _VERSIONED.fullmatch(name)
    return (versioned[1] if versioned else name).lower()


def stored_label(name: str) -> str:
    """The label of a task that a stored file names. Up to 0.2.0, version 0 had no suffix.

    A name stays bare if its package began at a later version, since its seeds come from it.
    """
    return name if _VERSIONED.fullmatch(name) or min(_versions(name), default=0) else f"{name}-v0"


def short_label(label: str) -> str:
    """A label as it enters seeds and file names, which are the same in every release."""
    return label.removesuffix("-v0")


def task_of(env_id: str) -> tuple[Task, str]:
    """The task and the view behind an id."""
    for entry in _TASKS.values():
        for view in entry.views:
            if entry.env_id(view) == env_id:
                return entry, view
    raise ValueError(f"no installed task has the id {env_id}")


def _versions(name: str) -> list[int]:
    return sorted(version for known, version in _TASKS if known == name)


def _refuse_a_taken_name(entry: Task) -> None:
    """A file may be run again. A built-in task gets its versions from this package alone."""
    for version in _versions(entry.name):
        other = _TASKS[entry.name, version]
        earlier, later = other.function, entry.function
        same_file = earlier.__code__.co_filename == later.__code__.co_filename
        intrudes = other.is_built_in and not entry.is_built_in
        if not same_file and (version == entry.version or intrudes):
            raise ValueError(f"{earlier.__module__} already has a task named {entry.name!r}")


def _configure(name: str, dials: dict[str, Any]) -> Setup:
    return get_task(name).configure(**dials)
