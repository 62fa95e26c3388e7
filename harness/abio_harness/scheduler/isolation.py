"""Trials in worker processes, so that a crash, an exit or a hang costs one trial and no more."""

import math
import multiprocessing
import os
import queue
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import loky
import psutil  # type: ignore[import-untyped]

from abio_harness.gateway.trial import Gateway
from abio_harness.scheduler import worker
from abio_harness.trials.factory_sources import Sources
from abio_harness.trials.failures import MAX_ERROR_CHARACTERS, failed, failure
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

OnWorker = Callable[..., Record]  # takes a trial, and its gateway if it has one

POLL_SECONDS = 0.1
SECONDS_TO_LEAVE = 5.0  # for an agent's `atexit` handlers and threads, when the run ends
# An operator, a scheduler or a lack of memory sends these, so they may not be the agent's fault.
_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGHUP")


class ProcessDiedError(Exception):
    """A worker ended in the middle of a call."""

    def __init__(self, broken: BrokenProcessPool) -> None:
        found = re.search(r"\((-?\d+)\)}", str(broken))  # loky gives the exit code only in words
        code = int(found[1]) if found else None
        names = {-number: number.name for number in signal.Signals}
        self.signal = names.get(code or 0)
        status = "died" if code is None else f"exited with status {code}"
        super().__init__(f"its process {f'was killed by {self.signal}' if self.signal else status}")


