"""What each program achieved, wherever it was installed."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.society.state.layout import KINDS, State

KEPT = 32  # ended installations of each program, the newest
_REVISION_TICKS = frozenset(12 * 2**doublings for doublings in range(20))
_INSTALLED = ["program", "id", "programmer"]


@dataclass
class Installation:
    """One program's run on one artifact, from tick `start` until `end`."""

    program: int
    artifact: int
    installer: int
    start: int
    end: int | None = None
    ticks: int = 0
    served: Floats = field(default_factory=lambda: np.zeros(KINDS))

    @property
    def services(self) -> Floats:
        """Each service's mean over the run, in which no earlier program has a share."""
        return self.served / max(self.ticks, 1)


class Histories:
    """Every program's installations, kept after their artifacts are gone. Physics ignores them."""

    def __init__(self) -> None:
        self.running: dict[int, Installation] = {}  # by cell
        self._ended: dict[int, list[Installation]] = {}  # by program
        # By program. It rises when a run ends or has doubled in length, and so is worth rereading.
        self.revisions: Counter[int] = Counter()

    def of(self, program: int) -> list[Installation]:
        """A program's installations, oldest first."""
        running = [each for each in self.running.values() if each.program == program]
        return sorted(self._ended.get(program, []) + running, key=lambda each: each.start)

    def end(self, site: int, tick: int) -> None:
        if ended := self.running.pop(site, None):
            ended.end = tick
            self._ended[ended.program] = [*self._ended.get(ended.program, []), ended][-KEPT:]
            self.revisions[ended.program] += 1

    def follow(self, state: State, sites: Integers, reinstalled: Integers, tick: int) -> None:
        """Track the artifacts on `sites`, starting a new installation on each of `reinstalled`."""
        standing = set(sites.tolist())
        for site in sorted(self.running.keys() - standing | set(reinstalled.tolist())):
            self.end(site, tick)
        for site in sorted(standing - self.running.keys()):
            program, artifact, installer = state.artifacts[site][_INSTALLED].tolist()
            self.running[site] = Installation(program, artifact, installer, tick)

    def credit(self, state: State) -> None:
        """Add the tick's services to each running installation."""
        services = state.vitals["services"]
        for site, running in self.running.items():
            running.served += services[site]
            running.ticks += 1
            if running.ticks in _REVISION_TICKS:
                self.revisions[running.program] += 1
