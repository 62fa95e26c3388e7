"""A theory as a world in the lab: its equations, its samples, and what an agent may spend."""

import functools
from typing import Any

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.expressions import program as op
from abio_env.tasks.answers.theory import FLOOR
from abio_env.tasks.world import LEVER_RANGE, World, structural_name
from abio_env.theories.equations import MAX_OPERATIONS, Equations
from abio_env.theories.notation import read_theory
from abio_env.theories.simulation import controlled

SAMPLE_TURNS = 12
_BUDGET = 20  # for each sample: to fetch it, and for about three doses and four Measures
_SPARE_TURNS = 4  # after the last sample, so that a theory with a slip in it can be sent again


def allowance(samples: int, turns: int) -> dict[str, Any]:
    """`turns` is what one sample takes, with its fetching."""
    return {"budget": _BUDGET * samples, "max_turns": samples * turns + _SPARE_TURNS}


def room_for(species: int) -> Floats:
    """A blank program that is as large as any theory's."""
    header = np.zeros(op.HEADER)
    header[op.STATES], header[op.REACTIONS] = species, 2 * species
    header[[op.CONSTANTS, op.INSTRUCTIONS, op.TERMS]] = MAX_OPERATIONS
    return np.pad(header, (0, op.sections(header)[-1] - op.HEADER))


def draw_rest(world: World, seen: int) -> None:
    """Draw the resting levels, which are shown, and the secret seed of all else."""
    scale = rng.log_uniform(world.stream, 1.0, 10.0)
    for species in range(seen):
        level = scale * rng.log_uniform(world.stream, 0.6, 1.7)
        world.model_levels[species] = float(f"{level:.2g}")
    world.key[0] = rng.integer(world.secret, 2**53)


def install(world: World, truth: str) -> None:
    """Make a theory the world's chemistry. `model_levels` must hold the slots' resting levels."""
    slots = int(world.rules["molecules"])
    rest, terms = world.model_levels[:slots], np.asarray(world.species_terms)
    program, start = _assembled(truth, tuple(rest.tolist()), bool(world.rules["controls"]))
    world.program[: len(program)] = program
    world.levels[: len(start)] = start
    terms["rest"] = world.levels
    terms["floor"][:slots] = (world.rules["detection_floor"] or FLOOR) * rest
    terms["cap"][:slots] = LEVER_RANGE * rest
    terms["essential"][rest.argmax()] = True  # so that there is something to examine


@functools.lru_cache(maxsize=32)  # the rollouts of a group share a world
def _assembled(truth: str, rest: tuple[float, ...], has_controls: bool) -> tuple[Floats, Floats]:
    """The program, and where its molecules start."""
    equations = Equations(read_theory(truth), {structural_name(i): x for i, x in enumerate(rest)})
    return controlled(equations, len(rest)) if has_controls else equations.program, equations.start
