"""Paces a driver for a viewer. One thread owns the world: commands go in, and frames come out."""

import copy
import itertools
import json
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from abio_env.lab.actions.reading import MAX_ACTION_TEXT
from abio_harness.common.threads import DaemonThreads
from abio_harness.society import trace
from abio_harness.society.driver import Driver, Json, Planner
from abio_harness.viewer.forms import forms
from abio_harness.viewer.orders import Orders
from abio_harness.viewer.recording import Recording, WorldTrace
from abio_harness.viewer.timeline import Timeline

_FRAME_SECONDS = 0.08
_NOTICE_SECONDS = 0.5  # between frames, while a model is awaited
_KEYFRAMES = 16  # copies of the world that a recording keeps, to seek back from

_PACING = ("play", "pause", "step", "speed")
_SEEKING = ("seek", "world")  # for a recording
_JOINING = ("choose", "order", "cancel", "possess", "release")  # for a live society


class Command(BaseModel):
    do: Literal[*_PACING, *_SEEKING, *_JOINING, "nothing"]  # type: ignore[valid-type]
    number: Annotated[int, Field(ge=0, le=10**7)] = 0  # ticks a second, a tick, a world or an agent
    action: Annotated[str, Field(max_length=MAX_ACTION_TEXT)] = ""
    # Frames repeat each page's last serial, so that it can tell which ones are out of date.
    page: Annotated[str, Field(max_length=64)] = ""
    serial: int = 0


class ViewerClosed(BaseException):
    """The viewer has closed. As a BaseException, it is not recorded as a failed trial."""


@dataclass
class _BackgroundPlanner:
    """Runs a planner on another thread, and calls `serve_page` on this one until it is done."""

    planner: Planner
    serve_page: Callable[[], None]
    wake: Callable[[], None]

    def decide(self, driver: Driver, agents: Sequence[int]) -> list[Json]:
        decisions = DaemonThreads().submit(self.planner.decide, driver, agents)
        decisions.add_done_callback(lambda _: self.wake())
        while not decisions.done():
            self.serve_page()
        return decisions.result()


