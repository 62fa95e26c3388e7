"""A spec laid out as cells and trials, each with its seeds."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from abio_env.tasks.registry import short_label
from abio_harness.common.values import canonical, describe, show
from abio_harness.config.spec import AgentSpec, Spec
from abio_harness.config.suites import conditions
from abio_harness.trials.records import Record


def derive_seed(*labels: Any) -> int:
    """128 bits that depend on `labels` alone, on any machine."""
    return int.from_bytes(hashlib.sha256(canonical(labels).encode()).digest()[:16])


def _cell_key(task: str, condition: Mapping[str, Any], agent: str) -> str:
    return canonical([task, condition, agent])


@dataclass(frozen=True)
class Cell:
    """One task, one condition and one agent."""

    task: str
    condition: dict[str, Any]
    agent: AgentSpec

    @property
    def levels(self) -> dict[str, Any]:
        return {"task": self.task, **self.condition, "agent": self.agent.name}


@dataclass(frozen=True)
class Places:
    """Where on this machine a trial finds things."""

    home: Path  # the spec's folder: factories and checkpoints are relative to it
    folder: Path | None = None  # the run folder; none in a dry run
    files: Mapping[tuple[str, str], Path] = field(default_factory=dict)  # by dial and value


@dataclass(frozen=True)
class Trial:
    """All that a worker needs to play one episode."""

    spec: Spec
    places: Places
    task: str
    condition: dict[str, Any]
    agent: AgentSpec
    index: int  # of its world
    repeat: int = 0
    # For a factory with a model: its gateway's address and key, by their environment variables.
    gateway: Mapping[str, str] = field(default_factory=dict)

    @property
    def _number(self) -> list[int]:
        """A world's first play is the same trial, however many repeats follow."""
        return [self.index, self.repeat] if self.repeat else [self.index]

    @property
    def world_seed(self) -> int:
        """The same for all agents, and for all levels of every axis but the unmatched ones."""
        unmatched = {k: v for k, v in self.condition.items() if k in self.spec.unmatched}
        return derive_seed("world", self.spec.seed, short_label(self.task), self.index, unmatched)

    @property
    def agent_seed(self) -> int:
        """Independent of the run's seed, which an agent could otherwise recover by search."""
        return derive_seed("agent", self.agent.name, *self._number) % 2**32

    @property
    def dials(self) -> dict[str, Any]:
        """The dials as the spec gives them."""
        return self.spec.dials | self.condition

    @property
    def local_dials(self) -> dict[str, Any]:
        """The dials as the env takes them, with each named file's path on this machine."""
        files = self.places.files
        return {
            dial: str(files[dial, show(value)]) if (dial, show(value)) in files else value
            for dial, value in self.dials.items()
        }

    @property
    def key(self) -> str:
        """A file name for this trial, which stays the same when the grid is extended."""
        cell = short_label(self.task), self.condition, self.agent.name
        return f"{derive_seed(*cell, *self._number):032x}"

    @property
    def cell_key(self) -> str:
        return _cell_key(self.task, self.condition, self.agent.name)

    def __str__(self) -> str:
        parts = [self.task, describe(self.condition), self.agent.name, f"trial {self.index}"]
        parts += [f"repeat {self.repeat}"] * (self.spec.repeats > 1)
        return ", ".join(filter(None, parts))

    def record(self, **result: Any) -> Record:
        """A record of this trial with the given result."""
        return Record(
            task=self.task,
            agent=self.agent.name,
            condition=self.condition,
            index=self.index,
            repeat=self.repeat,
            world_seed=str(self.world_seed),
            dials=self.dials,
            **result,
        )


@dataclass(frozen=True)
class Grid:
    """Trials in grid order: by task, then condition, then agent, then index, then repeat."""

    spec: Spec
    places: Places

    @cached_property
    def cells(self) -> list[Cell]:
        return [
            Cell(task, condition, agent)
            for task in self.spec.task
            for condition in conditions(self.spec.axes)
            for agent in self.spec.agents
        ]

    @cached_property
    def _cell_numbers(self) -> dict[str, int]:
        return {
            _cell_key(cell.task, cell.condition, cell.agent.name): number
            for number, cell in enumerate(self.cells)
        }

    def __len__(self) -> int:
        return len(self.cells) * self.spec.per_cell

    def trial(self, position: int) -> Trial:
        number, within = divmod(position, self.spec.per_cell)
        index, repeat = divmod(within, self.spec.repeats)
        cell = self.cells[number]
        return Trial(self.spec, self.places, cell.task, cell.condition, cell.agent, index, repeat)

    def first_trials(self) -> Iterator[Trial]:
        """One trial from each cell."""
        return map(self.trial, range(0, len(self), self.spec.per_cell))

    def position(self, record: Record) -> int | None:
        """Where a record belongs, or None if it is no trial of this grid."""
        number = self._cell_numbers.get(_cell_key(record.task, record.condition, record.agent))
        if number is None or record.index >= self.spec.trials or record.repeat >= self.spec.repeats:
            return None
        return number * self.spec.per_cell + record.index * self.spec.repeats + record.repeat

    def playing_order(self) -> Iterator[int]:
        """Every cell's first trial, then every second: a run cut short has balanced arms."""
        for within in range(self.spec.per_cell):
            yield from range(within, len(self), self.spec.per_cell)
