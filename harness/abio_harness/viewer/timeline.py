"""What the page is told of a world: all of it, or what one possessed agent sees."""

import json
from collections import deque

from abio_env.society import World, named
from abio_env.society.views.numeric import CHANNELS
from abio_harness.society.driver import Driver, Json

_FEED = 60  # events
_CHART_POINTS = 300
_REPLY_SHOWN = 300  # characters
_ROUTINE = ("harvest", "inspect", "deposit", "propose_recipe", "operate", "test")
_FAILURES = {
    "invalid_plans": "unusable reply",
    "refusals": "refusal by the model",
    "rejected_requests": "rejected request",
}


class Timeline:
    """A driver, with its recent events and the time series of the society's service levels."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._last: Json = {}  # the trace's line for the last tick
        self._feed: deque[Json] = deque(maxlen=_FEED)
        self._event_count = 0
        self._series: list[list[float]] = []
        self._disturbances: list[tuple[int, str]] = []

    @property
    def tick(self) -> int:
        return self.driver.world.tick

    def add_tick(self, entry: Json) -> None:
        """Call after every tick, with its line of the trace."""
        world, self._last = self.driver.world, entry
        failed = [each for each in entry.get("decisions", ()) if "error" in each]
        events = [{"tick": entry["tick"]} | _failed_decision(world, each) for each in failed]
        events += [each for each in world.events() if each["event"] not in _ROUTINE]
        self._feed += events
        self._event_count += len(events)
        self._disturbances += [
            (world.tick, each["name"]) for each in events if each["event"] == "disturbance"
        ]
        if world.done or world.tick % max(1, world.dials.ticks // _CHART_POINTS) == 0:
            levels = [round(level, 4) for level in world.services().values()]
            self._series.append([world.tick, *levels])

    def draw(self) -> Json:
        """The data for the page's next frame."""
        world = self.driver.world
        clock = {"tick": world.tick, "ticks": world.dials.ticks}
        if self.driver.possessed:
            [agent] = self.driver.possessed
            return clock | {"possessed": _possessed_view(world, agent)}
        return clock | {
            "world": world.snapshot(),
            "programs": world.lineage(),
            "planners": [self._planner_state(agent) for agent in range(world.dials.population)],
            "events": list(self._feed),
            "event_count": self._event_count,
            "series": self._series,
            "disturbances": self._disturbances,
        }

    def _planner_state(self, agent: int) -> Json:
        """An agent's own notes, its queued actions, its last error, and why it is idle."""
        driver = self.driver
        notes = {"research": driver.research.get(agent), "queue": [*driver.queues.get(agent, ())]}
        return {
            # A model's plan may hold NaN, which a browser would not parse.
            **json.loads(json.dumps(notes), parse_constant=str),
            "error": driver.errors.get(agent),
            "idle": self._why_idle(agent),
        }

    def _why_idle(self, agent: int) -> str | None:
        """Why the agent had no action on the last tick, or None if it had one."""
        actions = self._last.get("actions", ())
        if agent >= len(actions) or actions[agent] is not None:
            return None
        if not self.driver.world.alive[agent]:
            return "it is dead"
        if agent in self._last.get("people", ()):
            return "it was possessed, and had no order"
        if agent in self.driver.errors:
            return "its model gave no usable plan"
        return "its plan has run out" if agent in self.driver.queues else "it has no plan yet"


def _failed_decision(world: World, decision: Json) -> Json:
    agent = world.names.agents[decision["agent"]]
    kind = _FAILURES[decision.get("failure", "invalid_plans")]
    event = {"event": "failed_decision", "agent": agent, "kind": kind, "cause": decision["error"]}
    match decision:
        case {"call": {"reply": {"text": str(text)}} | {"rejection": str(text)}}:
            event["record"] = {"text": text[:_REPLY_SHOWN]}
    return event


def _possessed_view(world: World, agent: int) -> Json:
    """What a person who plays an agent is sent: its text and numeric views, and nothing else."""
    patch = named(world.observe()[0][agent])["patch"]
    return {
        "number": agent,
        "view": world.view(agent),
        **world.recall(agent),
        "ground": {
            name: (patch[CHANNELS.index(name)] > 0).tolist()
            for name in ("walkable", "workspace", "artifact", "stock")
        },
        "manual": world.manual(),
    }
