"""Regressions of each molecule's deviation from the model on each lever that has been set."""

from abio_env.arrays import Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.compiled.memory import zero
from abio_env.lab.graph.couplings import clip_levels
from abio_env.lab.graph.layout import FEATURES, LINK, RESPONSES, Feature, Response
from abio_env.lab.graph.memory import Memory, squashed
from abio_env.lab.numeric.scaling import NOISE_FLOOR, Vector
from abio_env.lab.view import Column, View

_LAG_RATE = (
    0.65  # a first-order lag: the share of the gap to a lever's setting that closes in a turn
)
_PULSE_DECAY = 0.3  # the share of a pulse that is left after a turn
_LOWEST_LEVEL = 0.5  # of rest: a reading is taken to be no more exact than one of this level


@kernel
def note_intervention(view: View, memory: Memory, slot: int, value: float) -> None:
    """Record a lever's step and the deviations before it. Its notes still hold the old setting."""
    row, cap = _row_of(memory, slot), view.slots[slot, Column.CAP.value]
    lever = memory.levers[row]
    lever.step, lever.age = clip_levels((value - memory.notes[slot].setting) / cap), 0
    lever.drive = clip_levels(lever.drive + lever.step)
    for species in range(len(view.readings)):
        notes, pair = memory.notes[species], memory.pairs[row, species]
        pair.before, pair.variance = _smoothed_deviation(view, notes, species)


@kernel
def fit_responses(view: View, memory: Memory) -> None:
    """Add a turn's deviations to the regression on every lever that has a row."""
    molecules, frame, count = len(view.readings), memory.frame[0], memory.tally[0].levers
    youngest = 0
    for row in range(count):
        lever = memory.levers[row]
        lever.lagged += _LAG_RATE * (lever.drive - lever.lagged)
        lever.drive *= _PULSE_DECAY if lever.slot < molecules else 1.0
        lever.age += 1
        youngest = row if lever.age < memory.levers[youngest].age else youngest
    for species in range(molecules):
        notes = memory.notes[species]
        if not (count and notes.probe):
            continue
        level = max(clip_levels(notes.setting / notes.scale), _LOWEST_LEVEL)
        variance = (max(view.noise[species], NOISE_FLOOR) * level) ** 2
        _fit_lasting(memory, species, notes.deviation, variance)
        for row in range(count):
            lever, pair = memory.levers[row], memory.pairs[row, species]
            out = memory.vector[frame.responses + (row * frame.molecules + species) * RESPONSES :]
            out[Response.LASTING.value] = squashed(pair.lasting)
            out[Response.LASTING_WEIGHT.value] = 1.0 - memory.covariances[row, row, species]
            if lever.age <= 2:
                _add_early(lever, pair, notes.deviation, variance, out)
            if row == youngest:
                deviation, own_variance = _smoothed_deviation(view, notes, species)
                weight = lever.step / (own_variance + pair.variance)
                sum_xy, sum_xx = weight * (deviation - pair.before), weight * lever.step
                _write_ridge_estimate(sum_xy, sum_xx, out[Response.HELD.value :])
    _show_on_levers(memory, memory.tally[0].first_role, int(Feature.FIRST_RESPONSE.value))
    _show_on_levers(memory, memory.tally[0].second_role, int(Feature.SECOND_RESPONSE.value))


@kernel
def _row_of(memory: Memory, slot: int) -> int:
    """A lever's row. One that has none gets the next, or else the least recently used."""
    tally, frame, oldest = memory.tally[0], memory.frame[0], 0
    for row in range(tally.levers):
        if memory.levers[row].slot == slot:
            return row
        oldest = row if memory.levers[row].age > memory.levers[oldest].age else oldest
    row = int(tally.levers) if tally.levers < len(memory.levers) else oldest
    tally.levers = max(tally.levers, row + 1)
    zero(memory.levers[row : row + 1])
    zero(memory.pairs[row])
    for other in range(tally.levers):
        memory.covariances[row, other] = memory.covariances[other, row] = 0.0
    memory.covariances[row, row] = 1.0
    memory.levers[row].slot = slot
    memory.vector[frame.levers + row] = (1 + slot) * LINK
    start = frame.responses + row * frame.molecules * RESPONSES
    zero(memory.vector[start : start + frame.molecules * RESPONSES])
    return row


@kernel
def _smoothed_deviation(view: View, notes: Record, species: int) -> tuple[float, float]:
    """A molecule's smoothed level less the model's, in resting levels, and its variance."""
    if not notes.probe:
        return 0.0, 0.0
    expected = view.expected[species] if notes.modelled else notes.scale
    level = max(clip_levels(notes.setting / notes.scale), _LOWEST_LEVEL)
    return clip_levels((notes.setting - abs(expected)) / notes.scale), notes.variance * level**2


@kernel
def _add_early(lever: Record, pair: Record, deviation: float, variance: float, out: Vector) -> None:
    weight = lever.step / (variance + pair.variance)
    sum_xy, sum_xx = weight * (deviation - pair.before), weight * lever.step
    if lever.age == 1:
        pair.first_sum_xy += sum_xy
        pair.first_sum_xx += sum_xx
        _write_ridge_estimate(pair.first_sum_xy, pair.first_sum_xx, out[Response.FIRST.value :])
    else:
        pair.second_sum_xy += sum_xy
        pair.second_sum_xx += sum_xx
        _write_ridge_estimate(pair.second_sum_xy, pair.second_sum_xx, out[Response.SECOND.value :])


@kernel
def _write_ridge_estimate(sum_xy: float, sum_xx: float, out: Vector) -> None:
    """A ridge regression coefficient with a penalty of one, and then the weight of its data."""
    shrinkage = 1.0 / (sum_xx + 1.0)
    out[0], out[1] = squashed(sum_xy * shrinkage), sum_xx * shrinkage


@kernel
def _fit_lasting(memory: Memory, species: int, deviation: float, variance: float) -> None:
    """One step of recursive least squares, of a molecule's deviation on all the levers."""
    levers, pairs, covariances = memory.levers, memory.pairs, memory.covariances
    count = memory.tally[0].levers
    for row in range(count):
        gain = 0.0
        for other in range(count):
            gain += covariances[row, other, species] * levers[other].lagged
        pairs[row, species].gain = gain
        variance += gain * levers[row].lagged
        deviation -= pairs[row, species].lasting * levers[row].lagged
    for row in range(count):
        share = pairs[row, species].gain / variance
        pairs[row, species].lasting += share * deviation
        for other in range(count):
            covariances[row, other, species] -= share * pairs[other, species].gain


@kernel
def _show_on_levers(memory: Memory, species: int, feature: int) -> None:
    """Copy one molecule's lasting responses, with their weights, to the levers' own slots."""
    vector, frame = memory.vector, memory.frame[0]
    for row in range(0 if species == NOTHING else memory.tally[0].levers):
        source = frame.responses + (row * frame.molecules + species) * RESPONSES
        target = memory.levers[row].slot * FEATURES + feature
        vector[target] = vector[source + Response.LASTING.value]
        vector[target + 1] = vector[source + Response.LASTING_WEIGHT.value]
