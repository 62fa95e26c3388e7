"""An experiment as data: what is done to which molecule, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from abio_env.arrays import Floats


class Intervention(NamedTuple):
    """One step of a `Protocol`, taken as `turn` begins.

    `set` changes a level once. `hold` keeps it at `value`, and `feed` adds `value` in every unit of
    time, until the molecule's next `hold`, `feed` or `release`.
    """

    turn: int
    molecule: str
    value: float = 0.0
    mode: Literal["set", "hold", "feed", "release"] = "set"


class Schedule(NamedTuple):
    """A protocol as arrays, by turn and molecule."""

    doses: Floats  # the level as the turn begins, or NaN to leave it
    held: NDArray[np.bool_]
    feed: Floats


@dataclass(frozen=True)
class Protocol:
    """An experiment for `simulate`, of `turns` turns that each last `turn_length`.

    `doses[turn]` sets levels as that turn begins, counting turns from 0. `hold` keeps molecules at
    fixed levels from the start, and `feed` adds so much of each in every unit of time. All three
    give molecules by name. `interventions` start and stop holds and feeds at any turn.
    """

    doses: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    hold: Mapping[str, float] = field(default_factory=dict)
    feed: Mapping[str, float] = field(default_factory=dict)
    turns: int = 12
    turn_length: float = 1.0
    interventions: Sequence[Intervention] = ()

    def steps(self) -> list[Intervention]:
        """All that it does, in order."""
        steps = [Intervention(0, name, rate, "feed") for name, rate in self.feed.items()]
        for turn, levels in self.doses.items():
            steps += [Intervention(turn, name, level) for name, level in levels.items()]
        steps += [Intervention(0, name, level, "hold") for name, level in self.hold.items()]
        steps += [Intervention(*step) for step in self.interventions]
        return sorted(steps, key=lambda step: step.turn)

    def schedule(self, molecules: Sequence[str]) -> Schedule:
        shape = self.turns, len(molecules)
        doses, held, feed = np.full(shape, np.nan), np.zeros(shape, bool), np.zeros(shape)
        for turn, name, value, mode in self.steps():
            if not 0 <= turn < self.turns:
                raise ValueError(f"a dose's turn must be from 0 to {self.turns - 1}, not {turn}")
            if name not in molecules:
                raise ValueError(f"the protocol names {name}, which is no seen molecule")
            if mode not in ("set", "hold", "feed", "release"):
                raise ValueError(f"a mode is set, hold, feed or release, not {mode}")
            place = molecules.index(name)
            if mode in ("set", "hold"):
                doses[turn, place] = value
            if mode != "set":
                held[turn:, place] = mode == "hold"
                feed[turn:, place] = value if mode == "feed" else 0.0
        return Schedule(doses, held, feed)

    def renamed(self, names: Mapping[str, str]) -> "Protocol":
        def rename(levels: Mapping[str, float]) -> dict[str, float]:
            return {names[name]: level for name, level in levels.items()}

        doses = {turn: rename(levels) for turn, levels in self.doses.items()}
        steps = [Intervention(*step) for step in self.interventions]
        steps = [step._replace(molecule=names[step.molecule]) for step in steps]
        clock = self.turns, self.turn_length
        return Protocol(doses, rename(self.hold), rename(self.feed), *clock, tuple(steps))
