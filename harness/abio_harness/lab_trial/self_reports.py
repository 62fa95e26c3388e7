"""What the agents of factories say that they have spent."""

import math
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import Any

from abio_baselines.llm.chat import OutOfMoneyError
from abio_harness.paid.gate import Gate
from abio_harness.trials.grid import Trial


def cost_of(agents: Iterable[Any]) -> float | None:
    """Their total, or None if none of them reports one."""
    costs = []
    for agent in agents:
        with suppress(Exception):  # it has none, or a property that fails
            if 0 <= (cost := float(agent.cost_usd)) <= 1e11:
                costs.append(cost)
    return sum(costs) if costs else None


def check_cost(agents: Iterable[Any], limit: float | None) -> None:
    if limit and round(usd := cost_of(agents) or 0.0, 12) > limit:
        raise OutOfMoneyError(f"it reports ${usd:.4f}, over the trial_cost_usd of ${limit:g}")


def usage_of(agents: Iterable[Any]) -> dict[str, float]:
    """Their total counts. Each may give a mapping, or an SDK's own object."""
    total: Counter[str] = Counter()
    for agent in agents:
        with suppress(Exception):  # it has none, or one of another kind
            counts = ((str(k), n) for k, n in dict(agent.usage).items() if type(n) in (int, float))
            total.update({name: n for name, n in counts if 0 <= n < math.inf})
    return dict(total)


class LedgerReports:
    """Puts the costs of the factories in a model's team on the ledger, and so under its limits."""

    def __init__(self, trial: Trial, gate: Gate) -> None:
        self._trial, self._gate = trial, gate
        self.agents: list[Any] = []
        self._counted = 0.0

    def act(self, agent: Any, *arguments: Any) -> Any:
        gate, team = self._gate, self._trial.agent.name
        usd = gate.dearest_moves[team]
        with gate.holding(self._trial.key, usd) if usd else nullcontext():
            try:
                return agent.act(*arguments)
            finally:
                usd = self.count()
                gate.dearest_moves[team] = max(usd, gate.dearest_moves[team])

    def count(self) -> float:
        """Charge what is new since the last count, and return it."""
        if (usd := (cost_of(self.agents) or 0.0) - self._counted) > 0:
            self._gate.report(self._trial.key, usd)
            self._counted += usd
        return usd
