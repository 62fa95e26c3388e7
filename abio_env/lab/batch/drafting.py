"""From an episode's seed to its world: separate streams, the drafter, then the common dials."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from abio_env.arrays import Integers, Record, Records
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled, fused, kernel
from abio_env.compiled.dispatch import Kernel
from abio_env.compiled.memory import copy_into, prefetch
from abio_env.lab.view import has_public_role, role_group
from abio_env.tasks.world import World, Worlds, clear, terms_at, world_at

# Labels of a seed's children. Changing one changes every world.
WORLD, NAMES, NOISE, NEXT, TOPOLOGY, SECRET, HIDDEN, CHANCE, SHARES = range(1, 10)

Batch = Callable[[Worlds, Integers, tuple[Any, ...]], None]


@kernel
def world_number(episode: Record, rules: Record) -> np.uint64:
    """Which of `num_worlds` worlds an episode meets."""
    number: np.uint64 = episode.seed_low % np.uint64(rules.num_worlds)
    return number


@kernel
def world_key(episode: Record, rules: Record) -> rng.Key:
    if rules.num_worlds:
        return rng.child((world_number(episode, rules), np.uint64(0)), WORLD, rules.split)
    return rng.child((episode.seed_low, episode.seed_high), WORLD, rules.split)


@kernel
def prepare(world: World, key: rng.Key) -> None:
    """Empty a world and seed its random streams, before the task's drafter fills it in."""
    clear(world)
    rng.start(world.stream, key, TOPOLOGY, 0)
    rng.start(world.secret, key, SECRET, 0)


@kernel
def finish(world: World, key: rng.Key, groups: Records) -> None:
    """Hide molecules, apply the common dials, and mark the slots that the agent may name."""
    rules = world.rules
    _hide(world, rng.child(key, HIDDEN, 0)[0])
    _raise_floors(world)
    for index in range(rules.reactions):
        terms, reaction = world.reaction_terms[index], world.model_reactions[index]
        terms.modelled = terms.prior > 0.0
        ends = (reaction.reactant, reaction.co_reactant, reaction.product, reaction.co_product)
        # Python 3.14 makes a list of `(*ends, modifier)` here, which a kernel cannot.
        for species in ends + (reaction.modifier,):  # noqa: RUF005
            if terms.modelled and species != NOTHING:
                world.species_terms[species].modelled = True
    for slot in range(rules.molecules + rules.reactions):
        terms, is_reaction = terms_at(world, slot), slot >= rules.molecules
        kind = groups[int(is_reaction)]
        group = role_group(terms, groups) if terms.role else kind
        known = terms.modelled or terms.candidate or has_public_role(terms, groups)
        # `assays=["reactions"]` skips secret reactions, since a dial must not reveal them.
        listed = kind.assay and (known or terms.cap > 0.0)
        terms.assay = is_reaction and (terms.assay or listed or (terms.role and group.assay))
        terms.cap *= 0.0 if terms.unreadable else group.cap or kind.cap
        once = terms.irreversible or kind.irreversible or group.irreversible
        terms.irreversible = once and terms.cap > 0.0 and not rules.reversible
        readable = not is_reaction and not terms.unreadable
        terms.named = known or readable or terms.assay or terms.cap > 0.0


@kernel
def _hide(world: World, origin: np.uint64) -> None:
    """Apply the dial `observability`: leave only that share of the molecules readable."""
    # Each species has its own draw, so a lower observability only ever hides more of them.
    molecules = world.rules.molecules
    for _ in range(int((1.0 - world.rules.observability) * molecules + 0.5)):
        chosen, lowest = NOTHING, 1.0
        for species in range(molecules):
            terms = world.species_terms[species]
            if not (terms.essential or terms.unreadable):
                draw = rng.uniform_at(origin, species)
                if draw < lowest:
                    chosen, lowest = species, draw
        if chosen != NOTHING:
            world.species_terms[chosen].unreadable = True


@kernel
def _raise_floors(world: World) -> None:
    """Apply the dial `detection_floor`: raise each molecule's limit of detection."""
    # A floor follows the disclosed level where there is one, so that it leaks no true level.
    for species in range(world.rules.molecules):
        terms, start = world.species_terms[species], world.model_levels[species]
        floor = world.rules.detection_floor * (start or world.levels[species])
        terms.floor = max(terms.floor, floor)


@fused
def copy_world(source: World, target: World) -> None:
    copy_into(target.levels, source.levels)
    copy_into(target.reactions, source.reactions)
    copy_into(target.model_levels, source.model_levels)
    copy_into(target.model_reactions, source.model_reactions)
    copy_into(target.species_terms, source.species_terms)
    copy_into(target.reaction_terms, source.reaction_terms)
    copy_into(target.compartments, source.compartments)
    copy_into(target.volumes, source.volumes)
    copy_into(target.key, source.key)
    copy_into(target.facts, source.facts)
    if source.rules.drafts_program:
        copy_into(target.program, source.program)


@fused
def prefetch_world(world: World) -> None:
    """Prefetch into the cache the arrays that a turn reads."""
    prefetch(world.levels)
    prefetch(world.model_levels)
    prefetch(world.reactions)
    prefetch(world.model_reactions)
    prefetch(world.species_terms)


@functools.cache
def batched(draft: Callable[..., None]) -> Batch:
    """A function that drafts each of many rows. It is compiled if `draft` is."""
    if not hasattr(draft, "py_func"):
        return functools.partial(_draft_in_python, draft)

    def draft_rows(worlds: Worlds, rows: Integers, arguments: tuple[Any, ...]) -> None:
        for row in rows:
            draft(world_at(worlds, row), *arguments)

    # The cache keeps only so many versions under one name.
    draft_rows.__qualname__ = f"{draft.__module__}.{draft.__qualname__}_rows"
    # A drafter under Numba's own decorator may allocate only if its caller may.
    return (kernel if isinstance(draft, Kernel) else compiled)(draft_rows)


def _draft_in_python(
    draft: Callable[..., None], worlds: Worlds, rows: Integers, arguments: tuple[Any, ...]
) -> None:
    for row in rows:
        draft(python_world(worlds, row), *arguments)


def python_world(worlds: Worlds, row: int) -> World:
    """One world for plain Python, whose records have attributes as in compiled code."""
    arrays: list[Any] = [part.view(np.recarray) if part.dtype.names else part for part in worlds]
    world: World = world_at.py_func(Worlds(*arrays), row)  # type: ignore[attr-defined]
    return world
