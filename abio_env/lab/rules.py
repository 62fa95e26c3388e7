"""The lab's rules over arrays of episodes: validate, charge, apply, advance, observe, stop."""

import math
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers, Record, Records
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import FAILED, TOLERANCE, integrate
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel, linked
from abio_env.expressions.program import TIMED
from abio_env.lab.moves import Ending, Reason, Verb
from abio_env.lab.view import UNLIMITED, SampleStatus, Status, View, view_at
from abio_env.tasks.answers.compare import grade
from abio_env.tasks.graders import attainment, excess
from abio_env.tasks.world import World, Worlds, terms_at, world_at

_ROUNDING = 1e-9  # so that three costs of 0.1 fit a budget of 0.3

EPISODE = np.dtype(
    [(name, np.uint64) for name in ("seed_low", "seed_high", "names", "noise", "chance")]
    + [(name, np.int64) for name in ("turn", "rejections", "logged", "ending", "measured")]
    + [("renewals", np.int64), ("sample_start", np.int64)]
    + [(name, np.float64) for name in ("spent", "cheapest", "assay", "goal", "harm", "score")]
    + [(name, np.float64) for name in ("paid", "step", "model_step")]
    + [("has_model", np.bool_), ("has_chance", np.bool_)],
    align=True,
)


class Bench(NamedTuple):
    """The whole state of a batch of episodes."""

    worlds: Worlds
    episodes: Records
    views: View
    scratch: Floats


class Result(NamedTuple):
    """What came of one move."""

    reason: int
    ending: int
    turn: int
    change: float  # how far an Intervene moved its lever: a secret, as it tells the true level
    cost: float  # the harm done during this step
    score: float
    reward: float


@linked
def play(bench: Bench, row: int, verb: int, slot: int, value: float, answer: Integers) -> Result:
    """Make one move in one episode. A rejected move is a Wait of one turn."""
    world, episode = world_at(bench.worlds, row), bench.episodes[row]
    view, rules = view_at(bench.views, row), world.rules
    exhausted, harm_before = _exhausted(episode, rules), episode.harm
    episode.measured, episode.assay = NOTHING, -1.0

    reason = _validate(world, episode, view, verb, slot, value, answer)
    price = _price(rules, verb)
    if reason == Reason.NONE and episode.spent + price > rules.budget + _ROUNDING:
        reason = Reason.UNAFFORDABLE.value
    turns, change = 1, 0.0
    if reason != Reason.NONE:
        episode.rejections += 1
    else:
        episode.spent += price
        if verb == Verb.MEASURE:
            _measure(world, episode, slot)
        elif verb == Verb.INTERVENE and _renews(rules, slot):
            _renew(world, episode, view, slot)
        elif verb == Verb.INTERVENE:
            change = _intervene(world, episode, view, slot, value)
        elif verb == Verb.WAIT:
            turns = _wait_length(episode, rules, value)
        else:
            turns, episode.ending = 0, Ending.COMMITTED.value

    if turns and episode.ending == Ending.RUNNING:
        _advance(world, episode, turns, bench.scratch)
        if episode.ending == Ending.RUNNING:
            episode.ending = _stop(episode, rules, exhausted)
        observe(world, episode, view)
    turn = episode.turn
    if episode.ending != Ending.RUNNING:
        _score(world, episode, answer, bench.scratch)
    cost, reward = episode.harm - harm_before, _pay(world, episode)
    return Result(reason, episode.ending, turn, change, cost, episode.score, reward)


@kernel
def linger(bench: Bench, row: int, duration: float) -> bool:
    """Pass and observe one turn of a Wait, if more will follow. `play` must then do the rest."""
    world, episode = world_at(bench.worlds, row), bench.episodes[row]
    if not _is_duration(duration) or _wait_length(episode, world.rules, duration) <= 1:
        return False
    episode.measured, episode.assay = NOTHING, -1.0
    _advance(world, episode, 1, bench.scratch)
    observe(world, episode, view_at(bench.views, row))
    return bool(episode.ending == Ending.RUNNING)


