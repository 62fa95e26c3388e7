"""A board's statistics and tables."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import stats

from abio_harness.common.stats import Estimate, Values, estimate, interquartile_mean
from abio_harness.config.suites import Suite
from abio_harness.leaderboard.entries import Entry
from abio_harness.leaderboard.ladder import ladder_sections
from abio_harness.tables.failed import FailureCounts
from abio_harness.tables.plots import COLOURS
from abio_harness.tables.section import Panel, Section, Value, empty

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _figures(found: Estimate) -> list[float]:
    return [found.mean, found.low, found.high]


def wins(first: Entry, second: Entry) -> Values:
    """For each world: 1 if the first did better, 0 if worse, a half if they tied."""
    result: Values = (np.sign(np.round(first.scores - second.scores, 6)) + 1) / 2
    return result


def board_sections(suite: Suite, entries: Sequence[Entry]) -> list[Section]:
    ranked = sorted(entries, key=lambda entry: (-entry.scores.mean(), entry.name))
    failed = FailureCounts([entry.endings for entry in ranked])
    return [
        _ranking(suite, ranked, failed),
        *ladder_sections(suite.ladder, ranked, failed),
        *_by_task(suite, ranked, failed),
        _improvement(ranked, failed),
        _anchors(suite),
    ]


def _ranking(suite: Suite, ranked: Sequence[Entry], failed: FailureCounts) -> Section:
    means = [_figures(entry.sample().estimate()) for entry in ranked]
    ranks = stats.rankdata([-round(mean[0], 9) for mean in means], method="min")
    rows: list[list[Value]] = [
        [
            int(rank),
            entry.name,
            entry.source,
            *mean,
            *interquartile_mean(entry.scores, entry.scale),
            entry.cost_usd,
            *failed.of(place),
            entry.retried,
            "unknown" if entry.tools is None else ", ".join(entry.tools) or None,
        ]
        for place, (rank, entry, mean) in enumerate(zip(ranks, ranked, means, strict=True))
    ]
    scores = ["mean", "ci_low", "ci_high", "iqm", "iqm_low", "iqm_high"]
    scale = (
        "Normalised score: 0 is the best blind agent and 1 the reference."
        if suite.anchor_worlds
        else "Raw score, from 0 to 1."
    )
    return Section(
        "leaderboard",
        "Ranking",
        ["rank", "agent", "kind", *scores, "cost_usd", *failed.columns, "retried", "tools"],
        rows,
        f"{scale} Mean and interquartile mean, with 95% intervals."
        " Retried: trials that were played again after an error.",
        partial(_draw, suite, [entry.label for entry in ranked], means),
    )


def _draw(suite: Suite, names: list[str], means: list[list[float]], figure: "Figure") -> None:
    figure.set_size_inches(10, 0.9 + 0.28 * len(names))
    axes = figure.subplots()
    ends = ["best blind agent", "reference"] if suite.anchor_worlds else ["", "a perfect score"]
    for anchor, text in enumerate(ends):
        axes.axvline(anchor, color="#9aa5ab", linestyle=":")
        axes.annotate(text, (anchor, 1.01), xycoords=("data", "axes fraction"), ha="center")
    for row, (mean, low, high) in enumerate(means):
        axes.plot([low, high], [row, row], color=COLOURS[0], linewidth=3, alpha=0.4)
        axes.plot(mean, row, "o", color=COLOURS[0])
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=f"mean {_score_name(suite)}")
    axes.tick_params(axis="y", length=0)


def _score_name(suite: Suite) -> str:
    return "normalised score" if suite.anchor_worlds else "raw score"


def _by_task(suite: Suite, ranked: Sequence[Entry], failed: FailureCounts) -> list[Section]:
    tasks = list(suite.tasks)
    if len(tasks) == 1:
        return [empty("tasks"), empty("task_intervals")]
    panels = [
        Panel(task, {entry.name: _on_task(entry, place, len(tasks)) for entry in ranked})
        for place, task in enumerate(tasks)
    ]
    means: list[list[Value]] = [
        [entry.name, *(panel.estimates[entry.name].mean for panel in panels), *failed.of(place)]
        for place, entry in enumerate(ranked)
    ]
    intervals: list[list[Value]] = [
        [task, agent, score.n, score.mean, score.low, score.high]
        for task, estimates in panels
        for agent, score in estimates.items()
    ]
    note = f"Mean {_score_name(suite)}"
    return [
        Section("tasks", "By task", ["agent", *tasks, *failed.columns], means, f"{note}."),
        Section(
            "task_intervals",
            "Intervals by task",
            ["task", "agent", "n", "mean", "ci_low", "ci_high"],
            intervals,
            f"{note}, with its 95% interval over that task's worlds.",
            panels=panels,
        ),
    ]


def _on_task(entry: Entry, place: int, tasks: int) -> Estimate:
    levels = len(entry.scores) // tasks
    return entry.sample(slice(place * levels, (place + 1) * levels)).estimate()


def _improvement(ranked: Sequence[Entry], failed: FailureCounts) -> Section:
    rows: list[list[Value]] = [
        [
            first.name,
            second.name,
            *_figures(estimate(wins(first, second))),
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
        "How often an agent beats each of the next three on the same world; a tie counts as half."
        " It is paired, unlike rliable's, which compares every run of one agent with every run of"
        " the other, so the two figures differ.",
    )


def _anchors(suite: Suite) -> Section:
    return Section(
        "anchors",
        "Anchors",
        ["task", "id", "best_blind_agent", "blind", "reference"],
        [
            [name, t.id, t.best_blind, t.blind, t.reference]
            for name, t in suite.tasks.items()
            if t.best_blind
        ],
        f"Raw mean scores on {suite.anchor_worlds} worlds a task, frozen with the suite.",
    )
