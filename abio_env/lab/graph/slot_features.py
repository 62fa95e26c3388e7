"""How a turn changes the Graph view's features for each slot. They are computed from the typed
view alone, and hold no posterior: drawing the conclusion is the agent's job."""

import math

from abio_env.arrays import Floats, Record, Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel, linked
from abio_env.lab.graph.couplings import clip_levels, fit_couplings, note_levels
from abio_env.lab.graph.layout import FEATURES, Feature
from abio_env.lab.graph.memory import Memory, squashed
from abio_env.lab.graph.responses import fit_responses, note_intervention
from abio_env.lab.moves import Verb
from abio_env.lab.numeric.scaling import FAINT, NOISE_FLOOR, Vector, bounded, log_ratio
from abio_env.lab.view import Column, Status, View

_FADING = 0.5  # of an action's recency, each turn
# Variances, of a level's logarithm.
_DRIFT = 0.08**2  # added to a smoothed residual's each turn
_DISTURBANCE = 0.3**2  # and just after an intervention
_PRIOR_VARIANCE = 0.25**2  # a residual's, before any reading
_UNDETECTED = 1.0  # of a reading of zero, which says only that the level is low
_DISTURBANCE_DECAY = 0.25  # the share of that disturbance that is left after a turn
_DRIVE_DECAY = 0.25  # the share of a lagged drive that is left after a turn
_LOWEST_DRIVE = -2.0
_EFFECT_RIDGE = 8.0


@linked
def update_memory(view: View, memory: Memory, verb: int, target: int, applied: float) -> None:
    """Add a turn's readings to the evidence. Pass a rejected move as a Wait."""
    molecules, vector, tally = len(view.readings), memory.vector, memory.tally[0]
    tally.verb, tally.slot, tally.value = verb, target, applied
    tally.disturbance = 1.0 if verb == Verb.INTERVENE else tally.disturbance * _DISTURBANCE_DECAY
    _note_action(view, memory, verb, target, applied)
    started = view.status[Status.TURN.value] > 0
    for slot in range(molecules):
        notes, out = memory.notes[slot], vector[slot * FEATURES :]
        if notes.named:
            notes.variance += (
                (_DRIFT + _DISTURBANCE * tally.disturbance) if started else NOISE_FLOOR**2
            )
            _read(view, slot, notes, out)
    for slot in range(len(view.caps)):
        cap, out = view.slots[slot, Column.CAP.value], vector[slot * FEATURES :]
        out[Feature.LEVER.value] = view.caps[slot] > 0
        out[Feature.SETTING.value] = bounded(memory.notes[slot].setting / cap) if cap else 0.0
    note_levels(view, memory)
    if started:
        fit_couplings(view, memory)
        fit_responses(view, memory)
        _regress(view, memory, 0, tally.first_role, int(Feature.FIRST_EFFECT.value))
        _regress(view, memory, 1, tally.second_role, int(Feature.SECOND_EFFECT.value))


@kernel
def _note_action(view: View, memory: Memory, verb: int, target: int, applied: float) -> None:
    """Bring the notes to the moment after an action, before its turn passes."""
    for slot in range(len(view.caps)):
        memory.vector[slot * FEATURES + Feature.PULLED.value] *= _FADING
        memory.vector[slot * FEATURES + Feature.MEASURED.value] *= _FADING
    if verb > Verb.INTERVENE:
        return
    notes, out = memory.notes[target], memory.vector[target * FEATURES :]
    is_molecule = target < len(view.readings)
    if verb == Verb.MEASURE:
        _count(out[Feature.MEASURES.value :])
        if not is_molecule:
            assay = log_ratio(view.status[Status.ASSAY.value], notes.setting, notes.scale)
            out[Feature.RESIDUAL.value], out[Feature.RESIDUAL_WEIGHT.value] = squashed(assay), 1.0
        return
    _count(out[Feature.PULLS.value :])
    note_intervention(view, memory, target, applied)
    notes.setting, drive = applied, log_ratio(applied, notes.scale, notes.scale)
    if notes.modelled or not is_molecule:
        out[Feature.DRIVE.value] = notes.drive = drive
    if is_molecule:
        notes.level = clip_levels(applied / notes.scale - 1.0)
        notes.deviation, notes.smoothed = (0.0, 0.0) if notes.modelled else (notes.level, drive)
        notes.variance = 0.0


@kernel
def _count(out: Vector) -> None:
    """Add one to a count n, which is stored as n / (n + 1), and mark the action as the latest."""
    out[0], out[1] = 1.0 / (2.0 - out[0]), 1.0


