"""A table, with or without a plot, that the terminal, the CSV files and the page all show."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from abio_harness.common.atomic import replacing
from abio_harness.common.stats import Estimate
from abio_harness.common.terminal import print_table, safe, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Value = str | int | float | None

MAX_TERMINAL_ROWS = 60


class Panel(NamedTuple):
    """Named means with their intervals, which the page draws on one scale."""

    title: str
    estimates: Mapping[str, Estimate]


@dataclass(frozen=True)
class Section:
    name: str  # of its CSV file
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Value]]
    note: str = ""  # a column's name goes in backticks
    draw: Callable[["Figure"], None] | None = None  # plots on an empty figure, for the page
    panels: Sequence[Panel] = ()

    def text_rows(self) -> list[list[str]]:
        return [[_text(*pair) for pair in zip(self.columns, row, strict=True)] for row in self.rows]

    def print(self) -> None:
        print_table(self.title, self.columns, self.text_rows()[:MAX_TERMINAL_ROWS])
        if (more := len(self.rows) - MAX_TERMINAL_ROWS) > 0:
            say(f"... and {more:,} more rows, which `abio report` puts in {self.name}.csv")
        if self.note:
            say(self.note, style="dim")

    def write_csv(self, path: Path) -> None:
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in [self.columns, *self.rows])
        with replacing(path) as file:
            file.write(text.getvalue().encode())


def empty(name: str) -> Section:
    """A table that this page does not have, though an earlier one in its folder may."""
    return Section(name, "", [], [])


def filled(sections: Iterable[Section]) -> list[Section]:
    return [section for section in sections if section.rows]


def write_tables(folder: Path, sections: Iterable[Section]) -> None:
    """Write each as CSV. An empty one's file is removed, so that none outlives its page."""
    for section in sections:
        path = folder / f"{section.name}.csv"
        if section.rows:
            section.write_csv(path)
        else:
            path.unlink(missing_ok=True)


def _is_missing(value: Value) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(column: str, value: Value) -> str:
    if _is_missing(value):
        return "-"
    if not isinstance(value, float):
        return str(value)
    if column in ("p", "p_holm") and value < 0.001:
        return "<0.001"
    return f"{value:z.3f}"


def _cell(value: Value) -> Value:
    """A CSV cell that no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return "" if _is_missing(value) else value
    text = safe(value)
    is_number = text.removeprefix("-").replace(".", "", 1).isdecimal()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not is_number else text