class Playback:
    """Runs a society at the viewer's pace, and publishes each frame.

    `retrying` gives the failure that a model's call is being repeated for, if there is one.
    """

    _timeline: Timeline
    _target: int  # the tick that the world should be at
    _end: int  # the last tick that it can reach
    _orders: Orders | None  # None in a recording

    def __init__(self, title: str, retrying: Callable[[], str | None] = lambda: None) -> None:
        self.commands: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self._retrying = retrying
        self._playing, self._speed = False, 10
        self._due = self._shown = 0.0
        self._world = self._chosen = 0  # of a control's solo worlds; the agent that forms are for
        self._player: int | None = None  # the agent to be possessed
        self._serials: dict[str, int] = {}
        self._content: Json = {}
        self._header: Json = {"title": title, "mode": "starting"}
        self.frame = json.dumps(self._header)

    def close(self) -> None:
        self.commands.put(None)

    def stop(self, notice: str) -> None:
        """Leave the last frame on show, and say why nothing more will happen."""
        self.frame = json.dumps(json.loads(self.frame) | {"mode": "stopped", "notice": notice})

    def live(self, recording: Recording, path: Path, driver: Driver) -> Iterator[Json]:
        """`trace.record`, at the viewer's pace. Ticks that are recorded already are not paced."""
        self._world, self._chosen = recording.number_of(path), 0
        recorded = recording.open(self._world).recorded if path.exists() else 0
        self._timeline, self._target, self._end = Timeline(driver), recorded, driver.dials.ticks
        self._orders = orders = Orders(driver)
        self._header |= {"mode": "live", "caption": recording.solo(self._world)}
        if driver.planner:
            driver.planner = _BackgroundPlanner(driver.planner, self._serve_during_call, self._wake)

        def await_tick() -> None:
            self._wait()
            if driver.world.tick >= recorded:
                orders.start()

        await_tick()
        for entry in trace.record(path, driver):
            self._timeline.add_tick(entry)
            orders.finish()
            yield entry
            if not driver.world.done:
                await_tick()
        self._player = None
        self._apply_possession()
        self._publish("Taking the measurements...")

    def replay(self, recording: Recording, from_end: bool = False) -> None:
        """Show a recording until the viewer closes. `from_end` keeps the world just played."""
        self._orders, self._player, self._playing = None, None, False
        self._header |= {"mode": "recording", "worlds": recording.worlds()}
        ending = self._timeline if from_end else None
        while True:
            self._replay_world(recording.open(self._world), ending)
            ending = None

    def _replay_world(self, shown: WorldTrace, ending: Timeline | None) -> None:
        """Show one world's trace, until another is chosen."""
        world, spacing = self._world, max(50, shown.recorded // _KEYFRAMES)
        keyframes = {0: Timeline(shown.driver)}
        self._timeline, self._end = ending or copy.deepcopy(keyframes[0]), shown.recorded
        self._target = self._timeline.tick
        self._header |= {"caption": shown.caption, "shown_world": world}
        entries = trace.read_ticks(shown.path, shown.driver)
        while True:
            self._wait()
            if self._world != world:
                return
            start = max(kept for kept in keyframes if kept <= self._target)
            if not start <= self._timeline.tick <= self._target:
                self._timeline = copy.deepcopy(keyframes[start])
                entries = itertools.islice(trace.read_ticks(shown.path, shown.driver), start, None)
                continue
            self._timeline.driver.replay(entry := next(entries))
            self._timeline.add_tick(entry)
            if self._timeline.tick % spacing == 0 and self._timeline.tick not in keyframes:
                keyframes[self._timeline.tick] = copy.deepcopy(self._timeline)

    def _wait(self) -> None:
        """Obey commands, until the world should be at another tick, or another world on show."""
        tick, world, changed = self._timeline.tick, self._world, True
        while self._world == world:
            self._apply_possession()
            if self._target == tick:
                self._advance_target()
            moving = self._target != tick
            if changed and (not moving or time.monotonic() > self._shown + _FRAME_SECONDS):
                self._publish()
                changed = False
            timeout = max(0.0, self._due - time.monotonic()) if self._playing else None
            if self._obey_next(0 if moving else timeout):
                changed = True
            elif moving:
                return

    def _advance_target(self) -> None:
        """With the world at its target, move the target on if it is time to."""
        self._playing &= self._target < self._end
        if self._playing and time.monotonic() >= self._due:
            self._target, self._due = self._target + 1, time.monotonic() + 1 / self._speed
        elif not self._playing and self._orders and self._orders.possessed_has_order:
            self._target += 1

    def _serve_during_call(self) -> None:
        """Publish a frame and take one command, while a tick waits for a model."""
        notice = "Waiting for the model..."
        if self._timeline.driver.possessed != {self._player} - {None}:
            notice += " Possession changes after this tick."
        if failure := self._retrying():
            notice += f" Retrying: {failure}"
        self._publish(notice)
        self._obey_next(_NOTICE_SECONDS)

    def _wake(self) -> None:
        self.commands.put(Command(do="nothing"))

    def _obey_next(self, seconds: float | None) -> bool:
        """Obey the next command. False if none came in time."""
        try:
            command = self.commands.get(timeout=seconds)
        except queue.Empty:
            return False
        if command is None:
            raise ViewerClosed
        self._serials[command.page] = command.serial
        if command.do in _PACING:
            self._pace(command)
        elif command.do in _JOINING and self._orders:
            self._join(command, self._orders)
        elif command.do == "seek" and not self._orders:
            self._target = min(command.number, self._end)
        elif command.do == "world" and command.number in self._header.get("worlds", ()):
            self._world = command.number
        return True

    def _pace(self, command: Command) -> None:
        if command.do == "speed":
            self._speed = max(1, command.number)
            return
        self._playing = command.do == "play"
        if command.do == "step":
            self._target = min(self._target + 1, self._end)
        elif self._playing and self._target == self._end and not self._orders:
            self._target = 0

    def _join(self, command: Command, orders: Orders) -> None:
        if command.number >= self._timeline.driver.dials.population:
            return
        if command.do == "choose":
            self._chosen = command.number
        elif command.do == "order":
            orders.place(command.number, command.action)
        elif command.do == "cancel":
            orders.cancel(command.number)
        else:
            self._player = command.number if command.do == "possess" else None

    def _apply_possession(self) -> None:
        """Apply a change of possession. Call it between ticks, as it decides who is due to plan."""
        driver = self._timeline.driver
        for other in driver.possessed - {self._player}:
            driver.release(other)
        if self._player is not None:
            driver.possess(self._player)

    def _publish(self, notice: str = "") -> None:
        driver = self._timeline.driver
        if notice or 0 <= self._target - self._timeline.tick <= 1:
            self._content = self._timeline.draw()
            if self._orders:
                agent = next(iter(driver.possessed), self._chosen)
                self._content |= {"orders": self._orders.draw(), "forms_for": agent}
                self._content["forms"] = forms(driver.world, agent)
        else:  # The ticks on the way to a far one are not drawn.
            notice = f"Going to tick {self._target}..."
        pace = {"playing": self._playing, "speed": self._speed, "heard": self._serials}
        pace |= {"target": self._target, "end": self._end, "notice": notice}
        self.frame = json.dumps(self._header | pace | self._content)
        self._shown = time.monotonic()
