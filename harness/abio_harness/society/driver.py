"""The loop that steps a society, whether scripts, models, people or a trace choose the actions."""

import json
from collections import deque
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np

from abio_baselines.society import Policy
from abio_env.society import World
from abio_env.society.bookkeeping import actions_by_agent
from abio_harness.society import first_reader
from abio_harness.society.dials import StudyDials

Json = dict[str, Any]

LEAST_PLAN_GAP = 5  # in ticks, so that a run of events cannot buy a call on each
READER = 2  # the version of the parser of text and replies; traces from 0.1.0 name none
FAILURES = ("invalid_plans", "refusals", "rejected_requests")  # how a decision can fail
_SURPRISES = ("rejected", "test", "build")
_TOLERANCE = 1e-3  # for services and fields, which another CPU rounds differently


class ReplayError(ValueError):
    """A trace does not match the world that is rebuilt from it."""


class PolicyError(Exception):
    """An OSError from a policy. It fails that trial, where the harness's own stops the run."""


class Planner(Protocol):
    def decide(self, driver: "Driver", agents: Sequence[int]) -> list[Json]:
        """For each agent in order: `agent`, `plan`, and `research` or `error`. Changes nothing."""


class Driver:
    """Steps one world, and keeps each agent's queue of planned actions.

    With a `policy`, that acts for every agent on every tick. With a `planner`, agents play their
    queues. With neither, the driver can only replay. Nothing changes until all of a tick's actions
    are known, so a provider's outage loses nothing.
    """

    def __init__(
        self,
        seed: int,
        dials: StudyDials,
        policy: Policy | None = None,
        planner: Planner | None = None,
    ) -> None:
        self.world = World(seed, **dials.of_world())
        self.dials, self.policy, self.planner = dials, policy, planner
        self.queues: dict[int, deque[Any]] = {}
        self.research: dict[int, Json] = {}  # each agent's own notes on its work
        self.errors: dict[int, str] = {}  # why an agent's last reply was unusable
        self.calls = self.human_actions = 0
        self.failures = dict.fromkeys(FAILURES, 0)
        self.possessed: set[int] = set()
        self.orders: dict[int, Any] = {}
        self._planned_at: dict[int, int] = {}
        self._surprised: set[int] = set()

    def order(self, agent: int, action: Any) -> None:
        """A person's action, in place of the agent's own on the next tick. Its queue waits."""
        self.orders[self._checked(agent)] = action

    def possess(self, agent: int) -> None:
        """Until `release`, the agent makes no calls, keeps its queue, and does only as ordered."""
        self.possessed.add(self._checked(agent))

    def release(self, agent: int) -> None:
        self.possessed.discard(agent)

    def step(self) -> Json:
        """Play one tick, and return its line of the trace."""
        world, due = self.world, self.due(self.possessed) if self.planner else []
        decisions = self.planner.decide(self, due) if self.planner and due else []
        actions = self._ask(self.policy) if self.policy else self.planned_actions(decisions)
        people = sorted(self.possessed | self.orders.keys())
        for agent in people:
            actions[agent] = self.orders.get(agent)
        entry: Json = {"type": "tick", "tick": world.tick, "actions": actions}
        extras = {"decisions": decisions, "people": people, "possessed": sorted(self.possessed)}
        entry |= {name: value for name, value in extras.items() if value}
        if decisions or any(isinstance(action, str) for action in actions):
            entry["reader"] = READER
        # Only what the trace can hold is played, so that the replay meets the same actions.
        entry = dict(json.loads(json.dumps(entry, default=lambda value: value.tolist())))
        events = self._play(entry)
        self.orders = {}
        return entry | {"events": events, "digest": world.digest(), "levels": self._levels()}

    def replay(self, entry: Json, waiting: Collection[int] | None = None) -> None:
        """Play a recorded tick, and check it. With `waiting`, those agents wait, unchecked."""
        tick = self.world.tick
        if entry["tick"] != tick or self.world.done:
            raise ReplayError(f"the trace is out of order at tick {tick}")
        if waiting is not None:
            actions = [None if i in waiting else a for i, a in enumerate(entry["actions"])]
            self._play(entry | {"actions": actions})
            return
        self._play(entry)
        if entry["digest"] != self.world.digest():
            raise ReplayError(f"the state digest differs at tick {tick}")
        if not np.allclose(entry["levels"], self._levels(), rtol=_TOLERANCE, atol=_TOLERANCE):
            raise ReplayError(f"the services or fields differ at tick {tick}")

    def resume(self, entry: Json) -> Json:
        """Take up one tick of an interrupted trace, and return its line.

        A model's tick is replayed, since it was paid for. A policy plays the tick again, with the
        same orders from people, since nothing else can restore whatever state it keeps.
        """
        if not self.policy:
            self.replay(entry)
            return entry
        possessed, self.possessed = self.possessed, set(entry.get("possessed", ()))
        people = entry.get("people", ())
        self.orders = {i: action for i, action in enumerate(entry["actions"]) if i in people}
        line = self.step()
        self.possessed = possessed
        return line

    def planned_actions(self, decisions: Sequence[Json]) -> list[Any]:
        """Each agent's next action, once these decisions have replaced their queues."""
        plans = self.queues | {decision["agent"]: decision["plan"] for decision in decisions}
        return [next(iter(plans.get(agent, ())), None) for agent in self._agents]

    def due(self, possessed: Collection[int]) -> list[int]:
        """The agents that a planner would be asked about, within the budgets."""
        world, dials = self.world, self.dials
        if world.attempts_left == 0:
            return []
        alive, due = world.alive, []
        for agent in self._agents:
            scheduled = (world.tick + dials.first_agent + agent) % dials.plan_every == 0
            allowed = world.tick - self._planned_at.get(agent, 0) >= LEAST_PLAN_GAP
            wanted = scheduled or (agent in self._surprised and allowed)
            if wanted and alive[agent] and agent not in possessed:
                due.append(agent)
        return due if dials.call_budget is None else due[: dials.call_budget - self.calls]

    @property
    def _agents(self) -> range:
        return range(self.dials.population)

    def _checked(self, agent: int) -> int:
        if agent not in self._agents:
            raise ValueError(f"the agents are 0 to {self.dials.population - 1}")
        return agent

    def _ask(self, policy: Policy) -> list[Any]:
        try:
            return actions_by_agent(policy.act(*self.world.observe()), self.dials.population)
        except OSError as error:
            raise PolicyError(f"{type(error).__name__}: {error}") from error

    def _play(self, entry: Json) -> list[Json]:
        """Apply a line's decisions and actions to the queues and the world, and give the events."""
        world, actions = self.world, entry["actions"]
        if "reader" not in entry:
            actions = list(map(first_reader.action_in, actions))
        for decision in entry.get("decisions", ()):
            self._apply_decision(decision)
        self.human_actions += len(entry.get("people", ()))
        for agent, queue in self.queues.items():
            if queue and agent not in entry.get("people", ()):
                queue.popleft()
        numeric = all(type(action) is int and abs(action) < 2**31 for action in actions)
        world.step(np.array(actions, np.int64) if numeric else actions)
        for agent in np.flatnonzero(~world.alive).tolist():
            for memory in (self.queues, self.research, self.errors):
                memory.pop(agent, None)
        events = world.events()
        if self.dials.replan_on_events:
            self._mark_surprised(events)
        return events

    def _apply_decision(self, decision: Json) -> None:
        agent = decision["agent"]
        self.calls += 1
        self.queues[agent] = deque(decision["plan"])
        self._planned_at[agent] = self.world.tick
        self._surprised.discard(agent)
        self.errors.pop(agent, None)
        if "error" in decision:
            self.failures[decision.get("failure", "invalid_plans")] += 1
            self.errors[agent] = decision["error"]
        else:
            self.research[agent] = decision.get("research", {})

    def _mark_surprised(self, events: list[Json]) -> None:
        names = self.world.names.agents
        for event in events:
            if event["event"] == "disturbance":
                self._surprised.update(self._agents)
            elif event["event"] in _SURPRISES and "agent" in event:
                self._surprised.add(names.index(event["agent"]))

    def _levels(self) -> list[float]:
        """What a replay compares within a tolerance: the services, and each field's mean."""
        fields = self.world.state.levels.mean(axis=0).tolist()
        return [round(level, 5) for level in (*self.world.services().values(), *fields)]
