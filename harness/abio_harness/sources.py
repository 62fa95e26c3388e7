"""From what follows `abio run` to a spec's data: a file, or a bundled name, with its options."""

import dataclasses
import re
import secrets
from pathlib import Path
from typing import Any

from abio_env.yaml_file import YamlFile, did_you_mean, read_yaml
from abio_harness.run_folder import MANIFEST, read_manifest
from abio_harness.suites import bundled_suites

BUNDLED = Path(__file__).parent / "specs"
PRIVATE_FROM = 2**64  # a smaller seed can be found by search, so it is no secret


def bundled_specs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def read_spec(name: str) -> tuple[YamlFile, Path]:
    """The file at `name`, or else the bundled spec or suite called that; and its folder."""
    path, source = Path(name), name
    if not path.exists() or path.is_dir():
        source = name.lower().replace("_", "-")
        if source in bundled_suites():
            return YamlFile(source, {"name": source, "suite": source}), Path.cwd()
        bundled = {key.replace("_", "-"): path for key, path in bundled_specs().items()}
        if source not in bundled:
            hint = did_you_mean(name, bundled_specs() | bundled_suites())
            raise ValueError(f"{name}: no such file, bundled spec or suite{hint}")
        path = bundled[source]
    file = read_yaml(path)
    data = {"name": path.stem} | file.data if isinstance(file.data, dict) else file.data
    return YamlFile(source, data, file.lines), path.parent


def default_folder(file: YamlFile) -> Path:
    name = file.data["name"] if isinstance(file.data, dict) else ""
    return Path("runs", re.sub(r"[^\w.-]+", "-", str(name)).strip(".-") or "run")


def overridden(file: YamlFile, dials: dict[str, Any], **keys: Any) -> YamlFile:
    """The spec with the command line's values in place of its own, and no line to blame."""
    if not isinstance(file.data, dict):
        return file
    keys = {key: value for key, value in keys.items() if value is not None}
    lines = {key: line for key, line in file.lines.items() if not key or key[0] not in keys}
    if dials and isinstance(own := file.data.get("dials") or {}, dict):
        keys["dials"] = own | dials
    return dataclasses.replace(file, data=file.data | keys, lines=lines)


def agent_entry(text: str) -> dict[str, Any]:
    """A spec's entry for `--agent [NAME=]AGENT`; paths are relative to the working folder."""
    name, equals, agent = text.partition("=")
    if not equals or Path(text).exists():
        name, agent = "", text
    target, _, view = agent.rpartition("@")
    if view.lower() in ("typed", "flat", "text") and target:
        return agent_entry(f"{name}={target}" if name else target) | {"view": view}
    path = Path(agent).expanduser()
    module, _, function = agent.rpartition(":")
    if path.suffix == ".zip" or (path.is_dir() and any(path.glob("**/*.zip"))):
        return {"name": name or path.resolve().stem, "checkpoint": str(path.resolve())}
    if module.endswith(".py"):
        factory = f"{Path(module).expanduser().resolve()}:{function}"
        return {"name": name or Path(module).stem, "factory": factory}
    if agent.startswith((".", "/", "~")) or agent.endswith("/") or ("/" in agent and path.exists()):
        raise ValueError(f"--agent {agent}: there is no checkpoint there")
    if "/" in agent:
        return {"name": name or agent, "model": agent}
    if module:
        return {"name": name or agent, "factory": agent}
    return {"name": name, "builtin": agent} if name else {"name": agent}


def private_seed(folder: Path) -> int:
    """128 fresh bits, or the private seed of the run that is being resumed."""
    if (folder / MANIFEST).exists() and (seed := read_manifest(folder).spec.seed) >= PRIVATE_FROM:
        return seed
    return PRIVATE_FROM + secrets.randbelow(2**128 - PRIVATE_FROM)
