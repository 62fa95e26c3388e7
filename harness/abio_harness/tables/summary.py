"""A run's records boiled down, in one pass, to the numbers that its tables need."""

from collections import Counter, defaultdict

import numpy as np

from abio_harness.common.stats import by_world
from abio_harness.storage.run_folder import Run
from abio_harness.tables.failed import ALWAYS_COUNTED, FailureCounts
from abio_harness.tables.scales import scale_of
from abio_harness.trials.failures import FAILURES

MAX_DISTINCT_FAILURES = 200


class Summary:
    """Arrays are by cell and index, with NaN where a trial has no record or no value."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.cells = run.grid.cells
        shape = len(self.cells), run.spec.trials, run.spec.repeats
        self.scores = np.full(shape, np.nan)
        self._costs = np.full(shape, np.nan)
        self.contrasted = np.full(shape, np.nan)  # the primary contrast's metric
        self.endings: list[Counter[str]] = [Counter() for _ in self.cells]
        self.failures: Counter[tuple[str, str, str, str]] = Counter()  # task, agent, ending, cause
        self.metrics: dict[str, dict[int, list[float]]] = defaultdict(dict)  # by cell: sum, count
        metric = run.spec.contrast.metric if run.spec.contrast else "score"
        for position, record in run.placed():
            cell, index = position // run.spec.per_cell, (record.index, record.repeat)
            self.scores[cell, *index] = record.score
            self._costs[cell, *index] = record.cost_usd
            self.contrasted[cell, *index] = (record.metrics | {"score": record.score}).get(metric)
            self.endings[cell][record.terminal_reason] += 1
            for name, value in record.metrics.items():
                if value is not None:
                    total, count = self.metrics[name].get(cell, (0.0, 0))
                    self.metrics[name][cell] = [total + value, count + 1]
            if record.terminal_reason in FAILURES:
                cause = (record.error or str(record.extra("taint", "")))[:200]
                kind = record.task, record.agent, record.terminal_reason
                known = (*kind, cause) in self.failures
                room = len(self.failures) < MAX_DISTINCT_FAILURES
                self.failures[*kind, cause if known or room else "(other causes)"] += 1
        self.failed = FailureCounts(self.endings)
        self.scores, self.contrasted = by_world(self.scores), by_world(self.contrasted)
        self.scale = scale_of(run.spec.task[0], "score", self.scores)
        self.contrasted_scale = scale_of(run.spec.task[0], metric, self.contrasted)

    @property
    def records(self) -> int:
        return sum(endings.total() for endings in self.endings)

    def cost(self, cells: int | slice) -> float | None:
        """What these cells' trials cost in all, or None if none of them says."""
        costs = self._costs[cells]
        return None if np.isnan(costs).all() else float(np.nansum(costs))

    def ending_names(self) -> list[str]:
        seen = {name for endings in self.endings for name in endings}
        return [*sorted(seen - set(ALWAYS_COUNTED), key=_committed_first), *ALWAYS_COUNTED]


def _committed_first(name: str) -> tuple[bool, str]:
    return name != "committed", name
