"""Writing a run folder, so that a crash at any moment loses no record."""

import gzip
import json
import os
import shutil
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from abio_harness.common.atomic import replacing
from abio_harness.config.spec import MeteredSpec
from abio_harness.storage.resuming import check_resumable, manifest_to_store
from abio_harness.storage.run_folder import (
    MANIFEST,
    RECORDS,
    RETRIED,
    Manifest,
    make_folder,
    parts_of,
    place_records,
)
from abio_harness.trials.grid import Places, Trial
from abio_harness.trials.records import MAX_LINE_BYTES, Record, read_records

SYNC_SECONDS = 1.0  # a power cut can cost this much; a killed process costs nothing
_ABSENT = -1
OVERSIZED = "oversized"  # a folder of the records that are too long for a line, each whole
MAX_CAUSE_CHARACTERS = 200  # of an earlier error, on the record that replaces it


class Store:
    """A run folder's one writer. It keeps eight bytes a trial in memory, and no records."""

    def __init__(self, folder: Path, manifest: Manifest, sources: Places) -> None:
        self.folder = folder
        self.manifest = manifest
        self._stored_manifest = manifest_to_store(folder, manifest)
        self.grid = manifest.grid(folder, sources.home)
        self.offsets = array("q", [_ABSENT]) * len(self.grid)
        self.done = 0
        last = None
        for position, last, _ in place_records(folder, self.grid):
            self.offsets[position] = last
            self.done += 1
        self._withdrawn = self._read_withdrawn()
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
        manifest = self._stored_manifest | {"finished": finished}
        with replacing(self.folder / MANIFEST) as file:
            file.write(json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n")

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

    def withdraw_errors(self) -> int:
        """Make the trials that ended in `error` pending again, and say how many there are.

        Their records are set aside before they are removed, so no crash hides a second attempt.
        """
        errors = {
            position: offset
            for position, offset, record in place_records(self.folder, self.grid)
            if record.terminal_reason == "error"
        }
        if not errors:
            return 0
        aside = self.folder / RETRIED
        with replacing(aside) as file, (self.folder / RECORDS).open("rb") as records:
            if aside.exists():
                with aside.open("rb") as earlier:
                    shutil.copyfileobj(earlier, file)
            for offset in errors.values():
                records.seek(offset)
                file.write(records.readline())
        self._remove_traces([self.grid.trial(position) for position in errors])
        for position in errors:
            self.offsets[position] = _ABSENT
        self.done -= len(errors)
        self._put_in_order()
        self._withdrawn = self._read_withdrawn()
        self.file = (self.folder / RECORDS).open("ab", buffering=0)
        return len(errors)

    def _remove_traces(self, trials: list[Trial]) -> None:
        """A policy starts its world afresh. A model goes on from the ticks that were paid for."""
        keys = {trial.key for trial in trials if not isinstance(trial.agent, MeteredSpec)}
        for trace in list(self.folder.glob("traces/*.jsonl.gz")):
            if trace.name.removesuffix(".jsonl.gz").partition("-")[0] in keys:
                trace.unlink()

    def _read_withdrawn(self) -> dict[int | None, tuple[list[str], float | None]]:
        """For each trial that was withdrawn, the cause of each error so far, and their cost."""
        return {
            self.grid.position(record): (
                [*record.extra("retried", []), (record.error or "")[:MAX_CAUSE_CHARACTERS]],
                record.cost_usd,
            )
            for _, _, record in read_records(self.folder / RETRIED)
        }

    def _with_earlier_attempts(self, position: int, record: Record) -> Record:
        causes, cost = self._withdrawn[position]
        # A model's cost comes from the ledger, which has counted every attempt already.
        if cost and not isinstance(self.grid.trial(position).agent, MeteredSpec):
            record = record.model_copy(update={"cost_usd": (record.cost_usd or 0.0) + cost})
        return record.model_copy(update={"retried": causes})

    def append(self, record: Record) -> None:
        position = self.grid.position(record)
        assert position is not None and self.offsets[position] == _ABSENT
        if position in self._withdrawn:
            record = self._with_earlier_attempts(position, record)
        offset, rest = self.file.tell(), record.line()
        if len(rest) > MAX_LINE_BYTES:
            path = self.folder / OVERSIZED / f"{self.grid.trial(position).key}.json.gz"
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as file:
                file.write(gzip.compress(rest, compresslevel=1))
            rest = record.abridged_line()
        while rest:  # a filling disk takes part of a write, and refuses the next
            rest = rest[self.file.write(rest) :]
        if time.monotonic() - self.synced > SYNC_SECONDS:
            os.fsync(self.file.fileno())
            self.synced = time.monotonic()
        self.offsets[position] = offset
        self.done += 1

    def finish(self) -> None:
        """Put the records into grid order. Nothing can be appended afterwards."""
        self._put_in_order()
        self._write_manifest(finished=self.done == len(self.grid))

    def _put_in_order(self) -> None:
        self.file.close()
        path = self.folder / RECORDS
        with replacing(path) as ordered, path.open("rb") as file:
            for position, offset in enumerate(self.offsets):
                if offset != _ABSENT:
                    file.seek(offset)
                    self.offsets[position] = ordered.tell()
                    ordered.write(file.readline())


@contextmanager
def open_store(folder: Path, manifest: Manifest, sources: Places) -> Iterator[Store]:
    """Start or resume the run in `folder`, keeping other processes out.

    `sources` says where the spec and the files that it names lie.
    """
    check_resumable(folder, manifest)  # first, so that a refusal writes nothing
    make_folder(folder, manifest.spec)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"{folder} is in use by another abio run") from None
    with lock:
        check_resumable(folder, manifest)  # again, now that nobody else can write
        store = Store(folder, manifest, sources)
        try:
            yield store
        finally:
            store.file.close()


def write_run(
    folder: Path, manifest: Manifest, sources: Places, records: Iterable[Record]
) -> tuple[int, int]:
    """Make a new run of these records. Returns the numbers of its records and of its trials."""
    if (folder / MANIFEST).exists():
        raise ValueError(f"{folder} holds a run already: choose another --out")
    with open_store(folder, manifest, sources) as store:
        for record in records:
            store.append(record)
        store.finish()
    return store.done, len(store.grid)
