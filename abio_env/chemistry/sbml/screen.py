"""Check untrusted XML before libSBML sees it, since libSBML recurses and allocates freely."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from abio_env.chemistry.sbml.errors import SbmlError, unsupported

MAX_BYTES = 10_000_000
MAX_DEPTH = 200
MAX_ELEMENTS = 100_000  # outside notes and annotations
MAX_ATTRIBUTES = 100_000  # likewise: libSBML writes a page of text for each one that is wrong
MAX_ON_ONE_ELEMENT = 50
MAX_OPERANDS = 2_000  # along one branch of a formula: libSBML nests a long sum as pairs

_COMMENTARY = ("notes", "annotation")
_DRAWING = ("layout", "render")  # packages that say nothing about the mathematics
# These add to a model's equations or bound its fluxes, even where a file calls them optional.
_MATHEMATICAL = {"arrays", "comp", "distrib", "dyn", "fbc", "multi", "qual", "spatial"}


@dataclass
class Screened:
    """The model without its commentary, each element on its original line, and what it names."""

    parts: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    commentary: set[str] = field(default_factory=set)


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_limited(file, "the file")


def read_limited(file: IO[bytes], what: str) -> bytes:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise SbmlError(f"{what} is over the limit of {MAX_BYTES // 10**6} MB")
    return data


def screen(data: bytes) -> Screened:
    reader = _Reader()
    try:
        reader.parser.Parse(data.lstrip(b" \t\r\n"), True)
    except expat.ExpatError as error:
        cut_short = reader.heights and error.lineno > data.strip().count(b"\n")
        verdict = "is cut short" if cut_short else "is not well-formed XML"
        raise SbmlError(
            f"the file {verdict if reader.elements else 'is not SBML'}: {error}"
        ) from None
    except (LookupError, ValueError) as error:  # our own refusals, and expat's of an encoding
        raise SbmlError(str(error)) from None
    return reader.result


class _Reader:
    def __init__(self) -> None:
        self.result = Screened()
        self.heights: list[tuple[int, int]] = []  # by open element: tallest child, children
        self.elements = self.attributes = self.in_commentary = 0
        self.line = 1
        self.skipped: dict[str, str] = {}  # packages: the namespace of each prefix
        self.namespaces: set[str] = set()
        self.parser = expat.ParserCreate()
        self.parser.StartDoctypeDeclHandler = self.refuse_doctype
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.text
        self.parser.buffer_text = True

    def refuse_doctype(self, name: str, system: object, public: object, subset: object) -> None:
        _expect_sbml(name)
        if subset or system:
            raise SbmlError("the file declares entities or a DTD, which SBML does not use")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self.heights:
            _expect_sbml(tag)
            _refuse_other_levels(attributes)
            self.skipped = _skipped_packages(attributes)
            self.namespaces = set(filter(None, self.skipped.values()))
        self.heights.append((0, 0))
        if len(self.heights) > MAX_DEPTH:
            raise SbmlError(f"the file nests more than {MAX_DEPTH} elements deep")
        prefix, _, name = tag.rpartition(":")
        in_package = prefix in self.skipped or attributes.get("xmlns") in self.namespaces
        if self.in_commentary or name in _COMMENTARY or in_package:
            self.in_commentary += 1
            self.result.commentary.update(attributes.values())
            return
        self.elements += 1
        self.attributes += len(attributes)
        for count, limit, things in (
            (self.elements, MAX_ELEMENTS, "elements"),
            (self.attributes, MAX_ATTRIBUTES, "attributes"),
            (len(attributes), MAX_ON_ONE_ELEMENT, "attributes on one element"),
        ):
            if count > limit:
                raise SbmlError(f"the model is over the limit of {limit:,} {things}")
        if name != "unitDefinition":
            self.result.names.update(attributes[key] for key in ("id", "name") if key in attributes)
        written = "".join(
            f" {key}={quoteattr(value)}"
            for key, value in attributes.items()
            if key.removeprefix("xmlns:").partition(":")[0] not in self.skipped or ":" not in key
        )
        gap = max(self.parser.CurrentLineNumber - self.line, 0)
        self.write("\n" * gap + f"<{tag}{written}>")

    def end(self, tag: str) -> None:
        height, children = self.heights.pop()
        if self.in_commentary:
            self.in_commentary -= 1
            return
        self.write(f"</{tag}>")
        height += children if tag.endswith(("apply", "piecewise")) else 0
        if height > MAX_OPERANDS:
            raise SbmlError(f"line {self.line}: a formula has over {MAX_OPERANDS:,} operands")
        if self.heights:
            tallest, siblings = self.heights[-1]
            self.heights[-1] = max(tallest, height), siblings + 1

    def text(self, text: str) -> None:
        if self.in_commentary:
            self.result.commentary.add(text.strip())
        else:
            self.write(escape(text))

    def write(self, part: str) -> None:
        self.result.parts.append(part)
        self.line += part.count("\n")


def _expect_sbml(tag: str) -> None:
    if tag.rpartition(":")[2] != "sbml":
        raise SbmlError(f"the file is not SBML: its root is <{tag[:40]}>")


def _refuse_other_levels(attributes: dict[str, str]) -> None:
    # Level 1 holds its formulas in strings, whose depth cannot be checked here.
    levels = [value.strip() for key, value in attributes.items() if key.endswith("level")]
    if not levels or set(levels) - {"2", "3"}:
        raise unsupported("levels other than 2 and 3", ", ".join(levels)[:40] or "none is given")


def _skipped_packages(root: dict[str, str]) -> dict[str, str]:
    """The namespace of each prefix that cannot change the equations. Other packages are refused."""
    skipped = dict.fromkeys(_DRAWING, "")
    for key, required in root.items():
        prefix, _, name = key.rpartition(":")
        if prefix and name == "required":
            namespace = root.get(f"xmlns:{prefix}", "")
            words = {prefix, *namespace.split("/")}  # a file may choose any prefix
            optional = required.strip() in ("false", "0") or words.intersection(_DRAWING)
            if not optional or words & _MATHEMATICAL:
                raise unsupported("packages", prefix[:40])
            skipped[prefix] = namespace
    return skipped
