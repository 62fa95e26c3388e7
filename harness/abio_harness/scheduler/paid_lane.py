"""A sweep's paid trials: on threads, beside the one ledger."""

import itertools
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path

from abio_baselines.llm.chat import RequestRejectedError
from abio_harness.command_trial import trial as command
from abio_harness.common.terminal import warn
from abio_harness.common.threads import DaemonThreads
from abio_harness.common.version import VERSION
from abio_harness.config.spec import CommandSpec, MeteredSpec, ModelSpec
from abio_harness.lab_trial.ledger_check import asks_the_same
from abio_harness.paid.allocation import PRIOR_RATIO, Claim
from abio_harness.paid.checks import ledger_mismatch
from abio_harness.paid.failures import IN_A_ROW, Paused, Rejections, error_signature
from abio_harness.paid.gate import Gate, prompts_changed
from abio_harness.paid.ledger import LEDGER_FILE, Bill, Ledger, LedgerError
from abio_harness.paid.providers import Provider
from abio_harness.paid.thinking import asks_for_thinking
from abio_harness.scheduler import factory_gateway
from abio_harness.scheduler.isolation import OnWorker, worker_processes
from abio_harness.scheduler.kinds import is_lab, paid_kind_of
from abio_harness.scheduler.plan import Plan
from abio_harness.scheduler.pools import Lane, Pool
from abio_harness.storage.run_folder import MANIFEST, place_records, read_manifest
from abio_harness.storage.store import Store
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

DEFAULT_THREADS = 8
UNLIMITED_GUESS_USD = 1.0  # for a program's trial with no trial_cost_usd
_ASKED_FOR_NO_THINKING = {None, "0.1.0", "0.2.0"}  # versions


class PaidTrials:
    def __init__(self, plan: Plan, gate: Gate, retry_errors: bool) -> None:
        self.gate = gate
        self._plan, self._retry_errors = plan, retry_errors
        self._unscored: str | None = None  # why a trial stopped, though the run went on
        self._rejections = Rejections()
        self._held: dict[str, list[Record]] = {}  # by agent
        self._refused: dict[str, list[Record]] = {}  # by model, before its first answer

    @contextmanager
    def lane(self, pending: Iterator[Trial], workers: int | None) -> Iterator[Lane[Record | None]]:
        """The lane that plays these trials. It yields None for one that is paused or held back."""
        trials = itertools.takewhile(lambda _: not self.gate.paused, enumerate(pending))
        threads, sources = workers or DEFAULT_THREADS, self._plan.manifest.factories
        factories = any(agent.factory for agent in self._plan.manifest.spec.paid)
        with worker_processes(threads * factories, sources) as on_worker:
            yield Lane(Pool(DaemonThreads(), threads), partial(self._play, on_worker), trials)

    def running(self, trial: Trial, rank: int) -> AbstractContextManager[None]:
        limit = trial.spec.trial_cost_usd
        if forecast := self._plan.forecasts.get(trial.cell_key):
            expected, by_reply = forecast.expected_usd, forecast.expected_by_reply
        else:  # A program is taken to need its whole limit, until some of its trials have ended.
            by_reply = [expected := (limit or UNLIMITED_GUESS_USD) / PRIOR_RATIO]
        claim = Claim(rank, expected, trial.agent.name, by_reply, limit or math.inf)
        claim.waived_usd = self.gate.ledger.cost(trial.key) * self._retry_errors
        return self.gate.running(trial.key, claim)

    def held_back(self) -> list[Record]:
        """The trials whose rejection or refusal proved to be their own. Call it after the lane."""
        records = [record for records in self._held.values() for record in records]
        for model, refused in self._refused.items():
            if reason := self.gate.refusals.reason_to_pause(model, at_end=True):
                self.gate.pause(reason)
            if model in self.gate.ledger.models_that_answered or not self.gate.paused:
                records += refused
        return records

    def __str__(self) -> str:
        """For the progress bar."""
        state = " (stopping)" if self.gate.paused else " (retrying)" if self.gate.retrying else ""
        return self.spend + state

    @property
    def reason_to_pause(self) -> str | None:
        return self.gate.paused or self._unscored

    @property
    def spend(self) -> str:
        usd, ceiling = self.gate.spent_usd + self.gate.reported_usd, self.gate.ceiling_usd
        return f"${usd:.4f}" + f" of ${ceiling:g}" * (ceiling < math.inf)

    def _play(self, on_worker: OnWorker, ranked: tuple[int, Trial]) -> Record | None:
        rank, trial = ranked
        assert isinstance(trial.agent, MeteredSpec)
        earlier_failure = self.gate.ledger.last_failures.get(trial.key)
        try:
            with self.running(trial, rank):
                if isinstance(trial.agent, ModelSpec):
                    record = paid_kind_of(trial.task).play(trial, trial.agent, self.gate)
                elif isinstance(trial.agent, CommandSpec):
                    sources = self._plan.manifest.factories[trial.agent.name]
                    record = command.play(trial, sources, self.gate)
                else:
                    record = factory_gateway.play(trial, self.gate, on_worker)
        except Paused as pause:
            self._unscored = str(pause)
            return None
        ledger = self.gate.ledger
        for request, _ in ledger.purchases(trial.key):
            if request.model not in ledger.models_that_answered:
                self._refused.setdefault(request.model, []).append(record)
                return None
        return self._unless_held(record, earlier_failure)

    def _unless_held(self, record: Record, earlier_failure: str | None) -> Record | None:
        """The record, or None if it is a rejection that must wait to see whether it recurs.

        Three alike in a row pause the run. A trial that met the same rejection before a resume is
        scored at once, or the run could never finish.
        """
        error = record.error or ""
        if not error.startswith(RequestRejectedError.__name__):
            self._rejections.end(record.agent)
            return record
        if earlier_failure and error_signature(earlier_failure) in error_signature(error):
            return record
        if self._rejections.recur(record.agent, error):
            self._held.pop(record.agent, None)
            self.gate.pause(
                f"{IN_A_ROW} trials in a row met {error}. None is scored yet, but any that meets"
                " it again after a resume will end as error"
            )
        else:
            self._held.setdefault(record.agent, []).append(record)
        return None


