"""Which specs continue the run in a folder, and which would mix two runs in it."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from abio_harness.common.values import canonical, show
from abio_harness.config.spec import AgentSpec, ModelSpec, Spec
from abio_harness.storage.run_folder import (
    MANIFEST,
    RECORDS,
    Manifest,
    place_records,
    read_manifest,
)
from abio_harness.trials.factory_sources import edited_modules

# How a model is reached, which an outage may force a user to change.
_ROUTE = {"base_url", "api_key_env", "timeout", "retry_deadline"}
# The keys of a spec that may change freely, and those that have a rule of their own.
_FREE = ("cost_ceiling_usd", "description", "trial_timeout")
_GUARDED = ("trials", "repeats", "axes", "seed")


def check_resumable(folder: Path, new: Manifest) -> bool:
    """Whether `folder` holds a run already. One that `new` does not continue is refused."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file: --out takes a folder")
    if not (folder / MANIFEST).exists():
        if (folder / RECORDS).exists():
            raise ValueError(f"{folder} holds records but no {MANIFEST}: choose another --out")
        return False
    old = read_manifest(folder)
    if changes := [*_changes(old, new), *_limit_passed(folder, old, new.spec.trial_timeout)]:
        raise ValueError(
            f"{folder} holds a different run: {'; '.join(changes)}. Only more trials, more levels,"
            " another ceiling or another trial_timeout continue a run: undo the change to resume"
            " it, or choose another --out to start afresh"
        )
    return True


def _limit_passed(folder: Path, old: Manifest, limit: float | None) -> Iterator[str]:
    """A board shows the time limit, so a run cannot take on one that a scored trial has passed."""
    if limit and limit < (old.spec.trial_timeout or math.inf):
        grid = old.grid(folder, folder)
        for position, _, record in place_records(folder, grid):
            is_timed = not isinstance(grid.trial(position).agent, ModelSpec)
            seconds = record.seconds - record.extra("paused_seconds", 0)
            if is_timed and record.score and seconds > limit:
                yield f"a finished trial took longer than the new trial_timeout of {limit:g} s"
                return


def with_earlier_defaults(spec: Spec, begun: Spec) -> Spec:
    """The spec, in which what a model's entry leaves out keeps the value that it began with."""
    earlier = {model.name: model for model in begun.models}

    def as_begun(agent: AgentSpec) -> AgentSpec:
        if not (isinstance(agent, ModelSpec) and (old := earlier.get(agent.name))):
            return agent
        unsaid = old.model_fields_set - agent.model_fields_set - _ROUTE
        return agent.model_copy(update={key: getattr(old, key) for key in unsaid})

    return spec.model_copy(update={"agents": list(map(as_begun, spec.agents))})


def manifest_to_store(folder: Path, new: Manifest) -> dict[str, Any]:
    """The manifest to store, as JSON.

    A run that another version began goes on naming that version, and its spec gains no new key
    unless it needs one. That version can then still finish it.
    """
    fields = new.model_dump(mode="json")
    if (folder / MANIFEST).exists():
        old = read_manifest(folder)
        if old.package_version != new.package_version:
            stored = json.loads((folder / MANIFEST).read_bytes())["spec"]
            fields["package_version"] = old.package_version
            fields["spec"] = _patched(stored, old.spec.model_dump(mode="json"), fields["spec"])
    return fields


def _patched(stored: Any, old: Any, new: Any) -> Any:
    """`stored`, which reads as `old`, with only the changes that make it read as `new`."""
    if old == new:
        return stored
    if all(isinstance(each, dict) for each in (stored, old, new)):
        return {
            key: _patched(stored.get(key), old.get(key), value)
            for key, value in new.items()
            if key in stored or value != old.get(key)
        }
    if all(isinstance(each, list) and len(each) == len(new) for each in (new, stored, old)):
        return list(map(_patched, stored, old, new))
    return new


def _changes(old: Manifest, new: Manifest) -> Iterator[str]:
    of_team: dict[str, Any] = {"team": {"partners": {"__all__": _ROUTE}}}
    routes = of_team | {"agents": {"__all__": of_team | dict.fromkeys(_ROUTE, True)}}
    before, after = (each.spec.model_dump(mode="json", exclude=routes) for each in (old, new))
    for key in ("trials", "repeats"):
        if after[key] < before[key]:
            yield f"{key} fell from {before[key]} to {after[key]}"
    for axis in old.spec.axes | new.spec.axes:
        if axis not in old.spec.axes:
            yield f"axes.{axis} is new"
        kept = set(map(canonical, after["axes"].get(axis, [])))
        levels = before["axes"].get(axis, [])
        if lost := [level for level in levels if canonical(level) not in kept]:
            yield f"axes.{axis} lost {show(lost):.60}"
    if before["seed"] != after["seed"]:
        yield "seed changed"  # without its value, which may be private
    for key in before:
        if key not in _FREE + _GUARDED:
            yield from _differences(key, before[key], after[key])
    yield from _differences("suite", old.suite, new.suite)
    hashes = {(file.dial, file.path): file.sha256 for file in new.files}
    for file in old.files:
        if hashes.get((file.dial, file.path), file.sha256) != file.sha256:
            yield f"the {file.dial} file {file.path} changed"
    for agent, digest in old.checkpoints.items():
        if new.checkpoints.get(agent, digest) != digest:
            yield f"the checkpoint of {agent} changed"
    for agent, sources in old.factories.items():
        if edited := edited_modules(sources, new.factories.get(agent, {})):
            yield f"the source of {agent} changed ({', '.join(edited)})"
    for agent, files in old.inputs.items():
        for name, digest in files.items():
            if new.inputs.get(agent, {}).get(name) != digest:
                yield f"the file {name}, which the kwargs of {agent} name, changed"


def _differences(key: str, old: object, new: object) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(f"{key}.{name}", old.get(name), new.get(name))
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield f"{key} had {len(old)} entries and has {len(new)}"
        else:
            for number, pair in enumerate(zip(old, new, strict=True)):
                yield from _differences(f"{key}[{number}]", *pair)
    elif old != new:
        yield f"{key} was {show(old):.60} and is {show(new):.60}"
