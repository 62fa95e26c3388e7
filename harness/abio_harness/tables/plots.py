"""Plots, as images that a page can hold."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from abio_harness.common.stats import Estimate
from abio_harness.common.terminal import safe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ["#1f6f8b", "#d1652a", "#3c8d5a", "#a04a8f", "#b8921b", "#5b63c4", "#c2414b", "#66727a"]
DASHES = ("-", "--", ":")  # each takes a turn through the colours
INTERVAL_BAR: dict[str, Any] = {"linestyle": "-", "marker": "none", "alpha": 0.4}
_MARKERS = "osD^vPX"

_NARROW_WIDTH, _NARROW_PANEL, _LINE = 3.6, 2.6, 0.18  # inches
_NARROW_NAME, _LEGEND_WIDTH = 16, 40  # characters on a line


class Images(NamedTuple):
    """One plot as data URLs. In an image, no label can act as markup."""

    wide: str
    narrow: str  # for a telephone, on which the wide one's text would be too small to read


def images_of(draw: Callable[["Figure"], None]) -> Images:
    with _drawn(draw) as figure:
        wide = _data_url(figure)
        _narrow(figure)
        return Images(wide, _data_url(figure))


def image_file(draw: Callable[["Figure"], None], suffix: str) -> bytes:
    image = io.BytesIO()
    with _drawn(draw) as figure:
        figure.savefig(image, format=suffix, dpi=200)
    return image.getvalue()


def style_of(number: int) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": DASHES[number // len(COLOURS) % len(DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 5,
    }


def draw_estimates(estimates: Mapping[str, Estimate], quantity: str, figure: "Figure") -> None:
    """A row for each name, with its mean and interval."""
    figure.set_size_inches(9, 0.9 + 0.28 * len(estimates))
    axes = figure.subplots()
    for row, score in enumerate(estimates.values()):
        axes.plot([score.low, score.high], [row, row], color=COLOURS[0], linewidth=3, alpha=0.4)
        axes.plot(score.mean, row, "o", color=COLOURS[0])
    axes.set_yticks(range(len(estimates)), [label(name) for name in estimates])
    axes.set(ylim=(len(estimates) - 0.4, -0.6), xlabel=quantity)
    axes.tick_params(axis="y", length=0)


@contextmanager
def _drawn(draw: Callable[["Figure"], None]) -> Iterator["Figure"]:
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
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "svg.hashsalt": "abio",
    }
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # glyphs that the font lacks
        figure = Figure(figsize=(9, 3.4), layout="constrained")
        draw(figure)
        _place_legends(figure, "outside right upper")
        figure.set_figheight(max(figure.get_figheight(), _legend_height(figure)))
        yield figure


def label(text: str, width: int = 40) -> str:
    """A name cut to `width` by dropping its middle, since similar names often differ at the end."""
    text = safe(text)
    half = (width - 1) // 2
    return text if len(text) <= width else f"{text[:half]}…{text[-half:]}"


def _data_url(figure: "Figure") -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _narrow(figure: "Figure") -> None:
    """Stack the panels, with the legend below them."""
    panels = figure.axes
    grid = figure.add_gridspec(len(panels), 1)
    heights = []
    for row, axes in enumerate(panels):
        axes.set_subplotspec(grid[row])
        names = [tick.get_text() for tick in axes.get_yticklabels()]
        if max(map(len, names), default=0) > _NARROW_NAME:
            names = [textwrap.fill(name, _NARROW_NAME) for name in names]
            axes.set_yticks(axes.get_yticks(), names)
        heights.append(max(_NARROW_PANEL, 1 + len(names) * _most_lines(names) * _LINE))
    _place_legends(figure, "outside lower left")
    figure.set_size_inches(_NARROW_WIDTH, max(heights) * len(panels) + _legend_height(figure))


def _place_legends(figure: "Figure", place: Any) -> None:
    """In one column, with each name whole."""
    for legend in list(figure.legends):
        lines = (text.get_text().split("\n") for text in legend.get_texts())
        names = ["\n".join(textwrap.fill(line, _LEGEND_WIDTH) for line in each) for each in lines]
        title = legend.get_title().get_text() or None
        legend.remove()
        figure.legend([*filter(None, legend.legend_handles)], names, loc=place, title=title)


def _legend_height(figure: "Figure") -> float:
    return sum(legend.get_window_extent().height / figure.dpi + _LINE for legend in figure.legends)


def _most_lines(texts: list[str]) -> int:
    return max((text.count("\n") + 1 for text in texts), default=1)
