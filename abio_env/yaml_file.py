"""The one reader for YAML that people write: specs, scenarios and `--dial` values.

Values are built from the parser's events, so that limits apply before anything is expanded and
every key keeps its line. Scalars follow YAML 1.2: `1e-3` is a number, and `no`, `1:30` and dates
are text (pydantic still reads `no` as false where a flag is wanted).
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from abio_env.names import did_you_mean

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000  # counted with every alias expanded
MAX_DEPTH = 32

Key = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_FLAG_WORDS = ("yes", "no", "on", "off")
_NO_BREAK = "this line has a non-breaking space: use plain spaces"
_INTEGER = re.compile(r"[-+]?[0-9](_?[0-9]){0,99}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class YamlError(ValueError):
    """A one-line complaint that names the file, the line or key, and the cause."""


@dataclass(frozen=True)
class YamlFile:
    """A file's data, and the line that each key came from."""

    source: str
    data: Any
    lines: dict[Key, int] = field(default_factory=dict)

    def error(self, key: Sequence[str | int], cause: str) -> YamlError:
        """An error to raise about the value at `key`, such as `("agents", 0, "name")`."""
        prefixes = (tuple(key[:length]) for length in range(len(key), 0, -1))
        line = next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), None)
        place = f"{self.source}, line {line}" if line else self.source
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
        return YamlError(": ".join(filter(None, [place, name.removeprefix("."), cause])))

    def validate(self, model: type[Model], context: Any = None) -> Model:
        """The data as `model`, or an error about the first thing wrong with it."""
        if not isinstance(self.data, dict):
            found = "is empty" if self.data is None else "must hold `key: value` lines"
            raise self.error((), f"the file {found}")
        try:
            return model.model_validate(self.data, context=context)
        except ValidationError as failure:
            raise self.error(*explain(failure, model)) from None