class Worker:
    """One process that plays one trial at a time, and is replaced when it is lost.

    It is a pool of its own, since a pool that loses a process cannot say whose call was to blame.
    """

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="abio-worker-")
        self._stack_path = Path(self._folder.name, "stack")
        self._stack_path.touch()
        self._pool: Any = None
        self._pid = 0  # once it is prepared
        self._prepared: set[tuple[str, str]] = set()  # tasks and agents
        self._ran_outside_code = False
        self._closed = False
        self._lock = threading.Lock()

    def play(
        self,
        trial: Trial,
        sources: Sources,
        gateway: Gateway | None = None,
        second_try: bool = False,
    ) -> Record:
        """The trial's record, whatever becomes of the process. `sources` are its factory's."""
        self._prepare(trial, sources)
        timeout = trial.spec.trial_timeout and min(trial.spec.trial_timeout, threading.TIMEOUT_MAX)
        cpu_limit = trial.spec.trial_cpu_seconds
        if not worker.is_timed(trial):
            timeout = cpu_limit = None
        started, cpu_before = time.perf_counter(), self._cpu_seconds() if cpu_limit else 0.0

        def is_over_cpu() -> bool:
            return bool(cpu_limit and self._cpu_seconds() - cpu_before > cpu_limit)

        try:
            future = self._submit(worker.play, trial, timeout, sources)
        except BrokenProcessPool:  # It died while idle, which is no fault of this trial's.
            self._discard()
            return self.play(trial, sources, gateway, second_try)
        lost: Exception
        has_ended = _ends_in_time(future, timeout, gateway, is_over_cpu)
        seconds = round(time.perf_counter() - started, 4)
        if not has_ended:
            if is_over_cpu():
                used = round(self._cpu_seconds() - cpu_before, 4)
                self._discard()
                return _out_of_cpu_time(trial, seconds=seconds, cpu_seconds=used)
            lost = TimeoutError(f"it ran past the trial_timeout of {timeout or 0:g} s")
        elif isinstance(broken := future.exception(), BrokenProcessPool):
            lost = ProcessDiedError(broken)
        else:
            record: Record = future.result()
            if cpu_limit and record.cpu_seconds and record.cpu_seconds > cpu_limit:
                spent = record.model_dump(include={"cost_usd", "seconds", "cpu_seconds"})
                return _out_of_cpu_time(trial, **spent)
            return record
        self._discard()
        if isinstance(lost, ProcessDiedError) and lost.signal in _FROM_OUTSIDE and not second_try:
            return self.play(trial, sources, gateway, second_try=True)
        if gateway and gateway.stopped:  # The gateway says how it ends, whatever on_error is.
            return worker.failed_record(trial, failed("abandoned"))
        if stack := self._stack_path.read_text(errors="replace").strip():
            # The innermost frames come first, and only a traceback's end is kept.
            lost.add_note(_playing_thread(stack)[: MAX_ERROR_CHARACTERS // 2])
        return worker.failed_record(trial, failure(trial, lost) | {"seconds": seconds})

    def _cpu_seconds(self) -> float:
        """So far, of the process and of all that it has started."""
        total = 0.0
        with suppress(psutil.Error):
            process = psutil.Process(self._pid)
            for each in [process, *process.children(recursive=True)]:
                with suppress(psutil.Error):
                    total += sum(each.cpu_times()[:4])
        return total

    def try_import(self, target: str, home: Path) -> None:
        """Raise ValueError if importing this factory ends the process that does it."""
        try:
            self._submit(worker.try_import, target, home).result()
        except BrokenProcessPool as broken:
            raise ValueError(f"cannot import {target}: {ProcessDiedError(broken)}") from None

    def _prepare(self, trial: Trial, sources: Sources, second_try: bool = False) -> None:
        if (trial.task, trial.agent.name) in self._prepared:
            return
        try:
            self._pid = self._submit(worker.prepare, trial, sources).result()
        except BrokenProcessPool as broken:
            self._discard()
            if second_try:
                cause = ProcessDiedError(broken)
                raise ChildProcessError(f"no worker can begin {trial}: {cause}") from None
            self._prepare(trial, sources, second_try=True)
        self._prepared.add((trial.task, trial.agent.name))
        self._ran_outside_code |= bool(trial.agent.factory)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._lock:
            if self._closed:
                raise RuntimeError("the run has stopped")
            self._pool = self._pool or loky.ProcessPoolExecutor(
                1,
                context=_context(),
                initializer=worker.start,
                initargs=(dict(os.environ), self._stack_path),
            )
            future: Future[Any] = self._pool.submit(function, *arguments)
            return future

    def _discard(self) -> None:
        """Kill the process, and any that it started."""
        with self._lock:
            if self._pool:
                self._pool.shutdown(kill_workers=True)
            self._pool, self._ran_outside_code = None, False
            self._prepared.clear()

    def leave(self) -> list[Future[Any]]:
        """Ask an idle process to end by itself, if an agent may have something there to save."""
        with suppress(BrokenProcessPool):
            return [self._submit(worker.leave)] if self._ran_outside_code else []
        return []

    def close(self) -> None:
        self._closed = True
        self._discard()
        self._folder.cleanup()


def _out_of_cpu_time(trial: Trial, **fields: Any) -> Record:
    cause = f"it used up the trial_cpu_seconds of {trial.spec.trial_cpu_seconds:g}"
    return worker.failed_record(trial, failed("out_of_time", cause, **fields))


def _ends_in_time(
    future: Future[Any],
    timeout: float | None,
    gateway: Gateway | None,
    is_over_cpu: Callable[[], bool],
) -> bool:
    deadline = time.monotonic() + (timeout or math.inf)
    while not wait([future], POLL_SECONDS).done:
        paused = gateway.paused_seconds if gateway else 0.0
        if (gateway and gateway.stopped) or time.monotonic() > deadline + paused or is_over_cpu():
            return False
    return True


def _playing_thread(stack: str) -> str:
    """The main thread's part of a stack dump. It comes last, and the agent runs on it."""
    return re.split(r"^Thread .*\n", stack, flags=re.MULTILINE)[-1]


def _context() -> Any:
    # An agent that loads a model would look to loky like a leak, and have its process replaced.
    os.environ.setdefault("LOKY_MAX_MEMORY_LEAK_SIZE", "1e18")
    if sys.platform != "linux":  # Elsewhere system libraries do not survive a fork.
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["abio_harness.scheduler.preload"])
    return context


def needs_isolation(trial: Trial) -> bool:
    """Whether a trial needs a process of its own: a user's agent may crash, or it must be timed."""
    return trial.agent.source in ("factory", "command") or worker.is_timed(trial)


@contextmanager
def worker_processes(count: int, sources: Mapping[str, Sources]) -> Iterator[OnWorker]:
    """The function by which up to `count` threads each play a trial on a worker."""
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker())) for _ in range(count)]
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for each in workers:
            idle.put(each)

        def play(trial: Trial, gateway: Gateway | None = None) -> Record:
            taken = idle.get()
            try:
                return taken.play(trial, sources.get(trial.agent.name, {}), gateway)
            finally:
                idle.put(taken)

        yield play
        wait([future for each in workers for future in each.leave()], SECONDS_TO_LEAVE)
