"""One served episode, which stores each call before its reply and goes on after a restart."""

import json
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from abio_harness.serving.journal import JournalEntry, append_line, read_lines
from abio_harness.serving.limits import TimeLimits, Uptime
from abio_harness.tool_trial.episode import ToolEpisode
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import MAX_LINE_BYTES, Record
from abio_wrappers.tool_calls import ToolCallError

NEXT_EPISODE, LOOK = "next_episode", "look"
# Calls that take no turn could otherwise fill the disk. No record may be larger than this either.
MAX_JOURNAL_BYTES = MAX_LINE_BYTES


class Transcript:
    """An episode's journal, which answers the calls that play nothing, even after the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = read_lines(path, JournalEntry)

    def add(self, entry: JournalEntry) -> None:
        append_line(self.path, entry)
        self.entries.append(entry)

    @property
    def abandoned(self) -> str | None:
        return self.entries[-1].abandoned if self.entries else None

    def look(self, upto: int | None = None) -> str:
        parts = []
        for entry in self.entries[:upto]:
            if entry.abandoned:
                parts.append(f"The episode has ended: {entry.abandoned}.")
            elif entry.tool == NEXT_EPISODE:
                parts.append(entry.reply)
            elif entry.tool != LOOK:
                parts += [f"> {entry.tool} {json.dumps(entry.arguments)}", entry.reply]
        return "\n\n".join(parts)

    def first_reply(
        self, tool: str, arguments: Mapping[str, Any], call_id: str | None
    ) -> str | None:
        """What an earlier call with this `call_id` was told, if there was one."""
        for number, entry in enumerate(self.entries):
            if call_id and entry.call_id == call_id:
                reply = self.look(number) + entry.reply if entry.tool == LOOK else entry.reply
                if entry.tool != tool or _comparable(entry.arguments) != _comparable(arguments):
                    raise ToolCallError(
                        "Nothing was played: use a new call_id for a new call. This one belongs"
                        f" to an earlier call of {entry.tool}, whose reply was:\n\n{reply}"
                    )
                return reply
        return None

    def answer_after_the_end(
        self, tool: str, arguments: Mapping[str, Any], call_id: str | None
    ) -> str:
        if (reply := self.first_reply(tool, arguments, call_id)) is not None:
            return reply
        if tool == LOOK:
            return self.look()
        cause = f" ({self.abandoned})" if self.abandoned else ""
        raise ToolCallError(
            f"Nothing was played: that episode has ended{cause}. look shows all that happened."
        )


def _comparable(arguments: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(arguments), parse_constant=str)  # NaN does not equal itself


class ServedEpisode:
    """Any thread may call it, and it takes one call at a time. `save` is given its record once.

    After a failed write it is ahead of its journal, so it takes no more calls.
    """

    def __init__(
        self,
        trial: Trial,
        journal: Path,
        limits: TimeLimits,
        clock: Uptime,
        save: Callable[[Record], None],
    ) -> None:
        self._trial, self._limits, self._clock, self._save = trial, limits, clock, save
        self._transcript = Transcript(journal)
        self._lock = threading.RLock()
        self._ended = False
        self._failed_write: Exception | None = None
        entries = self._transcript.entries
        self._last_call = clock.now()
        self._began = self._last_call - (entries[-1].seconds if entries else 0.0)
        self._lab: ToolEpisode | None = None

    def begin(self, heading: str) -> str:
        """The first reply: `heading`, the limits and the brief. It is the same if asked again."""
        with self._lock:
            if not self._transcript.entries:
                brief = self.lab.opening
                self._store(NEXT_EPISODE, reply=f"{heading} {self._limits.describe()}\n\n{brief}")
            return self._transcript.entries[0].reply

    def resume(self) -> None:
        """Replay the journal, and record the episode if it had ended when the server stopped."""
        with self._lock:
            self._save_if_ended()

    def call(self, tool: str, arguments: Mapping[str, Any], call_id: str | None = None) -> str:
        """The reply to one call. An episode that it ends is on record before the reply leaves."""
        with self._lock:
            self.expire()
            if self._ended:
                return self._transcript.answer_after_the_end(tool, arguments, call_id)
            try:
                repeated = self._transcript.first_reply(tool, arguments, call_id)
                return self._play(tool, arguments, call_id) if repeated is None else repeated
            finally:
                self._last_call = self._clock.now()

    def expire(self) -> None:
        """Abandon the episode if it is out of time, unless a call is being answered."""
        if self._lock.acquire(blocking=False):
            try:
                if self._failed_write:
                    raise self._failed_write
                idle = self._clock.now() - self._last_call
                if self._transcript.entries and (
                    cause := self._limits.exceeded(self._seconds, idle)
                ):
                    self.abandon(cause)
            finally:
                self._lock.release()

    def abandon(self, cause: str) -> None:
        with self._lock:
            if not self._ended:
                self._store(abandoned=cause)

    @property
    def _seconds(self) -> float:
        return self._clock.now() - self._began

    def _play(self, tool: str, arguments: Mapping[str, Any], call_id: str | None) -> str:
        lab = self.lab
        reply = "" if tool == LOOK else lab.call(tool, arguments)
        if not lab.ended:
            reply += self._limits.time_left(self._seconds)
        self._store(tool, arguments=arguments, call_id=call_id, reply=reply)
        if self._transcript.path.stat().st_size > MAX_JOURNAL_BYTES:
            self.abandon(f"its calls passed the limit of {MAX_JOURNAL_BYTES:,} bytes")
        return self._transcript.look() + reply if tool == LOOK else reply

    @property
    def lab(self) -> ToolEpisode:
        """The episode as its journal leaves it."""
        if self._lab is None:
            lab = ToolEpisode(self._trial)
            for entry in self._transcript.entries:
                if entry.tool and entry.tool not in (NEXT_EPISODE, LOOK):
                    lab.call(entry.tool, entry.arguments)
            self._lab = lab
        return self._lab

    def _store(self, tool: str | None = None, **fields: Any) -> None:
        if self._failed_write:
            raise self._failed_write
        try:
            self._transcript.add(JournalEntry(tool=tool, seconds=round(self._seconds, 4), **fields))
            self._save_if_ended()
        except OSError as error:
            self._failed_write = error
            raise

    def _save_if_ended(self) -> None:
        lab, cause = self.lab, self._transcript.abandoned
        if lab.ended or cause:
            seconds = self._transcript.entries[-1].seconds
            self._save(lab.record(cause or "").model_copy(update={"seconds": seconds}))
            self._ended = True
