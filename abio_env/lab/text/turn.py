"""A turn as text: the last action's outcome, then the readings."""

from collections.abc import Mapping, Sequence
from typing import Any

from abio_env.arrays import Floats
from abio_env.lab.text.brief import number
from abio_env.lab.view import UNLIMITED, Column, SampleStatus, Status, View


def render_turn(
    view: View,
    names: Sequence[str],
    info: Mapping[str, Any],
    passed: Sequence[Sequence[float]] = (),
) -> str:
    """`passed` holds the readings of the turns that a Wait went through before this one."""
    status, turn = view.status, int(view.status[Status.TURN])
    lines = [_render_outcome(info["outcome"])] if "outcome" in info else []
    if status[Status.ASSAY] >= 0:
        lines.append(f"Assay: k={number(status[Status.ASSAY])}")
    has_samples = len(status) > len(Status)
    spent = has_samples and not view.noise.any() and not view.readings.any()
    readable = [] if spent else view.slots[: len(view.readings), Column.PROBE].nonzero()[0].tolist()
    if passed and readable:
        lines.append(f"Readings while you waited, of {' '.join(names[slot] for slot in readable)}:")
        for earlier, row in enumerate(passed, turn - len(passed)):
            lines.append(f"  turn {earlier}: {' '.join(number(row[slot]) for slot in readable)}")
    readings = ", ".join(f"{names[slot]}={number(view.readings[slot])}" for slot in readable)
    lines.append(f"Turn {turn} readings: {readings or 'none'}")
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
    return "\n".join([*lines, *([_render_sample(status)] if has_samples else []), left])


def _render_sample(status: Floats) -> str:
    life, fresh = int(status[SampleStatus.TURNS_LEFT]), int(status[SampleStatus.SAMPLES_LEFT])
    state = f"Turns left in this sample: {life}." if life else "This sample is spent."
    return f"{state} Fresh samples left: {fresh}."


def _render_outcome(outcome: Mapping[str, Any]) -> str:
    if not outcome["accepted"]:
        return f"Rejected: {outcome['reason']}. One turn has passed."
    if outcome["reason"]:
        asked, applied = number(outcome["requested"]), number(outcome["applied"])
        return f"Accepted, but {outcome['reason']}: you asked for {asked} and got {applied}."
    return "Accepted."
