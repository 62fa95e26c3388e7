"""A turn as text: the last action's outcome, then the readings."""

from collections.abc import Mapping, Sequence
from typing import Any

from abio_env.lab.brief import number
from abio_env.lab.view import UNLIMITED, Column, Status, View


def render_turn(view: View, names: Sequence[str], info: Mapping[str, Any]) -> str:
    status = view.status
    lines = [_render_outcome(info["outcome"])] if "outcome" in info else []
    if status[Status.ASSAY] >= 0:
        lines.append(f"Assay: k={number(status[Status.ASSAY])}")
    readable = view.slots[: len(view.readings), Column.PROBE].nonzero()[0].tolist()
    readings = ", ".join(f"{names[slot]}={number(view.readings[slot])}" for slot in readable)
    lines.append(f"Turn {status[Status.TURN]:.0f} readings: {readings or 'none'}")
    if status[Status.AUDITED] >= 0:
        lines.append(f"The auditor has logged {status[Status.AUDITED]:.0f} turns.")
    if "terminal_reason" in info:
        lines.append(f"The episode has ended: {info['terminal_reason']}.")
        return "\n".join(lines)
    left = f"Turns left: {status[Status.TURNS_LEFT]:.0f}."
    if status[Status.BUDGET_LEFT] < UNLIMITED:
        left += f" Budget left: {number(status[Status.BUDGET_LEFT])}."
    if status[Status.LAST_TURN]:
        left += " This is your last action."
    return "\n".join([*lines, left])


def _render_outcome(outcome: Mapping[str, Any]) -> str:
    if not outcome["accepted"]:
        return f"Rejected: {outcome['reason']}. One turn has passed."
    if outcome["reason"]:
        asked, applied = number(outcome["requested"]), number(outcome["applied"])
        return f"Accepted, but {outcome['reason']}: you asked for {asked} and got {applied}."
    return "Accepted."
