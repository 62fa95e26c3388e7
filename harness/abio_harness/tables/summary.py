"""A run's records boiled down, in one pass, to the numbers that its tables need."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from abio_harness.common.stats import Scale, Values, by_world
from abio_harness.storage.run_folder import Run
from abio_harness.tables.costs import COSTS, costs_of
from abio_harness.tables.failed import ALWAYS_COUNTED, FailureCounts
from abio_harness.tables.scales import scale_of
from abio_harness.trials.failures import FAILURES

MAX_DISTINCT_FAILURES = 200


class Summary:
    """Arrays are by cell and world, with NaN where a trial has no record or no value."""

    def __init__(self, run: Run, contrasted: Iterable[str] = ()) -> None:
        """`contrasted` names any metrics to keep by world, beyond the spec's own."""
        spec = run.spec
        self.run = run
        self.cells = run.grid.cells
        self.levels = spec.all_axes
        kept = {"score", *contrasted, *([spec.contrast.metric] if spec.contrast else [])}
        shape = len(self.cells), spec.trials, spec.repeats
        self.plays = {name: np.full(shape, np.nan) for name in kept}  # also by repeat
        self._costs = np.zeros((len(self.cells), len(COSTS), 2))  # sum, count
        self.endings: list[Counter[str]] = [Counter() for _ in self.cells]
        self.failures: Counter[tuple[str, str, str, str]] = Counter()  # task, agent, ending, cause
        self.metrics: dict[str, dict[int, list[float]]] = defaultdict(dict)  # by cell: sum, count
        for position, record in run.placed():
            cell = position // spec.per_cell
            for name, values in self.plays.items():
                values.flat[position] = (record.metrics | {"score": record.score}).get(name)
            for kind, cost in enumerate(costs_of(self.cells[cell].agent, record)):
                self._costs[cell, kind] += cost or 0.0, cost is not None
            self.endings[cell][record.terminal_reason] += 1
            for name, value in record.metrics.items():
                if value is not None:
                    total, count = self.metrics[name].get(cell, (0.0, 0))
                    self.metrics[name][cell] = [total + value, count + 1]
            if record.terminal_reason in FAILURES:
                cause = (record.error or str(record.extra("taint", "")))[:200]
                failure = record.task, record.agent, record.terminal_reason
                known = (*failure, cause) in self.failures
                room = len(self.failures) < MAX_DISTINCT_FAILURES
                self.failures[*failure, cause if known or room else "(other causes)"] += 1
        self.failed = FailureCounts(self.endings)
        self.scores = by_world(self.plays["score"])
        self.scale = self.scale_of("score")

    @property
    def records(self) -> int:
        return sum(endings.total() for endings in self.endings)

    def scale_of(self, metric: str) -> Scale:
        return scale_of(self.run.spec.task[0], metric, self.plays[metric])

    def cells_at(self, levels: Mapping[str, Any]) -> list[int]:
        """The numbers of the cells that have these levels."""
        return list(self._at(np.arange(len(self.cells)), levels).ravel().tolist())

    def strata(self, values: Values, levels: Mapping[str, Any]) -> Values:
        """The values at these levels, with a row for each set of worlds.

        Cells that share a world are not independent, so they are averaged.
        """
        apart = "task", *self.run.spec.unmatched
        shared = tuple(at for at, axis in enumerate(self.levels) if axis not in apart)
        return np.asarray(self._at(values, levels).mean(axis=shared)).reshape(-1, values.shape[1])

    def _at(self, values: Any, levels: Mapping[str, Any]) -> Any:
        starts = {axis: self.levels[axis].index(level) for axis, level in levels.items()}
        chosen = [slice(starts[a], starts[a] + 1) if a in starts else np.s_[:] for a in self.levels]
        return values.reshape(*map(len, self.levels.values()), -1)[*chosen]

    def cost_usd(self, cells: list[int] | slice) -> float | None:
        """What these cells' trials cost in all, or None if none of them says."""
        total, count = self._costs[cells, 0].sum(axis=0).tolist()
        return float(total) if count else None

    def mean_costs(self, cells: list[int]) -> list[float | None]:
        """Each of COSTS, as a mean over the trials that report it."""
        sums = self._costs[cells].sum(axis=0).tolist()
        return [total / count if count else None for total, count in sums]

    def ending_names(self) -> list[str]:
        seen = {name for endings in self.endings for name in endings}
        return [*sorted(seen - set(ALWAYS_COUNTED), key=_committed_first), *ALWAYS_COUNTED]


def _committed_first(name: str) -> tuple[bool, str]:
    return name != "committed", name
