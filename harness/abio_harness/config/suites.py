"""The standard suites: frozen tasks and dials, and any anchors that scale each task's score."""

import itertools
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from abio_env.tasks.registry import get_task, unversioned
from abio_env.yaml_file import Key, YamlFile, read_yaml
from abio_harness.common.names import proper_name
from abio_harness.common.values import describe, show
from abio_harness.config.spec import LAWS, Part

FOLDER = Path(__file__).parents[1] / "specs" / "suites"
FROZEN_KEYS = ("task", "dials", "axes", "unmatched", "trials")


class SuiteTask(Part):
    """One task of a suite. With the default anchors, 0 and 1, its scores are left as they are."""

    id: str
    best_blind: str | None = None
    blind: float = 0.0  # that agent's mean score, which is 0 on the board
    reference: float = 1.0  # 1 on the board
    dials: dict[str, Any]  # every dial's value when the suite was made, at its first level
    levels: list[dict[str, Any]] = Field([{}])  # what each level changes in those


class Ladder(NamedTuple):
    dial: str
    levels: list[int | float]


class Suite(Part):
    format: Literal[1] = 1
    name: str
    description: str
    dials: dict[str, Any]
    axes: dict[str, list[int | float]] = Field({}, max_length=1)  # its ladder
    trials: int
    seed: int
    anchor_worlds: int | None = None  # none: scores are raw
    tasks: dict[str, SuiteTask]

    @model_validator(mode="after")
    def _climbs(self) -> Self:
        for levels in self.axes.values():
            if len(levels) < 2 or any(a >= b for a, b in itertools.pairwise(levels)):
                raise ValueError("axes: give two levels or more, in rising order")
        return self

    @property
    def ladder(self) -> Ladder | None:
        return next((Ladder(*axis) for axis in self.axes.items()), None)

    def frozen(self) -> dict[str, Any]:
        """What the spec of a run on this suite says.

        Each level has worlds of its own, since the board's intervals take them as independent.
        """
        values = [list(self.tasks), self.dials, self.axes, list(self.axes), self.trials]
        return dict(zip(FROZEN_KEYS, values, strict=True))

    def check_installed(self) -> None:
        """Refuse if a task is no longer the one that the suite was made with."""
        for name, frozen in self.tasks.items():
            for condition, changes in zip(conditions(self.axes), frozen.levels, strict=True):
                now = describe_task(name, self.dials | condition)
                then = {"id": frozen.id, **frozen.dials, **changes}
                for key, value in {"id": now["id"], **now["dials"]}.items():
                    if then.get(key, value) != value:
                        where = f" for {describe(condition)}" if condition else ""
                        raise ValueError(
                            f"{self.name} froze {name}'s {key} at {show(then[key])}{where}, "
                            f"but here it is {show(value)}"
                        )


def conditions(axes: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, levels, strict=True)) for levels in itertools.product(*axes.values())]


def freeze_task(name: str, dials: dict[str, Any], axes: dict[str, list[Any]]) -> SuiteTask:
    """A task as installed, at each level, with no anchors."""
    each = [describe_task(name, dials | condition) for condition in conditions(axes)]
    first = each[0]["dials"]
    levels = [{k: v for k, v in level["dials"].items() if v != first[k]} for level in each]
    return SuiteTask(id=each[0]["id"], dials=first, levels=levels)


def describe_task(name: str, dials: dict[str, Any]) -> dict[str, Any]:
    """A task's id and all of its dials, as installed."""
    task = get_task(name)
    return {
        "id": task.env_id("typed"),
        "dials": task.configure(**dials).dials.model_dump(mode="json"),
    }


def bundled_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def load_suite(name: str) -> Suite:
    suites = bundled_suites()
    suite = read_yaml(suites[proper_name(name, suites, "suite")]).validate(Suite)
    suite.check_installed()
    return suite


def expand_suite(file: YamlFile) -> tuple[YamlFile, str | None]:
    """A spec that says `suite: NAME` written out in full, and that suite's name.

    It may choose among the suite's tasks and levels, play more or fewer of their worlds, and add
    a keeper's own laws.
    """
    if not isinstance(file.data, dict) or "suite" not in file.data:
        return file, None
    data = dict(file.data)
    try:
        suite = load_suite(str(data.pop("suite")))
    except ValueError as error:
        raise file.error(("suite",), str(error)) from None
    chosen = suite.frozen() | {"axes": dict(suite.axes)}
    for key in FROZEN_KEYS:
        if (given := data.get(key)) in (None, {}, []):
            continue
        if key == "trials":
            chosen[key] = given
        elif key == "task":
            names = {unversioned(task): task for task in suite.tasks}
            chosen[key] = _part(file, (key,), given, names | {task: task for task in suite.tasks})
        else:
            for dial in given if isinstance(given, dict) else [None]:
                where = (key, dial) if dial else (key,)
                if key == "dials" and dial == LAWS:
                    chosen[key] = chosen[key] | {LAWS: given[LAWS]}
                    continue
                if dial not in suite.axes:
                    raise file.error(where, f"{suite.name} is frozen, so this cannot be set")
                levels = {show(level): level for level in suite.axes[dial]}
                chosen["axes"][dial] = _part(file, where, given[dial], levels)
    if "agents" not in data:
        raise file.error((), "say who plays, as in --agent reference")
    data = {"description": suite.description, "seed": suite.seed} | data | chosen
    return YamlFile(file.source, data, file.lines), suite.name


def _part(file: YamlFile, where: Key, given: Any, offered: dict[str, Any]) -> list[Any]:
    """Those of a suite's tasks or levels that are named, in the suite's order."""
    try:
        names = given if isinstance(given, list) else [given]
        named = [offered[proper_name(show(name), offered, "part of the suite")] for name in names]
    except ValueError as error:
        raise file.error(where, str(error)) from None
    return [each for each in dict.fromkeys(offered.values()) if each in named]
