"""Replaying a run's records without their agents."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from abio_harness.common.terminal import progress_bar
from abio_harness.common.values import show
from abio_harness.config.spec import MeteredSpec, ModelSpec
from abio_harness.gateway import conversation
from abio_harness.lab_trial.old_records import had_old_grader
from abio_harness.lab_trial.trial import corrections
from abio_harness.paid.checks import ledger_mismatch, model_mismatch
from abio_harness.paid.ledger import LEDGER_FILE, Bill, LedgerError
from abio_harness.scheduler.kinds import kind_of, paid_kind_of
from abio_harness.scheduler.pools import Lane, default_workers, drain, local_pool
from abio_harness.storage.run_folder import Run, sha256_of
from abio_harness.trials.failures import FAILURES
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

Result = TypeVar("Result")

MAX_PROBLEMS = 20  # kept to show; all are counted
TRIALS_PER_WORKER = 1000  # replaying fewer takes less time than starting a process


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


def check_replayable(run: Run) -> None:
    """Refuse unless every task is installed and every named file is the folder's own copy."""
    for task, (dial, value) in itertools.product(run.spec.task, run.spec.settings()):
        kept = (dial, show(value)) in run.grid.places.files
        if kind_of(task).names_file(task, dial, value) and not kept:
            raise ValueError(f"{run.folder} keeps no copy of the {dial} file {show(value)}")
    for file in run.manifest.files:
        copy = file.copy_in(run.folder)
        if not copy.exists() or sha256_of(copy) != file.sha256:
            raise ValueError(f"{copy} is missing or edited")


def regrade(run: Run, workers: int | None = None) -> Run:
    """Make the open run give today's score for each theory that an older grader scored.

    The files stay as they are. What cannot be read or replayed is left for `verify` to name.
    """
    with contextlib.suppress(ValueError):
        if count := sum(map(had_old_grader, run.records())):
            check_replayable(run)
            old = (pair for pair in run.trials() if had_old_grader(pair[1]))
            for record, fields in map_records(_corrections, old, count, workers):
                if fields and (place := run.grid.position(record)) is not None:
                    run.regraded[place] = fields
    return run


def _corrections(pair: tuple[Trial, Record]) -> tuple[Record, dict[str, Any]]:
    try:
        return pair[1], corrections(*pair)
    except Exception:
        return pair[1], {}


def mismatch(
    pair: tuple[Trial, Record], replay: Callable[..., str | None] | None = None
) -> str | None:
    """How a record differs from its trial's replay, or None if it does not."""
    trial, record = pair
    if record.world_seed != str(trial.world_seed):
        problem: str | None = "its world_seed is not the one that the run's seed gives"
    elif record.dials != trial.dials:
        problem = "its dials are not the spec's"
    elif record.terminal_reason in FAILURES:
        problem = f"a failed trial scores 0, not {record.score}" if record.score else None
        if record.metrics:
            problem = problem or "a failed trial has no metrics"
    else:
        try:
            problem = (replay or kind_of(trial.task).replay)(trial, record)
        except Exception as error:
            problem = f"it cannot be replayed ({type(error).__name__}: {error})"
    return problem and f"{trial}: {problem}"


def _ledger_problems(run: Run) -> Iterator[str]:
    """How the models' records differ from what was bought for them."""
    path = run.folder / LEDGER_FILE
    if not path.is_file():
        yield f"{path} is missing, so no cost or reply can be checked"
        return
    try:
        bill = Bill(path)
    except LedgerError as error:
        yield str(error)
        return
    for trial, record in run.trials():
        if isinstance(trial.agent, MeteredSpec):
            kind = paid_kind_of(trial.task) if isinstance(trial.agent, ModelSpec) else conversation
            if problem := (
                ledger_mismatch(bill, trial, record)
                or model_mismatch(bill, trial, record, trial.agent)
                or kind.mismatch(trial, record, bill)
            ):
                yield f"{trial}: {problem}"


def verify(run: Run, workers: int | None = None) -> Verdict:
    """Replay every record. The run is sound if the verdict has no problems.

    A score of an older grader is a problem, unless the run has been through `regrade`.
    """
    verdict = Verdict()
    try:
        check_replayable(run)
        for problem in map_records(mismatch, run.trials(), len(run.grid), workers):
            verdict.records += 1
            if problem:
                verdict.mismatches += 1
                if verdict.mismatches <= MAX_PROBLEMS:
                    verdict.problems.append(problem)
    except ValueError as error:
        verdict.problems.append(str(error))
    else:
        if run.spec.paid:
            verdict.problems += itertools.islice(_ledger_problems(run), MAX_PROBLEMS)
        if run.manifest.finished and (missing := len(run.grid) - verdict.records):
            verdict.problems.append(f"incomplete: {missing:,} of its records have been removed")
    return verdict
