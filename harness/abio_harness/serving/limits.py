"""An episode's limits on time, and the clock that they are measured on."""

import time
from collections.abc import Callable
from dataclasses import dataclass

LONGEST_GAP = 5.0  # seconds between ticks; in a longer one the server was suspended


class Uptime:
    """The seconds for which the server has been taking calls. It starts at the first `tick`."""

    def __init__(self) -> None:
        self._last_tick: tuple[float, float] | None = None  # by this clock, and by the system's
        self.paused_seconds: Callable[[], float] = lambda: 0.0  # which are not counted

    def now(self) -> float:
        return self._running() - self.paused_seconds()

    def _running(self) -> float:
        if self._last_tick is None:
            return 0.0
        seconds, when = self._last_tick
        return seconds + min(time.monotonic() - when, LONGEST_GAP)

    def tick(self) -> None:
        self._last_tick = self._running(), time.monotonic()


@dataclass(frozen=True)
class TimeLimits:
    idle: float | None  # seconds without a call
    total: float | None  # the spec's trial_timeout

    def describe(self) -> str:
        total = f"You have {self.total:g} seconds for it. " if self.total else ""
        idle = f"It scores 0 if you make no call for {self.idle:g} seconds." if self.idle else ""
        return (total + idle).strip()

    def time_left(self, seconds: float) -> str:
        """The line that ends a reply, `seconds` into an episode that goes on."""
        return f"\n\nTime left: {max(self.total - seconds, 0):.0f} seconds." if self.total else ""

    def exceeded(self, seconds: float, idle_seconds: float) -> str | None:
        """Why an episode is out of time, if it is."""
        if self.idle and idle_seconds > self.idle:
            return f"its player was silent for {self.idle:g} seconds"
        if self.total and seconds > self.total:
            return f"it ran past the trial_timeout of {self.total:g} seconds"
        return None
