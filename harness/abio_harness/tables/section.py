"""A table, with or without a plot, that the terminal, the CSV files and the page all show."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from abio_harness.common.stats import Estimate
from abio_harness.common.terminal import print_table, say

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
    finding: str = ""  # its result in a sentence, for the head of the page

    def text_rows(self) -> list[list[str]]:
        return [[_text(*pair) for pair in zip(self.columns, row, strict=True)] for row in self.rows]

    def print(self) -> None:
        print_table(self.title, self.columns, self.text_rows()[:MAX_TERMINAL_ROWS])
        if (more := len(self.rows) - MAX_TERMINAL_ROWS) > 0:
            say(f"... and {more:,} more rows, which `abio report` puts in {self.name}.csv")
        if self.note:
            say(self.note, style="dim")


def empty(name: str) -> Section:
    """A table that this page does not have, though an earlier one in its folder may."""
    return Section(name, "", [], [])


def filled(sections: Iterable[Section]) -> list[Section]:
    return [section for section in sections if section.rows]


def is_missing(value: Value) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(column: str, value: Value) -> str:
    if is_missing(value):
        return "-"
    if not isinstance(value, float):
        return str(value)
    if column in ("p", "p_holm") and value < 0.001:
        return "<0.001"
    if column.endswith("_per_trial"):  # costs span many powers of ten
        return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    return f"{value:z.4f}" if column.startswith("variance") else f"{value:z.3f}"
