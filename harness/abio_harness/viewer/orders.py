"""A person's actions: each waits its turn, runs on one tick, and leaves what became of it."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

from pydantic_core import from_json

from abio_env.lab.actions.verbs import parse_text
from abio_env.society import World
from abio_env.society.state.layout import Why
from abio_harness.society.driver import Driver, Json

MOST_WAITING = 64  # for one agent, since a key that is held down repeats
_KEPT = 20  # orders that are over
_SUMMARY = 80  # characters


@dataclass
class _Order:
    agent: int
    action: str
    state: Literal["waiting", "running", "done", "refused", "not sent", "played"] = "waiting"
    tick: int | None = None
    reason: str = ""
    result: Json | None = None  # the properties that a test found


class Orders:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._open: list[_Order] = []
        self._over: deque[_Order] = deque(maxlen=_KEPT)

    def place(self, agent: int, action: str) -> None:
        """Queue an action. One that cannot be read is turned away here, and costs no tick."""
        if sum(order.agent == agent for order in self._open) >= MOST_WAITING:
            fault = f"{MOST_WAITING} orders are waiting already"
        else:
            fault = _why_unreadable(self._driver.world, agent, action)
        if fault:
            self._over.append(_Order(agent, action, "not sent", reason=fault))
        else:
            self._open.append(_Order(agent, action))

    def cancel(self, agent: int) -> None:
        """Drop this agent's waiting orders."""
        self._open = [o for o in self._open if o.agent != agent or o.state == "running"]

    @property
    def possessed_has_order(self) -> bool:
        """Whether a possessed agent has an order to run."""
        return any(order.agent in self._driver.possessed for order in self._open)

    def start(self) -> None:
        """Call before a tick: give the driver each agent's oldest order."""
        for order in self._open:
            if order.agent not in self._driver.orders:
                self._driver.order(order.agent, order.action)
                order.state = "running"

    def finish(self) -> None:
        """Call after a tick."""
        world = self._driver.world
        for order in self._open:
            if order.state == "running":
                outcome, order.tick = world.outcome(order.agent), world.tick - 1
                if order.agent in self._driver.possessed and not world.dials.feedback:
                    order.state = "played"  # the agent is not told more, so its player is not
                else:
                    order.state = "done" if outcome["accepted"] else "refused"
                    order.reason = outcome["reason"]
                order.result = _test_result(world, order.agent)
                self._over.append(order)
        self._open = [order for order in self._open if order.state == "waiting"]

    def draw(self) -> Json:
        names, possessed = self._driver.world.names.agents, self._driver.possessed
        return {
            part: [
                vars(order) | {"agent": names[order.agent], "action": _summary(order.action)}
                for order in orders
                if not possessed or order.agent in possessed
            ]
            for part, orders in (("open", self._open), ("over", self._over))
        }


def _test_result(world: World, agent: int) -> Json | None:
    tests = (event for event in world.events() if event["event"] == "test")
    own = (test for test in tests if test["agent"] == world.names.agents[agent])
    return next((test["record"]["properties"] for test in own), None)


def _why_unreadable(world: World, agent: int, action: str) -> str:
    """The world's own complaint about an action's form, from trying it on a copy."""
    twin = world.clone()
    twin.step({agent: action})
    if twin.commands["why"][agent] not in (Why.MALFORMED, Why.UNKNOWN_OPERATION):
        return ""
    complaint = str(twin.outcome(agent)["reason"])
    try:
        from_json(action)
    except ValueError as error:
        return f"{complaint} (this is not JSON: {error})"
    return complaint


def _summary(action: str) -> str:
    """An order in a few words, such as "move north"."""
    keys = parse_text(action) or {"text": action}
    words = [value for key, value in keys.items() if key != "verb" and isinstance(value, str)]
    summary = " ".join(words) or str(keys.get("verb", ""))
    return summary[:_SUMMARY]
