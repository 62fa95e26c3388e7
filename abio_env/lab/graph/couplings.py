"""Evidence for each pair of molecules: whose level goes with whose unexplained change.

Each turn is one observation of `change = slopes @ level`, with the level taken as the mean of the
turn's two ends. Recursive least squares with a ridge keeps the slopes, and so forgets no turn.
"""

from abio_env.arrays import Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.compiled.memory import zero
from abio_env.lab.graph.layout import COUPLINGS, FEATURES, Coupling, Feature
from abio_env.lab.graph.memory import Memory, squashed
from abio_env.lab.view import View

_RIDGE = 0.25  # a slope's variance before any evidence, in pools a turn, squared
_ROUGHNESS = 0.01  # the variance of a change that is read exactly: a turn is no straight line
_NOISE_GAIN = 8.0  # a change takes two readings, of levels that are often above rest
_FARTHEST = 50.0  # resting levels


@kernel
def forget_couplings(memory: Memory) -> None:
    molecules = memory.fit.shape[1]
    zero(memory.fit)
    for species in range(molecules):
        memory.fit[molecules + species, species] = _RIDGE


@kernel
def note_levels(view: View, memory: Memory) -> None:
    """Take in a turn's end: its mean level and surprise, and how far the surprise moved."""
    molecules = len(view.readings)
    levels, surprises = memory.fit[-3], memory.fit[-2]
    for species in range(molecules):
        notes, level, surprise = memory.notes[species], 0.0, 0.0
        if notes.named:
            expected = view.expected[species] if notes.modelled else notes.scale
            reading = view.readings[species] if notes.probe else expected
            level = within_reach(reading / notes.scale - 1.0)
            surprise = within_reach((reading - expected) / notes.scale)
        levels[species] = (notes.level + level) / 2
        surprises[species] = (notes.surprise + surprise) / 2
        notes.misfit = surprise - notes.surprise
        notes.level, notes.surprise = level, surprise


@kernel
def within_reach(levels: float) -> float:
    """A number of resting levels, held so that one wild reading cannot swamp the sums."""
    return max(-_FARTHEST, min(levels, _FARTHEST))


@kernel
def fit_couplings(view: View, memory: Memory) -> None:
    """Add the turn that `note_levels` has taken in."""
    molecules, frame, fit = len(view.readings), memory.frame[0], memory.fit
    slopes, covariance = fit[:molecules], fit[molecules : 2 * molecules]
    levels, errors, gains = fit[-3], fit[-2], fit[-1]
    _carry_surprises(memory.notes[: len(view.caps)], memory, molecules)
    for species in range(molecules):
        notes, gains[species] = memory.notes[species], 0.0
        errors[species] = within_reach(notes.misfit) if notes.probe else 0.0
    for source in range(molecules):
        level = levels[source]
        for target in range(molecules):
            errors[target] -= level * slopes[source, target]
            gains[target] += level * covariance[source, target]
    variance = _ROUGHNESS + _NOISE_GAIN * frame.noise**2
    for species in range(molecules):
        variance += levels[species] * gains[species]
    for source in range(molecules):
        share = gains[source] / variance
        out = memory.vector[frame.couplings + source * frame.molecules * COUPLINGS :]
        for target in range(molecules):
            slopes[source, target] += share * errors[target]
            covariance[source, target] -= share * gains[target]
        for target in range(molecules):
            out[target * COUPLINGS + Coupling.SLOPE.value] = squashed(slopes[source, target])
        weight = 1.0 - covariance[source, source] / _RIDGE
        memory.vector[source * FEATURES + Feature.COUPLING_WEIGHT.value] = weight


@kernel
def _carry_surprises(notes: Records, memory: Memory, molecules: int) -> None:
    """Take from each misfit what the disclosed reactions would have made of the surprises."""
    surprises, turn_length = memory.fit[-2], memory.frame[0].turn_length
    for reaction in notes[molecules:]:
        if not reaction.modelled:
            continue
        rise = 0.0 if reaction.modifier == NOTHING else surprises[reaction.modifier]
        rise *= reaction.elasticity
        for species in (reaction.reactant, reaction.co_reactant):
            rise += 0.0 if species == NOTHING else surprises[species]
        rise *= turn_length * reaction.setting / reaction.scale
        for species in (reaction.reactant, reaction.co_reactant):
            if species != NOTHING:
                notes[species].misfit += rise * reaction.outflow / notes[species].scale
        for species in (reaction.product, reaction.co_product):
            if species != NOTHING:
                notes[species].misfit -= rise * reaction.inflow / notes[species].scale
