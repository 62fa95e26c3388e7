"""One sandboxed Python, seen from outside. Nothing that it sends back is trusted."""

import json
import os
import secrets
import subprocess
import tempfile
from contextlib import suppress
from importlib.resources import files
from typing import IO, Any, NamedTuple

from abio_baselines.llm.settings import SandboxSettings
from abio_harness.common.threads import DaemonThreads
from abio_harness.sandbox.launch import Launch, failed_to_start

START_SECONDS = 120
PATIENCE = 4  # wall time over processor time, so that a busy machine costs the model nothing
GRACE_SECONDS = 5
MAX_PRINTED_BYTES = 32_000_000  # in one call, by all processes; past it, Python is restarted
_CHUNK_BYTES = 65536


class _Result(NamedTuple):
    printed: str
    error: str | None  # None if Python did not finish the call


class Sandbox:
    """A sandboxed Python process. Making one starts it, or raises SandboxError."""

    def __init__(self, launch: Launch, limits: SandboxSettings) -> None:
        self.limits = limits
        self.alive = True
        self._patience = PATIENCE * limits.seconds + GRACE_SECONDS
        source = files(__package__).joinpath("guest.py").read_text(encoding="utf-8")
        setup = limits.model_dump(exclude={"launcher"})
        setup |= {"patience": self._patience, "paths": launch.paths}
        with tempfile.TemporaryFile() as complaints:
            self._process = launch.start(
                ["-I", "-u", "-c", source],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=complaints,
            )
            if self._exchange(setup, START_SECONDS).error is None:
                self.close()
                complaints.seek(0)
                raise failed_to_start(complaints.read(10_000).decode(errors="replace"))

    def run(self, code: str, variables: dict[str, Any]) -> str:
        """What the code printed, and its error. If Python does not survive, `alive` turns False."""
        request = {"code": code, "variables": variables}
        printed, error = self._exchange(request, self._patience + GRACE_SECONDS)
        if error is None:
            self.close()
            error = "Python crashed or ran out of time, and was restarted. Your variables are lost."
        error = _clipped(error, self.limits.output_bytes // 2)
        printed = _clipped(printed, self.limits.output_bytes - len(error.encode()) - 1)
        return f"{printed}\n{error}".strip("\n")

    def close(self) -> None:
        self.alive = False
        self._process.kill()
        self._process.wait()
        # In the background: a launcher's child may hold a pipe that a thread of ours waits on.
        DaemonThreads().submit(self._close_pipes)

    def _close_pipes(self) -> None:
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _exchange(self, request: dict[str, Any], seconds: float) -> _Result:
        marker = secrets.token_hex(16)

        def talk() -> _Result:
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(json.dumps(request | {"marker": marker}).encode() + b"\n")
            self._process.stdin.flush()
            return _read_result(self._process.stdout, marker.encode())

        try:
            return DaemonThreads().submit(talk).result(seconds)
        except (TimeoutError, OSError, ValueError):  # The last is that of a closed pipe.
            return _Result("", None)


def _read_result(pipe: IO[bytes], marker: bytes) -> _Result:
    """Read what is printed, up to the error that the guest writes between two markers."""
    received = bytearray()
    while received.count(marker, -2 * _CHUNK_BYTES) < 2 and len(received) < MAX_PRINTED_BYTES:
        if not (chunk := os.read(pipe.fileno(), _CHUNK_BYTES)):
            break
        received += chunk
    printed, *rest = (part.decode(errors="replace") for part in received.split(marker, 2))
    return _Result(printed, rest[0] if len(rest) == 2 else None)


def _clipped(text: str, limit: int) -> str:
    whole, note = text.rstrip().encode(errors="replace"), b"\n[cut off at the output limit]"
    kept = whole if len(whole) <= limit else whole[: limit - len(note)] + note
    return kept.decode(errors="ignore")
