"""The benchmark harness: sweeps, records, statistics, reports and the `abio` command."""

from pathlib import Path
from typing import Any

__all__ = ["load_records"]


def load_records(folder: str | Path) -> list[dict[str, Any]]:
    """A run's records as rows for `pandas.DataFrame`.

    Each row has the record's fields, and also each axis and each metric as a column of its own
    (`condition.NAME` or `metrics.NAME` where the plain name is taken). A theory that 0.2.0
    misread has today's score, and the stored one under `regraded_from`.
    """
    # Not at the top, since every command imports this package.
    from abio_harness.scheduler.verify import regrade
    from abio_harness.storage.run_folder import Run

    rows = []
    for record in regrade(Run(folder), workers=1).records():
        row = dict(record)
        for group in ("condition", "metrics"):
            row |= {f"{group}.{k}" if k in row else k: v for k, v in row[group].items()}
        rows.append(row)
    return rows
