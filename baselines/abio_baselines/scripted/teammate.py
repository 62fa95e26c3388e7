"""A reference agent as a member of a team, which pools its readings by message.

A round of passes is a Wait, so no one member could both hear from all the others and direct them
within a turn. Each therefore keeps the same reference, and whoever moves first in a turn chooses
its experiment, from the readings told so far. The last to move has them all, and may commit.
"""

import copy
import json
from contextlib import suppress
from typing import Any

import numpy as np

from abio_baselines.scientist import Scientist
from abio_env import Commit, Wait
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.actions.verbs import VERBS, Action, to_json
from abio_env.lab.env import Info, Observation
from abio_env.lab.view import Column, Status
from abio_wrappers.team.moves import PASS

Readings = dict[str, dict[str, float]]  # by turn and probe


class Teammate:
    """Plays one episode in the typed view. Without messages, it works from its own share alone."""

    def __init__(self, scientist: Scientist) -> None:
        self._scientist = scientist
        self._wish: Action = Wait()  # the scientist's latest
        self._order: Any = None  # the action that has been chosen for this turn
        self._waiting: list[Info] = []  # the lab's steps whose readings are still to be told
        self._told: Readings = {}
        self._locked: set[str] = set()  # irreversible levers that have been set
        self._turn = -1

    def act(self, observation: Observation, info: Info) -> Info:
        if "brief" in info:
            self._begin(info["brief"])
        say: Info = {"readings": self._hear(info["events"])}
        is_last = info["passes"] == len(self._own["team"]["shares"]) - 1
        if self._order is None or (is_last and not self._holds(self._order)):
            with np.errstate(all="ignore"):
                self._order = to_json(self._choose())
            is_anyones = self._order["verb"] == "commit" or self._order.get("lever") == SAMPLE
            if is_anyones and not self._waiting:
                return dict(self._order, say=json.dumps(say))
        if self._holds(self._order):
            return dict(self._order, say=json.dumps(say))
        return PASS | {"say": json.dumps(say | {"next": self._order})}

    def _begin(self, brief: Info) -> None:
        team, self._own = brief["team"], brief
        shares = team["shares"] if team["message_limit"] else {team["member"]: brief}
        self._reported = {name: -1 for name in shares if name != team["member"]}  # up to which turn
        self._caps = {x["name"]: x["cap"] for share in shares.values() for x in share["levers"]}
        self._brief: Info = brief | {
            part: [x for x in brief["slots"] if any(x in share[part] for share in shares.values())]
            for part in ("probes", "assays")
        }
        levers = [name for name in brief["slots"] if name in self._caps]
        self._brief["levers"] = [{"name": name, "cap": self._caps[name]} for name in levers]

    def _holds(self, action: Info) -> bool:
        """Whether this member has the probe or lever that the action needs."""
        levers = [lever["name"] for lever in self._own["levers"] if lever["name"] != SAMPLE]
        return action.get("probe") in self._own["probes"] or action.get("lever") in levers

    def _hear(self, events: list[Info]) -> Readings:
        """Take in the moves since its own last one, and return its own new readings."""
        own: Readings = {}
        for event in events:
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # any other talk
                message = json.loads(event["say"])
                self._note(message["readings"])
                self._order = dict(message["next"])
            if event["member"] in self._reported:
                self._reported[event["member"]] = self._turn
            if "observation" not in event:
                continue
            action = event["action"] if event["action"] not in (None, PASS) else {"verb": "wait"}
            if action.get("lever") in self._own["irreversible"]:
                self._locked.add(action["lever"])
            # An instant fetch shows only the resting levels, which everyone knows.
            step = event | {"action": action, "locked": set(self._locked), "due": self._turn}
            if event["turn"] > self._turn:
                own[str(event["turn"])], step["due"] = self._readings_in(step), event["turn"]
            passed = range(self._turn + 1, event["turn"])  # The scientist takes a turn at a time.
            self._waiting += [*(step | {"turn": turn} for turn in passed), step]
            self._turn, self._order = event["turn"], None
        self._note(own)
        return own

    def _note(self, readings: Readings) -> None:
        for turn, levels in readings.items():
            self._told.setdefault(turn, {}).update({x: float(levels[x]) for x in levels})

    def _readings_in(self, step: Info) -> dict[str, float]:
        levels = dict(zip(self._own["slots"], step["observation"]["readings"], strict=False))
        if (probe := step["action"].get("probe")) in self._own["assays"]:
            levels[probe] = step["observation"]["status"][Status.ASSAY]
        return {x: float(f"{levels[x]:.5g}") for x in self._own["probes"] if x in levels}

    def _choose(self) -> Action:
        """The scientist's next action. Only a copy of it learns the partly reported steps."""
        reported = min(self._reported.values(), default=self._turn)
        while self._waiting and self._waiting[0]["due"] <= reported:
            self._wish = self._teach(self._scientist, self._waiting.pop(0), guess=False)
        if not self._waiting:
            return self._wish
        ahead = copy.deepcopy(self._scientist)
        ahead.answer = Commit  # type: ignore[method-assign]  # An answer may be slow to find.
        wish = [self._teach(ahead, step, guess=True) for step in self._waiting][-1]
        return Wait() if isinstance(wish, Commit) else wish

    def _teach(self, scientist: Scientist, step: Info, guess: bool) -> Action:
        """Show a step as a lone agent would have seen it, and return the scientist's next action.

        A reading that was not told has infinite noise. With `guess`, it keeps its last value.
        """
        brief, seen, action = self._brief, copy.deepcopy(step["observation"]), dict(step["action"])
        told = self._told.get(str(step["turn"]), {})
        info: Info = {"brief": brief, "turn": 0}
        if step["member"]:
            scientist.overrule(VERBS[action.pop("verb")].action(**action))
            info = {"turn": step["turn"], "outcome": step["outcome"]}
            info |= {"passed_readings": []} if "samples" in brief else {}
        missing = np.full_like(seen["readings"], np.nan if "samples" in brief else 0.0)
        if guess:
            missing = scientist.view.readings if step["member"] else seen["expected"]
        seen["readings"] = missing.copy()
        for slot, name in enumerate(brief["slots"][: len(seen["slots"])]):
            seen["slots"][slot, Column.PROBE] = name in brief["probes"]
            if name in self._caps and name != SAMPLE:
                seen["slots"][slot, Column.CAP] = self._caps[name]
                seen["caps"][slot] = self._caps[name] * (name not in step["locked"])
            if name in brief["assays"] and name in told:
                seen["status"][Status.ASSAY] = told[name]
            elif name in brief["probes"] and slot < len(missing):
                noise = brief["noise"]["measure" if name == action.get("probe") else "free"]
                seen["readings"][slot] = told.get(name, missing[slot])
                seen["noise"][slot] = noise if name in told else np.inf
        return scientist.act(seen, info)
