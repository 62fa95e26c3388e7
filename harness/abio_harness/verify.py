"""Replaying a run's records without their agents."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from abio_harness.failures import FAILURES
from abio_harness.grid import Trial
from abio_harness.kinds import kind_of
from abio_harness.paid.checks import ledger_problems
from abio_harness.pools import Lane, default_workers, drain, local_pool
from abio_harness.records import Record
from abio_harness.run_folder import Run
from abio_harness.terminal import progress_bar

Result = TypeVar("Result")

MAX_PROBLEMS = 20  # kept to show; all are counted
TRIALS_PER_WORKER = 1000  # fewer replay sooner than a process starts


@dataclass
class Verdict:
    records: int = 0
    mismatches: int = 0
    problems: list[str] = field(default_factory=list)


def map_records(
    function: Callable[[tuple[Trial, Record]], Result],
    pairs: Iterator[tuple[Trial, Record]],
    count: int,
    workers: int | None,
) -> Iterator[Result]:
    """Call `function` on each of about `count` trials and their records, in any order."""
    workers = workers or min(default_workers(), count // TRIALS_PER_WORKER)
    chunk = max(1, min(32, count // 64))
    with local_pool(workers, chunk) as pool, progress_bar("replaying", count) as advance:
        for result in drain([Lane(pool, function, pairs)]):
            advance("")
            yield result


def _mismatch(pair: tuple[Trial, Record]) -> str | None:
    trial, record = pair
    if record.world_seed != str(trial.world_seed):
        problem: str | None = "its world_seed is not the one that the run's seed gives"
    elif record.dials != trial.dials:
        problem = "its dials are not the spec's"
    elif record.terminal_reason in FAILURES:
        problem = f"a failed trial scores 0, not {record.score}" if record.score else None
    else:
        try:
            problem = kind_of(trial.task).replay(trial, record)
        except Exception as error:
            problem = f"it cannot be replayed ({type(error).__name__}: {error})"
    return problem and f"{trial}: {problem}"


def verify(run: Run, workers: int | None = None) -> Verdict:
    """Replay every record. The run is sound if the verdict has no problems."""
    verdict = Verdict()
    try:
        run.check_replayable()
        for problem in map_records(_mismatch, run.trials(), len(run.grid), workers):
            verdict.records += 1
            if problem:
                verdict.mismatches += 1
                if verdict.mismatches <= MAX_PROBLEMS:
                    verdict.problems.append(problem)
    except ValueError as error:
        verdict.problems.append(str(error))
    else:
        if run.spec.models:
            verdict.problems += itertools.islice(ledger_problems(run), MAX_PROBLEMS)
        if run.manifest.finished and (missing := len(run.grid) - verdict.records):
            verdict.problems.append(f"incomplete: {missing:,} of its records have been removed")
    return verdict
