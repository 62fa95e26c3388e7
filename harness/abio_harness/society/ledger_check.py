"""Checking that a society's actions follow from its model's plans, and those from its replies."""

from collections.abc import Iterable
from typing import Any

from abio_baselines.llm.chat import Reply, Usage
from abio_harness.common.values import canonical
from abio_harness.society.driver import Driver, Json, ReplayError
from abio_harness.society.planner import call_label
from abio_harness.society.plans import decision_from


def check_planned(driver: Driver, entry: Json) -> None:
    """Raise ReplayError unless the tick is what its replies make of the driver's present state."""
    tick, decisions = entry["tick"], entry.get("decisions", [])
    possessed, people = entry.get("possessed", []), entry.get("people", [])
    due = driver.due(possessed)
    if [decision["agent"] for decision in decisions] != due or not {*possessed} <= {*people}:
        raise ReplayError(f"the agents that plan at tick {tick} are not those that are due")
    for decision in decisions:
        label = call_label(driver, decision["agent"])
        if decision.get("call", {}).get("label") != label:
            raise ReplayError(f"the call {label} is missing")
        read = decision_from(reply_to(decision), driver, entry.get("reader", 1))
        if _comparable(read) != _comparable(decision):
            raise ReplayError(f"the plan of {label} does not follow from its reply")
    planned = driver.planned_actions(decisions)
    for agent, action in enumerate(entry["actions"]):
        if agent not in people and canonical(planned[agent : agent + 1]) != canonical([action]):
            raise ReplayError(
                f"agent {agent}'s action at tick {tick} does not follow from its plan"
            )


def check_unplanned(driver: Driver, entry: Json) -> None:
    if entry.get("decisions"):
        raise ReplayError(f"tick {entry['tick']} holds a model's plans, and its agent is no model")


def reply_to(decision: Json) -> Reply | None:
    stored = decision["call"]["reply"]
    return None if stored is None else Reply.model_validate(stored)


def _comparable(decision: Json) -> str:
    """A decision as text to compare, without an error's wording, which may change."""
    failure = decision.get("failure", "invalid_plans") if "error" in decision else None
    return canonical([decision["plan"], decision.get("research"), failure])


class CallTotals:
    """What a record says of its calls: the tokens, and the models that answered."""

    def __init__(self) -> None:
        self._usage = dict.fromkeys(["calls", "tokens", *Usage.model_fields], 0)
        self._models: dict[str, None] = {}

    def add(self, decisions: Iterable[Json]) -> None:
        for reply in map(reply_to, decisions):
            self._usage["calls"] += 1
            if reply:
                self._models[reply.model] = None
            if reply and reply.usage:
                self._usage["tokens"] += reply.usage.input_tokens + reply.usage.output_tokens
                for kind, count in reply.usage:
                    self._usage[kind] += count

    def fields(self) -> dict[str, Any]:
        return {"usage": dict(self._usage), "answered_by": list(self._models)}
