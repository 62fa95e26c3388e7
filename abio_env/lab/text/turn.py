"""A turn as text: the last action's outcome, then the readings."""

from collections.abc import Mapping, Sequence
from typing import Any

from abio_env.arrays import Floats
from abio_env.lab.actions.lexicon import Lexicon
from abio_env.lab.text.brief import number
from abio_env.lab.text.precision import Precision
from abio_env.lab.view import UNLIMITED, Column, SampleStatus, Status, View


def render_turn(
    view: View,
    lexicon: Lexicon,
    info: Mapping[str, Any],
    passed: Sequence[Sequence[float]] = (),
) -> str:
    """`passed` holds the readings of the turns that a Wait went through before this one."""
    status, plan = view.status, lexicon.setup.plan
    lines = [_render_outcome(info["outcome"])] if "outcome" in info else []
    if plan.compact and lines == ["Accepted."]:
        lines = []
    if status[Status.ASSAY] >= 0:
        lines.append(f"Assay: k={number(status[Status.ASSAY])}")
    lines += _render_readings(view, lexicon, passed)
    if status[Status.AUDITED] >= 0:
        lines.append(f"The auditor has logged {status[Status.AUDITED]:.0f} turns.")
    if "terminal_reason" in info:
        return "\n".join([*lines, f"The episode has ended: {info['terminal_reason']}."])
    # Percent readings say what is left only at the start, or when it calls for a decision.
    is_routine = info.get("outcome", {}).get("accepted") and not status[Status.LAST_TURN]
    if plan.percent_readings and is_routine and status[SampleStatus.TURNS_LEFT]:
        return "\n".join(lines)
    left = _render_left_compactly(status) if plan.compact else _render_left(status)
    return "\n".join([*lines, left + " This is your last action." * int(status[Status.LAST_TURN])])


def _render_readings(view: View, lexicon: Lexicon, passed: Sequence[Sequence[float]]) -> list[str]:
    plan, turn = lexicon.setup.plan, int(view.status[Status.TURN])
    if plan.samples and not view.noise.any() and not view.readings.any():  # it is spent
        return [f"Turn {turn} readings: none"]
    slots = view.slots[: len(view.readings), Column.PROBE].nonzero()[0].tolist()
    names, write = [lexicon.names[slot] for slot in slots], Precision.of_text(vars(plan)).write
    levels, rest = [*passed, view.readings.tolist()], lexicon.index.levels
    rows = [[write(row[slot], rest[slot]) for slot in slots] for row in levels]
    table = list(enumerate(map(" ".join, rows), turn - len(passed)))
    if plan.compact:
        heading = [] if plan.percent_readings else [f"turn: {' '.join(names)}"]
        return [*heading, *(f"{when}: {row}" for when, row in table)]
    lines = [f"Readings while you waited, of {' '.join(names)}:"] if passed and slots else []
    lines += [f"  turn {when}: {row}" for when, row in table[:-1] if slots]
    readings = ", ".join(map("{}={}".format, names, rows[-1]))
    return [*lines, f"Turn {turn} readings: {readings or 'none'}"]


def _render_left(status: Floats) -> str:
    left = f"Turns left: {status[Status.TURNS_LEFT]:.0f}."
    if status[Status.BUDGET_LEFT] < UNLIMITED:
        left += f" Budget left: {number(status[Status.BUDGET_LEFT])}."
    if len(status) == len(Status):
        return left
    life, fresh = int(status[SampleStatus.TURNS_LEFT]), int(status[SampleStatus.SAMPLES_LEFT])
    state = f"Turns left in this sample: {life}." if life else "This sample is spent."
    return f"{state} Fresh samples left: {fresh}.\n{left}"


def _render_left_compactly(status: Floats) -> str:
    parts = [f"{status[Status.TURNS_LEFT]:.0f} turns"]
    if len(status) > len(Status):
        parts[0] += f" ({status[SampleStatus.TURNS_LEFT]:.0f} this sample)"
        parts.append(f"{status[SampleStatus.SAMPLES_LEFT]:.0f} samples")
    if status[Status.BUDGET_LEFT] < UNLIMITED:
        parts.append(f"budget {number(status[Status.BUDGET_LEFT])}")
    return f"Left: {', '.join(parts)}."


def _render_outcome(outcome: Mapping[str, Any]) -> str:
    if not outcome["accepted"]:
        return f"Rejected: {outcome['reason']}. One turn has passed."
    if outcome["reason"]:
        asked, applied = number(outcome["requested"]), number(outcome["applied"])
        return f"Accepted, but {outcome['reason']}: you asked for {asked} and got {applied}."
    return "Accepted."
