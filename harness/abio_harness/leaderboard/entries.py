"""Which runs a board admits, and each agent's results in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from abio_harness.common.stats import Sample, Scale, Values
from abio_harness.config.spec import AgentSpec, ModelSpec
from abio_harness.config.suites import Suite, load_suite
from abio_harness.scheduler.kinds import env_id_of
from abio_harness.scheduler.verify import regrade, verify
from abio_harness.storage.run_folder import Run
from abio_harness.tables.plots import label
from abio_harness.tables.summary import Summary
from abio_harness.trials.agents import plain_name

_OUTSIDE_KINDS: dict[str | None, str] = {"mcp": "served", "inspect": "inspect"}


@dataclass(frozen=True)
class Entry:
    """One agent's results; `scores` has a row for each task and level."""

    name: str
    source: str  # what kind of agent its spec says that it is
    tools: tuple[str, ...] | None  # a model's; none is known of an agent that played from outside
    retried: int  # trials that were played again after an error
    scores: Values  # normalised, if the suite has anchors
    scale: Scale  # of each row
    cost_usd: float | None
    endings: Counter[str]

    def sample(self, rows: slice = slice(None)) -> Sample:
        """Its scores on some of the rows."""
        low, high = (np.asarray(end)[rows] for end in self.scale[:2])
        return Sample(self.scores[rows], Scale(low, high))

    @property
    def label(self) -> str:
        """Its name in a plot."""
        return label(self.name) + "".join(f" + {tool}" for tool in self.tools or ())


@dataclass
class Board:
    """Entries on one suite and one seed. The first sound run settles whichever is not given."""

    suite: Suite | None = None
    seed: int | None = None
    entries: list[Entry] = field(default_factory=list)
    folders: dict[str, Path] = field(default_factory=dict)  # by an entry's plain name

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
        entered = dict(self.folders)
        for name in run.spec.levels("agent"):
            if other := entered.get(plain_name(name)):
                raise ValueError(f"duplicated: {name} is entered from {other} too")
            entered[plain_name(name)] = folder
        summary = Summary(regrade(run, workers))
        if summary.records < len(run.grid):
            raise ValueError(f"incomplete: {summary.records:,} of {len(run.grid):,} trials")
        _check_ids(run, suite)
        if problems := verify(run, workers).problems:
            raise ValueError(f"edited: {problems[0]}")
        self.suite, self.seed = suite, run.spec.seed
        self.entries += _entries(summary, suite)
        self.folders = entered


def _check_ids(run: Run, suite: Suite) -> None:
    """`verify` takes any version of a task. A suite that loads has the installed one frozen."""
    for trial, record in run.trials():
        if record.env_id != (frozen := env_id_of(trial)):
            raise ValueError(
                f"on another id: {trial} was played on {record.env_id:.100},"
                f" and {suite.name} has {frozen}"
            )


def _tools_of(agent: AgentSpec) -> tuple[str, ...] | None:
    if agent.played_through:
        return None
    return agent.tools if isinstance(agent, ModelSpec) else ()


def _entries(summary: Summary, suite: Suite) -> Sequence[Entry]:
    anchors = [task for task in suite.tasks.values() for _ in task.levels]
    blind = np.array([[task.blind] for task in anchors])
    reference = np.array([[task.reference] for task in anchors])
    retried = Counter(record.agent for record in summary.run.records() if record.extra("retried"))
    agents = summary.run.spec.agents
    entries = []
    for number, agent in enumerate(agents):
        cells = slice(number, None, len(agents))
        entries.append(
            Entry(
                agent.name,
                _OUTSIDE_KINDS.get(agent.played_through, agent.source),
                _tools_of(agent),
                retried[agent.name],
                (summary.scores[cells] - blind) / (reference - blind),
                Scale(-blind / (reference - blind), (1 - blind) / (reference - blind)),
                summary.cost(cells),
                sum(summary.endings[cells], Counter()),
            )
        )
    return entries
