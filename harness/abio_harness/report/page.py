"""The HTML report. Trials are packed in compressed chunks that the browser opens on demand."""

import base64
import gzip
import itertools
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from abio_harness.common.terminal import warn
from abio_harness.common.values import describe
from abio_harness.config.spec import LAWS
from abio_harness.report.html import write_page
from abio_harness.report.joined import JoinedRun
from abio_harness.report.terms import meanings
from abio_harness.scheduler.kinds import kind_of
from abio_harness.scheduler.verify import check_replayable, map_records, mismatch
from abio_harness.tables.section import Section
from abio_harness.tables.summary import Summary
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

CHUNK = 20  # trials that are compressed together
DIGITS = 4

_SCRIPTS = ("dom", "network", "charts", "exam", "diagnosis", "trial", "browser")


class _Packed(NamedTuple):
    record: Record
    text: str
    problem: str | None  # why it could not be replayed


def write_report(
    path: Path,
    run: JoinedRun,
    summary: Summary,
    sections: Sequence[Section],
    findings: Sequence[str],
    max_trials: int,
    workers: int | None,
) -> None:
    """Write the page, with the first worlds of every cell up to `max_trials` in all."""
    worlds = min(run.spec.trials, math.ceil(max_trials / len(summary.cells) / run.spec.repeats))
    unreplayed: Counter[str] = Counter()  # by cause, filled as the page is written
    write_page(
        path,
        "report.html",
        sections,
        scripts=[f"{name}.js" for name in _SCRIPTS],
        axes=run.spec.axes,
        findings=findings,
        terms=meanings(summary.metrics),
        run=run,
        dials=describe(_public(run.spec.dials)),
        seed="private" if run.spec.has_private_seed else run.spec.seed,
        records=summary.records,
        worlds=worlds,
        # Links hold these names, so the order of a spec's axes must not show in them.
        cells=[
            [cell.task, describe(dict(sorted(cell.condition.items()))), cell.agent.name]
            for cell in summary.cells
        ],
        chunks=_chunks(run, worlds, workers, unreplayed),
        unreplayed=unreplayed,
    )
    for cause, count in unreplayed.most_common(3):
        warn(f"{count:,} trials cannot be replayed here, so their scores are unchecked: {cause}")


def _public(dials: dict[str, Any]) -> dict[str, Any]:
    return dials | {LAWS: "private"} if dials.get(LAWS) else dials


def _chunks(
    run: JoinedRun, worlds: int, workers: int | None, unreplayed: Counter[str]
) -> Iterator[tuple[list[Any], str]]:
    """For each chunk, a row of the trial list for each of its trials, and its packed text."""
    packed_trials = _packed_trials(run, worlds, workers)
    while batch := list(itertools.islice(packed_trials, CHUNK)):
        rows = []
        for record, _, problem in batch:
            cell = (run.grid.position(record) or 0) // run.spec.per_cell
            score = f"{record.score:.3f}"  # rounded once, so that it reads the same everywhere
            ending, actions = record.terminal_reason, len(record.actions)
            rows.append([cell, record.index, record.repeat, score, ending, actions])
            unreplayed.update([problem[:200]] if problem else [])
        packed = gzip.compress(f"[{','.join(each.text for each in batch)}]".encode(), 6, mtime=0)
        yield rows, base64.b64encode(packed).decode()


def _packed_trials(run: JoinedRun, worlds: int, workers: int | None) -> Iterator[_Packed]:
    for number, part in enumerate(run.runs):
        pairs = (pair for pair in run.trials_of(number) if pair[1].index < worlds)
        try:
            check_replayable(part)
        except ValueError as error:
            yield from (_packed(pair, replay_problem=str(error)) for pair in pairs)
        else:
            count = worlds * part.spec.repeats * part.spec.cells
            yield from map_records(_replayed, pairs, count, workers)


def _packed(pair: tuple[Trial, Record], **detail: Any) -> _Packed:
    trial, record = pair
    fields = dict(record) | detail | {"dials": _public(record.dials)}
    if trial.spec.has_private_seed:
        del fields["world_seed"]
    if trial.dials.get(LAWS) and "truth" in fields:
        fields["truth"]["key"] = None  # the true theory spells out those formulas
    text = json.dumps(_rounded(fields), separators=(",", ":"))
    return _Packed(record, text, detail.get("replay_problem"))


def _replayed(pair: tuple[Trial, Record]) -> _Packed:
    try:
        detail = kind_of(pair[0].task).detail(*pair)
    except Exception as error:
        return _packed(pair, replay_problem=f"{type(error).__name__}: {error}")
    if problem := mismatch(pair, detail.pop("replay", None)):
        raise ValueError(f"no report was written, as a record is edited: {problem}")
    return _packed(pair, **detail)


def _rounded(value: Any, depth: int = 32) -> Any:
    """Short, strict JSON: browsers take no NaN, and a chart needs few digits."""
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}") if math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return {key: _rounded(item, depth - 1) for key, item in value.items()} if depth else "..."
    if isinstance(value, list | tuple):
        return [_rounded(item, depth - 1) for item in value] if depth else "..."
    return value
