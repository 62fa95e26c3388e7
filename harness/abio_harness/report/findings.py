"""What a run found, in words: who leads, and whether that could be chance."""

import math

from abio_harness.common import stats
from abio_harness.common.values import describe, show
from abio_harness.report.tables import Comparison, comparisons, declared_difference, place_name
from abio_harness.tables.summary import Summary

_ALPHA = 1 - stats.CONFIDENCE
_MOST_PLACES = 12  # tasks and conditions that get a sentence each
_TIE = 1e-9


def findings(summary: Summary) -> list[str]:
    agents, compared = len(summary.run.spec.agents), comparisons(summary)
    groups = [range(start, start + agents) for start in range(0, len(summary.cells), agents)]
    found = _cautions(summary) + _primary(summary)
    found += [
        f"On {place_name(summary.cells[group[0]])}: {_standing(summary, group, compared)}"
        for group in groups[:_MOST_PLACES]
    ]
    if (more := len(groups) - _MOST_PLACES) > 0:
        found.append(f"The tables have {more:,} more tasks and conditions.")
    return found


def _cautions(summary: Summary) -> list[str]:
    done, planned, failed = summary.records, len(summary.run.grid), summary.failures.total()
    cautions = [f"Only {done:,} of {planned:,} trials have been played."] * (done < planned)
    return cautions + [f"{failed:,} of {done:,} trials failed, and count as 0."] * bool(failed)


def _primary(summary: Summary) -> list[str]:
    contrast = summary.run.spec.contrast
    if contrast is None:
        return []
    result, _ = declared_difference(summary, contrast)
    if math.isnan(result.p):
        return ["Too few trials have a value to test the spec's declared contrast."]
    gap, (first, second) = result.estimate, map(show, contrast.between)
    held = f", with {describe(contrast.where)}" if contrast.where else ""
    verdict = "is unlikely to be chance" if result.p < _ALPHA else "could be chance"
    return [
        f"The spec's declared contrast: {contrast.metric} at {contrast.axis}={first} less that at "
        f"{second}{held}, is {gap.mean:z.3f}{_interval(gap.low, gap.high)}, which {verdict}."
    ]


def _standing(summary: Summary, cells: range, compared: dict[tuple[int, int], Comparison]) -> str:
    estimates = {cell: stats.estimate(summary.scores[cell], summary.scale) for cell in cells}
    scores = {cell: score for cell, score in estimates.items() if score.n}
    if not scores:
        return "no trial has been played."
    names = {cell: summary.cells[cell].agent.name for cell in scores}
    leader, *others = sorted(scores, key=lambda cell: -scores[cell].mean)
    best = scores[leader]
    if not others:
        return f"{names[leader]} scores {best.mean:.3f}{_interval(best.low, best.high)}."
    if tied := [names[cell] for cell in others if best.mean - scores[cell].mean < _TIE]:
        return f"{names[leader]} ties with {', '.join(tied)}, at {best.mean:.3f}."
    lead = (
        f"{names[leader]} leads with {best.mean:.3f}, and {names[others[0]]} is next with "
        f"{scores[others[0]].mean:.3f}."
    )
    tests = {cell: compared[min(leader, cell), max(leader, cell)] for cell in others}
    if any(math.isnan(test.p_holm) for test in tests.values()):
        return f"{lead} They share too few worlds to tell whether that is chance."
    doubted = [cell for cell in others if tests[cell].p_holm >= _ALPHA]
    if not doubted:
        whom = "every other agent" if len(others) > 1 else names[others[0]]
        return f"{lead} Its lead over {whom} survives the correction for multiple comparisons."
    rival = doubted[0]
    return f"{lead} Its lead over {names[rival]} {_doubt(tests[rival], leader < rival)}"


def _doubt(test: Comparison, leader_first: bool) -> str:
    gap, p = test.difference.estimate, test.difference.p
    if p >= _ALPHA:
        return f"could be chance, on {gap.n} shared worlds (p {p:.3f})."
    low, high = (gap.low, gap.high) if leader_first else (-gap.high, -gap.low)
    return (
        f"has an interval clear of zero{_interval(low, high)}, but does not survive the correction "
        f"(Holm p {test.p_holm:.3f}): among this many comparisons, chance can give one like it."
    )


def _interval(low: float, high: float) -> str:
    return "" if math.isnan(low) else f" ({low:z.3f} to {high:z.3f})"
