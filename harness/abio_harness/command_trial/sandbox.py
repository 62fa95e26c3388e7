"""A command's sandbox, seen from outside: the folder that it is given, and its one process."""

import json
import os
import selectors
import shutil
import sysconfig
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

from abio_harness.command_trial.contents import mounts_of
from abio_harness.config.spec import CommandSpec
from abio_harness.sandbox.launch import NOBODY, Launch, failed_to_start, launch
from abio_harness.sandbox.process import START_SECONDS
from abio_harness.trials.grid import Places

INSIDE = Path("/abio")  # where the sandbox finds its folder
FILES = "files"  # in that folder
PORTS = {"lab": 18765, "gateway": 18766}  # on the sandbox's own loopback, by socket in the folder
MAX_PRINTED_BYTES = 64_000_000
POLL_SECONDS, STOP_SECONDS = 0.05, 30
STARTED = "abio: started"  # what its first process says once the command runs
SHARED_MEMORY_BYTES = 64 * 2**20  # as in Docker
LAB_COMMAND = Path(__file__).with_name("guest_lab.py")
_VARIABLES = {"HOME": "/tmp/home", "USER": "agent", "LANG": "C.UTF-8", "PYTHONUNBUFFERED": "1"}
# Idle threads of a linear algebra library spin, which would be charged as CPU time.
_VARIABLES |= {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def launch_in(folder: Path, agent: CommandSpec, places: Places) -> Launch:
    """Complete the sandbox's folder, which holds its files and sockets, and say how to start it."""
    limits, programs = agent.sandbox, folder / "bin"
    programs.mkdir()
    shutil.copyfile(LAB_COMMAND, programs / "lab")
    (programs / "lab").chmod(0o755)
    if limits.launcher:
        words = list(limits.launcher)
        for name, value in (limits.model_dump() | {"folder": folder}).items():
            words = [word.replace(f"{{{name}}}", str(value)) for word in words]
        how = launch(words)
    else:
        how = _under_bubblewrap(folder, agent, places)
    for path in [folder, *folder.rglob("*")]:  # The sandbox's user may not be ours.
        if not path.is_symlink():
            mode = path.stat().st_mode
            path.chmod(0o666 if path.is_socket() else 0o755 if mode & 0o100 else 0o644)
    return how


def _under_bubblewrap(folder: Path, agent: CommandSpec, places: Places) -> Launch:
    mounts = mounts_of(agent, places.home)
    options = ["--as-pid-1", "--hostname", "sandbox", "--proc", "/proc"]
    options += ["--ro-bind", str(folder), str(INSIDE)]
    for path, size in ("/tmp", agent.sandbox.disk_mb * 2**20), ("/dev/shm", SHARED_MEMORY_BYTES):
        options += ["--perms", "1777", "--size", str(size), "--tmpfs", path]
    users = [f"agent:x:{user}:{user}::/tmp/home:/bin/bash\n" for user in {os.getuid(), NOBODY}]
    for name, text in ("passwd", "".join(users)), ("hosts", "127.0.0.1 localhost sandbox\n"):
        (folder / name).write_text(text)
        options += ["--dir", "/etc", "--ro-bind", str(folder / name), f"/etc/{name}"]
    private = [each for each in (places.home, places.folder) if each]
    how = launch((), private, mounts.system, mounts.whole, options)
    # The folder is a virtual environment, so NumPy and SciPy reach no program's own Python.
    python = Path(how.python[0])
    (folder / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    packages.mkdir(parents=True)
    (packages / "science.pth").write_text("\n".join(how.paths))
    for name, target in ({"python": python, "python3": python} | mounts.programs).items():
        (folder / "bin" / name).symlink_to(target)
    return how


class SandboxedCommand:
    """A running command. Making one starts it, or raises SandboxError."""

    def __init__(
        self, how: Launch, agent: CommandSpec, variables: dict[str, str], limits: dict[str, float]
    ) -> None:
        self.printed_bytes = 0
        self._half = agent.sandbox.output_bytes // 2
        self._head = self._tail = self._stderr = b""
        setup = {
            "command": agent.command,
            "variables": _VARIABLES | variables,
            "limits": limits,
            "started": STARTED,
            "ports": {str(INSIDE / name): port for name, port in PORTS.items()},
            "bin": str(INSIDE / "bin"),
            "files": str(INSIDE / FILES),
            "work": "/tmp/work",
            "own_user": not agent.sandbox.launcher,  # Containers share a user's count of processes.
        }
        source = Path(__file__).with_name("guest_init.py").read_text(encoding="utf-8")
        self._process = how.start(["-I", "-c", source], stdin=PIPE, stdout=PIPE, stderr=PIPE)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input, self._pipes = self._process.stdin, selectors.DefaultSelector()
        self._pipes.register(self._process.stdout, selectors.EVENT_READ)
        self._pipes.register(self._process.stderr, selectors.EVENT_READ)
        with suppress(BrokenPipeError):
            self._input.write(json.dumps(setup).encode() + b"\n")
            self._input.flush()
        deadline = time.monotonic() + START_SECONDS
        while STARTED.encode() not in self._stderr:
            if not self.read() or time.monotonic() > deadline:
                self.close()
                raise failed_to_start(self._stderr.decode(errors="replace"))

    def read(self) -> bool:
        """Wait a moment for output, and say whether the sandbox still runs."""
        for pipe, _ in self._pipes.select(POLL_SECONDS):
            if not (chunk := os.read(pipe.fd, 2**16)):
                self._pipes.unregister(pipe.fileobj)
            elif pipe.fileobj is self._process.stderr:
                self._stderr = (self._stderr + chunk)[-(2**17) :]
            else:
                self.printed_bytes += len(chunk)
                room = self._half - len(self._head)
                self._head += chunk[:room]
                self._tail = (self._tail + chunk[room:])[-self._half :]
        return bool(self._pipes.get_map())

    def close(self) -> None:
        """End every process in the sandbox."""
        with suppress(BrokenPipeError):
            self._input.close()
        deadline = time.monotonic() + STOP_SECONDS
        while self.read() and time.monotonic() < deadline:
            pass
        self._pipes.close()
        with self._process:
            self._process.kill()

    @property
    def output(self) -> str:
        """The start and the end of what the command printed."""
        cut = self.printed_bytes - len(self._head) - len(self._tail)
        gap = f"\n[{cut:,} bytes are left out]\n".encode() if cut else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    @property
    def report(self) -> dict[str, Any]:
        """After `close`: exit_status, limit and cpu_seconds, unless the sandbox was killed."""
        lines = [line for line in self._stderr.splitlines() if line.startswith(b'{"exit_status"')]
        return dict(json.loads(lines[-1])) if lines else {}
