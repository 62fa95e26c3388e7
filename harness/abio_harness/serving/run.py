"""A served run: its trials are handed out once each, and each call goes to its own episode."""

import secrets
import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from abio_harness.common.terminal import warn
from abio_harness.serving.episode import ServedEpisode, Transcript
from abio_harness.serving.journal import EPISODES, STARTED, Start, append_line, read_lines
from abio_harness.serving.limits import TimeLimits, Uptime
from abio_harness.storage.store import Store
from abio_harness.tool_trial.episode import abandoned
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record
from abio_wrappers.tool_calls import ToolCallError

NONE_LEFT = "No episodes are left."
_FINISHED = "the run was finished without it"


class ServedRun:
    """Any thread may call it. No lock of the whole run is held while an episode plays.

    MCP has no sessions to tell players apart, and one connection may carry several of them. So
    an episode has a random id, which only its player is told.
    """

    def __init__(self, store: Store, max_open: int, idle_seconds: float) -> None:
        self._store, self._max_open = store, max_open
        self._limits = TimeLimits(idle_seconds, store.manifest.spec.trial_timeout)
        self._clock = Uptime()
        self._lock = threading.RLock()
        self._open: dict[str, ServedEpisode] = {}
        self._headings: dict[str, str] = {}  # of every episode that has begun, by its id
        self._by_call_id: dict[str | None, Start] = {}  # of each next_episode
        self._only_episode: str | None = None  # the latest, until two are open at once
        self._shared = self._closed = False
        self._disk_error: OSError | None = None
        (store.folder / EPISODES).mkdir(exist_ok=True)
        started = self._resume()
        self._unstarted = (trial for trial in store.pending() if trial.key not in started)

    def next_episode(self, leave: str | None = None, call_id: str | None = None) -> str:
        """Start the next trial, after abandoning the episode `leave`, and return its brief."""
        self.expire()
        if call_id not in self._by_call_id and (left := self._open.get(leave or "")):
            left.abandon("its player left it")
        with self._lock:
            start = self._by_call_id.get(call_id) or self._start(call_id, leave)
        if not (start and (episode_id := start.episode)):
            return NONE_LEFT
        if start.leave != leave:  # Then it is no resend, and may be another player's.
            raise ToolCallError("No episode was started: use a new call_id for a new call.")
        if episode := self._open.get(episode_id):
            return episode.begin(self._headings[episode_id])
        return Transcript(self._journal(episode_id)).entries[0].reply

    def call(
        self,
        episode_id: str | None,
        tool: str,
        arguments: Mapping[str, Any],
        call_id: str | None = None,
    ) -> str:
        """Answer a call of `look`, or of one of the lab's tools."""
        self.expire()
        if episode_id is None and self._shared:
            raise ToolCallError("Nothing was played: pass your episode's id as `episode`.")
        episode_id = episode_id or self._only_episode or ""
        if episode := self._open.get(episode_id):
            return episode.call(tool, arguments, call_id)
        if episode_id not in self._headings:
            raise ToolCallError("There is no episode with that id. next_episode starts one.")
        return Transcript(self._journal(episode_id)).answer_after_the_end(tool, arguments, call_id)

    def expire(self) -> None:
        """Abandon the episodes that are out of time. The clock runs only while this is called.

        After a failed write it raises that error, so that no time runs out while none can play.
        """
        if self._disk_error:
            raise self._disk_error
        self._clock.tick()
        for episode in self._open.copy().values():
            episode.expire()

    def finish(self) -> None:
        """Record every trial that is open or unplayed as abandoned."""
        for episode in self._open.copy().values():
            episode.abandon(_FINISHED)
        for trial in self._unstarted:
            self._save(None, trial, abandoned(trial, _FINISHED))

    def close(self) -> None:
        """Put the records in order. Open episodes go on when the run is next served."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._store.finish()

    def _resume(self) -> set[str]:
        """Reopen the episodes that have no record, and return the trials that a player has seen."""
        pending = {trial.key: trial for trial in self._store.pending()}
        started = set()
        for start in read_lines(self._store.folder / STARTED, Start):
            trial = pending.get(start.trial)
            if start.episode is None:
                if trial:
                    cause = "the server stopped while it was open"
                    self._save(None, trial, abandoned(trial, cause))
            elif Transcript(self._journal(start.episode)).entries:
                self._add(start.episode, start, trial)
            else:  # Its brief was never sent.
                continue
            started.add(start.trial)
        for episode in self._open.copy().values():
            episode.resume()
        self._shared = bool(self._open.keys() - {self._only_episode})
        return started

    def _start(self, call_id: str | None, leave: str | None) -> Start | None:
        if self._disk_error:
            raise self._disk_error
        if self._store.done + len(self._open) == len(self._store.grid):
            return None
        if len(self._open) >= self._max_open:
            raise ToolCallError(
                f"No episode was started: the limit on open episodes is {self._max_open}. "
                "Finish or leave yours, or try again later."
            )
        # The prefix keeps a client from taking an id of digits for a number.
        trial, episode_id = next(self._unstarted), f"ep-{secrets.token_hex(6)}"
        start = Start(trial=trial.key, episode=episode_id, call_id=call_id, leave=leave)
        try:
            append_line(self._store.folder / STARTED, start)
        except OSError as error:
            self._disk_error = error
            raise
        self._shared |= bool(self._open)
        self._add(episode_id, start, trial)
        return start

    def _add(self, episode_id: str, start: Start, trial: Trial | None) -> None:
        """Enter an episode, which is open if its trial is given."""
        number, total = self._store.done + len(self._open) + 1, len(self._store.grid)
        self._headings[episode_id] = (
            f"Episode: {episode_id}\nThis is {number:,} of {total:,}. Act by calling tools, and "
            "pass that id as `episode` in each call."
        )
        self._only_episode = episode_id
        if start.call_id:
            self._by_call_id[start.call_id] = start
        if trial:
            save, journal = partial(self._save, episode_id, trial), self._journal(episode_id)
            self._open[episode_id] = ServedEpisode(trial, journal, self._limits, self._clock, save)

    def _journal(self, episode_id: str) -> Path:
        return self._store.folder / EPISODES / f"{episode_id}.jsonl"

    def _save(self, episode_id: str | None, trial: Trial, record: Record) -> None:
        with self._lock:
            if self._disk_error:  # The records may end in half a line.
                raise self._disk_error
            try:
                self._store.append(record)
                self._open.pop(episode_id or "", None)
                done, total = self._store.done, len(self._store.grid)
                if done == total:
                    self.close()
            except OSError as error:
                self._disk_error = error
                raise
        # No score: over stdio, the player's own program reads this stream.
        warn(f"{done:,} of {total:,}: {trial}: {record.terminal_reason}")
        if done == total:
            warn(f"Every trial is recorded in {self._store.folder}.")
