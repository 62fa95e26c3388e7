"""The last columns of every table: how many of the trials behind a row failed, and how."""

from collections import Counter
from collections.abc import Sequence

from abio_harness.trials.failures import FAILURES

# Shown even when no trial ended that way, so that a reader sees the zero.
ALWAYS_COUNTED = ("error", "refusal", "taint")


class FailureCounts:
    """Counts of failures, from the endings of numbered groups of trials such as a grid's cells."""

    def __init__(self, endings: Sequence[Counter[str]]) -> None:
        self._endings = endings
        self.columns = [
            name
            for name in FAILURES
            if name in ALWAYS_COUNTED or any(group[name] for group in endings)
        ]

    def of(self, *groups: int) -> list[int]:
        endings = [self._endings[group] for group in groups]
        return [sum(group[name] for group in endings) for name in self.columns]
