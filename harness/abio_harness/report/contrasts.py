"""Comparisons: of every two agents, overall and in each condition, and of two named levels."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abio_harness.common import stats
from abio_harness.common.values import describe, show
from abio_harness.config.spec import ContrastSpec, Spec
from abio_harness.tables.section import Section, Value, empty
from abio_harness.tables.summary import Summary
from abio_harness.trials.grid import Cell

_DIFFERENCE = ["n", "difference", "ci_low", "ci_high", "effect_size", "p"]
_PAIRED = "Paired on shared worlds. Effect size is Cohen's d_z; Holm's correction spans this table."


class Arm(NamedTuple):
    """One agent's scores in one condition, or in all of them."""

    name: str
    cells: list[int]
    scores: stats.Values  # by stratum and world


class Comparison(NamedTuple):
    first: Arm
    second: Arm
    difference: stats.Difference
    p_holm: float


def ladder_of(spec: Spec) -> str | None:
    """The axis along which the worlds grow harder, if the run has one."""
    axes = (axis for axis in ("level", *spec.unmatched) if len(spec.axes.get(axis, ())) > 1)
    return next(axes, None)


def has_overall(spec: Spec) -> bool:
    """An experiment's conditions are its subject, but tasks and levels add up to a benchmark."""
    return len(spec.task) > 1 or ladder_of(spec) is not None


def overall_arms(summary: Summary) -> list[Arm]:
    agents = ({"agent": name} for name in summary.levels["agent"])
    return [
        Arm(at["agent"], summary.cells_at(at), summary.strata(summary.scores, at)) for at in agents
    ]


def arms_by_condition(summary: Summary) -> list[list[Arm]]:
    arms = [Arm(cell.agent.name, [at], summary.scores[at]) for at, cell in enumerate(summary.cells)]
    agents = len(summary.run.spec.agents)
    return [arms[start : start + agents] for start in range(0, len(arms), agents)]


def condition_name(cell: Cell) -> str:
    return ", ".join(filter(None, [cell.task, describe(cell.condition)]))


def labels_of(cell: Cell) -> list[Value]:
    return [show(level) for level in cell.levels.values()]


def comparisons(groups: Sequence[Sequence[Arm]], scale: stats.Scale) -> list[Comparison]:
    """Each arm less every later one of its group, with one correction over them all."""
    pairs = [pair for arms in groups for pair in itertools.combinations(arms, 2)]
    results = [stats.paired(first.scores, second.scores, scale) for first, second in pairs]
    adjusted = stats.holm(np.array([result.p for result in results])).tolist()
    return [Comparison(*pairs[at], result, adjusted[at]) for at, result in enumerate(results)]


def _figures(result: stats.Difference) -> list[Value]:
    return [result.estimate.n, *result.estimate.figures, result.effect_size, result.p]


def agent_contrasts(summary: Summary, overall: bool) -> Section:
    name = "overall_contrasts" if overall else "contrasts"
    if overall and not has_overall(summary.run.spec):
        return empty(name)
    groups = [overall_arms(summary)] if overall else arms_by_condition(summary)
    rows = []
    for first, second, result, p_holm in comparisons(groups, summary.scale):
        row = [first.name] if overall else labels_of(summary.cells[first.cells[0]])
        failed = summary.failed.of(*first.cells, *second.cells)
        rows.append([*row, second.name, *_figures(result), p_holm, *failed])
    labels = ["agent"] if overall else list(summary.levels)
    columns = [*labels, "versus", *_DIFFERENCE, "p_holm", *summary.failed.columns]
    title = "Overall contrasts" if overall else "Contrasts between agents"
    return Section(name, title, columns, rows, _PAIRED)


def named_contrast(spec: Spec, between: Sequence[str], metric: str) -> ContrastSpec:
    """The contrast of two agents, tasks or levels of an axis, which may be written AXIS=LEVEL."""
    known = {}
    for axis in (*spec.axes, "task", "agent"):
        for level in spec.levels(axis):
            name = show(level) if axis in ("task", "agent") else f"{axis}={show(level)}"
            known[name] = axis, level
    for name in between:
        if name not in known:
            raise ValueError(f"--contrast: {name} is none of {', '.join(known)}")
    (axis, first), (other, second) = (known[name] for name in between)
    if axis != other or first == second:
        raise ValueError("--contrast takes two agents, two tasks, or two levels of one axis")
    return ContrastSpec(axis=axis, between=[first, second], metric=metric)


def measure(summary: Summary, contrast: ContrastSpec) -> tuple[stats.Difference, list[int]]:
    """A contrast's result, and the numbers of the cells that it compares."""
    if any(level not in summary.levels.get(axis, ()) for axis, level in contrast.named_levels):
        return stats.paired(np.zeros(0), np.zeros(0)), []
    values = stats.by_world(summary.plays[contrast.metric])
    ends = [contrast.where | {contrast.axis: level} for level in contrast.between]
    first, second = (summary.strata(values, levels) for levels in ends)
    cells = [cell for levels in ends for cell in summary.cells_at(levels)]
    return stats.paired(first, second, summary.scale_of(contrast.metric)), cells


def contrast_section(summary: Summary, contrast: ContrastSpec | None, declared: bool) -> Section:
    name = "primary" if declared else "post_hoc"
    if contrast is None:
        return empty(name)
    result, cells = measure(summary, contrast)
    held = f" at {describe(contrast.where)}" if contrast.where else ""
    row = [contrast.metric, *map(show, contrast.between), *_figures(result)]
    status = (
        "Declared in the spec, so its p is not corrected."
        if declared
        else "Named after the trials were played, so it is exploratory: its p is not corrected for "
        "the other contrasts that could have been named."
    )
    return Section(
        name,
        "Primary contrast" if declared else "Post hoc contrast",
        ["metric", contrast.axis, "versus", *_DIFFERENCE, *summary.failed.columns],
        [[*row, *summary.failed.of(*cells)]],
        f"Paired by world{held}, over the rest of the grid. {status}",
    )
