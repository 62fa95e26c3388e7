"""One trial's lab, with the tools of `abio serve`, so that one program can play either."""

import socket
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from abio_harness.serving.episode import ServedEpisode
from abio_harness.serving.http import http_server
from abio_harness.serving.limits import TimeLimits, Uptime
from abio_harness.serving.run import NONE_LEFT
from abio_harness.serving.server import make_server
from abio_harness.tool_trial.episode import load_kernels
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

_HEADING = "Episode: ep-1\nThis is your only episode."


class TrialLab:
    """An episode that has begun. `record` is set when it ends, and its clock waits for `tick`."""

    def __init__(self, trial: Trial, journal: Path) -> None:
        load_kernels(trial)
        self.record: Record | None = None
        self.clock = Uptime()
        # The episode plays on the server's threads, where an exception would stop nothing.
        trial = replace(trial, spec=trial.spec.model_copy(update={"on_error": "record"}))
        limits = TimeLimits(None, trial.spec.trial_timeout)
        self.episode = ServedEpisode(trial, journal, limits, self.clock, self._save)
        self._brief = self.episode.begin(_HEADING)

    def _save(self, record: Record) -> None:
        self.record = record

    def next_episode(self, leave: str | None = None, call_id: str | None = None) -> str:
        if leave:
            self.episode.abandon("its player left it")
        return NONE_LEFT if self.record else self._brief

    def call(
        self,
        episode_id: str | None,
        tool: str,
        arguments: Mapping[str, Any],
        call_id: str | None = None,
    ) -> str:
        return self.episode.call(tool, arguments, call_id)

    @contextmanager
    def served(self, listener: socket.socket, token: str | None) -> Iterator[None]:
        with ThreadPoolExecutor(1) as thread:
            tools = make_server(self, self.episode.lab.schemas, thread)
            server = http_server(tools, token, origins=[])
            # The server closes its own copy of the socket, a moment after we have gone on.
            threading.Thread(target=partial(server.run, [listener.dup()]), daemon=True).start()
            try:
                yield
            finally:
                server.should_exit = True
