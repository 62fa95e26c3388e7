"""A board's statistics and tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from abio_harness.asking.suites import Suite
from abio_harness.common.stats import CONFIDENCE, Values
from abio_harness.leaderboard.entries import Entry
from abio_harness.tables.failed import FailureCounts
from abio_harness.tables.plots import COLOURS, label
from abio_harness.tables.section import Section, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESAMPLES = 2000

interquartile_mean = partial(stats.trim_mean, proportiontocut=0.25)


def with_interval(statistic: Callable[..., Any], by_task: Values) -> list[float]:
    """A statistic over all trials, then its percentile bootstrap interval, stratified by task."""

    def pooled(*tasks: Values, axis: int = -1) -> Any:
        return statistic(np.concatenate(tasks, axis=axis), axis=axis)

    interval = stats.bootstrap(
        list(by_task),
        pooled,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return [float(pooled(*by_task)), float(interval.low), float(interval.high)]


def wins(first: Entry, second: Entry) -> Values:
    """For each world: 1 if the first did better, 0 if worse, a half if they tied."""
    result: Values = (np.sign(np.round(first.scores - second.scores, 6)) + 1) / 2
    return result


def board_sections(suite: Suite, entries: Sequence[Entry]) -> list[Section]:
    ranked = sorted(entries, key=lambda entry: (-entry.scores.mean(), entry.name))
    failed = FailureCounts([entry.endings for entry in ranked])
    sections = [
        _ranking(ranked, failed),
        _by_task(suite, ranked, failed),
        _improvement(ranked, failed),
        _anchors(suite),
    ]
    return [section for section in sections if section.rows]


def _ranking(ranked: Sequence[Entry], failed: FailureCounts) -> Section:
    means = [with_interval(np.mean, entry.scores) for entry in ranked]
    ranks = stats.rankdata([-round(mean[0], 9) for mean in means], method="min")
    rows: list[list[Value]] = [
        [
            int(rank),
            entry.name,
            entry.source,
            *mean,
            *with_interval(interquartile_mean, entry.scores),
            entry.cost_usd,
            *failed.of(place),
        ]
        for place, (rank, entry, mean) in enumerate(zip(ranks, ranked, means, strict=True))
    ]
    scores = ["mean", "ci_low", "ci_high", "iqm", "iqm_low", "iqm_high"]
    return Section(
        "leaderboard",
        "Ranking",
        ["rank", "agent", "kind", *scores, "cost_usd", *failed.columns],
        rows,
        "Normalised score: 0 is the best blind agent and 1 the reference. Mean and interquartile "
        "mean, with 95% bootstrap intervals stratified by task.",
        partial(_draw, [entry.name for entry in ranked], means),
    )


def _draw(names: list[str], means: list[list[float]], figure: "Figure") -> None:
    figure.set_size_inches(10, 0.9 + 0.28 * len(names))
    axes = figure.subplots()
    for anchor, text in enumerate(["best blind agent", "reference"]):
        axes.axvline(anchor, color="#9aa5ab", linestyle=":")
        axes.annotate(text, (anchor, 1.01), xycoords=("data", "axes fraction"), ha="center")
    for row, (mean, low, high) in enumerate(means):
        axes.plot([low, high], [row, row], color=COLOURS[0], linewidth=3, alpha=0.4)
        axes.plot(mean, row, "o", color=COLOURS[0])
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel="mean normalised score")
    axes.tick_params(axis="y", length=0)


def _by_task(suite: Suite, ranked: Sequence[Entry], failed: FailureCounts) -> Section:
    rows = [
        [entry.name, *entry.scores.mean(axis=1).tolist(), *failed.of(place)]
        for place, entry in enumerate(ranked)
    ]
    columns = ["agent", *suite.tasks, *failed.columns]
    return Section("tasks", "By task", columns, rows, "Mean normalised score.")


def _improvement(ranked: Sequence[Entry], failed: FailureCounts) -> Section:
    rows: list[list[Value]] = [
        [
            first.name,
            second.name,
            *with_interval(np.mean, wins(first, second)),
            *failed.of(place, lower),
        ]
        for place, first in enumerate(ranked)
        for lower, second in enumerate(ranked[place + 1 : place + 4], place + 1)
    ]
    return Section(
        "improvement",
        "Probability of improvement",
        ["agent", "over", "probability", "ci_low", "ci_high", *failed.columns],
        rows,
        "How often an agent beats each of the next three on the same world; a tie counts as half.",
    )


def _anchors(suite: Suite) -> Section:
    return Section(
        "anchors",
        "Anchors",
        ["task", "id", "best_blind_agent", "blind", "reference"],
        [[name, t.id, t.best_blind, t.blind, t.reference] for name, t in suite.tasks.items()],
        f"Raw mean scores on {suite.anchor_worlds} worlds a task, frozen with the suite.",
    )