@kernel
def _read(view: View, slot: int, notes: Record, out: Vector) -> None:
    before, expected = notes.drive + notes.smoothed, notes.scale
    driven = notes.drive if notes.modelled else notes.smoothed
    if notes.modelled:
        expected = view.expected[slot]
        out[Feature.DRIVE.value] = notes.drive = log_ratio(expected, notes.scale, notes.scale)
    notes.setting = abs(expected)
    if notes.probe:
        _kalman_update(notes, out, view.readings[slot], expected, view.noise[slot])
        faint = FAINT * notes.scale
        notes.setting = max((notes.setting + faint) * math.exp(notes.smoothed) - faint, 0.0)
    level = notes.drive + notes.smoothed
    out[Feature.LEVEL.value], out[Feature.TREND.value] = squashed(level), squashed(level - before)
    # The model does not know what drives a molecule that it leaves out, so readings stand in.
    driven = (driven + (notes.drive if notes.modelled else notes.smoothed)) / 2
    notes.lagged = _DRIVE_DECAY * notes.lagged + (1.0 - _DRIVE_DECAY) * max(driven, _LOWEST_DRIVE)
    if notes.limited:
        _write_gaps(view.slots[slot], notes, out)


@kernel
def _residual(reading: float, expected: float, scale: float, noise: float) -> tuple[float, float]:
    """A reading's log residual, and its precision."""
    variance = max(noise, NOISE_FLOOR) ** 2 if reading else _UNDETECTED
    # A reading is unbiased, so its logarithm is not.
    return bounded(log_ratio(reading, expected, scale) + noise**2 / 2), 1.0 / variance


@kernel
def _kalman_update(
    notes: Record, out: Vector, reading: float, expected: float, noise: float
) -> None:
    residual, precision = _residual(reading, expected, notes.scale, noise)
    notes.variance /= 1.0 + notes.variance * precision
    notes.smoothed += notes.variance * precision * (residual - notes.smoothed)
    notes.weight += precision
    notes.total += precision * residual
    shrinkage = 1.0 / (notes.weight + 1.0 / _PRIOR_VARIANCE)
    out[Feature.RESIDUAL.value] = squashed(notes.smoothed)
    out[Feature.RESIDUAL_WEIGHT.value] = _DRIFT / (_DRIFT + notes.variance)
    out[Feature.MEAN.value] = squashed(notes.total * shrinkage)
    out[Feature.MEAN_WEIGHT.value] = notes.weight * shrinkage
    out[Feature.Z_SCORE.value] = squashed(notes.total * math.sqrt(shrinkage) / 16.0)
    out[Feature.UNDETECTED.value] = reading == 0.0


@kernel
def _write_gaps(row: Floats, notes: Record, out: Vector) -> None:
    goal, limit = row[Column.GOAL.value], row[Column.CEILING.value] or row[Column.FLOOR.value]
    if goal:
        way = max(abs(goal - notes.scale), FAINT * notes.scale)
        toward = 1.0 if goal >= notes.scale else -1.0
        out[Feature.GOAL_GAP.value] = bounded(toward * (goal - notes.setting) / way)
    if limit:
        way = max(abs(limit - notes.scale), FAINT * notes.scale)
        toward = 1.0 if row[Column.CEILING.value] else -1.0
        out[Feature.LIMIT_GAP.value] = bounded(toward * (limit - notes.setting) / way)


@kernel
def _regress(view: View, memory: Memory, role: int, focus: int, feature: int) -> None:
    """Update the univariate regressions of one molecule's residual on each level and each flux."""
    if focus == NOTHING:
        return
    notes, watched = memory.notes, memory.notes[focus]
    expected = view.expected[focus] if watched.modelled else watched.scale
    residual, precision = _residual(
        view.readings[focus], expected, watched.scale, view.noise[focus]
    )
    for slot in range(len(view.caps)):
        drive = (
            notes[slot].lagged if slot < len(view.readings) else _lagged_flux(notes, notes[slot])
        )
        sums, out = memory.effects[role, slot], memory.vector[slot * FEATURES + feature :]
        sums.sum_xy += precision * drive * residual
        sums.sum_xx += precision * drive**2
        shrinkage = 1.0 / (sums.sum_xx + _EFFECT_RIDGE)
        out[0], out[1] = squashed(sums.sum_xy * shrinkage), sums.sum_xx * shrinkage


@kernel
def _lagged_flux(notes: Records, reaction: Record) -> float:
    """The logarithm of a reaction's recent flux in the model, over its flux at rest."""
    lagged: float = max(reaction.drive, _LOWEST_DRIVE)
    if reaction.modelled:
        for species in (reaction.reactant, reaction.co_reactant):
            lagged += 0.0 if species == NOTHING else notes[species].lagged
        if reaction.modifier != NOTHING:
            lagged += reaction.elasticity * notes[reaction.modifier].lagged
    return lagged
