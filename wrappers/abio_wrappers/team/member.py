"""One member's share of the lab, and all that it is shown."""

import json
from typing import Any

import numpy as np

from abio_env.arrays import Flags, Floats
from abio_env.chemistry import rng
from abio_env.lab.batch.drafting import SHARES
from abio_env.lab.env import Info
from abio_env.lab.record.notebook import Notebook
from abio_env.lab.text.brief import Brief
from abio_env.lab.text.brief_text import render_brief
from abio_env.lab.text.turn import render_turn
from abio_env.lab.view import Column, Status, View, as_observation
from abio_wrappers.opaque_names import OpaqueNames
from abio_wrappers.team.moves import PASS, TeamDials

_LAST_PASS = "All the others have passed, so a pass of yours is a Wait."


class Member:
    """`events` are the moves since its own last one, that included. The first is the start."""

    def __init__(self, name: str, layer: OpaqueNames, holds: Flags, gain: float) -> None:
        self.name, self.holds, self.gain, self._layer = name, holds, gain, layer
        self.brief: Brief = {}
        self.events: list[Info] = []
        self.outcome: Info | None = None  # of its last move
        self.lines: list[str] = []  # the events as text
        self._steps: list[Info] = []  # every event in which the lab moved

    @property
    def view(self) -> View:
        view, holds = View(**as_observation(self._layer.view)), self.holds
        view.slots[~holds, Column.PROBE] = view.slots[~holds, Column.CAP] = view.caps[~holds] = 0
        view.noise[~holds[: len(view.noise)]] = 0
        mover = self._steps[-1]["member"] if self._steps else None
        if view.status[Status.ASSAY] >= 0:
            own = mover == self.name
            view.status[Status.ASSAY] = view.status[Status.ASSAY] * self.gain if own else -1
        return view._replace(readings=self._read(view.readings))

    def see(self, event: Info, info: Info | None) -> None:
        """Take in a move, and the `info` of the lab's step if there was one."""
        own, event = event["member"] == self.name, dict(event)
        if own:
            self.events, self.lines = [], []
            self.outcome = (info or {}).get("outcome") or _outcome(True, 0.0)
        self.events.append(event)
        self.lines += _describe(event, own, info is not None)
        if info is None:
            return
        self._steps.append(event)
        view, passed = self.view, [self._read(row).tolist() for row in self._layer.passed_readings]
        event |= info | {"observation": as_observation(view), "passed_readings": passed}
        if "outcome" in info and not own:  # A reason or a request could carry a message.
            event["outcome"] = _outcome(info["outcome"]["accepted"], info["outcome"]["applied"])
            info = {key: value for key, value in info.items() if key != "outcome"}
        self.lines.append(render_turn(view, self._layer.lexicon, info, passed))

    def text(self, passes_last: bool) -> str:
        opening = [] if self.outcome else [render_brief(self.brief), ""]
        return "\n".join([*opening, *self.lines, *[_LAST_PASS] * passes_last])

    def experiments(self) -> Notebook:
        """The team's samples as data to fit, with this member's readings as its text shows them."""
        notebook = Notebook(self.brief, as_text=True)
        for step in self._steps[1:]:
            rows = np.array([*step["passed_readings"], step["observation"]["readings"]])
            rows[:, ~self.holds[: rows.shape[1]]] = np.nan
            notebook.enter(step["action"], rows[-1], step | {"passed_readings": rows[:-1]})
        return notebook

    def _read(self, readings: Any) -> Floats:
        return np.where(self.holds[: len(readings)], self.gain * np.asarray(readings), 0.0)


def assign_shares(layer: OpaqueNames, dials: TeamDials) -> dict[str, Member]:
    """Share out this episode's probes and levers evenly. Whoever reads a thing also sets it."""
    table, plan, episode = layer.view.slots, layer.lab.setup.plan, layer.lab.episode
    stream = rng.new_stream(int(episode["seed_high"]) << 64 | int(episode["seed_low"]), SHARES)
    probe, lever = table[:, Column.PROBE] > 0, table[:, Column.CAP] > 0
    slots = np.flatnonzero((probe | lever)[: plan.molecules + plan.reactions])
    rng.shuffle(stream, slots)
    holds = np.ones((dials.size, len(table)), bool)  # Anyone may fetch a sample.
    by_kind = sorted(slots, key=lambda slot: (slot >= plan.molecules, ~probe[slot], ~lever[slot]))
    for place, slot in enumerate(by_kind):
        holds[:, slot] = (np.arange(dials.size) - place) % dials.size <= dials.overlap
    readers, gains = np.flatnonzero((holds & probe).any(axis=1)), [1.0] * dials.size
    if len(readers):
        gains[readers[rng.integer(stream, len(readers))]] += dials.miscalibration
    members = [Member(name, layer, holds[n], gains[n]) for n, name in enumerate(dials.names)]
    brief = layer.brief
    shares = {member.name: _share(brief, member.holds) for member in members}
    limit, cost = dials.message_limit * dials.messages, dials.message_cost * dials.messages
    for member in members:
        team = {"member": member.name, "shares": shares, "message_limit": limit}
        member.brief = brief | shares[member.name] | {"team": team | {"message_cost": cost}}
    return {member.name: member for member in members}


def _share(brief: Brief, holds: Flags) -> Brief:
    names = {name for name, held in zip(brief["slots"], holds, strict=False) if held}
    share = {part: [name for name in brief[part] if name in names] for part in ("probes", "assays")}
    return share | {"levers": [lever for lever in brief["levers"] if lever["name"] in names]}


def _outcome(accepted: bool, applied: float) -> Info:
    return {"accepted": accepted, "reason": "", "requested": applied, "applied": applied}


def _describe(event: Info, own: bool, lab_moved: bool) -> list[str]:
    who, action, lines = event["member"], event["action"], []
    if event["say"] and not own:
        lines.append(f"{who} says: {event['say']}")
    if action == PASS:
        lines.append(f"{who} passed{', and the round is a Wait' * lab_moved}.")
    elif who and not own:
        lines.append(f"{who} played {json.dumps(action)}" if action else f"{who} was rejected.")
    return lines
