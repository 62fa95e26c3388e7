"""A regression of each molecule's unexplained change on every molecule's level.

Each turn is one observation of `change = coefficients @ level`, with the level taken as the mean of
the turn's two ends. Recursive least squares with a ridge penalty fits it, and forgets no turn.
"""

from abio_env.arrays import Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.compiled.memory import zero
from abio_env.lab.graph.layout import COUPLINGS, FEATURES, Coupling, Feature
from abio_env.lab.graph.memory import Memory, squashed
from abio_env.lab.view import View

_RIDGE = 0.25  # a coefficient's prior variance, in (resting levels a turn) squared
_MODEL_VARIANCE = 0.01  # of a change that is read exactly, since a turn is not linear
_NOISE_GAIN = 8.0  # a change takes two readings, of levels that are often above rest
_FARTHEST = 50.0  # resting levels


@kernel
def reset_couplings(memory: Memory) -> None:
    molecules = memory.fit.shape[1]
    zero(memory.fit)
    for species in range(molecules):
        memory.fit[molecules + species, species] = _RIDGE


@kernel
def note_levels(view: View, memory: Memory) -> None:
    """Record a turn's mean level, its mean deviation from the model, and the change in that."""
    molecules = len(view.readings)
    levels, deviations = memory.fit[-3], memory.fit[-2]
    for species in range(molecules):
        notes, level, deviation = memory.notes[species], 0.0, 0.0
        if notes.named:
            expected = view.expected[species] if notes.modelled else notes.scale
            reading = view.readings[species] if notes.probe else expected
            level = clip_levels(reading / notes.scale - 1.0)
            deviation = clip_levels((reading - expected) / notes.scale)
        levels[species] = (notes.level + level) / 2
        deviations[species] = (notes.deviation + deviation) / 2
        notes.misfit = deviation - notes.deviation
        notes.level, notes.deviation = level, deviation


@kernel
def clip_levels(levels: float) -> float:
    """A number of resting levels, clipped so that one wild reading cannot swamp the sums."""
    return max(-_FARTHEST, min(levels, _FARTHEST))


@kernel
def fit_couplings(view: View, memory: Memory) -> None:
    """Add the turn that `note_levels` has taken in."""
    molecules, frame, fit = len(view.readings), memory.frame[0], memory.fit
    coefficients, covariance = fit[:molecules], fit[molecules : 2 * molecules]
    levels, errors, gains = fit[-3], fit[-2], fit[-1]
    _subtract_modelled(memory.notes[: len(view.caps)], memory, molecules)
    for species in range(molecules):
        notes, gains[species] = memory.notes[species], 0.0
        errors[species] = clip_levels(notes.misfit) if notes.probe else 0.0
    for source in range(molecules):
        level = levels[source]
        for target in range(molecules):
            errors[target] -= level * coefficients[source, target]
            gains[target] += level * covariance[source, target]
    variance = _MODEL_VARIANCE + _NOISE_GAIN * frame.noise**2
    for species in range(molecules):
        variance += levels[species] * gains[species]
    for source in range(molecules):
        share = gains[source] / variance
        out = memory.vector[frame.couplings + source * frame.molecules * COUPLINGS :]
        for target in range(molecules):
            coefficients[source, target] += share * errors[target]
            covariance[source, target] -= share * gains[target]
        for target in range(molecules):
            out[target * COUPLINGS + Coupling.SLOPE.value] = squashed(coefficients[source, target])
        weight = 1.0 - covariance[source, source] / _RIDGE
        memory.vector[source * FEATURES + Feature.COUPLING_WEIGHT.value] = weight


@kernel
def _subtract_modelled(notes: Records, memory: Memory, molecules: int) -> None:
    """Subtract from each misfit the disclosed reactions' linear response to the deviations."""
    deviations, turn_length = memory.fit[-2], memory.frame[0].turn_length
    for reaction in notes[molecules:]:
        if not reaction.modelled:
            continue
        rise = 0.0 if reaction.modifier == NOTHING else deviations[reaction.modifier]
        rise *= reaction.elasticity
        for species in (reaction.reactant, reaction.co_reactant):
            rise += 0.0 if species == NOTHING else deviations[species]
        rise *= turn_length * reaction.setting / reaction.scale
        for species in (reaction.reactant, reaction.co_reactant):
            if species != NOTHING:
                notes[species].misfit += rise * reaction.outflow / notes[species].scale
        for species in (reaction.product, reaction.co_product):
            if species != NOTHING:
                notes[species].misfit -= rise * reaction.inflow / notes[species].scale