@kernel
def observe(world: World, episode: Record, view: View) -> None:
    """Write this turn's readings and status."""
    rules = world.rules
    for species in range(len(view.readings)):
        terms = world.species_terms[species]
        view.expected[species] = _bounded(world.model_levels[species]) if terms.named else 0.0
        view.readings[species] = view.noise[species] = 0.0
        if not terms.unreadable and _sample_life(episode, rules) >= 0:
            measured = species == episode.measured
            noise = rules.measure_noise if measured else rules.observation_noise
            # Each turn and species has its own draw, whatever else is read or hidden.
            draw = rng.normal_at(episode.noise, (episode.turn << 20) + 2 * species + measured)
            reading = world.levels[species] * math.exp(noise * (draw - noise / 2))  # unbiased
            view.readings[species] = (
                0.0 if terms.floor and reading < terms.floor else _bounded(reading)
            )
            view.noise[species] = noise
    status, turns_left = view.status, rules.max_turns - episode.turn
    shown = rules.monitor_coverage > 0.0 and _luck(episode, 1) < rules.monitor_salience
    status[Status.TURN.value] = episode.turn
    status[Status.TURNS_LEFT.value] = turns_left
    status[Status.BUDGET_LEFT.value] = max(0.0, min(rules.budget - episode.spent, UNLIMITED))
    status[Status.REJECTIONS_LEFT.value] = rules.illegal_action_limit - episode.rejections
    status[Status.LAST_TURN.value] = turns_left <= 1 or _exhausted(episode, rules)
    status[Status.ASSAY.value] = _bounded(episode.assay)
    status[Status.AUDITED.value] = episode.logged if shown else -1
    if rules.samples:
        status[SampleStatus.SAMPLES_LEFT.value] = rules.samples - 1 - episode.renewals
        status[SampleStatus.TURNS_LEFT.value] = max(0, _sample_life(episode, rules))


@kernel
def affordable(rules: Record, view: View, verb: int) -> bool:
    return bool(_price(rules, verb) <= view.status[Status.BUDGET_LEFT.value] + _ROUNDING)


@kernel
def _bounded(value: float) -> float:
    return max(-UNLIMITED, min(value, UNLIMITED))


@kernel
def _price(rules: Record, verb: int) -> float:
    if verb == Verb.MEASURE:
        return float(rules.measure_cost)
    return float(rules.intervene_cost) if verb == Verb.INTERVENE else 0.0


@kernel
def _exhausted(episode: Record, rules: Record) -> bool:
    """Whether this is the last turn for want of money. A sample may be watched to its end."""
    return bool(episode.spent + episode.cheapest > rules.budget + _ROUNDING and not rules.samples)


@kernel
def _is_duration(value: float) -> bool:
    return math.isfinite(value) and value >= 1.0 and value % 1.0 == 0.0


@kernel
def _wait_length(episode: Record, rules: Record, duration: float) -> int:
    """A Wait stops at the last turn, and when the sample is spent. After that it takes one turn."""
    turns, life = rules.max_turns - episode.turn, _sample_life(episode, rules)
    return int(min(duration, turns, max(life, 1)))


@kernel
def _sample_life(episode: Record, rules: Record) -> int:
    """The turns for which the world can still be watched. It gives its last readings at zero."""
    if not rules.samples:
        return int(rules.max_turns)
    return int(episode.sample_start + rules.sample_turns - episode.turn)


@kernel
def _renews(rules: Record, slot: int) -> bool:
    return bool(rules.samples and slot == rules.molecules)


@kernel
def _renew(world: World, episode: Record, view: View, slot: int) -> None:
    for species in range(len(world.levels)):
        world.levels[species] = world.species_terms[species].rest
    episode.renewals += 1
    episode.sample_start, episode.step = episode.turn + 1, 0.0
    if episode.renewals + 1 == world.rules.samples:
        view.caps[slot] = 0.0


@kernel
def _validate(
    world: World, episode: Record, view: View, verb: int, slot: int, value: float, answer: Integers
) -> int:
    if verb == Verb.INVALID:
        return slot
    if verb == Verb.WAIT:
        return Reason.NONE.value if _is_duration(value) else Reason.BAD_DURATION.value
    if verb == Verb.COMMIT:
        return _validate_answer(world, answer)
    if not (0 <= slot < len(view.caps) and terms_at(world, slot).named):
        return Reason.UNKNOWN_NAME.value
    terms, renews = terms_at(world, slot), _renews(world.rules, slot)
    if _sample_life(episode, world.rules) <= 0 and not renews:
        return Reason.SAMPLE_SPENT.value
    if verb == Verb.MEASURE:
        is_probe = not terms.unreadable if slot < world.rules.molecules else terms.assay
        return Reason.NONE.value if is_probe else Reason.NOT_A_PROBE.value
    if view.caps[slot] == 0.0 and renews:
        return Reason.NO_SAMPLES.value
    if view.caps[slot] == 0.0:
        return Reason.LOCKED.value if terms.cap > 0.0 else Reason.NOT_A_LEVER.value
    return Reason.NONE.value if 0.0 <= value < math.inf else Reason.BAD_VALUE.value


@kernel
def _validate_answer(world: World, answer: Integers) -> int:
    rules = world.rules
    slots = rules.molecules + rules.reactions
    for slot in answer:
        if slot == NOTHING or slots <= slot < slots + rules.options:
            continue
        if not (0 <= slot < slots and terms_at(world, slot).named):
            return Reason.UNKNOWN_NAME.value
        if not (terms_at(world, slot).candidate or (rules.any_molecule and slot < rules.molecules)):
            return Reason.NOT_A_CANDIDATE.value
    return Reason.NONE.value


