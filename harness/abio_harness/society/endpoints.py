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
class Snapshot:
    """A copy of a world at one tick, with its artifacts and lineage, which pooling would lose."""

    world: World
    artifacts: list[Json]
    lineage: list[Json]


@dataclass
class Measurements:
    """One world's sustained services over time, and its snapshot at each assayed tick."""

    dials: StudyDials
    services: Floats = field(init=False)  # by tick and service
    best: Floats = field(init=False)  # by tick: the best artifact's performance
    snapshots: dict[int, Snapshot] = field(default_factory=dict)

    def add_tick(self, world: World) -> None:
        """Call after every tick."""
        levels = list(world.services().values())
        if world.tick == 1:
            self.services = np.zeros((self.dials.ticks, len(levels)))
            self.best = np.zeros(self.dials.ticks)
        self.services[world.tick - 1] = levels
        sustained = world.state.vitals["sustained"][world.sites]
        self.best[world.tick - 1] = max(map(performance, sustained), default=0.0)
        # A society that dies out early keeps its last snapshot for the ticks that it missed.
        for tick in {*self.dials.checkpoints, self.dials.ticks}:
            if tick == world.tick or (world.done and tick > world.tick):
                self.snapshots[tick] = Snapshot(world.clone(), world.artifacts(), world.lineage())

    def pool(self, other: "Measurements") -> None:
        """Take in another solo world's artifacts."""
        self.services = np.maximum(self.services, other.services)
        self.best = np.maximum(self.best, other.best)
        for tick, snapshot in self.snapshots.items():
            snapshot.world.adopt_artifacts(other.snapshots[tick].world)
            snapshot.artifacts += other.snapshots[tick].artifacts
            snapshot.lineage += other.snapshots[tick].lineage

    def endpoints(self) -> tuple[dict[str, float], list[Json]]:
        """The metrics, with `_at_TICK` on those of checkpoints; and each knockout's loss."""
        metrics: dict[str, float] = {}
        losses: list[Json] = []
        for tick in sorted(self.snapshots):
            values = self._at(tick)
            if self.dials.knockout_ticks:
                world, dials = self.snapshots[tick].world, self.dials
                lost = assays.knockouts(world, dials.knockout_ticks, dials.knock_out)
                measured = (loss for loss in lost.values() if loss is not None)
                values["largest_knockout_loss"] = max(measured, default=0.0)
                losses += [{"tick": tick, "artifact": k, "loss": v} for k, v in lost.items()]
            suffix = "" if tick == self.dials.ticks else f"_at_{tick}"
            metrics |= {name + suffix: float(value) for name, value in values.items()}
        return metrics, losses

    def _at(self, tick: int) -> dict[str, float]:
        snapshot, dials = self.snapshots[tick], self.dials
        shared = [len(artifact["contributors"]) > 1 for artifact in snapshot.artifacts]
        values = {
            "score": float(portfolio(self.services[:tick]).mean()),
            "frontier_auc": float(np.maximum.accumulate(self.best[:tick]).mean()),
            "portfolio_resilience": snapshot.world.portfolio(),
            "inventions": assays.inventions(snapshot.artifacts),
            "lineage_depth": max((program["depth"] for program in snapshot.lineage), default=0),
            "multi_author_share": sum(shared) / max(len(shared), 1),
            "artifacts": len(snapshot.artifacts),
        }
        if dials.holdout_schedules:
            values["held_out_resilience"] = assays.held_out_resilience(
                snapshot.world, dials.holdout_schedules, dials.holdout_ticks
            )
        return values
