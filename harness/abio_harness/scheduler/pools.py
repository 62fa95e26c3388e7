"""Where work runs: here, on processes or on Ray, all behind `concurrent.futures`."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import loky

Result = TypeVar("Result")


@dataclass(frozen=True)
class Pool:
    executor: Executor
    in_flight: int  # the most chunks submitted and unfinished at once
    chunk: int = 1  # items to a submission


@dataclass(frozen=True)
class Lane(Generic[Result]):
    """A function to call on each item, in a pool. Items are drawn only as room comes free.

    An iterator that has run dry is asked again after each result, so it may hold items back.
    """

    pool: Pool
    function: Callable[[Any], Result]
    items: Iterator[Any]


def drain(lanes: Sequence[Lane[Result]]) -> Iterator[Result]:
    """Run the lanes side by side, yielding results as they finish."""
    running: dict[Future[list[Result]], int] = {}
    room = [lane.pool.in_flight for lane in lanes]
    while True:
        for number, lane in enumerate(lanes):
            while room[number] and (chunk := list(itertools.islice(lane.items, lane.pool.chunk))):
                running[lane.pool.executor.submit(_call_each, lane.function, chunk)] = number
                room[number] -= 1
        if not running:
            return
        finished, _ = wait(running, return_when=FIRST_COMPLETED)
        # Successes first, so that a failure beside them loses none.
        for future in sorted(finished, key=lambda future: future.exception() is not None):
            room[running.pop(future)] += 1
            yield from future.result()


def _call_each(function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
    return [function(item) for item in items]


class _Inline(Executor):
    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def default_workers() -> int:
    """The cores at hand, but at most eight: each worker holds its own copy of the libraries."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


@contextmanager
def local_pool(workers: int, chunk: int = 1) -> Iterator[Pool]:
    """This process for one worker; for more, fresh processes that never outlive it."""
    if workers <= 1:
        yield Pool(_Inline(), in_flight=1, chunk=chunk)
        return
    spawn = multiprocessing.get_context("spawn")
    executor = loky.ProcessPoolExecutor(workers, context=spawn, initializer=follow_parent)
    try:
        yield Pool(executor, in_flight=2 * workers, chunk=chunk)
    except BrokenProcessPool:
        raise ChildProcessError("a worker process died, perhaps out of memory") from None
    finally:
        executor.shutdown(kill_workers=True)


def follow_parent() -> None:
    """In a worker: leave Ctrl-C to the parent, and exit when it does, even by kill -9."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
