"""A read-out's result in a sentence."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from abio_harness.common.stats import Estimate, verdict
from abio_harness.tables.section import Section, is_missing
from abio_harness.trials.failures import FAILURES


def with_findings(sections: Sequence[Section]) -> list[Section]:
    """Each table of effects says its largest. With none, the table of means says its highest."""
    said = [replace(section, finding=_largest_effect(section)) for section in sections]
    if said and not any(section.finding for section in said):
        said[0] = replace(said[0], finding=_highest_means(said[0]))
    return said


def _largest_effect(section: Section) -> str:
    if "ci_low" not in section.columns:
        return ""
    columns = list(section.columns)
    at = columns.index("ci_low") - 1
    rows: list[Any] = [row for row in section.rows if not is_missing(row[at])]
    if not rows:
        return ""
    row = max(rows, key=lambda row: abs(row[at]))
    effect = Estimate(0, row[at], math.nan, *row[at + 1 : at + 3])
    if "p_holm" in columns and not is_missing(p := row[columns.index("p_holm")]):
        judged = f" After the correction for multiple comparisons, that {verdict(p)}."
    else:
        judged = ""
    return f"{section.title}: the largest {columns[at]} is {effect}, for {_name(row[:at])}.{judged}"


def _highest_means(section: Section) -> str:
    if "n" not in section.columns:
        return ""
    labels, parts = list(section.columns).index("n"), []
    for at, column in enumerate(section.columns):
        rows: list[Any] = [row for row in section.rows if not is_missing(row[at])]
        if at > labels and column not in FAILURES and rows:
            row = max(rows, key=lambda row: row[at])
            parts.append(f"{column.replace('_', ' ')} {row[at]:.3f} ({_name(row[:labels])})")
    return f"{section.title}, at their highest: {'; '.join(parts)}." if parts else ""


def _name(cells: Sequence[Any]) -> str:
    return ", ".join(cell for cell in cells if isinstance(cell, str))
