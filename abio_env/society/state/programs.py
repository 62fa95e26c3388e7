"""Every program that a world has met, and the stock ones that the numeric view edits."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.society.state.language import Program, parse_program, run_programs
from abio_env.society.state.layout import ACTUATORS, NONE, PROGRAM

IDLE = 0  # the index of the program that does nothing, which an artifact runs by default
# A stock program sets each actuator to off, to follow its sensors, or to a constant.
MODES = 3
STOCK_PROGRAMS = MODES ** len(ACTUATORS)
PLACE_VALUES = MODES ** np.arange(len(ACTUATORS))  # a stock program's index is its modes, in base 3
_SENSING = {
    "collect_water": ["mul x0 moisture 0.15", "collect_water x0"],
    "grow": ["sub x0 1 reserve", "mul x0 x0 0.1", "grow x0"],
    "heal": ["sub x0 1 health", "heal x0"],
    "reduce_contamination": ["sub x0 contamination 0.08", "reduce_contamination x0"],
    "emit_signal": ["sub x0 health 0.5", "mul x0 x0 0.2", "emit_signal x0"],
    "set_open": ["add x0 sunlight moisture", "mul x0 x0 0.5", "set_open x0"],
}


@functools.cache
def _stock() -> tuple[list[Program], dict[str, int], Records]:
    options: list[tuple[Sequence[str], ...]] = [
        ([], _SENSING[name], [f"{name} {0.5 if name == 'set_open' else 0.05}"])
        for name in reversed(ACTUATORS)
    ]
    programs = [
        parse_program([line for part in reversed(parts) for line in part] or ["set_open 0"])
        for parts in itertools.product(*options)
    ]
    indices = {program.id: index for index, program in enumerate(programs)}
    return programs, indices, np.concatenate([program.assemble() for program in programs])


class Library:
    """Programs by index."""

    def __init__(self) -> None:
        programs, indices, self._code = _stock()
        self.programs, self.indices = programs.copy(), indices.copy()
        self._bounds = np.cumsum([0] + [len(program.instructions) for program in programs])
        # Lineage. A program's first installation fixes its author and parent.
        self.rows = np.array([_unused(name) for name in indices], PROGRAM)

    def add(self, program: Program) -> int:
        if program.id not in self.indices:
            self.indices[program.id] = len(self.programs)
            self.programs.append(program)
            self._code = np.concatenate([self._code, program.assemble()])
            self._bounds = np.append(self._bounds, len(self._code))
            self.rows = np.append(self.rows, np.array([_unused(program.id)], PROGRAM))
        return self.indices[program.id]

    def drop_refused(self, first: int) -> None:
        """Forget the newest programs, from index `first` on, that nobody got to install."""
        while len(self.programs) > first and self.rows[-1]["author"] == NONE:
            del self.indices[self.programs.pop().id]
            self.rows, self._bounds = self.rows[:-1], self._bounds[:-1]
            self._code = self._code[: self._bounds[-1]]

    def run(self, programs: Integers, sensors: Floats) -> Floats:
        return run_programs(self._code, self._bounds, programs.astype(np.int64), sensors)


def _unused(program_id: str) -> tuple[int, ...]:
    return NONE, NONE, 0, 0, int(program_id[-7:], 16)
