"""An experiment as data: what is done to which molecule, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from abio_env.arrays import Floats, Records
from abio_env.chemistry.network import REACTION
from abio_env.compiled import kernel

ModeName = Literal["set", "hold", "feed", "release"]
MODES: tuple[ModeName, ...] = get_args(ModeName)


class Mode(IntEnum):
    """An index into MODES."""

    SET = 0
    HOLD = 1
    FEED = 2
    RELEASE = 3


@kernel
def intervene(levels: Floats, controls: Records, molecule: int, value: float, mode: int) -> None:
    """Apply one intervention, in the lab or in a simulation.

    `controls` are the multipliers of a `controlled` program: for each molecule 1 if it moves freely
    or 0 if it is held, and then each molecule's feed.
    """
    if mode in (Mode.SET.value, Mode.HOLD.value):
        levels[molecule] = value
    if mode != Mode.SET:
        controls[molecule]["rate"] = mode != Mode.HOLD
        controls[len(controls) // 2 + molecule]["rate"] = value if mode == Mode.FEED else 0.0


@kernel
def is_controlled(controls: Records, molecule: int) -> bool:
    return bool(not controls[molecule]["rate"] or controls[len(controls) // 2 + molecule]["rate"])


@kernel
def release_all(controls: Records) -> None:
    for row in range(len(controls)):
        controls[row]["rate"] = row < len(controls) // 2


class Intervention(NamedTuple):
    """One step of a `Protocol`, taken as `turn` begins.

    `set` changes a level once. `hold` keeps it at `value`, and `feed` adds `value` in every unit of
    time, until the molecule's next `hold`, `feed` or `release`.
    """

    turn: int
    molecule: str
    value: float = 0.0
    mode: ModeName = "set"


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
        count = len(molecules)
        doses, controls = np.full((self.turns, count), np.nan), np.zeros(2 * count, REACTION)
        release_all(controls)
        rates, latest = np.empty((self.turns, 2 * count)), controls["rate"]
        rates[:] = latest
        for turn, name, value, mode in self.steps():
            if not 0 <= turn < self.turns:
                raise ValueError(f"a dose's turn must be from 0 to {self.turns - 1}, not {turn}")
            if name not in molecules:
                raise ValueError(f"the protocol names {name}, which is no seen molecule")
            if mode not in MODES:
                raise ValueError(f"a mode is set, hold, feed or release, not {mode}")
            intervene(doses[turn], controls, molecules.index(name), float(value), MODES.index(mode))
            rates[turn:] = latest
        return Schedule(doses, rates[:, :count] == 0.0, rates[:, count:].copy())

    def renamed(self, names: Mapping[str, str]) -> "Protocol":
        def rename(levels: Mapping[str, float]) -> dict[str, float]:
            return {names[name]: level for name, level in levels.items()}

        doses = {turn: rename(levels) for turn, levels in self.doses.items()}
        steps = [Intervention(*step) for step in self.interventions]
        steps = [step._replace(molecule=names[step.molecule]) for step in steps]
        clock = self.turns, self.turn_length
        return Protocol(doses, rename(self.hold), rename(self.feed), *clock, tuple(steps))
