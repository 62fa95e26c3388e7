"""The bundled entries for coding agents, each a spec's entry for a `command`."""

from pathlib import Path
from typing import Any

from abio_env.names import letters
from abio_env.yaml_file import read_yaml

FOLDER = Path(__file__).parents[1] / "specs" / "programs"


def bundled_programs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def program_named(entry: dict[str, Any]) -> str | None:
    """The bundled program that an agent's entry names, as `builtin` or by its name alone."""
    name = entry.get("builtin") or (entry.keys() == {"name"} and entry["name"])
    known = bundled_programs() if isinstance(name, str) else ()
    return next((each for each in known if letters(each) == letters(str(name))), None)


def with_bundled_program(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry written out in full, so that a run folder says exactly what was run."""
    if not (name := program_named(entry)):
        return entry
    bundled = dict(read_yaml(bundled_programs()[name]).data)
    del bundled["description"]
    providers, model = bundled.pop("providers"), str(entry.get("model"))
    if model.partition("/")[0] not in providers:
        choices = " or ".join(f"{provider}/NAME" for provider in providers)
        raise ValueError(
            f"{name} needs a model, {choices}: give --model, or {{builtin: {name}, model: ...}}"
        )
    own = {key: value for key, value in entry.items() if key != "builtin" and value is not None}
    return {"name": f"{name} with {model}"} | bundled | own
