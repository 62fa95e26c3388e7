"""One trial's record, and the file that holds one a line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from abio_env.tasks.registry import stored_label
from abio_env.yaml_file import YamlFile, explain
from abio_harness.common.version import VERSION

FORMAT = 1
MAX_LINE_BYTES = 64_000_000
_PROMPT_FIELDS = ("prompts", "calls", "prompt_parts", "python", "conversation")

Stored = TypeVar("Stored", bound=BaseModel)
StoredTask = Annotated[str, AfterValidator(stored_label)]
Amount = Annotated[float, Field(ge=0, le=1e12)]


class Record(BaseModel):
    """The fields that every kind of trial has; a kind may add its own."""

    model_config = ConfigDict(extra="allow")

    format: int = FORMAT
    package_version: str = VERSION
    env_id: str
    task: StoredTask
    agent: str
    condition: dict[str, Any]
    index: Annotated[int, Field(ge=0)]
    repeat: Annotated[int, Field(ge=0)] = 0
    world_seed: str
    dials: dict[str, Any]
    score: Annotated[float, Field(ge=-1e12, le=1e12)]
    metrics: dict[str, float | None] = {}
    terminal_reason: Annotated[str, Field(max_length=40)]
    cost_usd: Amount | None = None
    seconds: Amount = 0.0
    cpu_seconds: Amount | None = None  # None where the agent computes elsewhere
    error: str | None = None
    actions: list[Any] = []

    def extra(self, name: str, default: Any = None) -> Any:
        """A field that only some records have."""
        return (self.model_extra or {}).get(name, default)

    def line(self) -> bytes:
        return _dump(dict(self))

    def abridged_line(self) -> bytes:
        """For a record over the limit: without its prompts, or if that is not enough, an error."""
        fields = {name: value for name, value in self if name not in _PROMPT_FIELDS}
        if len(line := _dump(fields | {"prompts_dropped": True})) <= MAX_LINE_BYTES:
            return line
        error = f"the record is over the limit of {MAX_LINE_BYTES:,} bytes"
        failed = {"score": 0.0, "terminal_reason": "error", "error": error}
        failed |= {"actions": [], "metrics": {}}
        return _dump({name: fields[name] for name in Record.model_fields} | failed)


def _dump(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":"), default=str).encode() + b"\n"


def parse_stored(content: bytes, model: type[Stored], source: str) -> Stored:
    """Read versioned JSON as `model`, or say in one line why not."""
    if len(content) > MAX_LINE_BYTES:
        raise ValueError(f"{source}: over the limit of {MAX_LINE_BYTES:,} bytes")
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: not valid JSON ({error})") from None
    if not isinstance(data, dict) or "format" not in data:
        raise ValueError(f"{source}: not written by abio (it has no format)")
    if data["format"] != FORMAT:
        raise ValueError(
            f"{source}: format {data['format']!r:.20} needs a newer abio-env than {VERSION}"
        )
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        raise YamlFile(source, data).error(*explain(failure, model)) from None


def read_records(path: Path) -> Iterator[tuple[int, int, Record]]:
    """Each record with its line number and byte offset, in constant memory.

    A last line that a crash cut short is not a record, and is passed over.
    """
    if not path.is_file():
        return
    with path.open("rb") as file:
        offset = 0
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            if line.strip() or len(line) > MAX_LINE_BYTES:
                try:
                    record = parse_stored(line, Record, f"{path}, line {number}")
                except ValueError:
                    if line.endswith(b"\n") or len(line) > MAX_LINE_BYTES:
                        raise
                    return
                yield number, offset, record
            offset += len(line)
