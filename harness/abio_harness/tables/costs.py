"""Score against dollars, tokens and CPU time, and the agents that nothing beats at their cost."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from abio_harness.common.stats import Estimate
from abio_harness.config.spec import AgentSpec
from abio_harness.tables.plots import INTERVAL_BAR, label, style_of
from abio_harness.tables.section import Section, Value, empty
from abio_harness.trials.records import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COSTS = {"usd": "dollars", "tokens": "tokens", "cpu_seconds": "CPU seconds"}
_TIE = 1e-9


class ScoreAndCosts(NamedTuple):
    name: str
    score: Estimate
    costs: Sequence[float | None]  # each of COSTS for a trial, or None if it is unknown
    failed: Sequence[int]


def costs_of(agent: AgentSpec, record: Record) -> list[float | None]:
    usage = dict(record).get("usage")
    tokens = usage.get("tokens") if isinstance(usage, dict) else None
    if not (isinstance(tokens, int | float) and 0 <= tokens <= 1e15):
        tokens = 0 if agent.source in ("builtin", "checkpoint") else None
    return [record.cost_usd, tokens, record.cpu_seconds]


def pareto_front(agents: Sequence[ScoreAndCosts], kind: int) -> list[ScoreAndCosts]:
    """Cheapest first: no other scores more for as little, or as much for less."""
    known = [(cost, each) for each in agents if (cost := each.costs[kind]) is not None]
    return [
        agent
        for cost, agent in sorted(known, key=lambda pair: pair[0])
        if not any(
            rival.score.mean > agent.score.mean + (-_TIE if price < cost else _TIE)
            for price, rival in known
            if price <= cost
        )
    ]


def cost_section(
    agents: Sequence[ScoreAndCosts], failure_columns: Sequence[str], score: str
) -> Section:
    agents = [agent for agent in agents if agent.score.n]
    kinds = [kind for kind in range(len(COSTS)) if any(agent.costs[kind] for agent in agents)]
    if not kinds:
        return empty("costs")
    fronts = {kind: pareto_front(agents, kind) for kind in kinds}
    names, words = list(COSTS), list(COSTS.values())
    rows: list[list[Value]] = [
        [
            agent.name,
            *agent.score.figures,
            *(agent.costs[kind] for kind in kinds),
            ", ".join(words[kind] for kind in kinds if agent in fronts[kind]) or None,
            *agent.failed,
        ]
        for agent in agents
    ]
    costs = [f"{names[kind]}_per_trial" for kind in kinds]
    return Section(
        "costs",
        "Score against cost",
        ["agent", "mean", "ci_low", "ci_high", *costs, "unbeaten_on", *failure_columns],
        rows,
        "Costs are as the records report them, and an unknown one is blank. CPU time depends on "
        "the machine.",
        partial(_draw, agents, fronts, score) if len(agents) > 1 else None,
    )


def _draw(
    agents: Sequence[ScoreAndCosts],
    fronts: dict[int, list[ScoreAndCosts]],
    score: str,
    figure: "Figure",
) -> None:
    figure.set_figwidth(4.5 + 2.5 * len(fronts))
    marks = {}
    panels = figure.subplots(1, len(fronts), squeeze=False, sharey=True)[0]
    for axes, (kind, front) in zip(panels, fronts.items(), strict=True):
        steps = [each.costs[kind] for each in front], [each.score.mean for each in front]
        axes.step(*steps, where="post", color="#9aa5ab", linestyle=":")
        for number, agent in enumerate(agents):
            if (cost := agent.costs[kind]) is None:
                continue
            style = style_of(number) | {"linestyle": "none"}
            axes.plot([cost] * 2, agent.score.figures[1:], **style | INTERVAL_BAR)
            fill = {} if agent in front else {"markerfacecolor": "white"}
            axes.plot(cost, agent.score.mean, **style | fill | {"markersize": 7})
            marks[number] = axes.plot([], **style)[0]
        paid = [cost for agent in agents if (cost := agent.costs[kind])]
        if max(paid) > 30 * min(paid):
            axes.set_xscale("symlog", linthresh=min(paid))
        else:
            axes.locator_params(axis="x", nbins=4)
        axes.set_xlim(left=-0.1 * min(paid))
        axes.set(xlabel=f"{list(COSTS.values())[kind]} a trial", ylabel=score)
    listed = sorted(marks)
    names = [label(agents[number].name) for number in listed]
    figure.legend([marks[number] for number in listed], names, title="Filled: unbeaten at its cost")
