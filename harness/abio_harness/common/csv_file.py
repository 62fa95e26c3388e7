"""A table of numbers, as a spreadsheet saves it in any country."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from abio_env.yaml_file import read_text

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "\u2013", "\u2014"}
_NUMBER = {  # by decimal mark; thousands may be grouped
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d?\d?([{group}\s'\u2019]\d{{3}})+|\d*)([{mark}]\d*)?"
        r"([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class Cell(NamedTuple):
    line: int
    heading: str
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.text[:40]!r} under {self.heading[:40]}"


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[Cell]]
    delimiter: str

    def numbers(self, cells: Iterable[Cell], mark: str | None) -> dict[str, float]:
        """By text, with NaN for a missing value. Without a decimal `mark`, the cells must tell."""
        filled = [cell for cell in cells if cell.text.lower() not in _MISSING]
        readings = [[_number(cell.text, each) for cell in filled] for each in mark or ".,"]
        values = min(readings, key=lambda each: each.count(None))
        for cell, value, other in zip(filled, values, readings[-1], strict=True):
            if value is None:
                raise ValueError(f"{cell} is not a number like the others: leave it empty if none")
            if value != other and None not in readings[-1] and self.delimiter != ",":
                raise ValueError(f"{cell} may be {value:g} or {other:g}: say which with --decimal")
        known = {cell.text: value or 0.0 for cell, value in zip(filled, values, strict=True)}
        return {cell.text: known.get(cell.text, math.nan) for row in self.rows for cell in row}


def read_table(path: Path, is_heading: Callable[[str], bool]) -> Table | None:
    """From the first row that has such a heading among others, or None if there is no such row.

    Blank rows, comments and repeats of the heading row are left out.
    """
    text = unicodedata.normalize("NFC", read_text(path))
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise ValueError(f"line {reader.line_num}: {error}") from None
        rows = {line: row for line, row in lines if any(row) and not row[0].startswith("# ")}
        for first, headings in rows.items():
            if sum(map(bool, headings)) > 1 and any(map(is_heading, headings)):
                body = [(line, row) for line, row in rows.items() if line > first]
                cells = [_cells(line, row, headings) for line, row in body if row != headings]
                return Table(headings, cells, delimiter)
    return None


def _cells(line: int, row: list[str], headings: list[str]) -> list[Cell]:
    if any(row[len(headings) :]):
        raise ValueError(f"line {line} has {len(row)} cells, under {len(headings)} headings")
    padded = [*row, *[""] * len(headings)]
    return [Cell(line, *pair) for pair in zip(headings, padded, strict=False)]


def _number(text: str, mark: str) -> float | None:
    text = text.replace("\u2212", "-")
    if not _NUMBER[mark].fullmatch(text):
        return None
    value = float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(mark, "."))
    return value if math.isfinite(value) else None
