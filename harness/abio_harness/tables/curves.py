"""An axis of a spec as the x axis of a plot, and curves along it."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from abio_env.tasks.dials import BUDGET_LADDER
from abio_harness.common.stats import Estimate
from abio_harness.common.values import show
from abio_harness.tables.plots import INTERVAL_BAR, label, style_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LONGEST_IN_LEGEND = 160  # characters of a name, which is wrapped
_SHIFT, _MOST_SHIFT = 5, 22  # points: between two curves, and across them all
_TICK_ROOM = 0.024  # of the axis, for each character of a label, on the narrowest screen


class Axis(NamedTuple):
    name: str
    order: list[int]  # the levels' places in the spec
    names: list[str]
    spots: list[float]

    @classmethod
    def rising(cls, name: str, levels: Sequence[Any]) -> Self:
        """Amounts go by size, and to scale if all are finite. Other levels keep their order."""
        amounts = [_amount(name, level) for level in levels]
        order = list(range(len(levels)))
        if not any(map(math.isnan, amounts)):
            order.sort(key=amounts.__getitem__)
        spots = sorted(amounts) if all(map(math.isfinite, amounts)) else range(len(levels))
        return cls(name, order, [show(levels[place]) for place in order], list(spots))

    def mark(self, axes: "Axes") -> None:
        """Label the x axis. Labels that might touch are turned on end."""
        names = [label(name, 16) for name in self.names]
        closest = min((b - a for a, b in itertools.pairwise(self.spots)), default=math.inf)
        needed = _TICK_ROOM * max(map(len, names)) * (self.spots[-1] - self.spots[0])
        axes.set_xticks(self.spots, names, rotation=90 if closest < needed else 0)
        axes.set_xlabel(label(self.name))


def _amount(axis: str, level: Any) -> float:
    """NaN for a level that is no amount. A limit that is unset comes after every number."""
    amount = BUDGET_LADDER.get(str(level).lower(), level) if axis == "budget" else level
    try:
        return math.inf if amount is None else float(show(amount))
    except ValueError:
        return math.nan


def draw_curves(
    axis: Axis, quantity: str, curves: Mapping[str, Sequence[Estimate]], figure: "Figure"
) -> None:
    from matplotlib.transforms import ScaledTranslation

    axes = figure.subplots()
    lines = []
    for number, curve in enumerate(curves.values()):
        style = style_of(number)
        drawn = axes.plot(axis.spots, [point.mean for point in curve], **style)
        lines += drawn
        for spot, point in zip(axis.spots, curve, strict=True):
            drawn += axes.plot([spot, spot], [point.low, point.high], **style | INTERVAL_BAR)
        # Each moves a little to one side, so that curves which coincide are all seen. That comes
        # last, since the axes take their limits only from lines that have not been moved.
        points = (number - (len(curves) - 1) / 2) * min(_SHIFT, _MOST_SHIFT / len(curves))
        moved = axes.transData + ScaledTranslation(points / 72, 0, figure.dpi_scale_trans)
        for line in drawn:
            line.set_transform(moved)
    axis.mark(axes)
    axes.set_ylabel(quantity)
    figure.legend(lines, [label(name, LONGEST_IN_LEGEND) for name in curves])