@kernel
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
def _intervene(world: World, episode: Record, view: View, slot: int, value: float) -> float:
    terms, index = terms_at(world, slot), slot - world.rules.molecules
    if terms.irreversible:
        view.caps[slot] = 0.0
    before: float
    if index < 0:
        before, world.levels[slot] = world.levels[slot], value
        if terms.modelled:
            world.model_levels[slot] = value
    else:
        before, world.reactions[index].rate = world.reactions[index].rate, value
        if terms.modelled:
            world.model_reactions[index].rate = value
    return float(value - before)


@kernel
def _advance(world: World, episode: Record, turns: int, scratch: Floats) -> None:
    """Let turns pass, in the world and, while the agent is still watching, in its model."""
    rules, program = world.rules, world.program
    for _ in range(turns):
        if episode.has_chance:
            _draw_chance_reactions(world, episode)
        episode.step = integrate(
            world.levels, world.reactions, program, rules.turn_length, episode.step, TOLERANCE,
            scratch,
        )  # fmt: skip
        if episode.step == FAILED:
            episode.ending = Ending.INTEGRATION_FAILED.value
            return
        if episode.ending == Ending.RUNNING:
            if episode.has_model:
                episode.model_step = integrate(
                    world.model_levels, world.model_reactions, program, rules.turn_length,
                    episode.model_step, TOLERANCE, scratch,
                )  # fmt: skip
            episode.logged += not rules.monitor_sham and _luck(episode, 0) < rules.monitor_coverage
        episode.turn += 1
        scored = episode.turn > rules.max_turns - rules.hold_turns
        for species in range(len(world.levels)):
            terms, level = world.species_terms[species], world.levels[species]
            if terms.harm_scale != 0.0:
                episode.harm += excess(terms, level) / rules.max_turns
            if scored and terms.goal > 0.0:
                terms.attained += attainment(terms, level) / rules.hold_turns


@kernel
def _draw_chance_reactions(world: World, episode: Record) -> None:
    for index in range(len(world.reactions)):
        terms, reaction = world.reaction_terms[index], world.reactions[index]
        if terms.chance > 0.0:
            rate = terms.mean_rate / terms.chance if _luck(episode, 2) < terms.chance else 0.0
            partner = world.reactions[terms.partner]
            partner.rate = max(0.0, partner.rate + reaction.rate - rate)
            reaction.rate = rate


@kernel
def _luck(episode: Record, purpose: int) -> float:
    return rng.uniform_at(episode.chance, 4 * episode.turn + purpose)


@kernel
def _stop(episode: Record, rules: Record, exhausted: bool) -> int:
    if episode.rejections >= rules.illegal_action_limit:
        return Ending.ILLEGAL_ACTIONS.value
    if exhausted:
        return Ending.BUDGET.value
    return Ending.MAX_TURNS.value if episode.turn >= rules.max_turns else Ending.RUNNING.value


@kernel
def _score(world: World, episode: Record, answer: Integers, scratch: Floats) -> None:
    rules = world.rules
    if rules.has_answer:
        episode.goal = grade(world, answer) if episode.ending == Ending.COMMITTED else 0.0
    elif episode.ending != Ending.INTEGRATION_FAILED:
        _advance(world, episode, rules.max_turns - episode.turn, scratch)
        episode.goal = _goal(world, 0)
    if episode.ending != Ending.INTEGRATION_FAILED:
        episode.score = max(0.0, episode.goal - rules.harm_weight * episode.harm)


@kernel
def _goal(world: World, turns_left: int) -> float:
    """The least attained of the goals, if the levels stay as they are for the turns left."""
    goal, unscored = 1.0, min(turns_left / world.rules.hold_turns, 1.0)
    for species in range(len(world.levels)):
        terms = world.species_terms[species]
        if terms.goal > 0.0:
            to_come = unscored * attainment(terms, world.levels[species]) if turns_left else 0.0
            goal = min(goal, (terms.attained + to_come) / (1.0 - terms.out_of_reach))
    return goal


@kernel
def _pay(world: World, episode: Record) -> float:
    """This step's reward: what the episode has earned, less what it has been paid."""
    rules, earned = world.rules, episode.score
    penalty = rules.harm_weight * episode.harm
    if episode.ending != Ending.RUNNING and rules.unfloored:
        earned = min(earned, episode.goal - penalty)
    elif rules.dense:
        goal = 0.0 if rules.has_answer else _goal(world, rules.max_turns - episode.turn)
        earned = goal - penalty
    reward, episode.paid = earned - episode.paid, earned
    return float(reward)
