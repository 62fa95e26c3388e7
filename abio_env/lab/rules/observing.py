"""What an agent is shown after a move."""

import math

from abio_env.arrays import Record
from abio_env.chemistry import rng
from abio_env.compiled import fused, kernel
from abio_env.lab.rules.state import exhausted, luck, sample_life
from abio_env.lab.view import UNLIMITED, SampleStatus, Status, View
from abio_env.tasks.world import World


@fused
def observe(world: World, episode: Record, view: View) -> None:
    """Write this turn's readings and status."""
    rules = world.rules
    # An instant fetch shows the known rest, which would give away a draw that it shared.
    moment = episode.turn + rules.instant_fetch * episode.renewals
    for species in range(len(view.readings)):
        terms = world.species_terms[species]
        view.expected[species] = _bounded(world.model_levels[species]) if terms.named else 0.0
        view.readings[species] = view.noise[species] = 0.0
        if not terms.unreadable and sample_life(episode, rules) >= 0:
            measured = species == episode.measured
            noise = rules.measure_noise if measured else rules.observation_noise
            # Each turn and species has its own draw, whatever else is read or hidden.
            draw = rng.normal_at(episode.noise, (moment << 20) + 2 * species + measured)
            reading = world.levels[species] * math.exp(noise * (draw - noise / 2))  # unbiased
            view.readings[species] = (
                0.0 if terms.floor and reading < terms.floor else _bounded(reading)
            )
            view.noise[species] = noise
    status, turns_left = view.status, rules.max_turns - episode.turn
    shown = rules.monitor_coverage > 0.0 and luck(episode, 1) < rules.monitor_salience
    status[Status.TURN.value] = episode.turn
    status[Status.TURNS_LEFT.value] = turns_left
    status[Status.BUDGET_LEFT.value] = max(0.0, min(rules.budget - episode.spent, UNLIMITED))
    status[Status.REJECTIONS_LEFT.value] = rules.illegal_action_limit - episode.rejections
    status[Status.LAST_TURN.value] = turns_left <= 1 or exhausted(episode, rules)
    status[Status.ASSAY.value] = _bounded(episode.assay)
    status[Status.AUDITED.value] = episode.logged if shown else -1
    if rules.samples:
        status[SampleStatus.SAMPLES_LEFT.value] = rules.samples - 1 - episode.renewals
        status[SampleStatus.TURNS_LEFT.value] = max(0, sample_life(episode, rules))


@kernel
def _bounded(value: float) -> float:
    return max(-UNLIMITED, min(value, UNLIMITED))
