"""Writing a run folder, so that a crash at any moment loses no record."""

import os
import shutil
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from abio_harness.common.atomic import replacing
from abio_harness.common.values import canonical, show
from abio_harness.storage.run_folder import (
    MANIFEST,
    RECORDS,
    Manifest,
    parts_of,
    place_records,
    read_manifest,
)
from abio_harness.trials.grid import Places, Trial
from abio_harness.trials.records import Record

SYNC_SECONDS = 1.0  # a power cut can cost this much; a killed process costs nothing
_ABSENT = -1
# How a model is reached, which an outage may force a user to change.
_ROUTE = {"agents": {"__all__": {"base_url", "api_key_env", "timeout", "retry_deadline"}}}


def check_resumable(folder: Path, new: Manifest) -> bool:
    """Whether `folder` holds a run already. One that `new` does not continue is refused."""
    if folder.is_file():
        raise ValueError(f"{folder} is a file: --out takes a folder")
    if not (folder / MANIFEST).exists():
        if (folder / RECORDS).exists():
            raise ValueError(f"{folder} holds records but no {MANIFEST}: choose another --out")
        return False
    if changes := list(_changes(read_manifest(folder), new)):
        raise ValueError(
            f"{folder} holds a different run: {'; '.join(changes)}. "
            "Only more trials, more levels or another ceiling continue a run: choose another --out"
        )
    return True


def _changes(old: Manifest, new: Manifest) -> Iterator[str]:
    before, after = (
        manifest.spec.model_dump(mode="json", exclude=_ROUTE) for manifest in (old, new)
    )
    if new.spec.trials < old.spec.trials:
        yield f"trials fell from {old.spec.trials} to {new.spec.trials}"
    for axis in old.spec.axes | new.spec.axes:
        if axis not in old.spec.axes:
            yield f"axes.{axis} is new"
        kept = set(map(canonical, after["axes"].get(axis, [])))
        if lost := [
            level for level in before["axes"].get(axis, []) if canonical(level) not in kept
        ]:
            yield f"axes.{axis} lost {show(lost):.60}"
    if before["seed"] != after["seed"]:
        yield "seed changed"  # without its value, which may be private
    for key in before:
        if key not in ("trials", "axes", "seed", "cost_ceiling_usd", "description"):
            yield from _differences(key, before[key], after[key])
    yield from _differences("suite", old.suite, new.suite)
    yield from _differences("package_version", old.package_version, new.package_version)
    hashes = {(file.dial, file.path): file.sha256 for file in new.files}
    for file in old.files:
        if hashes.get((file.dial, file.path), file.sha256) != file.sha256:
            yield f"the {file.dial} file {file.path} changed"
    for agent, digest in old.checkpoints.items():
        if new.checkpoints.get(agent, digest) != digest:
            yield f"the checkpoint of {agent} changed"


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


class Store:
    """A run folder's one writer. It keeps eight bytes a trial in memory, and no records."""

    def __init__(self, folder: Path, manifest: Manifest, sources: Places) -> None:
        self.folder = folder
        self.manifest = manifest
        self.grid = manifest.grid(folder, sources.home)
        self.offsets = array("q", [_ABSENT]) * len(self.grid)
        self.done = 0
        last = None
        for position, last, _ in place_records(folder, self.grid):
            self.offsets[position] = last
            self.done += 1
        for file in self.manifest.files:
            source = sources.files[file.dial, file.path]
            for part in parts_of(source):
                kept = file.copy_in(folder) / part.relative_to(source)
                kept.parent.mkdir(parents=True, exist_ok=True)
                with part.open("rb") as original, replacing(kept) as copy:
                    shutil.copyfileobj(original, copy)
        self._write_manifest(finished=False)
        self._mend_tail(last)
        self.file = (folder / RECORDS).open("ab", buffering=0)
        self.synced = 0.0

    def _write_manifest(self, finished: bool) -> None:
        manifest = self.manifest.model_copy(update={"finished": finished})
        with replacing(self.folder / MANIFEST) as file:
            file.write(manifest.model_dump_json(indent=2).encode() + b"\n")

    def _mend_tail(self, last_offset: int | None) -> None:
        """Make the file end with its last whole record and a newline."""
        with (self.folder / RECORDS).open("a+b") as file:
            file.seek(last_offset or 0)
            line = b"" if last_offset is None else file.readline()
            file.truncate(file.tell())
            if line and not line.endswith(b"\n"):
                file.write(b"\n")

    def pending(self) -> Iterator[Trial]:
        """The trials that have no record yet, in playing order."""
        for position in self.grid.playing_order():
            if self.offsets[position] == _ABSENT:
                yield self.grid.trial(position)

    def append(self, record: Record) -> None:
        position = self.grid.position(record)
        assert position is not None and self.offsets[position] == _ABSENT
        offset, rest = self.file.tell(), record.line()
        while rest:  # a filling disk takes part of a write, and refuses the next
            rest = rest[self.file.write(rest) :]
        if time.monotonic() - self.synced > SYNC_SECONDS:
            os.fsync(self.file.fileno())
            self.synced = time.monotonic()
        self.offsets[position] = offset
        self.done += 1

    def finish(self) -> None:
        """Put the records into grid order. Nothing can be appended afterwards."""
        self.file.close()
        path = self.folder / RECORDS
        with replacing(path) as ordered, path.open("rb") as file:
            for offset in self.offsets:
                if offset != _ABSENT:
                    file.seek(offset)
                    ordered.write(file.readline())
        self._write_manifest(finished=self.done == len(self.grid))


@contextmanager
def open_store(folder: Path, manifest: Manifest, sources: Places) -> Iterator[Store]:
    """Start or resume the run in `folder`, keeping other processes out.

    `sources` says where the spec and the files that it names lie.
    """
    check_resumable(folder, manifest)  # first, so that a refusal writes nothing
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"{folder} is in use by another abio run") from None
    with lock:
        check_resumable(folder, manifest)  # again, now that nobody else can write
        store = Store(folder, manifest, sources)
        with store.file:
            yield store
