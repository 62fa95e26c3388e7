"""A society's trace: compressed JSON lines that rebuild it without a model."""

import gzip
import hashlib
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from abio_env.society import World
from abio_env.yaml_file import explain
from abio_harness.common.atomic import replacing
from abio_harness.common.values import canonical
from abio_harness.common.version import VERSION
from abio_harness.society.driver import FAILURES, READER, Driver, Json, ReplayError
from abio_harness.trials.records import MAX_LINE_BYTES

TRACE_FORMAT = 1
MAX_TRACE_BYTES = 16 * 2**30  # decompressed; it is read a line at a time
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, json.JSONDecodeError, UnicodeDecodeError)


class TornTraceError(ReplayError):
    """The trace ends before its episode does, as it will after a kill."""


class _Decision(BaseModel, strict=True):
    agent: int
    plan: list[Json]
    research: Json = {}
    error: str = ""
    failure: Literal[*FAILURES] = FAILURES[0]  # type: ignore[valid-type]
    call: Json = {}


class _Tick(BaseModel, strict=True):
    """What a replay reads of a line, which may be a stranger's."""

    tick: int
    actions: list[Any]
    digest: str
    levels: list[float]
    reader: Annotated[int, Field(ge=READER, le=READER)] = READER
    people: list[int] = []
    possessed: list[int] = []
    decisions: list[_Decision] = []


def _header(driver: Driver) -> Json:
    # The scenario's path belongs to one machine, and its hash says all that matters.
    config = driver.dials.model_dump(mode="json", exclude={"scenario"})
    return {
        "type": "header",
        "format": TRACE_FORMAT,
        "package_version": VERSION,
        "engine": driver.world.version.engine,
        "seed": str(driver.world.seed),
        "scenario": driver.world.scenario.name,
        "scenario_hash": driver.world.scenario.hash,
        "config": config,
        "config_hash": hashlib.sha256(canonical(config).encode()).hexdigest(),
        "manual": driver.world.manual(),
    }


def read_ticks(path: Path, driver: Driver) -> Iterator[Json]:
    """The recorded ticks, if the trace is of this driver's world. Raises ReplayError."""
    lines = _read_lines(path)
    stored = next(lines, None)
    if stored is None:
        raise TornTraceError("the trace is empty")
    _check_header(stored, _header(driver))
    for count, line in enumerate(lines):
        if count > 2 * driver.dials.ticks:  # at most a snapshot for each tick
            raise ReplayError("the trace has more lines than its episode can have")
        if line.get("type") == "tick":
            try:
                _Tick.model_validate(line)
            except ValidationError as failure:
                key, cause = explain(failure, _Tick)
                raise ReplayError(f"line {count + 2} of the trace: {key[0]}: {cause}") from None
            yield line


def replay(
    path: Path, driver: Driver, before: Callable[[Driver, Json], None] | None = None
) -> Iterator[Json]:
    """Rebuild the whole episode, yielding each tick once it has been checked.

    `before` sees each tick before it is played.
    """
    for entry in read_ticks(path, driver):
        if before:
            before(driver, entry)
        driver.replay(entry)
        yield entry
    if not driver.world.done:
        raise TornTraceError(f"the trace stops at tick {driver.world.tick}")


def record(path: Path, driver: Driver) -> Iterator[Json]:
    """Play the episode into a trace, yielding each tick. It resumes any ticks already there."""
    path.parent.mkdir(exist_ok=True)
    # A torn gzip stream cannot be appended to, so its whole lines are copied to a new one.
    with replacing(path) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as copy:
        copy.write(_line(_header(driver)))
        with suppress(TornTraceError):
            for stored in read_ticks(path, driver) if path.exists() else ():
                if driver.world.done:  # a policy that plays otherwise this time may die out sooner
                    break
                entry = driver.resume(stored)
                copy.write(_lines_of(entry, driver))
                yield entry
    with path.open("ab") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as trace:
        while not driver.world.done:
            entry = driver.step()
            trace.write(_lines_of(entry, driver))
            trace.flush()
            yield entry


def _lines_of(entry: Json, driver: Driver) -> bytes:
    world = driver.world
    if world.tick % driver.dials.snapshot_every and not world.done:
        return _line(entry)
    return _line(entry) + _line(_snapshot(world))


def _snapshot(world: World) -> Json:
    """A snapshot without the map and the fields, which are large and which a replay gives back."""
    parts = {key: part for key, part in world.snapshot().items() if key not in ("map", "fields")}
    return {"type": "snapshot", **parts}


def _line(value: Json) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def _read_lines(path: Path) -> Iterator[Json]:
    if not path.is_file():
        raise ReplayError(f"the trace {path.name} is missing")
    with gzip.open(path) as file:
        try:
            while line := file.readline(MAX_LINE_BYTES + 1):
                if len(line) > MAX_LINE_BYTES or file.tell() > MAX_TRACE_BYTES:
                    raise ReplayError(
                        f"the trace is over the limit of {MAX_LINE_BYTES:,} bytes a line, or"
                        f" {MAX_TRACE_BYTES:,} in all"
                    )
                value: Any = json.loads(line)
                if not isinstance(value, dict):
                    raise ReplayError("a line of the trace is no JSON object")
                yield value
        except _DAMAGE as error:
            raise TornTraceError(f"the trace is cut short or damaged ({error})") from None


def _check_header(stored: Json, ours: Json) -> None:
    if stored.get("format") != TRACE_FORMAT:
        raise ReplayError(
            f"the trace's format, {stored.get('format')!r:.20}, needs a newer abio-env"
        )
    if stored.get("engine") != ours["engine"]:
        raise ReplayError(
            f"the trace cannot be checked: it is from engine {stored.get('engine')!r:.20}, and"
            f" its task plays on engine {ours['engine']}"
        )
    for key, what in (("scenario_hash", "scenario"), ("seed", "seed")):
        if stored.get(key) != ours[key]:
            raise ReplayError(f"the {what} differs at tick 0")
    # Dial by dial, since a later release may have more of them.
    if not isinstance(stored.get("config"), dict):
        raise ReplayError("the trace's header lacks its dials")
    for name, value in stored["config"].items():
        if ours["config"].get(name) != value:
            raise ReplayError(f"the dial {name!r:.40} differs at tick 0")
