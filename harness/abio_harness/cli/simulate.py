"""`abio simulate`."""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from abio_env.arrays import Floats

_MAX_CELLS = 50_000_000  # 400 MB
_LATEST = 1e100
_MAX_LEGEND = 30


def command(
    file: Annotated[Path, typer.Argument(help="An SBML model.")],
    end: Annotated[float, typer.Option(help="The last time, in the model's units.")],
    steps: Annotated[int, typer.Option(min=1, help="Equal intervals from time zero.")] = 100,
    amounts: Annotated[bool, typer.Option("--amounts", help="Not concentrations.")] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Also draw it, to a .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Print an SBML model's time course as CSV: time, then every species."""
    import numpy as np

    from abio_env.chemistry.sbml.model import load

    if not 0 < end <= _LATEST:
        raise ValueError(f"--end must lie above 0 and at most {_LATEST:g}, not {end}")
    check_plot(plot)
    model = load(file)
    if steps * (1 + len(model.species) + len(model.network.levels)) > _MAX_CELLS:
        raise ValueError(f"--steps {steps} gives a table of over {_MAX_CELLS:,} numbers")
    times = np.arange(steps + 1) * end / steps
    try:
        table = model.simulate(times, amounts=amounts)
    except ArithmeticError as error:
        raise ValueError(f"{file}: {error}") from None
    if plot:
        _draw(plot, times, table, model.species, "amount" if amounts else "concentration")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["time", *model.species])
    for time, row in zip(times, table, strict=True):
        writer.writerow(f"{value:.12g}" for value in (time, *row))


def check_plot(plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot {plot}: the name must end in .png, .svg or .pdf")


def _draw(path: Path, times: "Floats", table: "Floats", names: Sequence[str], unit: str) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="time", ylabel=unit)
    axes.set_prop_cycle(cycler(linestyle=["-", "--", ":"]) * rcParams["axes.prop_cycle"])
    lines = axes.plot(times, table)
    if 0 < len(names) <= _MAX_LEGEND:
        figure.legend(lines, names, loc="outside right upper", fontsize="x-small")
    figure.savefig(path)
