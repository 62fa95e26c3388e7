"""What a served run writes before each reply, so that its episodes outlive the server."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from abio_harness.trials.records import Stored, parse_stored

STARTED = "started.jsonl"  # a Start on each line
EPISODES = "episodes"  # a folder, with a file of entries for each episode


class Start(BaseModel):
    format: int = 1
    trial: str  # its key
    # The first releases stored no id, and no calls.
    episode: Annotated[str, Field(pattern="^ep-[0-9a-f]{12}$")] | None = None
    call_id: str | None = None
    leave: str | None = None  # the call's argument


class JournalEntry(BaseModel):
    """One answered call, or the episode's abandonment."""

    format: int = 1
    tool: str | None = None
    arguments: dict[str, Any] = {}
    call_id: str | None = None
    reply: str = ""
    seconds: float  # since the episode began, while a server was running
    abandoned: str | None = None  # the cause


def read_lines(path: Path, model: type[Stored]) -> list[Stored]:
    """A journal's lines.

    A last line that a crash cut short is removed: its reply was never sent. Other damage is an
    error, since a player might then get a second try.
    """
    if not path.exists():
        return []
    lines = []
    with path.open("r+b") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                file.truncate(file.tell() - len(line))
                break
            lines.append(parse_stored(line, model, f"{path}, line {number}"))
    return lines


def append_line(path: Path, line: BaseModel) -> None:
    """Add a line, and return only once it is on the disk."""
    # Pydantic's own JSON would turn a player's NaN into null, which replays as another action.
    fields = {name: value for name, value in line if value is not None}
    with path.open("ab") as file:
        file.write(json.dumps(fields, separators=(",", ":")).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())
