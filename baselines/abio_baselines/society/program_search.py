"""Finds a good program for one service, by trying each in turn on an agent's own artifact."""

import random
from collections.abc import Iterable
from typing import Any

from abio_env.society import parse_program

Instructions = tuple[str, ...]

TRIAL_TICKS = 12  # the shortest run that is taken as evidence

# What the manual says that every artifact needs to stay mended, and each service to flow.
UPKEEP = ("collect_water 0.05", "grow 0.05", "sub x0 1 health", "heal x0")
_WORK = {
    "ecological_support": ("emit_signal 0.05",),
    "remediation": ("reduce_contamination 0.05",),
}
# The manual leaves the opening to experiment.
_OPENINGS = (
    *((f"set_open {value}",) for value in ("0.25", "1", "sunlight", "moisture", "temperature")),
    *(
        (f"add x0 sunlight {other}", "mul x0 x0 0.5", "set_open x0")
        for other in ("moisture", "nutrients", "contamination")
    ),
)


class ProgramSearch:
    """Tries programs in turn, even those with a good history, which may be due to the material."""

    def __init__(self, service: str, rng: random.Random) -> None:
        self.service = service
        programs = [(*UPKEEP, *_WORK.get(service, ()), *opening) for opening in _OPENINGS]
        self._own_programs = sorted(
            (parse_program(program).instructions for program in programs),
            key=lambda _: rng.random(),
        )
        self.incumbent = self.running = self._own_programs[0]
        self._level = 0.0  # of the service, under the incumbent
        self._tried: set[Instructions] = set()
        self._reported: dict[Instructions, float] = {}  # the best level in each one's history

    @property
    def settled(self) -> bool:
        """Whether the incumbent is running, with no challenger left."""
        return self.running == self.incumbent and not self._challengers()

    def add_history(self, instructions: Iterable[str], levels: Iterable[float]) -> None:
        """Take in the levels of the service that a program's history shows."""
        self._reported[tuple(instructions)] = max(levels, default=0.0)

    def record_trial(self, services: dict[str, Any]) -> Instructions:
        """Take in what the running program achieved, and say which to run next."""
        level = services.get(self.service, 0.0)
        self._tried.add(self.running)
        if self.running == self.incumbent or level > self._level:
            self.incumbent, self._level = self.running, level
        return next(iter(self._challengers()), self.incumbent)

    def _challengers(self) -> list[Instructions]:
        """Untried programs: those with a better history, best first, and then its own."""
        better = [each for each, level in self._reported.items() if level > self._level]
        better.sort(key=self._reported.__getitem__, reverse=True)
        return [each for each in (*better, *self._own_programs) if each not in self._tried]
