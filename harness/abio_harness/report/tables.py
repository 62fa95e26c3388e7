"""The sections of a report."""

import itertools
from typing import NamedTuple

import numpy as np

from abio_harness.common import stats
from abio_harness.common.values import describe, show
from abio_harness.config.spec import ContrastSpec
from abio_harness.readouts import READOUTS
from abio_harness.scheduler.kinds import kind_of
from abio_harness.tables.section import Panel, Section, Value, empty
from abio_harness.tables.summary import Summary
from abio_harness.trials.grid import Cell

_DIFFERENCE = ["n", "difference", "ci_low", "ci_high", "effect_size", "p"]
_ENDING_COLUMNS = {"ticks": "completed"}  # under its own name, it reads as a count of ticks


class Comparison(NamedTuple):
    difference: stats.Difference
    p_holm: float


def headline_sections(summary: Summary) -> list[Section]:
    """What a run prints when it ends: scores, the experiment's own results, failures."""
    run = summary.run
    sections = [scores(summary), primary_contrast(summary)]
    sections += kind_of(run.spec.task[0]).sections(run)
    for name in run.spec.readout:
        sections += READOUTS[name](run) if name in READOUTS else []
    return [*sections, failures(summary)]


def further_sections(summary: Summary) -> list[Section]:
    return [contrasts(summary), metrics(summary)]


def place_name(cell: Cell) -> str:
    return ", ".join(filter(None, [cell.task, describe(cell.condition)]))


def _place(cell: Cell) -> list[Value]:
    return [show(level) for level in cell.levels.values()]


def _difference(result: stats.Difference) -> list[Value]:
    gap = result.estimate
    return [gap.n, gap.mean, gap.low, gap.high, result.effect_size, result.p]


def scores(summary: Summary) -> Section:
    endings = summary.ending_names()
    paid = bool(summary.cost(slice(None)))
    estimates = [stats.estimate(values, summary.scale) for values in summary.scores]
    rows = []
    for number, (cell, score) in enumerate(zip(summary.cells, estimates, strict=True)):
        row = [*_place(cell), score.n, score.mean, score.low, score.high]
        row += [summary.endings[number][name] for name in endings]
        rows.append(row + [summary.cost(number)] * paid)
    levels = summary.cells[0].levels
    # An ending can have the name of an axis, as `budget` does.
    counts = [_ENDING_COLUMNS.get(n) or (f"ended_{n}" if n in levels else n) for n in endings]
    columns = [*levels, "n", "mean", "ci_low", "ci_high", *counts]
    agents = [agent.name for agent in summary.run.spec.agents]
    panels = [
        Panel(place_name(summary.cells[start]), dict(zip(agents, estimates[start:], strict=False)))
        for start in range(0, len(estimates), len(agents))
    ]
    return Section(
        "cells",
        "Scores",
        columns + ["cost_usd"] * paid,
        rows,
        "Mean score, its 95% interval, and how trials ended. Failures score 0 and stay in n.",
        panels=panels,
    )


def comparisons(summary: Summary) -> dict[tuple[int, int], Comparison]:
    """Each cell less every later one of its task and condition, by their numbers."""
    agents = len(summary.run.spec.agents)
    results = {
        (first, second): stats.paired(summary.scores[first], summary.scores[second], summary.scale)
        for start in range(0, len(summary.cells), agents)
        for first, second in itertools.combinations(range(start, start + agents), 2)
    }
    adjusted = stats.holm(np.array([result.p for result in results.values()])).tolist()
    return dict(zip(results, map(Comparison, results.values(), adjusted), strict=True))


def contrasts(summary: Summary) -> Section:
    cells, failed = summary.cells, summary.failed
    rows = []
    for (first, second), (result, p_holm) in comparisons(summary).items():
        row = [*_place(cells[first]), cells[second].agent.name, *_difference(result)]
        rows.append([*row, p_holm, *failed.of(first, second)])
    return Section(
        "contrasts",
        "Contrasts between agents",
        [*cells[0].levels, "versus", *_DIFFERENCE, "p_holm", *failed.columns],
        rows,
        "Paired on shared worlds. Effect size is Cohen's d_z; Holm's correction spans this table.",
    )


def declared_difference(
    summary: Summary, contrast: ContrastSpec
) -> tuple[stats.Difference, list[int]]:
    """The spec's own contrast, and the numbers of the cells that it compares."""
    arms = []
    compared: list[int] = []
    for level in contrast.between:
        wanted = (contrast.where | {contrast.axis: level}).items()
        chosen = [all(cell.levels.get(k) == v for k, v in wanted) for cell in summary.cells]
        compared += np.flatnonzero(chosen).tolist()
        # One value an index, as cells that share its world are not independent.
        values = summary.contrasted[chosen]
        arms.append(values.mean(axis=0) if len(values) else np.full(values.shape[1], np.nan))
    return stats.paired(arms[0], arms[1], summary.contrasted_scale), compared


def primary_contrast(summary: Summary) -> Section:
    contrast = summary.run.spec.contrast
    if contrast is None:
        return empty("primary")
    result, compared = declared_difference(summary, contrast)
    first, second = map(show, contrast.between)
    held = f" at {describe(contrast.where)}" if contrast.where else ""
    return Section(
        "primary",
        "Primary contrast",
        ["metric", contrast.axis, "versus", *_DIFFERENCE, *summary.failed.columns],
        [[contrast.metric, first, second, *_difference(result), *summary.failed.of(*compared)]],
        f"Paired by trial index{held}, averaged over the rest of the grid. Declared in the spec, "
        "so its p is not corrected.",
    )


def metrics(summary: Summary) -> Section:
    rows = []
    for number, cell in enumerate(summary.cells):
        sums = [by_cell.get(number) for by_cell in summary.metrics.values()]
        failed = summary.failed.of(number)
        if any(sums) or (sums and any(failed)):
            means = [pair[0] / pair[1] if pair else None for pair in sums]
            rows.append([*_place(cell), *means, *failed])
    columns = [*summary.cells[0].levels, *summary.metrics, *summary.failed.columns]
    return Section("metrics", "Metrics", columns, rows, "Means over the trials that have each.")


def failures(summary: Summary) -> Section:
    rows: list[list[Value]] = [
        [task, agent, ending, count, cause]
        for (task, agent, ending, cause), count in summary.failures.most_common()
    ]
    return Section("failures", "Failures", ["task", "agent", "ending", "trials", "cause"], rows)
