"""`theorize` on a published model, which must come to a rest."""

import functools
import re
from dataclasses import replace
from typing import Any

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import advance
from abio_env.expressions import equation_text
from abio_env.expressions import program as op
from abio_env.expressions.tokens import TheoryError
from abio_env.tasks.answers.theory import TheoryAnswer
from abio_env.tasks.imported.published import Published, cannot_pose
from abio_env.tasks.open_worlds.sampling import SAMPLE_TURNS, install, room_for
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import World, structural_name
from abio_env.theories.equations import MAX_POSITED

_SETTLING = (2e3, 1e6)  # turns in which to come to rest: a first try, and a second
_AT_REST = 1e-4  # the share of its level by which a molecule may move in a sample's life
_TRACE = 1e-4  # of its peak: a molecule that rests below this is unseen, since it has no scale
_ATTEMPTS = 5
_MULTIPLIER = re.compile(r"\bk\b")


def pose(generated: Plan, published: Published, samples: int | None) -> Plan:
    """The seen molecules are those that are present at rest."""
    if published.model.network.program[op.TIMED]:
        raise cannot_pose("its equations depend on time, so it has no rest")
    rest = _rest(published, published.ones)
    if rest is None:
        raise cannot_pose("it does not come to a rest")
    present = np.count_nonzero(rest > _TRACE * published.peaks)
    if present < 2 or published.molecules - present > MAX_POSITED:
        raise cannot_pose(
            f"only {present} of its {published.molecules} molecules outlast its start"
        )
    kind = type(generated.answer)
    assert issubclass(kind, TheoryAnswer)
    answer = kind(functools.partial(_truth_of, published), generated.sample_turns)
    # The model's reactions are secret here, and a plan with samples may have none to name.
    plan = published.plan(replace(generated, samples=0, modes={}), draft, grading=answer)
    lab: dict[str, Any] = {"samples": generated.samples, "modes": generated.modes}
    return replace(plan, reactions=0, program=room_for(published.molecules), **lab)


def draft(world: World, published: Published) -> None:
    world.key[0] = rng.integer(world.secret, 2**53)
    world.model_levels[:] = rest = _settled(published, int(world.key[0]))[1]
    try:
        install(world, _truth_of(published, world))
    except TheoryError as error:
        raise cannot_pose(f"as a theory, {error}") from None
    world.species_terms["unreadable"] = rest <= _TRACE * published.peaks


def _truth_of(published: Published, world: World) -> str:
    rates, rest = _settled(published, int(world.key[0]))
    names = [structural_name(index) for index in range(published.molecules)]
    reactions = [f"v{row + 1}" for row in range(published.reactions)]
    derivatives, fluxes, definitions = equation_text.write(
        published.model.network.program, names, reactions
    )
    lines = [f"{name}' = {formula}" for name, formula in derivatives.items()]
    for name, rate in zip(reactions, rates.tolist(), strict=True):
        lines.append(f"{name} := {_MULTIPLIER.sub(repr(rate), fluxes[name])}")
    lines += [f"{name} := {part}" for name, part in definitions.items()]
    lines += [f"{name} = {level!r}" for name, level in zip(names, rest.tolist(), strict=True)]
    return "\n".join(lines)


@functools.lru_cache(maxsize=64)
def _settled(published: Published, seed: int) -> tuple[Floats, Floats]:
    """A world's multipliers and its rest. Jitter is drawn again while it has none."""
    stream = rng.new_stream(seed)
    for _ in range(_ATTEMPTS):
        rates = published.jittered(stream)
        if (rest := _rest(published, rates)) is not None:
            return rates, rest
    rest = _rest(published, published.ones)
    assert rest is not None
    return published.ones, rest


def _rest(published: Published, rates: Floats) -> Floats | None:
    """The steady state that the model comes to with these multipliers, if it comes to one."""
    network, step = published.model.network, np.zeros(1)
    levels, reactions = network.levels[None].copy(), network.reactions[None].copy()
    reactions["rate"] = rates
    for turns in _SETTLING:
        if not advance(levels, reactions, network.program, turns * published.turn_length, step):
            break
        rest: Floats = levels[0].copy()
        advance(levels, reactions, network.program, SAMPLE_TURNS * published.turn_length, step)
        scale = np.abs(rest) + _TRACE * published.peaks
        if (np.abs(levels[0] - rest) <= _AT_REST * scale).all():
            return rest
    return None
