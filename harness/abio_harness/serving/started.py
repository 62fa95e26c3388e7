"""The list of trials that a served run has started, which outlives the server."""

import os
from pathlib import Path

from pydantic import BaseModel

from abio_harness.trials.grid import Trial
from abio_harness.trials.records import parse_stored

STARTED = "started.jsonl"


class Start(BaseModel):
    format: int = 1
    trial: str  # its key


def read_started(folder: Path) -> set[str]:
    """The key of every trial that a player may have seen.

    A last line that a crash cut short is removed: its brief was never sent. Other damage is an
    error, since a trial might then be offered twice.
    """
    path = folder / STARTED
    keys = set()
    with path.open("a+b") as file:
        file.seek(0)
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                file.truncate(file.tell() - len(line))
                break
            keys.add(parse_stored(line, Start, f"{path}, line {number}").trial)
    return keys


def mark_started(folder: Path, trial: Trial) -> None:
    """Put a trial on the list, and return only once that is on the disk."""
    with (folder / STARTED).open("ab") as file:
        file.write(Start(trial=trial.key).model_dump_json().encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
