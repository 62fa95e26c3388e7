"""The first process in a command's sandbox. It relays its sockets, and meters all that it starts.

As process 1, and not dumpable, it cannot be signalled or traced from inside, and its exit ends
every other process there. It exits when its input closes, so no sandbox outlives the harness.
Standard output is the command's, and standard error is this program's own report.

This file is passed as source to Python 3.9 or later, so it needs nothing of ours.
"""

import asyncio
import ctypes
import importlib.util
import json
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Optional

POLL_SECONDS = 0.05
MAX_CONNECTIONS = 64  # that are relayed at once; the rest wait
PR_SET_DUMPABLE = 4
GONE = (FileNotFoundError, ProcessLookupError)  # what reading a process that has ended raises


class ResourceMonitor:
    """What all the other processes use, from proc_pid_stat(5)."""

    def __init__(self, limits: dict[str, Any]) -> None:
        self.limits = limits
        self.cpu_seconds = 0.0
        # A parent that ignores SIGCHLD is not credited with its children's time.
        self._own_ticks: dict[tuple[int, bytes], int] = {}

    def passed_limit(self) -> Optional[str]:  # noqa: UP045
        ticks, threads, resident = 0, 0, {}
        # Parents first, so that a child which is reaped meanwhile is not counted twice.
        for pid in sorted(int(path.name) for path in Path("/proc").glob("[0-9]*")):
            with suppress(*GONE):
                stat = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
                ticks += int(stat[13]) + int(stat[14])
                if pid != 1:
                    self._own_ticks[pid, stat[19]] = own = int(stat[11]) + int(stat[12])
                    ticks += own
                    threads += int(stat[17])
                    resident[pid] = int(stat[21]) * resource.getpagesize()
        ticks = max(ticks, sum(self._own_ticks.values()))
        self.cpu_seconds = max(self.cpu_seconds, ticks / os.sysconf("SC_CLK_TCK"))
        memory = self.limits["memory_mb"] * 2**20
        passed = {
            "cpu_seconds": self.cpu_seconds > self.limits.get("cpu_seconds", float("inf")),
            "processes": threads > self.limits["processes"],
            "disk_mb": shutil.disk_usage("/tmp").free == 0,
            "memory_mb": sum(resident.values()) > memory
            and sum(own_memory(pid, size) for pid, size in resident.items()) > memory,
        }
        return next(filter(passed.get, passed), None)


def own_memory(pid: int, resident: int) -> int:
    """Bytes without mapped files, and with shared pages divided among their sharers. It is slow."""
    try:
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    except PermissionError:
        return resident
    except GONE:
        return 0
    counted = ("Pss_Anon:", "Pss_Shmem:", "SwapPss:")
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(counted))


async def relay(
    path: str, room: asyncio.Semaphore, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with closing(writer), suppress(OSError):
        async with room:
            replies, requests = await asyncio.open_unix_connection(path)
            with closing(requests):
                await asyncio.gather(copy(reader, requests), copy(replies, writer))


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()
    writer.write_eof()


def reap(command: int) -> Optional[int]:  # noqa: UP045
    """Collect the processes that have ended, and return the command's status if it is one."""
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                return os.waitstatus_to_exitcode(ended[1])
    return None


async def supervise(setup: dict[str, Any]) -> None:
    room, meter = asyncio.Semaphore(MAX_CONNECTIONS), ResourceMonitor(setup["limits"])
    for path, port in setup["ports"].items():
        await asyncio.start_server(partial(relay, path, room), "127.0.0.1", port)
    command = subprocess.Popen(
        ["/bin/sh", "-c", setup["command"]],
        cwd=setup["work"],
        env=setup["variables"] | {"PATH": f"{setup['bin']}:{os.getenv('PATH', os.defpath)}"},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    print(setup["started"], file=sys.stderr, flush=True)
    status = limit = None
    while status is None and not limit and not select.select([0], [], [], 0)[0]:
        await asyncio.sleep(POLL_SECONDS)
        status, limit = reap(command.pid), meter.passed_limit()
    report = {"exit_status": status, "limit": limit, "cpu_seconds": meter.cpu_seconds}
    print(json.dumps(report), file=sys.stderr, flush=True)
    os._exit(0)


def main() -> None:
    setup = json.loads(sys.stdin.readline())
    if os.getpid() != 1:
        sys.exit("the launcher must make Python the first process of its own PID namespace")
    if importlib.util.find_spec("abio_env"):
        sys.exit("abio-env can be imported there, so the command could draft the worlds")
    Path("/proc/self/oom_score_adj").write_text("1000")  # A machine short of memory ends us first.
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Process 1 gets only the signals that it handles.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if setup["own_user"]:  # One over the limit, for the meter to see, and one for this process.
        resource.setrlimit(resource.RLIMIT_NPROC, (setup["limits"]["processes"] + 2,) * 2)
    Path(setup["variables"]["HOME"]).mkdir()
    shutil.copytree(setup["files"], setup["work"], symlinks=True)
    asyncio.run(supervise(setup))


if __name__ == "__main__":
    main()
