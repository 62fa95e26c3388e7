"""What the theories of a run missed, by kind, from the diagnosis in each record's metrics."""

from collections.abc import Collection

from abio_harness.tables.section import Section, Value
from abio_harness.tables.summary import Summary

_PARTS = {"unseen": "unseen molecules", "influences": "direct influences"}
_STATUSES = ("found", "missed", "wrong_sign", "spurious")


def is_tallied(metric: str, metrics: Collection[str]) -> bool:
    """Whether this table shows the metric, so that no other need."""
    prefix, _, rest = metric.partition("_")
    if prefix in _PARTS:
        return rest in _STATUSES
    return prefix in ("true", "missed") and f"missed_{rest}" in metrics


def misses(summary: Summary) -> Section:
    kinds = [name.removeprefix("missed_") for name in summary.metrics if name.startswith("missed_")]
    rows: list[list[Value]] = []
    for agent in summary.levels["agent"]:
        cells = summary.cells_at({"agent": agent})
        totals = {
            name: sum(by_cell[cell][0] for cell in cells if cell in by_cell)
            for name, by_cell in summary.metrics.items()
        }
        counts: list[tuple[str, float, float, float | None]] = []
        for part, words in _PARTS.items():
            found, missed, opposed, spurious = (totals.get(f"{part}_{s}", 0) for s in _STATUSES)
            counts.append((f"all {words}", found + missed + opposed, missed + opposed, spurious))
        for kind in sorted(kinds, key=lambda kind: -totals[f"missed_{kind}"]):
            counts.append((kind, totals.get(f"true_{kind}", 0), totals[f"missed_{kind}"], None))
        rows += [
            [
                *(agent, kind.replace("_", " "), _count(true), _count(missed)),
                *(missed / true if true else None, _count(spurious), *summary.failed.of(*cells)),
            ]
            for kind, true, missed, spurious in counts
            if true or spurious
        ]
    columns = ["agent", "part", "in_truth", "missed", "share_missed", "spurious"]
    return Section(
        "misses",
        "What the theories missed",
        [*columns, *summary.failed.columns],
        rows,
        "Totals over the committed theories: molecules and influences in all, then by kind. A part "
        "with the wrong sign counts as missed.",
    )


def _count(total: float | None) -> int | float | None:
    return int(total) if total is not None and float(total).is_integer() else total
