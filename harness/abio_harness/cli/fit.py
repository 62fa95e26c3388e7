"""`abio fit`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from abio_harness.cli.simulate import check_plot
from abio_harness.common.terminal import print_table, safe, say, warn

if TYPE_CHECKING:
    from abio_env.arrays import Floats
    from abio_env.theories import Fit
    from abio_env.theories.simulation import Simulator
    from abio_harness.config.time_courses import Experiment, TimeCourses

_FIXED = 1 + 1e-9  # a prior so narrow that the constant stays put
_POOR = 2.0  # the root mean square residual, in units of the noise, of a poor fit
_POINTS = 300  # on a curve
_MAX_PANELS, _MAX_LEGEND = 36, 20


def command(
    theory: Annotated[Path, typer.Argument(help="Equations in Antimony, with first guesses.")],
    data: Annotated[Path, typer.Argument(help="A CSV file of time, experiment and molecules.")],
    noise: Annotated[float, typer.Option(help="A reading's relative error.")] = 0.05,
    floor: Annotated[
        float, typer.Option(help="Under this share of a molecule's start, errors are absolute.")
    ] = 0.02,
    within: Annotated[float, typer.Option(help="The factor to which guesses are good.")] = 10.0,
    fix: Annotated[list[str] | None, typer.Option(help="A constant or start to keep.")] = None,
    at_rest: Annotated[bool, typer.Option("--at-rest", help="The start is steady.")] = False,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save the fitted theory here.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the fit and the data, to a .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Fit a theory's constants to your own time courses."""
    from abio_env.names import did_you_mean
    from abio_env.theories import TheoryError, fit
    from abio_env.theories.notation import read_theory
    from abio_env.yaml_file import read_text
    from abio_harness.config.time_courses import read_time_courses

    check_plot(plot)
    if not 0 < noise <= 1:
        raise ValueError(f"--noise is a share of the reading, such as 0.05 for 5%, not {noise:g}")
    if out and out.exists() and out.samefile(data):
        raise ValueError(f"--out {out} would overwrite the data")
    text, fixed = read_text(theory), fix or []
    try:
        parsed = read_theory(text)
        for name in fixed:
            if name not in parsed.values:
                hint = did_you_mean(name, parsed.values)
                raise ValueError(f"--fix {name}: the theory gives it no value{hint}")
        courses = read_time_courses(data, parsed, noise, fixed, decimal)
        factors = dict.fromkeys(parsed.values, within) | dict.fromkeys(fixed, _FIXED)
        experiments = list(courses.experiments.values())
        found = fit(
            text, courses.starts, experiments, noise, floor=floor, within=factors, at_rest=at_rest
        )
    except (TheoryError, ArithmeticError) as error:
        raise ValueError(f"{theory}: {error}") from None
    _report(found, fixed, len(experiments))
    if out:
        out.write_text(found.theory, encoding="utf-8", newline="")
    else:
        say("\n" + "\n".join(found.theory.splitlines()))
    if plot:
        _draw(plot, found, courses)


def _report(found: "Fit", fixed: list[str], experiments: int) -> None:
    rows = [
        (name, f"{value:.5g}", f"{found.errors[name]:.1%}", "open" * (name in found.open))
        for name, value in found.constants.items()
        if name not in fixed
    ]
    print_table("Fitted constants", ("name", "value", "standard error", ""), rows)
    misfits = ", ".join(f"{name} {value:.2f}" for name, value in found.misfit.items())
    source = f"{found.readings} readings from {experiments} experiment{'s' * (experiments > 1)}"
    say(f"\nChi-square is {found.chi_square:.1f} on {source}.")
    say(f"Misfit, in units of the noise: {misfits}.")
    say(f"Log evidence: {found.evidence:.1f}.")
    if found.chi_square > _POOR**2 * found.readings:
        warn("abio: the fit is poor. The theory, its guesses or --noise may be wrong.")


def _draw(path: Path, found: "Fit", courses: "TimeCourses") -> None:
    """A panel for each molecule that was read, and a colour for each experiment."""
    from matplotlib.figure import Figure

    from abio_env.theories.notation import read_theory
    from abio_env.theories.simulation import Simulator

    names = list(found.misfit)[:_MAX_PANELS]
    across = math.ceil(math.sqrt(len(names)))
    down = math.ceil(len(names) / across)
    figure = Figure(figsize=(1.5 + 3.6 * across, 0.4 + 2.8 * down), layout="constrained")
    panels = {
        name: figure.add_subplot(down, across, place, xlabel="time", ylabel=name)
        for place, name in enumerate(names, 1)
    }
    for number, experiment in enumerate(courses.experiments.values()):
        simulator = Simulator(read_theory(found.theory), courses.starts)
        times, levels = _curves(simulator, list(courses.starts), experiment)
        colour, marker = f"C{number}", "os^Dv"[number // 10 % 5]
        for name, axes in panels.items():
            axes.plot(times, levels[:, simulator.equations.molecules.index(name)], colour)
            readings = experiment.readings.get(name, experiment.times * math.nan)
            axes.plot(experiment.times, readings, marker, color=colour, markersize=4)
    if 1 < len(courses.experiments) <= _MAX_LEGEND:
        labels = [safe(label[:40]).replace("$", r"\$") for label in courses.experiments]
        figure.legend(figure.axes[0].lines[1::2], labels, loc="outside right upper")
    figure.savefig(path)


def _curves(
    simulator: "Simulator", given: list[str], experiment: "Experiment"
) -> tuple["Floats", "Floats"]:
    """Times and levels, between the readings too, for as far as the theory can be integrated."""
    import numpy as np

    from abio_env.theories import Protocol

    doses, held, feeds = experiment.protocol.schedule(given)
    ends, times, levels = experiment.times, [np.zeros(0)], [simulator.start[None][:0]]
    for turn, length in enumerate(np.diff(ends)):
        start = simulator.start[: len(given)]
        start[:] = np.where(np.isnan(doses[turn]), start, doses[turn])
        if not length:
            continue
        holds = {given[place]: start[place] for place in np.flatnonzero(held[turn])}
        feed, points = (
            dict(zip(given, feeds[turn], strict=True)),
            4 + int(_POINTS * length / ends[-1]),
        )
        if (piece := simulator.run(Protocol({}, holds, feed, points, length / points))) is None:
            break
        simulator.start = piece[-1].copy()
        times.append(np.linspace(ends[turn], ends[turn + 1], points + 1))
        levels.append(piece)
    return np.concatenate(times), np.concatenate(levels)
