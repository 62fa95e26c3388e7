"""On a suite that climbs a dial: score against level, and where each agent falls through 0.5."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import optimize

from abio_harness.common.stats import TAIL, Estimate, Sample, Values
from abio_harness.config.suites import Ladder, Suite
from abio_harness.leaderboard.entries import Entry
from abio_harness.tables.curves import Axis, draw_curves
from abio_harness.tables.failed import FailureCounts
from abio_harness.tables.plots import COLOURS, DASHES
from abio_harness.tables.section import Section, Value, empty

if TYPE_CHECKING:
    from matplotlib.figure import Figure

THRESHOLD = 0.5
DRAWS = 1000

MAX_CURVES = len(COLOURS) * len(DASHES)


@dataclass(frozen=True)
class Crossing:
    """A level with its interval. Minus infinity is below the ladder, and infinity above it."""

    level: float
    low: float
    high: float


def crossing(levels: Sequence[float], samples: Sequence[Sample]) -> Crossing:
    """Where the mean score falls through the threshold, from a sample of scores at each level."""
    means = np.array([sample.mean for sample in samples])
    chances = np.random.default_rng(0).random((len(samples), DRAWS))
    drawn = list(zip(samples, chances, strict=True))
    lower = means - np.transpose([sample.below.quantile(each) for sample, each in drawn])
    upper = means + np.transpose([sample.above.quantile(each) for sample, each in drawn])
    low = np.quantile([_crossing_index(curve) for curve in lower], TAIL, method="lower")
    high = np.quantile([_crossing_index(curve) for curve in upper], 1 - TAIL, method="higher")
    places = [_crossing_index(means), low, high]
    return Crossing(*np.interp(places, range(len(levels)), levels, -math.inf, math.inf).tolist())


def _crossing_index(means: Values) -> float:
    """Counted in rungs from 0, and one rung past either end if the ladder holds no crossing.

    Noise can take the means across several times, so the closest falling curve stands for them.
    """
    curve = optimize.isotonic_regression(means, increasing=False).x.round(9)
    held = int((curve >= THRESHOLD).sum())
    if held in (0, len(curve)):
        return float(held or -1)
    above, below = curve[held - 1 : held + 1]
    return float(held - 1 + (above - THRESHOLD) / (above - below))


def in_words(ladder: Ladder, found: Crossing) -> str:
    first, last = f"{ladder.levels[0]:g}", f"{ladder.levels[-1]:g}"

    def said(level: float) -> str:
        return {-math.inf: f"below {first}", math.inf: f"past {last}"}.get(level, f"{level:.3g}")

    verdict = {
        -math.inf: f"starts below {THRESHOLD}",
        math.inf: f"never falls through {THRESHOLD}, up to {ladder.dial} {last}",
    }.get(found.level, f"falls through {THRESHOLD} at {ladder.dial} {said(found.level)}")
    if math.isinf(found.low) and found.low == found.high:
        return verdict
    return f"{verdict} (interval: {said(found.low)} to {said(found.high)})"


def ladder_sections(suite: Suite, ranked: Sequence[Entry], failed: FailureCounts) -> list[Section]:
    if (ladder := suite.ladder) is None:
        return [empty("levels"), empty("crossings")]
    count = len(ladder.levels)
    # An entry has a row for each task and level.
    samples = [[e.sample(suite, slice(at, None, count)) for at in range(count)] for e in ranked]
    names = [entry.name for entry in ranked]
    crossings = [crossing(ladder.levels, each) for each in samples]
    means = [[sample.estimate() for sample in each] for each in samples]
    reach: list[list[Value]] = [
        [name, *map(_on_ladder, (found.level, found.low, found.high)), in_words(ladder, found)]
        for name, found in zip(names, crossings, strict=True)
    ]
    curves: list[list[Value]] = [
        [name, *(level.mean for level in means[at]), *failed.of(at)]
        for at, name in enumerate(names)
    ]
    drawn = {entry.label: means[at] for at, entry in enumerate(ranked[:MAX_CURVES])}
    return [
        Section(
            "levels",
            f"Score against {ladder.dial}",
            ["agent", *(f"{ladder.dial}_{level:g}" for level in ladder.levels), *failed.columns],
            curves,
            f"Mean score on {samples[0][0].n} worlds at each {ladder.dial}. Bars are 95% "
            f"intervals, and a star marks the fall through {THRESHOLD}."
            + f" The plot has the first {MAX_CURVES} agents."
            * (len(names) > MAX_CURVES),
            partial(_draw, ladder, drawn, crossings),
        ),
        Section(
            "crossings",
            f"Where the score falls through {THRESHOLD}",
            ["agent", ladder.dial, "ci_low", "ci_high", "in_words"],
            reach,
            "Read off the closest falling curve to the mean scores, with a 95% interval. "
            "A figure that lies off the ladder is left blank.",
        ),
    ]


def _on_ladder(level: float) -> float | None:
    return level if math.isfinite(level) else None


def _draw(
    ladder: Ladder, curves: dict[str, list[Estimate]], crossings: list[Crossing], figure: "Figure"
) -> None:
    figure.set_size_inches(10, 4.2)
    draw_curves(Axis.rising(*ladder), "mean score", curves, figure)
    axes = figure.axes[0]
    axes.axhline(THRESHOLD, color="#9aa5ab", linestyle=":")
    for place, found in enumerate(crossings[: len(curves)]):
        if math.isfinite(found.level):
            colour = COLOURS[place % len(COLOURS)]
            axes.plot(found.level, THRESHOLD, "*", color=colour, markersize=13, mec="white")
