"""Nonlinear mechanisms for compiled drafters, made of the kernel's own rate laws.

The steady state's levels and flows are drawn first. A mechanism changes a step's law and keeps its
flow, and `balance` then adds the supplies and drains that keep each pool steady. So the resting
levels tell nothing of the wiring. A step takes one modifier: `saturate` or `control`.
"""

from abio_env.arrays import Record
from abio_env.chemistry.generator import regulate, set_flux
from abio_env.chemistry.network import INHIBITION, NOTHING, connect, mass_action_flux
from abio_env.compiled import kernel
from abio_env.tasks.world import World

PASSED_ON = 0.8  # of a balanced pool's outflow at most. The rest drains, so that no pool is a trap.


@kernel
def control(world: World, row: int, modifier: int, law: int, half: float, hill: int) -> None:
    """Put a step under a modifier. `half` is a multiple of the modifier's resting level."""
    reaction = world.reactions[row]
    flux = mass_action_flux(reaction, world.levels)
    regulate(reaction, modifier, law, half * world.levels[modifier])
    reaction.hill = hill
    set_flux(reaction, world.levels, flux)


@kernel
def saturate(world: World, row: int, headroom: float) -> None:
    """Give a step Michaelis and Menten's law, with a Vmax of `headroom` times its resting flux."""
    control(world, row, world.reactions[row].reactant, INHIBITION, headroom - 1.0, 1)


@kernel
def balance(world: World, species: int, row: int, turnover: float) -> None:
    """Fill two rows with the supply and the drain that rest a pool, given all that runs so far.

    The pool then turns over at least `turnover` times in a unit of time.
    """
    supply, drain = world.reactions[row], world.reactions[row + 1]
    supply.rate = drain.rate = 0.0
    inflow, outflow = flows(world, species)
    level = world.levels[species]
    total = max(inflow, outflow / PASSED_ON, turnover * level)
    # A difference this small is rounding, and would put a reaction that does nothing in a key.
    connect(supply, NOTHING, species, total - inflow if total > inflow * (1 + 1e-9) else 0.0)
    connect(drain, species, NOTHING, (total - outflow) / level)


@kernel
def flows(world: World, species: int) -> tuple[float, float]:
    """How fast the reactions raise a pool's level, and how fast they lower it."""
    inflow = outflow = 0.0
    for reaction in world.reactions:
        change = yield_of(reaction, species) if reaction.rate > 0.0 else 0.0
        if change > 0.0:
            inflow += change * mass_action_flux(reaction, world.levels)
        elif change < 0.0:
            outflow -= change * mass_action_flux(reaction, world.levels)
    return inflow, outflow


@kernel
def yield_of(reaction: Record, species: int) -> float:
    """The change in a level for one unit of a reaction's flux."""
    made = int(reaction["product"] == species) + int(reaction["co_product"] == species)
    used = int(reaction["reactant"] == species) + int(reaction["co_reactant"] == species)
    return float(made * reaction["gain"] - used)
