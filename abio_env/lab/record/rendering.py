"""An episode's readings over time, with its actions marked, as text or as a picture."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Readings = Mapping[str, Sequence[float]]
Attempts = Sequence[Mapping[str, Any]]

_LEGEND_ROWS = 16
_MOST_IN_LEGEND = 32


def table(turns: Sequence[int], readings: Readings, attempts: Attempts) -> str:
    lines = ["turn" + "".join(f" {name:>10}" for name in readings) + "  then"]
    labels = [*(_label(attempt) for attempt in attempts), ""]
    for index, (turn, label) in enumerate(zip(turns, labels, strict=True)):
        cells = "".join(f" {series[index]:>10.4g}" for series in readings.values())
        lines.append(f"{turn:>4}{cells}  {label}".rstrip())
    return "\n".join(lines)


def picture(turns: Sequence[int], readings: Readings, attempts: Attempts) -> NDArray[np.uint8]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(8, 4.8), dpi=100, layout="constrained")
    axes = figure.subplots()
    for index, (name, series) in enumerate(readings.items()):
        axes.plot(
            turns, series, marker=".", linestyle=("-", "--", ":")[index // 10 % 3], label=name
        )
    for attempt in attempts:
        axes.axvline(attempt["turn"], color="0.6", linewidth=0.8, linestyle=":")
        axes.text(
            attempt["turn"], 0.99, _label(attempt), transform=axes.get_xaxis_transform(),
            rotation=90, va="top", ha="right", fontsize=8, parse_math=False,
        )  # fmt: skip
    axes.set(xlabel="turn", ylabel="reading")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if 0 < len(readings) <= _MOST_IN_LEGEND:
        figure.legend(loc="outside right upper", ncols=-(-len(readings) // _LEGEND_ROWS))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()  # type: ignore[no-untyped-call]


def _label(attempt: Mapping[str, Any]) -> str:
    # Only an accepted action's names are drawn: they are ours, and all else is the agent's text.
    if not attempt["accepted"]:
        return "rejected"
    action = attempt["action"]
    verb = action["verb"].strip().lower()
    if verb == "intervene":
        mode = (action.get("mode") or "set").strip().lower()
        amount = f" {'to' if mode == 'set' else 'at'} {attempt['applied']:.3g}"
        return f"{mode} {action['lever'].strip()}{'' if mode == 'release' else amount}"
    return f"measure {action['probe'].strip()}" if verb == "measure" else str(verb)
