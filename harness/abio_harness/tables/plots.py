"""Plots, as images that a page can hold."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from abio_harness.common.stats import Estimate
from abio_harness.common.terminal import safe
from abio_harness.common.values import describe
from abio_harness.trials.grid import Cell

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PANELS = 24
COLOURS = ["#1f6f8b", "#d1652a", "#3c8d5a", "#a04a8f", "#b8921b", "#5b63c4", "#c2414b", "#66727a"]


def image_of(draw: Callable[["Figure"], None]) -> str:
    """A plot as a data URL. In an image, no label can act as markup."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    style: dict[Any, Any] = {
        "text.parse_math": False,
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#9aa5ab",
        "axes.prop_cycle": f"cycler(color={COLOURS})",
        "legend.frameon": False,
        "svg.hashsalt": "abio",
    }
    image = io.BytesIO()
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # glyphs that the font lacks
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        draw(figure)
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def label(text: str, width: int = 40) -> str:
    text = safe(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def draw_scores(cells: Sequence[Cell], estimates: Sequence[Estimate], figure: "Figure") -> None:
    """A panel for each task and condition, with each agent's mean and interval."""
    agents = list(dict.fromkeys(cell.agent.name for cell in cells))
    panels = min(len(cells) // len(agents), MAX_PANELS)
    columns = panels if panels <= 4 else 3 if panels % 3 == 0 else 4
    rows = math.ceil(panels / columns)
    figure.set_size_inches(min(11, 4 + 2.2 * columns), rows * (0.75 + 0.22 * len(agents)))
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False, gridspec_kw={"wspace": 0.06})
    top = max([1.0, *(score.mean for score in estimates if score.n)])
    for panel, axes in enumerate(grid.flat):
        if panel >= panels:
            axes.set_visible(False)
            continue
        start = panel * len(agents)
        for row, score in enumerate(estimates[start : start + len(agents)]):
            colour = COLOURS[row % len(COLOURS)]
            axes.plot([score.low, score.high], [row, row], color=colour, linewidth=2, alpha=0.5)
            axes.plot(score.mean, row, "o", color=colour, markersize=5)
        title = [cells[start].task, describe(cells[start].condition)]
        axes.set_title("\n".join(label(part) for part in title if part), loc="left")
        axes.set_yticks(range(len(agents)), [label(name, 28) for name in agents])
        axes.set(xlim=(-0.04 * top, 1.04 * top), ylim=(len(agents) - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="x", color="#e6eaec")
