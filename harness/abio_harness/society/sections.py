"""A study's part of the report: endpoints by treatment and population, and programs' lineage."""

import base64
import io
from collections import Counter, defaultdict
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from abio_env.society import World
from abio_harness.common import stats
from abio_harness.common.values import describe, show
from abio_harness.society.dials import CONTROLS
from abio_harness.society.driver import FAILURES, Json
from abio_harness.society.endpoints import ENDPOINTS
from abio_harness.storage.run_folder import Run
from abio_harness.tables.curves import LONGEST_IN_LEGEND, Axis
from abio_harness.tables.failed import FailureCounts
from abio_harness.tables.plots import label
from abio_harness.tables.scales import scale_of
from abio_harness.tables.section import Section, Value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_LINEAGE = 40  # programs
_SPREAD = 0.1  # of the x axis, over which the lines' points are set apart
_COUNTS = ("calls", *FAILURES, "human_actions")


def sections(run: Run) -> list[Section]:
    """The tables of a study's report: endpoints, effects of treatments, lineage and decisions."""
    cells = run.grid.cells
    played = np.full((len(cells), run.spec.trials, len(ENDPOINTS), run.spec.repeats), np.nan)
    deepest: tuple[tuple[int, int], str, list[Json]] = ((-1, 0), "", [])
    endings: list[Counter[str]] = [Counter() for _ in cells]
    counts = np.zeros((len(cells), len(_COUNTS)), int)
    for position, record in run.placed():
        cell_number = position // run.spec.per_cell
        endings[cell_number][record.terminal_reason] += 1
        counts[cell_number] += [int(record.metrics.get(n) or 0) for n in _COUNTS]
        measured = record.metrics | {"score": record.score}
        played[cell_number, record.index, :, record.repeat] = [
            measured.get(name) for name in ENDPOINTS
        ]
        programs = record.extra("lineage") or []
        size = max((program["depth"] for program in programs), default=0), len(programs)
        # A control's solo worlds share no programs, so they have no one tree.
        if size > deepest[0] and record.dials.get("treatment") not in CONTROLS:
            deepest = size, str(run.grid.trial(position)), programs
    values, failed = stats.by_world(played), FailureCounts(endings)
    places = [[show(level) for level in list(cell.levels.values())[1:]] for cell in cells]
    axes = list(cells[0].levels)[1:]
    rows: list[list[Value]] = [
        [*place, *(stats.estimate(column).mean for column in cell.T), *failed.of(number)]
        for number, (place, cell) in enumerate(zip(places, values, strict=True))
    ]
    note = "Means over seeds. Every endpoint counts sustained services, and none a one-tick peak."
    if any((agent.builtin or agent.name).lower() == "oracle" for agent in run.spec.agents):
        note += " The oracle is privileged: it reads the map and the hidden chemistry."
    endpoints = Section(
        "endpoints",
        "Endpoints",
        [*axes, *ENDPOINTS, *failed.columns],
        rows,
        note,
        partial(_draw_endpoints, run, values),
    )
    treatments = _against_first_treatment(run, values, axes, places, failed)
    found = [endpoints, treatments, _lineage(*deepest[1:])]
    if counts.any():
        rows = [[*place, *row] for place, row in zip(places, counts.tolist(), strict=True)]
        note = "Totals over seeds. An agent whose decision failed waits until its next plan."
        found.append(Section("decisions", "Decisions", [*axes, *_COUNTS], rows, note))
    return found


def picture(world: World) -> str:
    from matplotlib.image import imsave

    file = io.BytesIO()
    imsave(file, world.render(), format="png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _against_first_treatment(
    run: Run, values: stats.Values, axes: list[str], places: list[list[str]], failed: FailureCounts
) -> Section:
    cells, p_values, counts = run.grid.cells, [], []
    rows: list[list[Value]] = []
    first = run.spec.axes.get("treatment", [None])[0]
    scale = scale_of(run.spec.task[0], "score", values[..., 0])
    numbers = {describe(cell.levels): number for number, cell in enumerate(cells)}
    for number, cell in enumerate(cells):
        if cell.condition.get("treatment", first) != first:
            base = numbers[describe(cell.levels | {"treatment": first})]
            result = stats.paired(values[number, :, 0], values[base, :, 0], scale)
            gap = result.estimate
            rows.append([*places[number], gap.n, *gap.figures])
            p_values.append(result.p)
            counts.append(failed.of(number, base))
    adjusted = stats.holm(np.array(p_values))
    return Section(
        "treatments",
        f"Score, less that under {first}",
        [*axes, "n", "difference", "ci_low", "ci_high", "p_holm", *failed.columns],
        [[*row, float(p), *n] for row, p, n in zip(rows, adjusted, counts, strict=True)],
        "Paired by seed, with 95% intervals.",
    )


def _lineage(trial: str, programs: list[Json]) -> Section:
    children = defaultdict(list)
    for program in {program["id"]: program for program in programs}.values():
        children[program["parent"]].append(program)
    rows: list[list[Value]] = []
    pending = sorted(children[None], key=lambda root: bool(children[root["id"]]))
    while pending and len(rows) < _LONGEST_LINEAGE:
        program = pending.pop()
        branch = "| " * min(program["depth"], _LONGEST_LINEAGE)
        rows.append([branch + program["id"], program["depth"], program["author"], program["tick"]])
        pending += reversed(children[program["id"]])
    note = f"Each fork stands under its parent. From the trial with the deepest lineage: {trial}."
    return Section(
        "lineage", "Lineage of programs", ["program", "depth", "author", "tick"], rows, note
    )


def _draw_endpoints(run: Run, values: stats.Values, figure: "Figure") -> None:
    lines: dict[str, list[int]] = defaultdict(list)  # cells, in the spec's order of populations
    for number, cell in enumerate(run.grid.cells):
        others = describe({k: v for k, v in cell.condition.items() if k != "population"})
        task = cell.task if len(run.spec.task) > 1 else ""
        lines[", ".join(filter(None, [task, others, cell.agent.name]))].append(number)
    along = Axis.rising("population", run.spec.axes.get("population", [""]))
    spread = _SPREAD * (along.spots[-1] - along.spots[0] or 1)
    figure.set_size_inches(12, 3.4)
    for column, axes in enumerate(figure.subplots(1, 4)):
        scale = scale_of(run.spec.task[0], ENDPOINTS[column], values[..., column])
        drawn = []
        for rank, numbers in enumerate(lines.values()):
            found = [stats.estimate(values[numbers[at], :, column], scale) for at in along.order]
            spots = np.array(along.spots) + spread * ((rank + 0.5) / len(lines) - 0.5)
            errors = np.nan_to_num([[e.mean - e.low, e.high - e.mean] for e in found]).T
            drawn.append(axes.errorbar(spots, [each.mean for each in found], errors, marker="o")[0])
        along.mark(axes)
        axes.set_title(ENDPOINTS[column].replace("_", " "))
    figure.legend(drawn, [label(name, LONGEST_IN_LEGEND) for name in lines])
