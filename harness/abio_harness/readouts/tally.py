"""One function of a record, taken over a whole run: means by cell, and paired effects of axes."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from abio_harness.common import stats
from abio_harness.common.stats import Values
from abio_harness.common.values import show
from abio_harness.readouts.conduct import Conduct
from abio_harness.storage.run_folder import Run
from abio_harness.tables.failed import FailureCounts
from abio_harness.tables.scales import scale_of
from abio_harness.tables.section import Section, Value
from abio_harness.trials.records import Record

Reader = Callable[[Record], Conduct]

_MAX_QUANTITIES = 64


class Tally:
    """Each quantity is an array by task, each axis, agent and index, with NaN where it has none."""

    def __init__(self, run: Run, conduct: Reader, if_failed: Reader = lambda _: {}) -> None:
        """A failed trial has no metrics, so `if_failed` reads what is known of it."""
        spec = run.spec
        self.levels = spec.all_axes
        self.axes = list(spec.axes)
        shape = (*map(len, self.levels.values()), spec.trials, spec.repeats)
        found: dict[str, Values] = defaultdict(lambda: np.full(shape, np.nan))
        self._counts = np.zeros(shape, int)
        self._cells = np.arange(spec.cells).reshape(shape[:-2])
        self._shown = {axis: list(map(show, levels)) for axis, levels in self.levels.items()}
        endings: list[Counter[str]] = [Counter() for _ in range(spec.cells)]
        order: Conduct = {}  # of the columns, as a finished trial gives them
        for position, record in run.placed():
            endings[position // spec.per_cell][record.terminal_reason] += 1
            try:
                quantities = conduct(record) if record.metrics else if_failed(record)
                order |= quantities if record.metrics else {}
                self._counts.flat[position] = bool(record.metrics or quantities)
                for name, value in quantities.items():
                    found[name].flat[position] = np.nan if value is None else value
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                trial = run.grid.trial(position)
                raise ValueError(
                    f"the record of {trial} lacks what a read-out needs: {error}"
                ) from None
            if len(found) > _MAX_QUANTITIES:
                raise ValueError(f"a read-out takes at most {_MAX_QUANTITIES} quantities")
        self.values: dict[str, Values] = defaultdict(lambda: np.full(shape[:-1], np.nan))
        self.values |= {name: stats.by_world(found[name]) for name in [*order, *found]}
        self._scales = {name: scale_of(spec.task[0], name, found[name]) for name in found}
        self._failed = FailureCounts(endings)
        self.failure_columns = self._failed.columns

    def scale(self, quantity: str) -> stats.Scale:
        return self._scales.get(quantity, stats.SCORE)

    def failed(
        self,
        labels: Sequence[str],
        axes: Sequence[str] = ("task", "agent"),
        within: dict[str, list[str]] | None = None,
    ) -> list[int]:
        """Failed trials in the cells that have these labels, and the levels `within` other axes."""
        wanted = {axis: [label] for axis, label in zip(axes, labels, strict=True)} | (within or {})
        chosen = (
            [shown.index(label) for label in wanted.get(axis, shown)]
            for axis, shown in self._shown.items()
        )
        return self._failed.of(*self._cells[np.ix_(*chosen)].flat)

    def name(self, axes: Sequence[str], labels: Sequence[str]) -> str:
        """A curve's name in a legend: its agent, after the levels that set it apart."""
        return ", ".join(
            label if axis in ("task", "agent") else f"{axis}={label}"
            for axis, label in zip(axes, labels, strict=True)
            if axis == "agent" or len(self.levels[axis]) > 1
        )

    def means(self, name: str, title: str, note: str) -> Section:
        known = [quantity for quantity, values in self.values.items() if not np.isnan(values).all()]
        rows: list[list[Value]] = []
        for place, labels in self.places(list(self.levels)):
            means = [stats.estimate(self.values[quantity][place]).mean for quantity in known]
            failed = self._failed.of(self._cells[place])
            rows.append([*labels, int(self._counts[place].any(axis=-1).sum()), *means, *failed])
        columns = [*self.levels, "n", *known, *self.failure_columns]
        is_shown = known or any(self.failed([], []))
        return Section(name, title, columns, rows if is_shown else [], note)

    def places(self, axes: Sequence[str]) -> Iterator[tuple[tuple[int, ...], list[str]]]:
        """Every combination of these axes' levels, as positions and as text."""
        for place in np.ndindex(*(len(self.levels[axis]) for axis in axes)):
            yield place, [self._shown[a][p] for a, p in zip(axes, place, strict=True)]

    def along(self, quantity: str, *axes: str) -> Iterator[tuple[list[str], Values]]:
        """For each task and agent: values by these axes and index, averaged over the other axes.

        Cells that share an index share a world, so an index is one sample however many they are.
        """
        kept = [list(self.levels).index(axis) for axis in ("task", "agent", *axes)]
        values = np.moveaxis(self.values[quantity], [*kept, -1], range(len(kept) + 1))
        values = values.reshape(*values.shape[: len(kept) + 1], -1).mean(axis=-1)
        for place, labels in self.places(["task", "agent"]):
            yield labels, values[place]

    def effects(self, name: str, title: str, *quantities: str) -> Section:
        """Each level of each axis against its first, and the interactions of two-level axes."""
        varied = [axis for axis in self.axes if len(self.levels[axis]) > 1]
        twofold = [axis for axis in varied if len(self.levels[axis]) == 2]
        found = []
        for quantity in quantities:
            scale = self.scale(quantity)
            for axis in varied:
                first, *others = self._shown[axis]
                for labels, (base, *rest) in self.along(quantity, axis):
                    for level, values in zip(others, rest, strict=True):
                        effect = f"{axis}: {level} - {first}"
                        failed = self.failed(labels, within={axis: [first, level]})
                        result = stats.paired(values, base, scale)
                        found.append(([*labels, quantity, effect], result, failed))
            for axes in itertools.combinations(twofold, 2):
                for labels, values in self.along(quantity, *axes):
                    effects = values[:, 1] - values[:, 0]
                    result = stats.paired(effects[1], effects[0], scale.of_differences())
                    row = [*labels, quantity, " x ".join(axes)]
                    found.append((row, result, self.failed(labels)))
        found = [(row, gap, failed) for row, gap, failed in found if gap.estimate.n or any(failed)]
        adjusted = stats.holm(np.array([gap.p for _, gap, _ in found]))
        rows: list[list[Value]] = [
            [*row, gap.estimate.n, *gap.estimate.figures, float(p), *failed]
            for (row, gap, failed), p in zip(found, adjusted, strict=True)
        ]
        columns = ["task", "agent", "of", "effect", "n", "difference", "ci_low", "ci_high"]
        note = "Paired by world. `a x b` is how much more b's effect is at a's second level."
        return Section(name, title, [*columns, "p_holm", *self.failure_columns], rows, note)


def ratio(part: Any, whole: Any) -> float:
    return float(part / whole) if abs(whole) > 1e-12 else math.nan
