"""The sections of a report."""

import itertools
from functools import partial

import numpy as np

from abio_harness.common import stats
from abio_harness.common.values import show
from abio_harness.config.spec import ContrastSpec
from abio_harness.readouts import READOUTS
from abio_harness.readouts.findings import with_findings
from abio_harness.report.contrasts import (
    agent_contrasts,
    arms_by_condition,
    condition_name,
    contrast_section,
    has_overall,
    labels_of,
    ladder_of,
    overall_arms,
)
from abio_harness.report.misses import is_tallied, misses
from abio_harness.scheduler.kinds import kind_of
from abio_harness.tables.costs import ScoreAndCosts, cost_section
from abio_harness.tables.curves import Axis, draw_curves
from abio_harness.tables.section import Panel, Section, Value, empty
from abio_harness.tables.summary import Summary

_ENDING_COLUMNS = {"ticks": "completed"}  # under its own name, it reads as a count of ticks
_MEAN = ["n", "mean", "ci_low", "ci_high"]


def headline_sections(summary: Summary) -> list[Section]:
    """What a run prints when it ends: scores, the experiment's own results, failures."""
    run = summary.run
    sections = [overall(summary), scores(summary), repeats(summary)]
    sections += [contrast_section(summary, run.spec.contrast, declared=True)]
    sections += with_findings(kind_of(run.spec.task[0]).sections(run))
    for name in run.spec.readout:
        sections += with_findings(READOUTS[name](run)) if name in READOUTS else []
    return [*sections, failures(summary)]


def further_sections(summary: Summary) -> list[Section]:
    return [costs(summary), misses(summary), agent_contrasts(summary, False), metrics(summary)]


def report_sections(summary: Summary, post_hoc: ContrastSpec | None) -> list[Section]:
    first, *rest = headline_sections(summary)
    opening = [first, contrast_section(summary, post_hoc, declared=False)]
    opening += [agent_contrasts(summary, overall=True), levels(summary)]
    return opening + rest + further_sections(summary)


def overall(summary: Summary) -> Section:
    spec, failed = summary.run.spec, summary.failed
    if not has_overall(spec):
        return empty("overall")
    arms = overall_arms(summary)
    found = {arm.name: stats.estimate(arm.scores, summary.scale) for arm in arms}
    rows: list[list[Value]] = [
        [arm.name, found[arm.name].n, *found[arm.name].figures, *failed.of(*arm.cells)]
        for arm in arms
    ]
    parts = " and ".join(axis for axis in ("task", *spec.axes) if len(spec.levels(axis)) > 1)
    note = f"Mean raw score over every {parts}."
    columns = ["agent", *_MEAN, *failed.columns]
    return Section("overall", "Overall", columns, rows, note, panels=[Panel("", found)])


def levels(summary: Summary) -> Section:
    dial = ladder_of(summary.run.spec)
    if dial is None:
        return empty("levels")
    axis = Axis.rising(dial, summary.levels[dial])
    rungs = [summary.levels[dial][place] for place in axis.order]
    rows: list[list[Value]] = []
    curves = {}
    for agent in summary.levels["agent"]:
        tables = [summary.strata(summary.scores, {"agent": agent, dial: each}) for each in rungs]
        curves[agent] = [stats.estimate(table, summary.scale) for table in tables]
        failed = summary.failed.of(*summary.cells_at({"agent": agent}))
        rows.append([agent, *(point.mean for point in curves[agent]), *failed])
    return Section(
        "levels",
        f"Score against {dial}",
        ["agent", *(f"{dial}_{show(each)}" for each in rungs), *summary.failed.columns],
        rows,
        "Mean score. Bars are 95% intervals.",
        partial(draw_curves, axis, "mean score", curves),
    )


