"""The program inside the sandbox: it reads code from lines of JSON, and runs it.

All output, that of child processes included, goes to the host down one pipe. Each call ends with
its error, between two copies of a marker that the host chose.

This file is passed as source, so it needs nothing of ours. It is no security boundary: the model's
code can undo any limit that the operating system does not enforce, so the host trusts none of it.
"""

import ast
import importlib.util
import io
import json
import os
import resource
import signal
import sys
import traceback
from typing import Any

FLOOD = 250  # times the output limit, at which the code is stopped
MOST_PROCESSES = 16  # threads included
REPEAT_SECONDS = 0.1  # between stops, for code whose bare `except` swallows one
ERROR_CHARACTERS = 600  # few enough for a pipe to take in one write, with no other in between
FILE_NAME = "<code>"


class LimitReached(BaseException):
    """Stops the model's code. As a BaseException, it passes the code's `except Exception`."""


class CappedStdout(io.TextIOWrapper):
    """Standard output, unbuffered. It is never closed, since a logger keeps it between calls."""

    room = 0  # characters that this call may still print

    def __init__(self) -> None:
        pipe = io.FileIO(1, "w", closefd=False)
        super().__init__(pipe, encoding="utf-8", errors="replace", write_through=True)

    def write(self, text: str) -> int:
        super().write(text[: max(self.room, 0)])
        self.room -= len(text)
        if self.room < 0:
            raise LimitReached("the code printed far too much, and was stopped")
        return len(text)

    def close(self) -> None:
        pass


def execute(code: str, names: dict[str, Any]) -> None:
    """As in a notebook, the value of a last expression is printed."""
    body = ast.parse(code, FILE_NAME).body
    last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
    exec(compile(ast.Module(body, []), FILE_NAME, "exec"), names)
    if last is not None:
        exec(compile(ast.Interactive([last]), FILE_NAME, "single"), names)


def describe(error: BaseException) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILE_NAME]
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    place = f" on line {lines[-1]}" if lines else ""
    return f"{kind}{place}: {error}"[:ERROR_CHARACTERS].removesuffix(": ")


def run(request: dict[str, Any], names: dict[str, Any], limits: dict[str, Any]) -> str:
    """Run one call's code, and return its error, if any."""
    error = ""
    names.update(request["variables"])
    # SIGALRM has no handler, so it ends this process even where the host cannot reach it.
    signal.setitimer(signal.ITIMER_REAL, limits["patience"])
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, limits["seconds"], REPEAT_SECONDS)
            execute(request["code"], names)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except BaseException as raised:
        error = describe(raised)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return error


def main() -> None:
    limits = json.loads(sys.stdin.readline())
    sys.path += limits["paths"]
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    if importlib.util.find_spec("abio_env"):
        sys.exit("abio-env can be imported there, so the code could draft the worlds")
    import numpy as np
    import scipy

    def out_of_time(*_: object) -> None:
        raise LimitReached(f"the code ran for over {limits['seconds']:g} seconds, and was stopped")

    resource.setrlimit(resource.RLIMIT_AS, (limits["memory_mb"] * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_NPROC, (MOST_PROCESSES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    np.random.seed(0)  # so that code which is run again after a resume leaves the same variables
    requests, replies = os.fdopen(os.dup(0)), os.dup(1)  # copies, which the code leaves alone
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(1, 2)
    output = CappedStdout()
    names: dict[str, Any] = {"__name__": "__main__", "np": np, "scipy": scipy}

    def reply(marker: str, error: str) -> None:
        os.write(replies, f"{marker}{error}{marker}".encode(errors="replace"))

    reply(limits["marker"], "")
    own_process = os.getpid()
    for request in map(json.loads, requests):
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, out_of_time)
        sys.stdout = sys.stderr = output
        output.room = FLOOD * limits["output_bytes"]
        error = run(request, names, limits)
        if os.getpid() != own_process:  # A fork of the code's would answer the next call too.
            os._exit(0)
        # A thread that the code leaves running has one call's time more, and then Python ends.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, limits["seconds"])
        reply(request["marker"], error)


if __name__ == "__main__":
    main()