def check_prompts(plan: Plan, folder: Path, retry_errors: bool) -> None:
    """Refuse to resume another version's run, unless this one would have sent the same prompts.

    Call it before anything is written, so that the other version can still finish the run.
    """
    if not all((folder / name).is_file() for name in (MANIFEST, LEDGER_FILE)):
        return
    stored, bill = read_manifest(folder), Bill(folder / LEDGER_FILE)
    grid = stored.grid(folder, plan.grid.places.home)
    settled = sum(
        isinstance(grid.trial(position).agent, ModelSpec)
        for position, _, record in place_records(folder, grid)
        if not (retry_errors and record.terminal_reason == "error")
    )
    cells = sum(isinstance(cell.agent, ModelSpec) for cell in plan.grid.cells)
    if settled == cells * plan.manifest.spec.per_cell:  # No prompt will be sent.
        return
    for trial in map(grid.trial, range(len(grid))):
        versions = {bought.request.package_version for bought in bill.purchases(trial.key)}
        if not isinstance(trial.agent, ModelSpec):  # A program writes its own prompts.
            continue
        if versions and (others := (versions - {VERSION}) or {stored.package_version} - {VERSION}):
            # Half a run with thinking and half without would be two agents under one name.
            now_thinks = others & _ASKED_FOR_NO_THINKING and asks_for_thinking(trial.agent)
            if now_thinks or (is_lab(trial.task) and not asks_the_same(trial, trial.agent, bill)):
                raise ValueError(f"{folder}: {prompts_changed(others.pop())}")


@contextmanager
def open_paid(
    plan: Plan, store: Store, providers: list[Provider], retry_errors: bool = False
) -> Iterator[PaidTrials | None]:
    """Open the ledger and the gate. On leaving, wait for requests under way, which are paid for."""
    if not providers:
        yield None
        return
    path = store.folder / LEDGER_FILE
    with closing(Ledger(path)) as ledger:
        for position, _, record in place_records(store.folder, store.grid):
            trial = store.grid.trial(position)
            if problem := ledger_mismatch(ledger, trial, record):
                raise LedgerError(f"{path}: restore it before spending more ({trial}: {problem})")
        gate = Gate(ledger, plan.manifest.spec.cost_ceiling_usd or math.inf, providers)
        try:
            yield PaidTrials(plan, gate, retry_errors)
        except BaseException:
            gate.pause("interrupted")
            if count := gate.requests_under_way:
                warn(f"abio: waiting to save {count} paid replies. Ctrl-C abandons them.")
            gate.wait_for_replies()
            raise
