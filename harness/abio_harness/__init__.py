"""The benchmark harness: sweeps, records, statistics, reports and the `abio` command."""

from pathlib import Path
from typing import Any

__all__ = ["load_records"]


def load_records(folder: str | Path) -> list[dict[str, Any]]:
    """A run's records as rows for `pandas.DataFrame`.

    Each row has the record's fields, and also each axis and each metric as a column of its own
    (`condition.NAME` or `metrics.NAME` where the plain name is taken).
    """
    from abio_harness.storage.run_folder import (
        Run,  # not at the top: every command imports this package
    )

    rows = []
    for record in Run(folder).records():
        row = dict(record)
        for group in ("condition", "metrics"):
            row |= {f"{group}.{k}" if k in row else k: v for k, v in row[group].items()}
        rows.append(row)
    return rows
