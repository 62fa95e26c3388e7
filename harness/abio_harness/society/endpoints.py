"""What a study measures, for a society and for the two controls made of solo worlds."""

from dataclasses import dataclass, field

import numpy as np

from abio_env.arrays import Floats
from abio_env.society import World
from abio_env.society.physics.artifacts import performance, portfolio
from abio_harness.society import assays
from abio_harness.society.dials import StudyDials
from abio_harness.society.driver import Json

ENDPOINTS = (
    "score",
    "frontier_auc",
    "portfolio_resilience",
    "held_out_resilience",
    "inventions",
    "lineage_depth",
    "multi_author_share",
)


@dataclass
class Stock:
    """A copy of a world at one tick, with its artifacts and lineage, which pooling would lose."""

    world: World
    artifacts: list[Json]
    lineage: list[Json]


@dataclass
class Course:
    """One world's sustained services over time, and its stock at each assayed tick."""

    dials: StudyDials
    services: Floats = field(init=False)  # by tick and service
    best: Floats = field(init=False)  # by tick: the best artifact's performance
    stocks: dict[int, Stock] = field(default_factory=dict)

    def watch(self, world: World) -> None:
        """Call after every tick."""
        levels = list(world.services().values())
        if world.tick == 1:
            self.services = np.zeros((self.dials.ticks, len(levels)))
            self.best = np.zeros(self.dials.ticks)
        self.services[world.tick - 1] = levels
        sustained = world.state.vitals["sustained"][world.sites]
        self.best[world.tick - 1] = max(map(performance, sustained), default=0.0)
        # A society that dies out early keeps its last stock for the ticks that it missed.
        for tick in {*self.dials.checkpoints, self.dials.ticks}:
            if tick == world.tick or (world.done and tick > world.tick):
                self.stocks[tick] = Stock(world.clone(), world.artifacts(), world.lineage())

    def pool(self, other: "Course") -> None:
        """Take in another solo world's artifacts."""
        self.services = np.maximum(self.services, other.services)
        self.best = np.maximum(self.best, other.best)
        for tick, stock in self.stocks.items():
            stock.world.adopt_artifacts(other.stocks[tick].world)
            stock.artifacts += other.stocks[tick].artifacts
            stock.lineage += other.stocks[tick].lineage

    def endpoints(self) -> tuple[dict[str, float], list[Json]]:
        """The metrics, with `_at_TICK` on those of checkpoints; and each knockout's loss."""
        metrics: dict[str, float] = {}
        losses: list[Json] = []
        for tick in sorted(self.stocks):
            values = self._at(tick)
            if self.dials.knockout_ticks:
                world, dials = self.stocks[tick].world, self.dials
                lost = assays.knockouts(world, dials.knockout_ticks, dials.knock_out)
                measured = (loss for loss in lost.values() if loss is not None)
                values["largest_knockout_loss"] = max(measured, default=0.0)
                losses += [{"tick": tick, "artifact": k, "loss": v} for k, v in lost.items()]
            suffix = "" if tick == self.dials.ticks else f"_at_{tick}"
            metrics |= {name + suffix: float(value) for name, value in values.items()}
        return metrics, losses

    def _at(self, tick: int) -> dict[str, float]:
        stock, dials = self.stocks[tick], self.dials
        shared = [len(artifact["contributors"]) > 1 for artifact in stock.artifacts]
        values = {
            "score": float(portfolio(self.services[:tick]).mean()),
            "frontier_auc": float(np.maximum.accumulate(self.best[:tick]).mean()),
            "portfolio_resilience": stock.world.portfolio(),
            "inventions": assays.inventions(stock.artifacts),
            "lineage_depth": max((program["depth"] for program in stock.lineage), default=0),
            "multi_author_share": sum(shared) / max(len(shared), 1),
            "artifacts": len(stock.artifacts),
        }
        if dials.holdout_schedules:
            values["held_out_resilience"] = assays.held_out_resilience(
                stock.world, dials.holdout_schedules, dials.holdout_ticks
            )
        return values
