"""The standard suites: frozen tasks, dials and the two anchors that scale each task's score."""

from pathlib import Path
from typing import Any, Literal

from abio_env.tasks.registry import get_task
from abio_env.yaml_file import YamlFile, read_yaml
from abio_harness.asking.spec import Part
from abio_harness.common.names import proper_name
from abio_harness.common.values import show

FOLDER = Path(__file__).parents[1] / "specs" / "suites"
FROZEN_KEYS = ("task", "dials", "axes", "unmatched", "trials")


class SuiteTask(Part):
    id: str
    best_blind: str
    blind: float  # that agent's mean score, which is 0 on the board
    reference: float  # 1 on the board
    dials: dict[str, Any]  # every dial's value when the anchors were measured


class Suite(Part):
    format: Literal[1] = 1
    name: str
    description: str
    dials: dict[str, Any]
    trials: int
    seed: int
    anchor_worlds: int
    tasks: dict[str, SuiteTask]

    def frozen(self) -> dict[str, Any]:
        """What the spec of a run on this suite says."""
        values = [list(self.tasks), self.dials, {}, [], self.trials]
        return dict(zip(FROZEN_KEYS, values, strict=True))

    def check_installed(self) -> None:
        """Refuse if a task is no longer the one that the anchors were measured on."""
        for name, frozen in self.tasks.items():
            now = describe_task(name, self.dials)
            then = {"id": frozen.id, **frozen.dials}
            for key, value in {"id": now["id"], **now["dials"]}.items():
                if then.get(key, value) != value:
                    raise ValueError(
                        f"{self.name} froze {name}'s {key} at {show(then[key])}, "
                        f"but here it is {show(value)}"
                    )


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
    """A spec that says `suite: NAME` written out in full, and that suite's name."""
    if not isinstance(file.data, dict) or "suite" not in file.data:
        return file, None
    data = dict(file.data)
    try:
        suite = load_suite(str(data.pop("suite")))
    except ValueError as error:
        raise file.error(("suite",), str(error)) from None
    for key in FROZEN_KEYS:
        if (given := data.get(key)) not in (None, {}, []):
            where = (key, next(iter(given))) if isinstance(given, dict) else (key,)
            raise file.error(where, f"{suite.name} is frozen, so this cannot be set")
    if "agents" not in data:
        raise file.error((), "say who plays, as in --agent reference")
    data = {"description": suite.description, "seed": suite.seed} | data | suite.frozen()
    return YamlFile(file.source, data, file.lines), suite.name
