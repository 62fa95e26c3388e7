"""Threads for calls that may block for good, which Ctrl-C must be able to abandon."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

Result = TypeVar("Result")


class DaemonThreads(Executor):
    """Runs up to `most` calls at once. Unlike ThreadPoolExecutor, it never delays an exit."""

    def __init__(self, most: int = sys.maxsize) -> None:
        self._room = threading.Semaphore(most)

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                with self._room:
                    future.set_result(fn(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future