def scores(summary: Summary) -> Section:
    endings = summary.ending_names()
    paid = bool(summary.cost_usd(slice(None)))
    estimates = [stats.estimate(values, summary.scale) for values in summary.scores]
    rows = []
    for number, (cell, score) in enumerate(zip(summary.cells, estimates, strict=True)):
        row = [*labels_of(cell), score.n, *score.figures]
        row += [summary.endings[number][name] for name in endings]
        rows.append(row + [summary.cost_usd([number])] * paid)
    axes = summary.levels
    # An ending can have the name of an axis, as `budget` does.
    counts = [_ENDING_COLUMNS.get(n) or (f"ended_{n}" if n in axes else n) for n in endings]
    panels = [
        Panel(
            condition_name(summary.cells[arms[0].cells[0]]),
            {arm.name: estimates[arm.cells[0]] for arm in arms},
        )
        for arms in arms_by_condition(summary)
    ]
    return Section(
        "cells",
        "Scores",
        [*axes, *_MEAN, *counts, *["cost_usd"] * paid],
        rows,
        "Mean score, its 95% interval, and how trials ended. Failures score 0 and stay in n.",
        panels=panels,
    )


def repeats(summary: Summary) -> Section:
    """By agent where the run has an overall score, and otherwise by cell."""
    spec, plays = summary.run.spec, summary.plays["score"]
    if spec.repeats == 1:
        return empty("repeats")
    pooled = has_overall(spec)
    arms = overall_arms(summary) if pooled else [*itertools.chain(*arms_by_condition(summary))]
    counts = (~np.isnan(plays)).sum(axis=-1)
    # Only the worlds that were played every time, so that each best is of as many.
    best = np.where(counts == counts.max(axis=1, keepdims=True), np.fmax.reduce(plays, -1), np.nan)
    rows: list[list[Value]] = []
    for arm in arms:
        tries = int(counts[arm.cells].max())
        table = summary.strata(best, {"agent": arm.name}) if pooled else best[arm.cells]
        parts = np.transpose([stats.variance_components(plays[cell]) for cell in arm.cells])
        row = [arm.name] if pooled else labels_of(summary.cells[arm.cells[0]])
        row += [tries, stats.estimate(arm.scores).mean, *stats.by_world(parts).tolist()]
        best_of_k = stats.estimate(table, summary.scale)
        rows.append([*row, *best_of_k.figures, *summary.failed.of(*arm.cells)])
    columns = ["k", "mean", "variance_within", "variance_between", "best_of_k", "ci_low", "ci_high"]
    return Section(
        "repeats",
        "Repeats",
        [*(["agent"] if pooled else summary.levels), *columns, *summary.failed.columns],
        rows,
        "Each world was played k times. Every interval and test counts a world once, at its mean.",
    )


def costs(summary: Summary) -> Section:
    agents = [
        ScoreAndCosts(
            arm.name,
            stats.estimate(arm.scores, summary.scale),
            summary.mean_costs(arm.cells),
            summary.failed.of(*arm.cells),
        )
        for arm in overall_arms(summary)
    ]
    return cost_section(agents, summary.failed.columns, "mean score")


def metrics(summary: Summary) -> Section:
    shown = {k: v for k, v in summary.metrics.items() if not is_tallied(k, summary.metrics)}
    rows = []
    for number, cell in enumerate(summary.cells):
        sums = [by_cell.get(number) for by_cell in shown.values()]
        failed = summary.failed.of(number)
        if any(sums) or (sums and any(failed)):
            means = [pair[0] / pair[1] if pair else None for pair in sums]
            rows.append([*labels_of(cell), *means, *failed])
    columns = [*summary.levels, *shown, *summary.failed.columns]
    return Section("metrics", "Metrics", columns, rows, "Means over the trials that have each.")


def failures(summary: Summary) -> Section:
    rows: list[list[Value]] = [
        [task, agent, ending, count, cause]
        for (task, agent, ending, cause), count in summary.failures.most_common()
    ]
    return Section("failures", "Failures", ["task", "agent", "ending", "trials", "cause"], rows)
