"""A keeper's own rate laws, from a YAML file."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from abio_env.chemistry import rng
from abio_env.expressions.formulas import names_in, read_formula
from abio_env.expressions.tokens import END, TheoryError, Tokens
from abio_env.tasks.open_worlds import grammar
from abio_env.tasks.open_worlds.grammar import Law, Range
from abio_env.yaml_file import read_yaml

MOST_LAWS, MOST_CHARACTERS = 50, 200

_LETTERS = "KLMNP"  # the constants are renamed, so that none clashes with a word of Antimony
_ROUGH = {"<", "<=", ">", ">=", "==", "piecewise", "floor", "ceil", "ceiling", "rem", "quotient"}
_BATCHES = 20
_LEAST_TELLING = 0.05  # the share of random constants that must meet the requirements
_MOST_TOKENS = 60  # so that a world of the top level stays within the limits on a theory


def _as_range(value: object) -> object:
    return value if isinstance(value, list) else [value, value]


def _rising(bounds: list[float]) -> Range:
    if len(bounds) != 2 or bounds[0] > bounds[1]:
        raise ValueError("give one number, or a range as [LOW, HIGH] with decimal points")
    return bounds[0], bounds[1]


_Bounds = Annotated[
    list[Annotated[float, Field(ge=1e-6, le=1e6, strict=True)]],
    BeforeValidator(_as_range),
    AfterValidator(_rising),
]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    formula: Annotated[str, Field(max_length=MOST_CHARACTERS)]
    constants: Annotated[dict[str, _Bounds], Field(max_length=len(_LETTERS))] = {}


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Annotated[int, Field(ge=1, le=1)] = 1
    laws: Annotated[list[_Entry], Field(min_length=1, max_length=MOST_LAWS)]


def read_laws(path: Path) -> tuple[Law, ...]:
    """Raises YamlError, which names the line and the cause."""
    file, laws = read_yaml(path), []
    for index, entry in enumerate(file.validate(_File).laws):
        try:
            laws.append(law := _law(entry))
            _check(law)
        except ValueError as error:
            cause = re.sub(r"^line \d+: ", "", str(error))
            raise file.error(("laws", index, "formula"), cause) from None
    return tuple(laws)


def _law(entry: _Entry) -> Law:
    tokens = Tokens(" ".join(entry.formula.split()))
    words = tokens.statement()
    used = names_in(read_formula(tokens).tree)
    if tokens.peek().text != END:
        raise tokens.error("expected the formula to end (a product needs '*')")
    if len(words) > _MOST_TOKENS:
        raise TheoryError(f"it is over the limit of {_MOST_TOKENS} names, numbers and signs")
    if rough := _ROUGH.intersection(words):
        raise TheoryError(f"a law must be smooth, so it cannot use {min(rough)}")
    for name in used:
        if name not in ("x", "y", *entry.constants):
            raise TheoryError(f"{name} is not x, y or one of its `constants`")
    for name in entry.constants:
        if name in ("x", "y") or name not in used:
            raise TheoryError(f"it has no constant {name}, so take that out of `constants`")
    if "x" not in used:
        raise TheoryError("it must use x, the level of a molecule relative to its rest")
    letters = dict(
        zip(dict.fromkeys(n for n in used if n in entry.constants), _LETTERS, strict=False)
    )
    constants = ((letter, entry.constants[name]) for name, letter in letters.items())
    formula = "".join(letters.get(word, word) for word in words)
    return Law(formula, tuple((letter, (low, high)) for letter, (low, high) in constants))


def _check(law: Law) -> None:
    """Hold it to what the invented laws must do, and name what it fails most often."""
    stream = rng.new_stream(0)
    values = np.concatenate([grammar.tabulate(law, stream)[1] for _ in range(_BATCHES)])
    met = grammar.requirements(values)
    share = np.logical_and.reduce(list(met.values())).mean()
    if share < _LEAST_TELLING:
        worst = min(met, key=lambda requirement: met[requirement].mean())
        raise TheoryError(
            f"a law must {worst}. This one does for {met[worst].mean():.0%} of its constants, and "
            f"is usable for {share:.0%}, where {_LEAST_TELLING:.0%} is the least"
        )
