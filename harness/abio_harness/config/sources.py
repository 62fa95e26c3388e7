"""From what follows `abio run` to a spec's data: a file, or a bundled name, with its options."""

import dataclasses
import re
from pathlib import Path
from typing import Any

from abio_env.names import letters
from abio_env.tasks.registry import get_task
from abio_env.yaml_file import YamlFile, parse_yaml, read_yaml
from abio_harness.common.names import proper_name, typed_path
from abio_harness.config.programs import program_named
from abio_harness.config.spec import ContrastSpec
from abio_harness.config.suites import bundled_suites

BUNDLED = Path(__file__).parents[1] / "specs"
TRIALS_OF_A_TASK = 10  # when a task is named in place of a spec
COMMAND_LINE = 0  # the line of a value that an option gave, which no message names


def bundled_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def read_spec(name: str) -> tuple[YamlFile, Path]:
    """The file at `name`, or else the bundled spec, suite or task called that; and its folder."""
    path, source = Path(name), name
    if not path.exists() or path.is_dir():
        specs, suites = bundled_specs(), bundled_suites()
        try:
            source = proper_name(name, specs | suites, "file, bundled spec or suite")
        except ValueError as no_spec:
            return _spec_of_task(name, no_spec), Path.cwd()
        if source in suites:
            return YamlFile(source, {"name": source, "suite": source}), Path.cwd()
        path = specs[source]
    file = read_yaml(path)
    data = {"name": path.stem} | file.data if isinstance(file.data, dict) else file.data
    return YamlFile(source, data, file.lines), path.parent


def _spec_of_task(name: str, no_spec: ValueError) -> YamlFile:
    try:
        found = get_task(name)
    except ValueError as no_task:
        raise ValueError(f"{no_spec}. There is also {no_task}") from None
    # A bare name stays bare, so that a run that has begun keeps its version.
    task = found.name if letters(name) == letters(found.name) else found.label
    keys = {"name": task, "task": task, "agents": ["reference"], "trials": TRIALS_OF_A_TASK}
    return YamlFile(task, keys)


def default_folder(file: YamlFile) -> Path:
    name = file.data["name"] if isinstance(file.data, dict) else ""
    return Path("runs", re.sub(r"[^\w.-]+", "-", str(name)).strip(".-") or "run")


def overridden(file: YamlFile, dials: dict[str, Any], **keys: Any) -> YamlFile:
    """The spec with the command line's values in place of its own.

    A dial that was an axis becomes its one level. A contrast that names an agent who no longer
    plays is dropped.
    """
    if not isinstance(file.data, dict):
        return file
    keys = {key: value for key, value in keys.items() if value is not None}
    lines = {key: line for key, line in file.lines.items() if not key or key[0] not in keys}
    data = file.data | keys
    for dial, value in dials.items():
        varied = isinstance(data.get("axes"), dict) and dial in data["axes"]
        group, setting = ("axes", [value]) if varied else ("dials", value)
        if isinstance(own := data.get(group) or {}, dict):
            data[group], lines[group, dial] = own | {dial: setting}, COMMAND_LINE
    if "agents" in keys:
        playing = [entry.get("name") or entry.get("model") for entry in keys["agents"]]
        if any(name not in playing for name in _agents_in(data.get("contrast"))):
            del data["contrast"]
    return dataclasses.replace(file, data=data, lines=lines)


def _agents_in(contrast: Any) -> list[Any]:
    try:
        checked = ContrastSpec.model_validate(contrast)
    except ValueError:  # There is none, or the plan will say what is wrong with it.
        return []
    return [level for axis, level in checked.named_levels if axis == "agent"]


def agent_entry(text: str) -> dict[str, Any]:
    """A spec's entry for `--agent [NAME=]AGENT`; paths are relative to the working folder."""
    if text.startswith("{"):
        return _with_absolute_paths(dict(parse_yaml(text, "--agent").data))
    name, equals, agent = text.partition("=")
    if not equals or Path(text).exists():
        name, agent = "", text
    target, _, view = agent.rpartition("@")
    if view.lower() in ("typed", "flat", "graph", "text") and target:
        return agent_entry(f"{name}={target}" if name else target) | {"view": view}
    path = Path(agent).expanduser()
    module, _, function = agent.rpartition(":")
    if path.suffix == ".zip" or (path.is_dir() and any(path.glob("**/*.zip"))):
        return {"name": name or path.resolve().stem, "checkpoint": str(path.resolve())}
    if module.endswith(".py"):
        factory = f"{Path(module).expanduser().resolve()}:{function}"
        return {"name": name or Path(module).stem, "factory": factory}
    if path.suffix == ".py":
        raise ValueError(f"--agent {agent}: name its factory too, as in {agent}:make")
    if agent.startswith((".", "/", "~")) or agent.endswith("/") or ("/" in agent and path.exists()):
        raise ValueError(f"--agent {agent}: there is no checkpoint there")
    if "/" in agent:
        return {"name": name or agent, "model": agent}
    if module:
        return {"name": name or agent, "factory": agent}
    return {"name": name, "builtin": agent} if name else {"name": agent}


def _with_absolute_paths(entry: dict[str, Any]) -> dict[str, Any]:
    for key in ("files", "mounts"):
        if given := entry.get(key):
            paths = given if isinstance(given, list) else [given]
            entry[key] = [str(typed_path(Path.cwd(), str(path))) for path in paths]
    return entry


def with_model(entries: list[dict[str, Any]], model: str) -> list[dict[str, Any]]:
    """The entries of `--agent`, with `--model` given to each program or factory that has none."""

    def completed(entry: dict[str, Any]) -> dict[str, Any]:
        if program := program_named(entry):
            own = entry if "builtin" in entry else {}
            return {"model": model} | own | {"builtin": program}
        return {"model": model} | entry if entry.keys() & {"command", "factory"} else entry

    if (given := list(map(completed, entries))) == entries:
        raise ValueError("--model is for an --agent that is a program or a factory, and has none")
    return given
