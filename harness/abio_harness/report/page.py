"""The HTML report. Trials are packed in compressed parcels that the browser opens on demand."""

import base64
import gzip
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from abio_harness.common.terminal import warn
from abio_harness.common.values import describe
from abio_harness.report.findings import findings
from abio_harness.report.html import write_page
from abio_harness.report.terms import meanings
from abio_harness.scheduler.kinds import kind_of
from abio_harness.scheduler.verify import check_replayable, map_records, mismatch
from abio_harness.storage.run_folder import Run
from abio_harness.tables.section import Section
from abio_harness.tables.summary import Summary
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

PARCEL = 20  # trials that are compressed together
DIGITS = 4


def write_report(
    path: Path, summary: Summary, sections: Sequence[Section], max_trials: int, workers: int | None
) -> None:
    """Write the page, with the first trials of every cell up to `max_trials` in all."""
    run = summary.run
    per_cell = min(run.spec.trials, math.ceil(max_trials / len(summary.cells)))
    write_page(
        path,
        "report.html",
        sections,
        scripts=["dom.js", "network.js", "charts.js", "exam.js", "trial.js", "browser.js"],
        axes=run.spec.axes,
        findings=findings(summary),
        terms=meanings(summary.metrics),
        run=run,
        dials=describe(run.spec.dials),
        seed="private" if run.spec.has_private_seed else run.spec.seed,
        records=summary.records,
        per_cell=per_cell,
        # Links hold these names, so the order of a spec's axes must not show in them.
        cells=[
            [cell.task, describe(dict(sorted(cell.condition.items()))), cell.agent.name]
            for cell in summary.cells
        ],
        parcels=_parcels(run, per_cell, workers),
    )


def _parcels(run: Run, per_cell: int, workers: int | None) -> Iterator[tuple[list[Any], str]]:
    """For each parcel, a row of the trial list for each of its trials, and its packed text."""
    pairs = ((trial, record) for trial, record in run.trials() if record.index < per_cell)
    try:
        check_replayable(run)
    except ValueError as error:
        warn(f"The page will not show worlds, as the run cannot be replayed here: {error}")
        opened: Iterator[tuple[Record, str]] = map(_without_world, pairs)
    else:
        opened = map_records(_with_world, pairs, per_cell * run.spec.cells, workers)
    while batch := list(itertools.islice(opened, PARCEL)):
        rows = [
            [place // run.spec.per_cell, r.index, r.score, r.terminal_reason, len(r.actions)]
            for r, _ in batch
            if (place := run.grid.position(r)) is not None
        ]
        packed = gzip.compress(f"[{','.join(text for _, text in batch)}]".encode(), 6, mtime=0)
        yield rows, base64.b64encode(packed).decode()


def _without_world(pair: tuple[Trial, Record], **detail: Any) -> tuple[Record, str]:
    trial, record = pair
    fields = dict(record)
    if trial.spec.has_private_seed:
        del fields["world_seed"]
    return record, json.dumps(_rounded(fields | detail), separators=(",", ":"))


def _with_world(pair: tuple[Trial, Record]) -> tuple[Record, str]:
    try:
        detail = kind_of(pair[0].task).detail(*pair)
    except Exception as error:
        detail = {"replay_problem": f"{type(error).__name__}: {error}"}
    else:
        if problem := mismatch(pair):
            raise ValueError(f"no report was written, as a record is edited: {problem}")
    return _without_world(pair, **detail)


def _rounded(value: Any, depth: int = 32) -> Any:
    """Short, strict JSON: browsers take no NaN, and a chart needs few digits."""
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}") if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: _rounded(item, depth - 1) for key, item in value.items()} if depth else "..."
    if isinstance(value, list | tuple):
        return [_rounded(item, depth - 1) for item in value] if depth else "..."
    return value
