"""A run's bill, on disk: a line before each attempt is sent, and a line when it ends."""

import os
import threading
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from abio_baselines.llm.chat import Reply
from abio_harness.common.version import VERSION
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
    package_version: str | None = None


class Relayed(Reply, frozen=True):
    """A reply to a program's own request, which a resumed trial is sent again byte for byte."""

    content_type: str
    response: str  # compressed by zlib, in base 64
    signatures: tuple[str, ...] = ()
    """Hashes of the encrypted thinking in it."""


class Settlement(BaseModel):
    format: Literal[1] = 1
    event: Literal["settle"] = "settle"
    attempt: int
    usd: Dollars
    reply: Annotated[Relayed | Reply | None, Field(union_mode="left_to_right")] = None
    failure: str | None = None
    overflow: Literal[True] | None = None
    """Set if the failure was that the context was full."""


class Computation(BaseModel):
    """What a model's tool replied. A resumed trial is shown this, so its prompts stay the same."""

    format: Literal[1] = 1
    event: Literal["python", "fit", "check"] = "python"
    trial: str
    call: str
    """The call whose reply held the code or theory."""
    code: str
    output: str
    state_lost: bool = False
    fits: list[dict[str, Any]] | None = None
    """What the call added to the record's `fits`."""


Entry = Reservation | Settlement | Computation
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="event")])


class Purchase(NamedTuple):
    request: Reservation
    reply: Reply


class LedgerError(ValueError):
    """The ledger cannot be trusted, so nothing more may be spent against it."""


class Bill:
    """What a ledger's lines add up to. An attempt that never settled costs its reservation."""

    def __init__(self, path: Path) -> None:
        self.total = 0.0
        self.attempts = 0
        self.intact_bytes = 0
        self.models_that_answered: set[str] = set()  # with anything but a refusal
        self.last_failures: dict[str, str] = {}  # by trial
        self._by_trial: dict[str, float] = defaultdict(float)
        self._unsettled: dict[int, Reservation] = {}
        self._purchases: dict[str, dict[tuple[str, str], Purchase]] = defaultdict(dict)
        self._computations: dict[tuple[str, str], Computation] = {}
        self._overflows: dict[tuple[str, str, str], tuple[int, str]] = {}  # attempt and failure
        self._last_reply: dict[str, int] = {}  # each trial's attempt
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
        bought = self._purchases.get(trial, {}).get((call, prompt_sha256))
        return bought.reply if bought else None

    def overflow(self, trial: str, call: str, prompt_sha256: str) -> str | None:
        """The failure, if this request was too long and later replies were bought without it.

        With no later reply the request is sent again, as its server may have more room by now.
        """
        attempt, failure = self._overflows.get((trial, call, prompt_sha256), (0, None))
        return failure if attempt < self._last_reply.get(trial, 0) else None

    def purchases(self, trial: str) -> list[Purchase]:
        """Every reply that was bought for `trial`, in order."""
        return list(self._purchases.get(trial, {}).values())

    def computation(self, trial: str, call: str) -> Computation | None:
        return self._computations.get((trial, call))

    def _add(self, entry: Entry) -> None:
        if isinstance(entry, Computation):
            self._computations[entry.trial, entry.call] = entry
            return
        if isinstance(entry, Reservation):
            self._unsettled[entry.attempt] = reserved = entry
            self.attempts += 1
            change = entry.usd
        else:
            reserved = self._unsettled.pop(entry.attempt)
            change = entry.usd - reserved.usd
            asked = reserved.call, reserved.prompt_sha256
            if entry.failure is not None:
                self.last_failures[reserved.trial] = entry.failure
                if entry.overflow:
                    self._overflows[reserved.trial, *asked] = entry.attempt, entry.failure
            if entry.reply is not None:
                if entry.reply.stop != "refusal":
                    self.models_that_answered.add(reserved.model)
                self._last_reply[reserved.trial] = entry.attempt
                self._purchases[reserved.trial][asked] = Purchase(reserved, entry.reply)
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
                package_version=VERSION,
            )
            self._append(entry)
        return entry

    def write(self, entry: Settlement | Computation) -> None:
        with self._lock:
            self._append(entry)

    def sync(self) -> None:
        """Make the lines so far survive a power cut. Unlocked, so that threads share the wait."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _append(self, entry: Entry) -> None:
        self._file.write(entry.model_dump_json(exclude_none=True).encode() + b"\n")
        self._file.flush()
        self._add(entry)
