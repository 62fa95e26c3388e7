"""A board's statistics and tables."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from abio_harness.common.stats import ALPHA, Estimate, estimate, interquartile_mean
from abio_harness.config.suites import Suite
from abio_harness.leaderboard.entries import Entry, scale_of
from abio_harness.leaderboard.ladder import ladder_sections
from abio_harness.report.contrasts import Arm, comparisons
from abio_harness.tables.costs import ScoreAndCosts, cost_section
from abio_harness.tables.failed import FailureCounts
from abio_harness.tables.plots import draw_estimates
from abio_harness.tables.section import Panel, Section, Value, empty

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CONTEST_TABLES = ("leaderboard", "costs", "improvement")
_LIMITS = {"trial_timeout": "{:g} s", "trial_cpu_seconds": "{:g} CPU s", "trial_cost_usd": "${:g}"}


def limits_in_words(entry: Entry) -> str:
    limits = entry.results.limits
    return ", ".join(form.format(limits[name]) for name, form in _LIMITS.items() if name in limits)


def board_sections(suite: Suite, entries: Sequence[Entry]) -> list[Section]:
    """Entries with the same limits make a contest. Our baselines stand beside every contest."""
    ordered = sorted(entries, key=lambda entry: (-entry.scores(suite).mean(), entry.name))
    entrants = [entry for entry in entries if not entry.is_baseline] or entries
    contests = list(dict.fromkeys(map(limits_in_words, entrants)))
    tables = []
    for number, limits in enumerate(contests, 1):
        shown = [e for e in ordered if e.is_baseline or limits_in_words(e) == limits]
        failed = FailureCounts([entry.results.endings for entry in shown])
        title = f", within {limits} a trial" if limits else ", with no limits" * (len(contests) > 1)
        own = [_ranking(suite, shown, limits, failed), _costs(suite, shown, failed)]
        own.append(_improvement(shown, failed))
        suffix = f"_{number}" * (number > 1)
        tables.append([replace(t, name=t.name + suffix, title=t.title + title) for t in own])
    rankings, costs, improvements = zip(*tables, strict=True)
    order = {limits: number for number, limits in enumerate(contests)}
    ordered.sort(key=lambda entry: order.get(limits_in_words(entry), len(order)))
    failed = FailureCounts([entry.results.endings for entry in ordered])
    by_part = [*ladder_sections(suite, ordered, failed), *_by_task(suite, ordered, failed)]
    return [*rankings, *costs, *by_part, *improvements, _anchors(suite)]


def _ranking(suite: Suite, shown: Sequence[Entry], limits: str, failed: FailureCounts) -> Section:
    means = {entry.name: entry.sample(suite).estimate() for entry in shown}
    ranked = [entry for entry in shown if limits_in_words(entry) == limits]
    ranks = {
        entry.name: 1
        + sum(means[each.name].mean > means[entry.name].mean + 1e-9 for each in ranked)
        for entry in ranked
    }
    repeated = any(entry.results.repeats > 1 for entry in shown)
    rows: list[list[Value]] = []
    for place, entry in enumerate(shown):
        own = entry.results
        row = [ranks.get(entry.name), entry.name, *means[entry.name].figures]
        row += [*interquartile_mean(entry.scores(suite), scale_of(suite)), own.cost_usd]
        row += [own.source, "unknown" if own.tools is None else ", ".join(own.tools) or None]
        row += ["yes" if own.sealed else "no", limits_in_words(entry) or None]
        row += [own.repeats] * repeated
        rows.append(
            [*row, *failed.of(place), own.retried, None if entry.is_baseline else str(entry.date)]
        )
    columns = ["rank", "agent", "mean", "ci_low", "ci_high", "iqm", "iqm_low", "iqm_high"]
    columns += ["cost_usd", "kind", "tools", "sealed", "limits", *["repeats"] * repeated]
    scale = (
        "Normalised score: 0 is the best blind agent and 1 the reference."
        if suite.anchor_worlds
        else "Raw score, from 0 to 1."
    )
    unranked = " Baselines that had other limits are not ranked." * (len(ranked) < len(shown))
    return Section(
        "leaderboard",
        "Ranking",
        [*columns, *failed.columns, "retried", "date"],
        rows,
        f"{scale} Mean and interquartile mean, with 95% intervals.{unranked}",
        partial(_draw, suite, {entry.label: means[entry.name] for entry in shown}),
        finding=_ties_in_words(suite, ranked, ranks),
    )


def _ties_in_words(suite: Suite, ranked: Sequence[Entry], ranks: dict[str, int]) -> str:
    """The longest stretches of the ranking within which no two entries differ."""
    arms = [Arm(entry.name, [], entry.scores(suite)) for entry in ranked]
    tests = comparisons([arms], scale_of(suite))
    apart = {(test.first.name, test.second.name) for test in tests if test.p_holm < ALPHA}
    names, sentences, reached = list(ranks), [], 0
    for start in range(len(names)):
        end = max(start + 1, reached)
        while end < len(names) and all((one, names[end]) not in apart for one in names[start:end]):
            end += 1
        if end > max(start + 1, reached):
            *most, last = names[start:end]
            first_rank, last_rank = ranks[most[0]], ranks[last]
            span = f"Ranks {first_rank} to {last_rank}" if first_rank < last_rank else "These"
            sentences.append(f"{span} cannot be told apart: {', '.join(most)} and {last}.")
        reached = end
    if not tests:
        return ""
    said = " ".join(sentences) or "Every rank differs from the others by more than chance."
    return f"{said} (Paired by world, with Holm's correction over all pairs.)"


def _draw(suite: Suite, means: dict[str, Estimate], figure: "Figure") -> None:
    draw_estimates(means, f"mean {_score_name(suite)}", figure)
    axes = figure.axes[0]
    ends = ["best blind agent", "reference"] if suite.anchor_worlds else ["", "a perfect score"]
    for anchor, text in enumerate(ends):
        axes.axvline(anchor, color="#9aa5ab", linestyle=":")
        axes.annotate(text, (anchor, 1.01), xycoords=("data", "axes fraction"), ha="center")


def _score_name(suite: Suite) -> str:
    return "normalised score" if suite.anchor_worlds else "raw score"


def _costs(suite: Suite, shown: Sequence[Entry], failed: FailureCounts) -> Section:
    agents = [
        ScoreAndCosts(
            entry.name, entry.sample(suite).estimate(), entry.results.mean_costs, failed.of(at)
        )
        for at, entry in enumerate(shown)
    ]
    return cost_section(agents, failed.columns, f"mean {_score_name(suite)}")


def _by_task(suite: Suite, shown: Sequence[Entry], failed: FailureCounts) -> list[Section]:
    tasks = list(suite.tasks)
    if len(tasks) == 1:
        return [empty("tasks"), empty("task_intervals")]
    levels = len(suite.tasks[tasks[0]].levels)
    rows = {task: slice(at * levels, (at + 1) * levels) for at, task in enumerate(tasks)}
    panels = [
        Panel(task, {entry.name: entry.sample(suite, rows[task]).estimate() for entry in shown})
        for task in tasks
    ]
    means: list[list[Value]] = [
        [entry.name, *(panel.estimates[entry.name].mean for panel in panels), *failed.of(place)]
        for place, entry in enumerate(shown)
    ]
    intervals: list[list[Value]] = [
        [task, agent, score.n, *score.figures]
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


def _wins(first: Entry, second: Entry) -> Estimate:
    """For each world: 1 if the first did better, 0 if worse, a half if they tied."""
    gaps = np.subtract(first.results.scores, second.results.scores)
    return estimate((np.sign(gaps.round(6)) + 1) / 2)


def _improvement(shown: Sequence[Entry], failed: FailureCounts) -> Section:
    rows: list[list[Value]] = [
        [first.name, second.name, *_wins(first, second).figures, *failed.of(place, lower)]
        for place, first in enumerate(shown)
        for lower, second in enumerate(shown[place + 1 : place + 4], place + 1)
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
