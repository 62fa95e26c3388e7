"""Which runs a board admits, and each agent's results in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from abio_harness.asking.suites import Suite, load_suite
from abio_harness.common.stats import Values
from abio_harness.running.verify import verify
from abio_harness.storage.run_folder import Run
from abio_harness.tables.summary import Summary


@dataclass(frozen=True)
class Entry:
    """One agent's results; arrays are by task and index."""

    name: str
    source: str  # what kind of agent its spec says that it is
    scores: Values  # normalised
    cost_usd: float | None
    endings: Counter[str]


@dataclass
class Board:
    """Entries on one suite and one seed. The first sound run settles whichever is not given."""

    suite: Suite | None = None
    seed: int | None = None
    entries: list[Entry] = field(default_factory=list)
    folders: dict[str, Path] = field(default_factory=dict)  # by entry

    def admit(self, folder: Path, workers: int | None) -> None:
        """Add a run's agents, or raise ValueError saying why not."""
        run = Run(folder)
        if run.manifest.suite is None:
            raise ValueError("not a run of a suite")
        if self.suite and run.manifest.suite != self.suite.name:
            raise ValueError(f"on another suite: {run.manifest.suite}, not {self.suite.name}")
        suite = self.suite or load_suite(run.manifest.suite)
        for key, value in suite.frozen().items():
            if getattr(run.spec, key) != value:
                raise ValueError(f"edited: the manifest's {key} is not {suite.name}'s")
        if self.seed not in (None, run.spec.seed):
            raise ValueError("on another seed than the board's, so its worlds differ")
        for name in run.spec.levels("agent"):
            if name in self.folders:
                raise ValueError(f"duplicated: {name} is entered from {self.folders[name]} too")
        summary = Summary(run)
        if summary.records < len(run.grid):
            raise ValueError(f"incomplete: {summary.records:,} of {len(run.grid):,} trials")
        if problems := verify(run, workers).problems:
            raise ValueError(f"edited: {problems[0]}")
        self.suite, self.seed = suite, run.spec.seed
        self.entries += _entries(summary, suite)
        self.folders |= dict.fromkeys(run.spec.levels("agent"), folder)


def _entries(summary: Summary, suite: Suite) -> Sequence[Entry]:
    blind = np.array([[task.blind] for task in suite.tasks.values()])
    reference = np.array([[task.reference] for task in suite.tasks.values()])
    agents = summary.run.spec.agents
    entries = []
    for number, agent in enumerate(agents):
        cells = slice(number, None, len(agents))
        entries.append(
            Entry(
                agent.name,
                agent.source,
                (summary.scores[cells] - blind) / (reference - blind),
                summary.cost(cells),
                sum(summary.endings[cells], Counter()),
            )
        )
    return entries
