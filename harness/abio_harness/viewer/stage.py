"""Paces a driver for a viewer. One thread owns the world: commands go in, and frames come out."""

import copy
import itertools
import json
import queue
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from abio_env.lab.actions import MAX_ACTION_TEXT
from abio_harness.society import trace
from abio_harness.society.driver import Driver, Json

_FRAME_SECONDS = 0.08
_FEED = 60  # events
_CHART_POINTS = 300
_KEYFRAMES = 16  # copies of the world that a recording keeps, to seek back from
_ROUTINE = ("harvest", "inspect", "deposit", "propose_recipe", "operate", "test")


class Command(BaseModel):
    do: Literal["play", "pause", "step", "speed", "seek", "order", "possess", "release"]
    number: Annotated[int, Field(ge=0, le=10**7)] = 0  # ticks a second, a tick, or an agent
    action: Annotated[str, Field(max_length=MAX_ACTION_TEXT)] = ""


class Curtain(BaseException):
    """The viewer has closed. No Exception, so that it is not recorded as a failed trial."""


class Stage:
    _driver: Driver
    _length: int
    _target: int  # the tick that the world should be at
    _feed: deque[Json]

    def __init__(self, title: str) -> None:
        self.title, self.notice = title, ""
        self.frame = json.dumps({"title": title, "notice": "Starting..."})
        self.commands: queue.SimpleQueue[Command | None] = queue.SimpleQueue()
        self._playing, self._speed = False, 10
        self._due = self._shown = 0.0

    def close(self) -> None:
        self.commands.put(None)

    def amend(self, **changes: object) -> None:
        """Change the frame on show, while the world cannot be drawn."""
        self.frame = json.dumps(json.loads(self.frame) | changes)

    def live(self, path: Path, driver: Driver) -> Iterator[Json]:
        """`trace.record`, at the viewer's pace. It runs through what is recorded already."""
        self._begin(driver, live=True, length=driver.dials.ticks)
        self._target = recorded = trace.length(path, driver) if path.exists() else 0

        def await_tick() -> None:
            self._wait()
            if driver.world.tick >= recorded and driver.due():
                self.amend(notice="Waiting for the model...")

        await_tick()
        for entry in trace.record(path, driver):
            self._note()
            yield entry
            if not driver.world.done:
                await_tick()

    def replay(self, path: Path, driver: Driver, from_end: bool = False) -> None:
        """Show a recording until the viewer closes."""
        self._begin(driver, live=False, length=trace.length(path, driver))
        self._playing, self._target = False, self._length * from_end
        spacing, keyframes = max(50, self._length // _KEYFRAMES), {}
        entries = trace.read_ticks(path, driver)
        while True:
            tick = self._driver.world.tick
            if tick % spacing == 0 and tick not in keyframes:
                keyframes[tick] = copy.deepcopy((self._driver, self._feed))
            self._wait()
            start = max(kept for kept in keyframes if kept <= self._target)
            if self._target < tick or start > tick:
                self._driver, self._feed = copy.deepcopy(keyframes[start])
                entries = itertools.islice(trace.read_ticks(path, self._driver), start, None)
            else:
                self._driver.replay(next(entries))
                self._note()

    def _begin(self, driver: Driver, live: bool, length: int) -> None:
        self._driver, self._live, self._length, self._target = driver, live, length, 0
        self._feed = deque(maxlen=_FEED)
        self._series: dict[int, list[float]] = {}
        self._disturbances: dict[int, list[str]] = {}

    def _note(self) -> None:
        world = self._driver.world
        for event in world.events():
            if event["event"] not in _ROUTINE:
                self._feed.append(event)
            if event["event"] == "disturbance":
                self._disturbances[world.tick] = [event["name"]]
        if world.tick % max(1, self._length // _CHART_POINTS) == 0:
            self._series[world.tick] = [round(level, 4) for level in world.services().values()]

    def _wait(self) -> None:
        """Obey commands, until the world should be at another tick."""
        tick, changed = self._driver.world.tick, True
        while True:
            self._playing &= tick < self._length
            if self._playing and self._target == tick and time.monotonic() >= self._due:
                self._target, self._due = tick + 1, time.monotonic() + 1 / self._speed
            moving = self._target != tick
            if changed and (not moving or time.monotonic() > self._shown + _FRAME_SECONDS):
                self.frame, self._shown, changed = self._draw(), time.monotonic(), False
            patience = max(0.0, self._due - time.monotonic()) if self._playing else None
            try:
                command = self.commands.get(timeout=0 if moving else patience)
            except queue.Empty:
                if moving:
                    return
                continue
            if command is None:
                raise Curtain
            self._obey(command)
            changed = True

    def _obey(self, command: Command) -> None:
        driver, self.notice = self._driver, ""
        if command.do in ("play", "pause"):
            self._playing = command.do == "play"
        elif command.do == "step":
            self._playing, self._target = False, min(self._target + 1, self._length)
        elif command.do == "speed":
            self._speed = max(1, command.number)
        elif command.do == "seek" and not self._live:
            self._target = min(command.number, self._length)
        elif command.do == "seek" or not self._live:
            self.notice = "Only a recording can be wound, and only a live society joined."
        elif command.number >= driver.dials.population:
            self.notice = "There is no such agent."
        elif command.do == "order":
            driver.order(command.number, command.action)
            self.notice = "Ordered, for the next tick."
        else:
            for agent in list(driver.possessed):
                driver.release(agent)
            if command.do == "possess":
                driver.possess(command.number)

    def _draw(self) -> str:
        driver, world = self._driver, self._driver.world
        frame = {
            "title": self.title,
            "notice": self.notice,
            "live": self._live,
            "playing": self._playing,
            "speed": self._speed,
            "tick": world.tick,
            "length": self._length,
            "manual": world.manual(),
        }
        if driver.possessed:
            # Whoever plays an agent is sent what it sees, and nothing else.
            [agent] = driver.possessed
            own = {"number": agent, "view": world.view(agent), **world.recall(agent)}
            return json.dumps(frame | {"possessed": own})
        minds = {
            agent: {"research": driver.research.get(agent), "queue": list(plan)}
            for agent, plan in driver.queues.items()
        }
        # A model's plan may hold NaN, which a browser would not parse.
        frame["minds"] = json.loads(json.dumps(minds), parse_constant=str)
        for name, rows in (("series", self._series), ("disturbances", self._disturbances)):
            frame[name] = [[tick, *row] for tick, row in rows.items() if tick <= world.tick]
        return json.dumps(frame | {"world": world.snapshot(), "events": list(self._feed)})
