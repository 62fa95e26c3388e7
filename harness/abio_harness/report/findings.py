"""What a run found, in words: who leads, and whether that could be chance."""

import math
from collections.abc import Sequence

from abio_harness.common import stats
from abio_harness.common.values import describe, show
from abio_harness.config.spec import ContrastSpec
from abio_harness.report.contrasts import (
    Arm,
    Comparison,
    arms_by_condition,
    comparisons,
    condition_name,
    has_overall,
    ladder_of,
    measure,
    overall_arms,
)
from abio_harness.report.joined import JoinedRun, limits_of
from abio_harness.tables.section import Section
from abio_harness.tables.summary import Summary

_MOST_CONDITIONS = 12  # that get a sentence each
_TIE = 1e-9


def findings(
    run: JoinedRun, summary: Summary, sections: Sequence[Section], post_hoc: ContrastSpec | None
) -> list[str]:
    found = _cautions(run, summary)
    if has_overall(run.spec):
        arms = overall_arms(summary)
        found.append(f"Overall: {_standing(summary, arms, comparisons([arms], summary.scale))}")
    if run.spec.contrast:
        found.append(_contrast(summary, run.spec.contrast, "The spec's declared contrast"))
    if post_hoc:
        found.append(_contrast(summary, post_hoc, "A contrast named afterwards, so exploratory"))
    found += [section.finding for section in sections if section.finding]
    if ladder_of(run.spec):  # one level has too few worlds to rank by
        return found
    groups = arms_by_condition(summary)
    compared = comparisons(groups, summary.scale)
    for arms in groups[:_MOST_CONDITIONS]:
        name = condition_name(summary.cells[arms[0].cells[0]])
        found.append(f"On {name}: {_standing(summary, arms, compared)}")
    if (more := len(groups) - _MOST_CONDITIONS) > 0:
        found.append(f"The tables have {more:,} more tasks and conditions.")
    return found


def _cautions(run: JoinedRun, summary: Summary) -> list[str]:
    done, cautions = summary.records, []
    if done < run.planned:
        cautions.append(f"Only {done:,} of {run.planned:,} trials have been played.")
    if failed := summary.failures.total():
        cautions.append(f"{failed:,} of {done:,} trials failed, and count as 0.")
    if (unshared := sum(len(each.grid) for each in run.runs) - run.planned) > 0:
        cautions.append(f"{unshared:,} trials are left out, as not every run has their worlds.")
    if regraded := sum(len(each.regraded) for each in run.runs):
        cautions.append(f"{regraded:,} records of an older version were regraded: see abio verify.")
    limits = [describe(limits_of(each.spec)) or "no limits" for each in run.runs]
    if len(set(limits)) > 1:
        names = (each.folder.resolve().name for each in run.runs)
        listed = "; ".join(f"{name} had {each}" for name, each in zip(names, limits, strict=True))
        cautions.append(f"These runs are not one contest: {listed}.")
    return cautions


def _contrast(summary: Summary, contrast: ContrastSpec, opening: str) -> str:
    result, _ = measure(summary, contrast)
    if math.isnan(result.p):
        return f"{opening}: too few trials have a value to test it."
    gap, (first, second) = result.estimate, map(show, contrast.between)
    held = f", with {describe(contrast.where)}" if contrast.where else ""
    return (
        f"{opening}: {contrast.metric} at {contrast.axis}={first} less that at {second}{held}, "
        f"is {gap}, which {stats.verdict(result.p)}."
    )


def _standing(summary: Summary, arms: Sequence[Arm], compared: Sequence[Comparison]) -> str:
    estimates = {arm.name: stats.estimate(arm.scores, summary.scale) for arm in arms}
    scores = {name: score for name, score in estimates.items() if score.n}
    if not scores:
        return "no trial has been played."
    leader, *others = sorted(scores, key=lambda name: -scores[name].mean)
    best = scores[leader]
    if not others:
        return f"{leader} scores {best}."
    if tied := [name for name in others if best.mean - scores[name].mean < _TIE]:
        return f"{leader} ties with {', '.join(tied)}, at {best.mean:.3f}."
    lead = (
        f"{leader} leads with {best.mean:.3f}, and {others[0]} is next with "
        f"{scores[others[0]].mean:.3f}."
    )
    by_pair = {
        frozenset([test.first.name, test.second.name]): test
        for test in compared
        if any(test.first is arm for arm in arms)
    }
    tests = {name: by_pair[frozenset([leader, name])] for name in others}
    if any(math.isnan(test.p_holm) for test in tests.values()):
        return f"{lead} They share too few worlds to tell whether that is chance."
    doubted = [name for name in others if tests[name].p_holm >= stats.ALPHA]
    if not doubted:
        whom = "every other agent" if len(others) > 1 else others[0]
        return f"{lead} Its lead over {whom} survives the correction for multiple comparisons."
    return f"{lead} Its lead over {doubted[0]} {_doubt(tests[doubted[0]], leader)}"


def _doubt(test: Comparison, leader: str) -> str:
    gap, p = test.difference.estimate, test.difference.p
    if p >= stats.ALPHA:
        return f"could be chance, on {gap.n} shared worlds (p {p:.3f})."
    low, high = (gap.low, gap.high) if test.first.name == leader else (-gap.high, -gap.low)
    return (
        f"has an interval clear of zero ({low:z.3f} to {high:z.3f}), but does not survive the "
        f"correction (Holm p {test.p_holm:.3f}): among this many comparisons, chance can give one "
        "like it."
    )
