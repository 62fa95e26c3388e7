"""One sandboxed Python, seen from outside. Nothing that it sends back is trusted."""

import json
import subprocess
import tempfile
import threading
from contextlib import suppress
from importlib.resources import files
from queue import Empty, SimpleQueue
from typing import Any

from pydantic import BaseModel, ValidationError

from abio_baselines.llm.settings import SandboxSettings
from abio_harness.sandbox.launch import Launch, SandboxError

START_SECONDS = 120
PATIENCE = 4  # wall time over processor time, so that a busy machine costs the model nothing
GRACE_SECONDS = 5
_LONGEST_LINE = 2_000_000  # bytes; more than any output limit, as escaped JSON


class _Result(BaseModel):
    printed: str
    error: str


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
            try:
                self._process = subprocess.Popen(
                    [*launch.command, "-I", "-c", source],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=complaints,
                    env=launch.environment,
                    start_new_session=True,  # Ctrl-C is for the sweep, and no fault of the code.
                )
            except OSError as error:
                raise SandboxError(f"the sandbox does not start: {error}") from None
            if self._exchange(setup, START_SECONDS) is None:
                self.close()
                complaints.seek(0)
                said = " ".join(complaints.read(10_000).decode(errors="replace").split())[-300:]
                raise SandboxError(f"the sandbox does not start: {said or 'it gave no reason'}")

    def run(self, code: str, variables: dict[str, Any]) -> str:
        """What the code printed, and its error. If Python does not survive, `alive` turns False."""
        request = {"code": code, "variables": variables}
        result = self._exchange(request, self._patience + GRACE_SECONDS)
        if result is None:
            self.close()
            return "Python crashed or ran out of time, and was restarted. Your variables are lost."
        error = _clipped(result.error, self.limits.output_bytes // 2)
        printed = _clipped(result.printed, self.limits.output_bytes - len(error.encode()) - 1)
        return f"{printed}\n{error}".strip("\n")

    def close(self) -> None:
        self.alive = False
        self._process.kill()
        self._process.wait()
        # In the background: a launcher's child may hold a pipe that a thread of ours waits on.
        threading.Thread(target=self._close_pipes, daemon=True).start()

    def _close_pipes(self) -> None:
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _exchange(self, request: dict[str, Any], seconds: float) -> _Result | None:
        lines: SimpleQueue[bytes] = SimpleQueue()

        def talk() -> None:
            assert self._process.stdin and self._process.stdout
            try:
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
                lines.put(self._process.stdout.readline(_LONGEST_LINE))
            except (OSError, ValueError):
                lines.put(b"")

        threading.Thread(target=talk, daemon=True).start()
        try:
            return _Result.model_validate(json.loads(lines.get(timeout=seconds)))
        except (Empty, ValidationError, ValueError, RecursionError):
            return None


def _clipped(text: str, limit: int) -> str:
    whole, note = text.rstrip().encode(errors="replace"), b"\n[cut off at the output limit]"
    kept = whole if len(whole) <= limit else whole[: limit - len(note)] + note
    return kept.decode(errors="ignore")
