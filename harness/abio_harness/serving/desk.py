"""Handing out a run's trials, once each, and recording how each one ends."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from abio_harness.common.terminal import warn
from abio_harness.serving.started import mark_started, read_started
from abio_harness.storage.store import Store
from abio_harness.tool_trial.episode import OutsideEpisode, abandoned
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record
from abio_wrappers.tool_calls import ToolCallError

NONE_LEFT = "No episodes are left."
_SERVER_STOPPED = "the server stopped while it was open"


@dataclass
class _Seat:
    episode: OutsideEpisode
    last_call: float = field(default_factory=time.monotonic)


class Desk:
    """The open episodes of one run. It is used from one thread, so calls never overlap.

    MCP has no sessions to tell players apart, and one connection may carry several of them. So
    an episode has a random id, which only its player is told.
    """

    def __init__(self, store: Store, max_open: int, idle_seconds: float) -> None:
        self._store, self._max_open, self._idle_seconds = store, max_open, idle_seconds
        self._seats: dict[str, _Seat] = {}
        self._shared = False  # whether two episodes have ever been open at once
        self._finished = False
        self._disk_error: OSError | None = None
        started = read_started(store.folder)
        for trial in store.pending():
            if trial.key in started:
                self._save(trial, abandoned(trial, _SERVER_STOPPED))
        self._unstarted = store.pending()
        self._finish_if_complete()

    def next_episode(self, leave: str | None = None) -> str:
        """Start the next trial, after abandoning the episode `leave`, and return its brief."""
        self.expire()
        if leave in self._seats:
            self._end(leave, "its player left it")
        number, total = self._store.done + len(self._seats) + 1, len(self._store.grid)
        if number > total:
            return NONE_LEFT
        if len(self._seats) >= self._max_open:
            raise ToolCallError(
                f"No episode was started: the limit on open episodes is {self._max_open}. "
                "Finish or leave yours, or try again later."
            )
        trial = next(self._unstarted)
        with self._writing():
            mark_started(self._store.folder, trial)
            episode = OutsideEpisode(trial)
        # The prefix keeps a client from taking an id of digits for a number.
        episode_id = f"ep-{secrets.token_hex(6)}"
        self._seats[episode_id] = _Seat(episode)
        self._shared |= len(self._seats) > 1
        if episode.ended:
            self._end(episode_id)
        return (
            f"Episode: {episode_id}\nThis is {number:,} of {total:,}. Act by calling tools, and "
            f"pass that id as `episode` in each call.\n\n{episode.opening}"
        )

    def call(self, episode_id: str | None, name: str, arguments: Mapping[str, Any]) -> str:
        """Play one tool call. An episode that it ends is on record before the reply leaves."""
        self.expire()
        if episode_id is None and self._seats:
            if self._shared:
                raise ToolCallError("Nothing was played: pass your episode's id as `episode`.")
            (episode_id,) = self._seats
        if episode_id not in self._seats:
            raise ToolCallError(
                "That episode is not open: it has ended or timed out, or the id is wrong. "
                "next_episode starts another."
            )
        seat = self._seats[episode_id]
        reply = seat.episode.call(name, arguments)
        seat.last_call = time.monotonic()
        if seat.episode.ended:
            self._end(episode_id)
        return reply

    def expire(self) -> None:
        """Abandon the episodes that have run out of time."""
        if self._disk_error:
            raise self._disk_error
        longest = self._store.manifest.spec.trial_timeout
        for episode_id, seat in list(self._seats.items()):
            if time.monotonic() - seat.last_call > self._idle_seconds:
                self._end(episode_id, f"its player was silent for {self._idle_seconds:g} seconds")
            elif longest and seat.episode.seconds > longest:
                self._end(episode_id, f"it ran past the trial_timeout of {longest:g} seconds")

    def close(self) -> None:
        """Abandon what is open, and put the records in order."""
        self.expire()
        for episode_id in list(self._seats):
            self._end(episode_id, _SERVER_STOPPED)
        if not self._finished:
            self._store.finish()

    def _end(self, episode_id: str, cause: str = "") -> None:
        episode = self._seats.pop(episode_id).episode
        self._save(episode.trial, episode.record(cause))
        self._finish_if_complete()

    def _save(self, trial: Trial, record: Record) -> None:
        with self._writing():
            self._store.append(record)
        # No score: over stdio, the player's own program reads this stream.
        warn(
            f"{self._store.done:,} of {len(self._store.grid):,}: {trial}: {record.terminal_reason}"
        )

    def _finish_if_complete(self) -> None:
        if self._store.done == len(self._store.grid):
            with self._writing():
                self._store.finish()
            self._finished = True
            warn(f"Every trial is recorded in {self._store.folder}.")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failed write the desk takes no more calls, so that no trial is played in vain."""
        try:
            yield
        except OSError as error:
            self._disk_error = error
            raise
