"""A run's bill, on disk: a line before each attempt is sent, and a line when it ends."""

import os
import threading
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from abio_baselines.llm.chat import Reply
from abio_harness.trials.records import MAX_LINE_BYTES

LEDGER_FILE = "ledger.jsonl"

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Reservation(BaseModel):
    format: Literal[1] = 1
    event: Literal["reserve"] = "reserve"
    attempt: int
    trial: str
    call: str
    model: str
    prompt_sha256: str
    usd: Dollars


class Settlement(BaseModel):
    format: Literal[1] = 1
    event: Literal["settle"] = "settle"
    attempt: int
    usd: Dollars
    reply: Reply | None = None
    failure: str | None = None


ENTRY: TypeAdapter[Reservation | Settlement] = TypeAdapter(
    Annotated[Reservation | Settlement, Field(discriminator="event")]
)


class LedgerError(ValueError):
    """The ledger cannot be trusted, so nothing more may be spent against it."""


class Bill:
    """What a ledger's lines add up to. An attempt that never settled costs its reservation."""

    def __init__(self, path: Path) -> None:
        self.total = 0.0
        self.attempts = 0
        self.intact_bytes = 0
        self.models_that_answered: set[str] = set()
        self._by_trial: dict[str, float] = defaultdict(float)
        self._unsettled: dict[int, Reservation] = {}
        self._replies: dict[tuple[str, str, str], Reply] = {}
        with path.open("rb") as lines:
            for number, line in enumerate(iter(partial(lines.readline, MAX_LINE_BYTES), b""), 1):
                # A torn reservation was never sent, and a torn settlement leaves its reservation.
                if not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                    break
                try:
                    self._add(ENTRY.validate_json(line))
                except (ValidationError, KeyError):
                    raise LedgerError(
                        f"{path}: line {number} is damaged or from a newer version,"
                        " so the spend so far is unknown"
                    ) from None
                self.intact_bytes += len(line)

    def cost(self, trial: str) -> float:
        """All that `trial` has been charged, failed attempts and earlier runs included."""
        return max(0.0, round(self._by_trial.get(trial, 0.0), 12))

    def reply(self, trial: str, call: str, prompt_sha256: str) -> Reply | None:
        return self._replies.get((trial, call, prompt_sha256))

    def _add(self, entry: Reservation | Settlement) -> None:
        if isinstance(entry, Reservation):
            self._unsettled[entry.attempt] = reserved = entry
            self.attempts += 1
            change = entry.usd
        else:
            reserved = self._unsettled.pop(entry.attempt)
            change = entry.usd - reserved.usd
            if entry.reply is not None:
                self.models_that_answered.add(reserved.model)
                self._replies[reserved.trial, reserved.call, reserved.prompt_sha256] = entry.reply
        self.total += change
        self._by_trial[reserved.trial] += change


class Ledger(Bill):
    """A bill that can be added to, from any thread of the process that holds the run folder."""

    def __init__(self, path: Path) -> None:
        path.touch()
        super().__init__(path)
        os.truncate(path, self.intact_bytes)
        self._file = path.open("ab")
        self._lock = threading.Lock()

    def reserve(
        self, trial: str, call: str, model: str, prompt_sha256: str, usd: float
    ) -> Reservation:
        with self._lock:
            entry = Reservation(
                attempt=self.attempts,
                trial=trial,
                call=call,
                model=model,
                prompt_sha256=prompt_sha256,
                usd=usd,
            )
            self._append(entry)
        return entry

    def settle(self, entry: Settlement) -> None:
        with self._lock:
            self._append(entry)

    def sync(self) -> None:
        """Make the lines so far survive a power cut. Unlocked, so that threads share the wait."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _append(self, entry: Reservation | Settlement) -> None:
        self._file.write(entry.model_dump_json(exclude_none=True).encode() + b"\n")
        self._file.flush()
        self._add(entry)
