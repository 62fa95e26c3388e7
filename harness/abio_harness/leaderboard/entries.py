"""One agent's results on a suite, as a board keeps them."""

import datetime
from collections import Counter
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel, Field

from abio_harness.common.stats import Sample, Scale, Values
from abio_harness.config.suites import Suite
from abio_harness.report.joined import limits_of
from abio_harness.storage.run_folder import Run
from abio_harness.tables.summary import Summary

_OUTSIDE_KINDS: dict[str | None, str] = {"mcp": "served", "inspect": "inspect", "harbor": "harbor"}
_OWN_TOOLS = {"command": ["shell"]}


class Results(BaseModel):
    """All that a run says of one agent."""

    source: str  # what kind of agent its spec says that it is
    tools: list[str] | None  # none is known of an agent that played from outside
    sealed: bool  # whether it could reach only the lab and its model
    limits: dict[str, float]
    repeats: int
    retried: int  # trials that were played again after an error
    scores: list[list[float]]  # raw, by task and level, then by world
    cost_usd: float | None
    mean_costs: list[float | None]
    endings: Counter[str]


class Entry(BaseModel):
    name: str
    results: Results
    date: datetime.date = Field(default_factory=datetime.date.today)
    link: str = ""
    description: str = ""
    is_baseline: bool = False

    @property
    def label(self) -> str:
        """Its name in a plot."""
        return self.name + "".join(f" + {tool}" for tool in self.results.tools or ())

    def scores(self, suite: Suite) -> Values:
        """Normalised, if the suite has anchors."""
        low, high, _ = scale_of(suite)
        return np.asarray(low + (high - low) * np.array(self.results.scores))

    def sample(self, suite: Suite, rows: slice = slice(None)) -> Sample:
        """Its scores on some of the tasks and levels."""
        low, high = (np.asarray(end)[rows] for end in scale_of(suite)[:2])
        return Sample(self.scores(suite)[rows], Scale(low, high))


def scale_of(suite: Suite) -> Scale:
    """Where raw scores of 0 and 1 lie on the board, for each task and level."""
    anchors = [task for task in suite.tasks.values() for _ in task.levels]
    blind = np.array([[task.blind] for task in anchors])
    span = np.array([[task.reference] for task in anchors]) - blind
    return Scale(-blind / span, (1 - blind) / span)


def entries_of(run: Run) -> Iterator[Entry]:
    summary = Summary(run)
    retried: Counter[str] = Counter()
    seals: dict[str, set[bool]] = {agent.name: set() for agent in run.spec.agents}
    for record in run.records():
        retried[record.agent] += bool(record.extra("retried"))
        if isinstance(sealed := dict(record).get("sealed"), bool):
            seals[record.agent].add(sealed)
    for agent in run.spec.agents:
        cells = summary.cells_at({"agent": agent.name})
        tools = [*_OWN_TOOLS.get(agent.source, ()), *getattr(agent, "tools", ())]
        results = Results(
            source="team" if agent.team else _OUTSIDE_KINDS.get(agent.played_through, agent.source),
            tools=None if agent.played_through else tools,
            # A model gets nothing but the prompts that the harness sends.
            sealed={each.source for each in agent.members} == {"model"}
            or seals[agent.name] == {True},
            limits=limits_of(run.spec),
            repeats=run.spec.repeats,
            retried=retried[agent.name],
            scores=summary.scores[cells].tolist(),
            cost_usd=summary.cost_usd(cells),
            mean_costs=summary.mean_costs(cells),
            endings=sum((summary.endings[cell] for cell in cells), Counter()),
        )
        yield Entry(name=agent.name, results=results)
