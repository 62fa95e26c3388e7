"""Validating a move, charging for it, and applying it to the world."""

import math

from abio_env.arrays import Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import fused, kernel
from abio_env.expressions.program import TIMED
from abio_env.lab.moves import Ending, Reason, Request, Verb
from abio_env.lab.rules.state import ROUNDING, sample_life
from abio_env.lab.view import Status, View
from abio_env.tasks.world import World, terms_at
from abio_env.theories.protocol import Mode, intervene, is_controlled, release_all


@fused
def apply(
    world: World, episode: Record, view: View, move: Request, answer: Integers
) -> tuple[int, int, float]:
    """Give the Reason, the turns that the move takes, and how far it moved its lever."""
    (verb, slot, value, mode), rules = move, world.rules
    reason, price = _validate(world, episode, view, move, answer), _price(rules, verb, mode)
    if reason == Reason.NONE and episode.spent + price > rules.budget + ROUNDING:
        reason = Reason.UNAFFORDABLE.value
    if reason != Reason.NONE:
        episode.rejections += 1
        return reason, 1, 0.0
    episode.spent += price
    turns, change = 1, 0.0
    if verb == Verb.MEASURE:
        _measure(world, episode, slot)
    elif verb == Verb.INTERVENE and _is_sample(rules, slot):
        turns = _fetch(world, episode, view)
    elif verb == Verb.INTERVENE:
        change = _intervene(world, view, slot, value, mode)
    elif verb == Verb.WAIT:
        turns = wait_length(episode, rules, value)
    else:
        turns, episode.ending = 0, Ending.COMMITTED.value
    return reason, turns, change


@kernel
def affordable(rules: Record, view: View, verb: int) -> bool:
    price = _price(rules, verb, Mode.SET.value)
    return bool(price <= view.status[Status.BUDGET_LEFT.value] + ROUNDING)


@kernel
def is_duration(value: float) -> bool:
    return math.isfinite(value) and value >= 1.0 and value % 1.0 == 0.0


@kernel
def wait_length(episode: Record, rules: Record, duration: float) -> int:
    """A Wait stops at the last turn, and when the sample is spent. After that it takes one turn."""
    turns, life = rules.max_turns - episode.turn, sample_life(episode, rules)
    return int(min(duration, turns, max(life, 1)))


@kernel
def _price(rules: Record, verb: int, mode: int) -> float:
    if verb == Verb.MEASURE:
        return float(rules.measure_cost)
    return float(rules.mode_costs[mode]) if verb == Verb.INTERVENE else 0.0


@kernel
def _is_sample(rules: Record, slot: int) -> bool:
    return bool(rules.samples and slot == rules.slots - 1)


@fused
def _validate(world: World, episode: Record, view: View, move: Request, answer: Integers) -> int:
    (verb, slot, value, mode), rules = move, world.rules
    if verb == Verb.INVALID:
        return slot
    if verb == Verb.WAIT:
        return Reason.NONE.value if is_duration(value) else Reason.BAD_DURATION.value
    if verb == Verb.COMMIT:
        return _validate_answer(world, answer)
    if _is_sample(rules, slot):
        return _validate_fetch(rules, view, move)
    if not (0 <= slot < rules.slots and terms_at(world, slot).named):
        return Reason.UNKNOWN_NAME.value
    terms = terms_at(world, slot)
    if sample_life(episode, rules) <= 0:
        return Reason.SAMPLE_SPENT.value
    if verb == Verb.MEASURE:
        is_probe = not terms.unreadable if slot < rules.molecules else terms.assay
        return Reason.NONE.value if is_probe else Reason.NOT_A_PROBE.value
    if view.caps[slot] == 0.0:
        return Reason.LOCKED.value if terms.cap > 0.0 else Reason.NOT_A_LEVER.value
    if not rules.mode_caps[mode]:
        return Reason.BAD_MODE.value
    if rules.one_mode_at_a_time and mode in (Mode.HOLD.value, Mode.FEED.value):
        for other in range(rules.molecules):
            if other != slot and is_controlled(world.controls, other):
                return Reason.MODE_IN_USE.value
    return Reason.NONE.value if 0.0 <= value < math.inf else Reason.BAD_VALUE.value


@kernel
def _validate_fetch(rules: Record, view: View, move: Request) -> int:
    verb, slot, value, mode = move
    if not rules.sample_cap:
        return Reason.UNKNOWN_NAME.value
    if verb == Verb.MEASURE:
        return Reason.NOT_A_PROBE.value
    if view.caps[slot] == 0.0:
        return Reason.NO_SAMPLES.value
    if mode != Mode.SET:
        return Reason.BAD_MODE.value
    return Reason.NONE.value if 0.0 <= value < math.inf else Reason.BAD_VALUE.value


@fused
def _validate_answer(world: World, answer: Integers) -> int:
    rules = world.rules
    for slot in answer:
        if slot == NOTHING or rules.slots <= slot < rules.slots + rules.options:
            continue
        if not (0 <= slot < rules.molecules + rules.reactions and terms_at(world, slot).named):
            return Reason.UNKNOWN_NAME.value
        if not (terms_at(world, slot).candidate or (rules.any_molecule and slot < rules.molecules)):
            return Reason.NOT_A_CANDIDATE.value
    return Reason.NONE.value


@fused
def _measure(world: World, episode: Record, slot: int) -> None:
    rules = world.rules
    if slot < rules.molecules:
        episode.measured = slot
        return
    episode.assay = world.reactions[slot - rules.molecules].rate
    clocks = int(world.program[TIMED]) if len(world.program) else 0
    for species in range(len(world.levels) - clocks):
        world.levels[species] *= 1.0 - rules.assay_kill
        if world.species_terms[species].modelled:
            world.model_levels[species] *= 1.0 - rules.assay_kill


@kernel
def _fetch(world: World, episode: Record, view: View) -> int:
    """Replace the sample with a fresh one, and give the turns that this takes."""
    for species in range(len(world.levels)):
        world.levels[species] = world.species_terms[species].rest
    release_all(world.controls)
    turns = 0 if world.rules.instant_fetch else 1
    episode.renewals += 1
    episode.sample_start, episode.step = episode.turn + turns, 0.0
    if episode.renewals + 1 == world.rules.samples:
        view.caps[-1] = 0.0
    return turns


@fused
def _intervene(world: World, view: View, slot: int, value: float, mode: int) -> float:
    terms, index = terms_at(world, slot), slot - world.rules.molecules
    if terms.irreversible:
        view.caps[slot] = 0.0
    if index < 0:
        before = world.levels[slot]
        intervene(world.levels, world.controls, slot, value, mode)
        if terms.modelled:
            world.model_levels[slot] = value
        return float(world.levels[slot] - before)
    before, world.reactions[index].rate = world.reactions[index].rate, value
    if terms.modelled:
        world.model_reactions[index].rate = value
    return float(value - before)
