"""Secret wiring between pools whose resting levels are drawn first, and so tell nothing of it."""

from abio_env.arrays import Integers, Record
from abio_env.chemistry import rng
from abio_env.chemistry.generator import set_flux
from abio_env.chemistry.network import NOTHING, connect
from abio_env.compiled import kernel
from abio_env.tasks.answers.picks import EDGE
from abio_env.tasks.world import World, disclose, offer_levers

FIRST_ORDER = (
    "Each is a constant supply of one molecule, or turns one molecule into another or drains it, "
    "at a rate proportional to its level."
)
TURN_LENGTH = 0.5  # short enough that a pulse shows in the next pool before it does in later ones


def describe_start(compartments: int) -> str:
    """The end of a question."""
    transport = " Some steps cross between compartments of unequal volume." * (compartments > 1)
    return f"{transport} The world starts at rest."


@kernel
def draw_pools(world: World, compartments: int) -> None:
    """Give every species a disclosed resting level and a lever, and make it a candidate."""
    count, stream = len(world.levels), world.stream
    scale = rng.log_uniform(stream, 0.5, 20.0)
    for home in range(1, compartments):
        world.volumes[home] = rng.log_uniform(stream, 0.7, 1.4)
    for species in range(count):
        home = world.compartments[species] = species * compartments // count
        world.levels[species] = scale * rng.log_uniform(stream, 0.7, 1.4) / world.volumes[home]
        world.species_terms[species].candidate = True
    disclose(world, count, 0)
    offer_levers(world, count, 0)


@kernel
def solve_rates(world: World, order: Integers, turnover: float) -> None:
    """Solve the rates of plain steps that all run forward in `order`, so that the world rests.

    On entry, each `rate` is a weight, by which a pool's outflow is shared out. A supply tops its
    pool up, so that each of its outlets has a rate of at least `turnover` times its weight.
    """
    for species in order:
        inflow = weights = 0.0
        for reaction in world.reactions:
            if reaction.product == species and reaction.reactant != NOTHING:
                inflow += reaction.rate
            elif reaction.reactant == species:
                weights += reaction.rate
        wanted = turnover * weights * amount(world, species)
        for reaction in world.reactions:
            if reaction.product == species and reaction.reactant == NOTHING:
                reaction.rate = max(0.0, wanted - inflow)
                inflow += reaction.rate
        for reaction in world.reactions:
            if reaction.reactant == species:
                reaction.rate *= inflow / weights
    for reaction in world.reactions:
        set_flow(world, reaction, reaction.rate)


@kernel
def lay_step(world: World, row: int, source: int, product: int, flux: float) -> None:
    """Make a row the step that carries this amount a unit of time, at the present levels."""
    connect(world.reactions[row], source, product, 0.0)
    set_flow(world, world.reactions[row], flux)


@kernel
def set_flow(world: World, reaction: Record, flow: float) -> None:
    """Set a step's rate, and its gain across compartments, to move this amount a unit of time."""
    source, target = reaction["reactant"], reaction["product"]
    volume = _volume(world, target if source == NOTHING else source)
    if target != NOTHING:
        reaction["gain"] = volume / _volume(world, target)
    set_flux(reaction, world.levels, flow / volume)


@kernel
def amount(world: World, species: int) -> float:
    return float(world.levels[species] * _volume(world, species))


@kernel
def has_step(world: World, source: int, target: int) -> bool:
    for reaction in world.reactions:
        plain = reaction.co_reactant == reaction.co_product == NOTHING
        if plain and reaction.reactant == source and reaction.product == target:
            return True
    return False


@kernel
def write_edge_key(world: World, first: int) -> None:
    """Make every reaction that runs, from this row on, the answer."""
    start = 0
    for reaction in world.reactions[first:]:
        if reaction.rate > 0.0:
            world.key[start], world.key[start + 1] = reaction.reactant, reaction.co_reactant
            world.key[start + 2], world.key[start + 3] = reaction.product, reaction.co_product
            start += EDGE


@kernel
def _volume(world: World, species: int) -> float:
    return float(world.volumes[world.compartments[species]])
