"""A trial's traces, each with a caption that says what it shows."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from abio_harness.society import study, trace
from abio_harness.society.dials import CONTROLS
from abio_harness.society.driver import Driver
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


@dataclass(frozen=True)
class WorldTrace:
    """One world's trace, with a driver at its start."""

    path: Path
    driver: Driver
    recorded: int  # whole ticks
    caption: str


@dataclass(frozen=True)
class Recording:
    """`record` is None until the trial has finished. A control has a world for each agent."""

    trial: Trial
    record: Record | None = None

    def worlds(self) -> list[int]:
        """The numbers of the worlds that have a trace, counted from 0."""
        return [
            number for number, (path, _) in enumerate(study.traces(self.trial)) if path.exists()
        ]

    def number_of(self, path: Path) -> int:
        return [path for path, _ in study.traces(self.trial)].index(path)

    def open(self, number: int) -> WorldTrace:
        """Raises ReplayError if the trace is not of this trial."""
        path, dials = study.traces(self.trial)[number]
        driver, recorded, digest = Driver(self.trial.world_seed, dials), 0, None
        with suppress(trace.TornTraceError):
            for entry in trace.read_ticks(path, driver):
                recorded, digest = recorded + 1, entry["digest"]
        remarks = [self.solo(number), self._result()]
        if recorded < dials.ticks:
            cause = self._why_short(digest)
            remarks.append(f"The trace stops at tick {recorded} of {dials.ticks}{cause}.")
        return WorldTrace(path, driver, recorded, " ".join(filter(None, remarks)))

    def solo(self, number: int) -> str:
        """For a control, which of its worlds this is, and how they make the trial's score."""
        dials = study.dials_of(self.trial)
        if dials.treatment not in CONTROLS:
            return ""
        return (
            f"This is solo world {number + 1} of {dials.population}, and the trial is scored on"
            f" {CONTROLS[dials.treatment]}."
        )

    def _result(self) -> str:
        if self.record is None:
            return "The trial is unfinished, and has no score."
        if self.record.error:
            return f"The trial failed: {self.record.error.rstrip('.')}."
        return f"The trial finished, with a score of {self.record.score:.3f}."

    def _why_short(self, last_digest: str | None) -> str:
        if self.record is None or self.record.error:
            return ""
        if last_digest in (self.record.extra("digests") or ()):
            return ", where the society died out"
        return ": its file is cut short or damaged"
