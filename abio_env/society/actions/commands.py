"""Turns an agent's JSON action into a command, without changing the world."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from abio_env.arrays import Record
from abio_env.lab.actions.verbs import parse_text
from abio_env.names import did_you_mean
from abio_env.society.actions.operations import OPERATIONS, action_model, enabled_operations
from abio_env.society.setting.dials import Dials
from abio_env.society.setting.names import Names
from abio_env.society.state.language import ProgramError, parse_program
from abio_env.society.state.layout import (
    DIRECTIONS,
    GEOMETRY,
    INTENSITY_AT,
    PROCESS_AT,
    SERVICES,
    UNIT,
    Kind,
    Op,
    State,
    Why,
)
from abio_env.society.state.programs import Library
from abio_env.society.state.records import readable, within
from abio_env.society.state.sets import FABRICATES, TAKES_ARTIFACT, among, set_of
from abio_env.yaml_file import explain

MAX_ACTION_CHARACTERS = 16_384


class ActionError(Exception):
    def __init__(self, why: Why, detail: str = "") -> None:
        self.why, self.detail = why, detail


@dataclass
class Words:
    """The parts of an action that physics never sees. `cites` are record slots."""

    detail: str = ""
    text: str = ""
    prose: dict[str, str] = field(default_factory=dict)
    cites: list[int] = field(default_factory=list)


@dataclass
class Reader:
    """Reads one agent's action. What it may not know of is refused as if it did not exist."""

    state: State
    dials: Dials
    names: Names
    library: Library
    agent: int

    def read(self, action: Any, command: Record) -> Words:
        """Fill in a blank command. If the action is refused, only its `why` matters."""
        try:
            op, arguments = self._validate(action)
            command["op"] = op
            return self._fill_in(op, arguments, command)
        except ActionError as refusal:
            command["why"] = refusal.why
            return Words(detail=refusal.detail.encode(errors="replace").decode()[:300])

    def _validate(self, action: Any) -> tuple[Op, dict[str, Any]]:
        """The operation, and those of its arguments that were given, checked for form."""
        if action is None:
            raise ActionError(Why.NO_ACTION_GIVEN)
        if isinstance(action, str):
            if len(action) > MAX_ACTION_CHARACTERS:
                raise ActionError(Why.MALFORMED, f"over {MAX_ACTION_CHARACTERS:,} characters")
            action = parse_text(action)
        if not isinstance(action, dict):
            raise ActionError(Why.MALFORMED, "an action is one JSON object, with a verb and an op")
        known = enabled_operations(self.dials)
        name = action.get("op") or action.get("verb")
        name = name.strip().lower() if isinstance(name, str) else ""
        if name not in known:
            raise ActionError(Why.UNKNOWN_OPERATION, f"op is one of {', '.join(known)}")
        op = known[name]
        # The op decides the verb, so a missing or mistaken verb is no reason to lose a tick.
        given = {key: value for key, value in action.items() if value is not None}
        given |= {"op": name, "verb": OPERATIONS[op].verb}
        if isinstance(given.get("program"), str):
            given["program"] = [line for line in given["program"].splitlines() if line.strip()]
        model = action_model(op, self.dials)
        try:
            arguments = {
                key: value for key, value in model.model_validate(given) if value is not None
            }
            if "program" in arguments:
                arguments["program"] = parse_program(arguments["program"])
        except ValidationError as failure:
            key, cause = explain(failure, model)
            raise ActionError(Why.MALFORMED, f"{'.'.join(map(str, key))}: {cause}") from None
        except ProgramError as error:
            raise ActionError(Why.MALFORMED, str(error)) from None
        return op, arguments

    def _fill_in(self, op: Op, given: dict[str, Any], command: Record) -> Words:
        """Write the arguments into the command, with names turned into indices."""
        me, names = self.state.agents[self.agent], self.names
        if among(op.value, FABRICATES):
            command["subject"] = me["draft"]
        if among(op.value, TAKES_ARTIFACT):
            self._target_artifact(given.get("artifact"), command)
        cites = []
        for key, value in given.items():
            match key:
                case "direction":
                    command[key] = DIRECTIONS.index(value)
                case "feedstock":
                    command[key] = _index(value, names.feedstocks, "feedstock")
                    command["amount"] = me["pack"][command[key]]
                case "amount":
                    command[key] = round(value * UNIT)
                case "agent" | "to":
                    if value not in names.agents:
                        raise ActionError(Why.NO_SUCH_AGENT_IN_RANGE)
                    command["agent"] = names.agents.index(value)
                case "record":
                    command["subject"] = self._slot(value)
                case "publications":
                    command["subject"], command["second"] = map(self._slot, value)
                case "reply_to" | "fulfils":
                    message = self.state.records[self._slot(value)]
                    if message["kind"] != Kind.MESSAGE:
                        raise ActionError(Why.MALFORMED, f"{key}: {value} is not a message")
                    command[key] = message["id"]
                case "cites":
                    cites = [self._slot(name) for name in dict.fromkeys(value)]
                case "inputs":
                    parts = {
                        _index(i.feedstock, names.feedstocks, "feedstock"): i.parts for i in value
                    }
                    if len(parts) < len(value):
                        raise ActionError(Why.MALFORMED, "inputs: a feedstock is listed twice")
                    for slot, count in parts.items():
                        command["recipe"][slot] = count // math.gcd(*parts.values())
                case "steps":
                    for at, step in enumerate(value):
                        process = _index(step.process, names.processes, "process")
                        command["recipe"][PROCESS_AT + at] = process
                        command["recipe"][INTENSITY_AT + at] = round(100 * step.intensity)
                case "materials":
                    slots = {_index(name, names.feedstocks, "feedstock") for name in value}
                    command["grounds"] = set_of(slots)
                    if command["grounds"] & ~me["seen"]:
                        raise ActionError(Why.INPUT_NOT_GROUNDED)
                case "geometry":
                    command[key] = [round(UNIT * getattr(value, name)) for name in GEOMETRY]
                case "service":
                    command[key] = _index(value, list(SERVICES), "service")
                case "parent" | "skill":
                    if value not in self.library.indices:
                        raise ActionError(Why.NO_SUCH_PROGRAM_KNOWN)
                    target = "program" if key == "skill" else "parent_program"
                    command[target] = self.library.indices[value]
        if "program" in given:
            command["program"] = self.library.add(given["program"])
        text = given.get("text", "").strip()
        command["has_text"] = bool(text)
        prose = {key: value for key, value in given.get("prose", ()) if value}
        return Words(text=text, prose=prose, cites=cites)

    def _target_artifact(self, name: str | None, command: Record) -> None:
        """Target an artifact adjacent to the agent itself: the named one, or else the nearest."""
        for cell in within(self.state, self.agent, 1):
            number = self.state.cells[cell]["artifact"]
            if number and name in (None, f"artifact_{number}"):
                command["site"], command["artifact"] = cell, number
                command["parent_program"] = self.state.artifacts[cell]["program"]
                return
        if name is not None:
            raise ActionError(Why.NO_SUCH_ARTIFACT_ADJACENT)

    @functools.cached_property
    def _readable(self) -> dict[str, int]:
        return {f"record_{key}": slot for key, slot in readable(self.state, self.agent).items()}

    def _slot(self, name: str) -> int:
        if name not in self._readable:
            raise ActionError(Why.NO_SUCH_RECORD_KNOWN, name)
        return self._readable[name]


def _index(name: str, known: list[str], kind: str) -> int:
    if name not in known:
        raise ActionError(Why.MALFORMED, f"{name!r} is not a {kind}" + did_you_mean(name, known))
    return known.index(name)