def explain(failure: ValidationError, model: type[BaseModel]) -> tuple[Key, str]:
    """The key and a plain cause for the most telling of pydantic's errors."""
    # A misspelt key is also reported as a missing one, and the misspelling says more.
    error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    key = error["loc"]
    if error["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        parts = [schema] if len(key) == 1 else schema.get("$defs", {}).values()
        known = {name for part in parts for name in part.get("properties", {})}
        return key, "unknown key" + did_you_mean(str(key[-1]), known)
    if error["type"] == "missing":
        return key, "this key is required"
    if error["type"] in ("model_type", "dict_type"):
        return key, f"this must hold `key: value` pairs, not {error['input']!r:.60}"
    if error["type"] == "value_error":
        return key, error["msg"].removeprefix("Value error, ")
    return key, f"{error['msg'][:1].lower()}{error['msg'][1:]}, not {error['input']!r:.60}"


def read_yaml(path: str | Path) -> YamlFile:
    """Read a UTF-8 or UTF-16 file."""
    return parse_yaml(_read_bytes(path), str(path))


def read_text(path: str | Path) -> str:
    """Any text that a user has saved, read as a YAML file is. Raises YamlError."""
    try:
        return str(yaml.reader.Reader(_read_bytes(path)).buffer).strip("\ufeff\0")
    except yaml.reader.ReaderError:
        raise YamlError(f"{path}: unreadable character: save it as UTF-8 text") from None


def _read_bytes(path: str | Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise YamlError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise YamlError(f"{path}: the file is over the limit of {MAX_BYTES:,} bytes")
    return content


def parse_yaml(content: str | bytes, source: str) -> YamlFile:
    """Parse one YAML document; errors call it `source`."""
    builder = _Builder(source, yaml.parse(content, Loader=yaml.SafeLoader))
    try:
        return YamlFile(source, builder.document(), builder.lines)
    except yaml.MarkedYAMLError as error:
        line, cause = _syntax_fault(error)
        raise YamlError(f"{source}, line {line}: {cause}") from None
    except yaml.reader.ReaderError as error:
        place = f"position {error.position}"
        if error.encoding == "utf-8":  # Only then does the position count bytes.
            place = f"line {len(content[: error.position + 1].splitlines())}"
        raise YamlError(f"{source}, {place}: unreadable character: save it as UTF-8 text") from None


def _syntax_fault(error: Any) -> tuple[int, str]:
    """The line and cause of a parser's error, in plain words where the cause cannot be seen."""
    mark = error.problem_mark
    for number, text in enumerate((mark.buffer or "").splitlines()[: mark.line + 1], 1):
        if re.match(r"[ -]*([\w-]+:)?\xa0", text):
            return number, _NO_BREAK
    if "'\\t'" in error.problem:
        return mark.line + 1, "YAML does not allow a tab here: use spaces"
    if "'`'" in error.problem:
        return mark.line + 1, "a backtick cannot start a value: remove any ``` fence"
    if error.context_mark:
        return (
            mark.line + 1,
            f"{error.problem} ({error.context} from line {error.context_mark.line + 1})",
        )
    return mark.line + 1, error.problem


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    def __init__(self, source: str, events: Iterator[Any]) -> None:
        self.source = source
        self.events = events
        self.lines: dict[Key, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, height
        self.count = 0
        self.deepest = 0

    def refuse(self, event: Any, cause: str) -> YamlError:
        return YamlError(f"{self.source}, line {_line(event)}: {cause}")

    def document(self) -> Any:
        data = None
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                found = self.value(next(self.events), ())
                if data is not None and found is not None:
                    raise self.refuse(event, "a second document starts here; keep one to a file")
                data = data if found is None else found
        return data

    def grow(self, event: Any, size: int, depth: int) -> None:
        self.count += size
        self.deepest = max(self.deepest, depth)
        if self.count > MAX_VALUES:
            raise self.refuse(event, f"over the limit of {MAX_VALUES:,} values, aliases expanded")
        if depth > MAX_DEPTH:
            raise self.refuse(event, f"nested deeper than the limit of {MAX_DEPTH}")

    def value(self, event: Any, key: Key) -> Any:
        self.lines.setdefault(key, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.refuse(event, f"*{event.anchor} names no finished anchor")
            value, size, height = self.anchors[event.anchor]
            self.grow(event, size, len(key) + height)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.refuse(event, f"tags such as {event.tag} are not supported")
        count, deepest, self.deepest = self.count, self.deepest, 0
        self.grow(event, 1, len(key))
        if isinstance(event, yaml.ScalarEvent):
            # Long text counts for more, or aliases to it would multiply unchecked.
            self.grow(event, len(event.value) // 1000, len(key))
            value = self.scalar(event)
            # No schema says which `kwargs` are flags, and the text "no" would count as true.
            if "kwargs" in key and not event.style and event.value.lower() in _FLAG_WORDS:
                raise self.refuse(event, f"{value} is ambiguous: write true or false, or quote it")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, (*key, index)) for index, item in enumerate(self.members())]
        else:
            value = self.mapping(key)
        if event.anchor:
            self.anchors[event.anchor] = value, self.count - count, self.deepest - len(key)
        self.deepest = max(self.deepest, deepest)
        return value

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def mapping(self, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self.members():
            if not isinstance(event, yaml.ScalarEvent):
                raise self.refuse(event, "a key must be plain text")
            name = event.value
            if name != name.strip() and not event.style:
                raise self.refuse(event, _NO_BREAK)
            if name in own:
                first = self.lines[(*key, name)]
                raise self.refuse(event, f"duplicate key {name} (first on line {first})")
            self.lines[(*key, name)] = _line(event)
            value = self.value(next(self.events), (*key, name))
            if name != "<<":
                own[name] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise self.refuse(event, "only mappings can be merged with <<")
                merged = part | merged
        return merged | own

    def scalar(self, event: Any) -> Any:
        text: str = event.value
        if re.search("[\ud800-\udfff]", text):
            raise self.refuse(event, "an escape here names half of a surrogate pair")
        if event.style or event.tag:
            return text
        if re.fullmatch("[“”„‘’].*[“”‘’]", text):  # noqa: RUF001
            raise self.refuse(event, "these are curly quotes: use straight ones")
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
        if re.fullmatch(r"[-+]?0[0-9]+", text):
            # Octal to some readers, decimal to others, and what `[0,05]` falls apart into.
            raise self.refuse(
                event,
                f"{text} is ambiguous: drop the leading zero, use a decimal point or quote it",
            )
        if _INTEGER.fullmatch(text):
            return int(text)
        return float(text) if len(text) <= 100 and _FLOAT.fullmatch(text) else text
