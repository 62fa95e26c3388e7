"""A world's equations in the form that is quickest to evaluate: dx/dt = matrix @ registers.

The registers are the levels, the number one, and whatever is not linear in them: a product of two
levels, a modified flux, a program's results. So a first-order step costs only its place in the
matrix. That is sparse, and stored as vectors of weights for each block of LANES species.
"""

from typing import NamedTuple

from abio_env.arrays import Floats, Record, Records
from abio_env.chemistry.laws import MASS_ACTION, law_numbers
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import fused, kernel
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    aligned,
    as_integers,
    at,
    load,
    spread,
    store,
)
from abio_env.expressions import program as op

STAGES = 8  # vectors of working memory for a method
BLANKS = 5  # vectors of zeros that lie before them

# A row of the table. For a pair of reactants, register TARGET gets FIRST times SECOND.
TARGET, FIRST, SECOND, PAIR_SIZE = range(4)
# A modified reaction has more. Its factor is (BASAL + INDUCED * x) / (UNIT + SATURATION * x),
# where x is register MODIFIER to the power HILL: the law's own form, multiplied by half ** hill.
MODIFIER, HILL, BASAL, INDUCED, UNIT, SATURATION, MODIFIED_SIZE = range(PAIR_SIZE, PAIR_SIZE + 7)
# A block's tally: how many entries it has, and the group of terms that the last one holds.
ENTRIES, GROUP, TALLY_SIZE = range(3)
_SPARE_ENTRIES = 2  # in each block, for the blanks after the last


class System(NamedTuple):
    size: int  # of the state
    width: int  # the size in whole vectors, and the register that holds one
    registers: Pointer
    depth: int  # room for entries in each block of the matrix
    tallies: Pointer  # one for each block
    sources: Pointer  # each entry's register
    weights: Pointer  # each entry's vector
    table: Pointer  # pairs and modified reactions, or instructions
    pairs: int
    modified: int
    instructions: int
    results: int  # the first register that the table fills
    floor: float  # an imported model's smallest level of interest; zero in a generated world
    now: Pointer  # the accepted state
    stages: Pointer  # the first holds the derivatives at `now`
    rest: Pointer  # for the stiff method


class ScratchLayout(NamedTuple):
    """The matrix's depth, and where each part of a System begins in the scratch array."""

    depth: int
    now: int
    weights: int
    sources: int
    tallies: int
    table: int
    rest: int
    end: int


@kernel
def layout(species: int, reactions: int, program: Floats) -> ScratchLayout:
    width = op.padded(species)
    registers, rows, entries = reactions, (PAIR_SIZE + MODIFIED_SIZE) * reactions, reactions
    if len(program):
        registers = int(program[op.REACTIONS] + program[op.CONSTANTS] + program[op.INSTRUCTIONS])
        rows, entries = op.INSTRUCTION_SIZE * int(program[op.INSTRUCTIONS]), int(program[op.TERMS])
    registers = op.padded(width + 1 + registers)
    blocks = width // LANES + 1  # the spare one takes the terms of NOTHING
    depth = entries + _SPARE_ENTRIES
    now = registers
    weights = now + (1 + BLANKS + STAGES) * width
    sources = weights + blocks * depth * LANES
    tallies = sources + blocks * depth
    table = tallies + TALLY_SIZE * blocks
    rest = op.padded(table + rows)
    end = rest + (2 * width + 1) * width + 2 * registers
    return ScratchLayout(depth, now, weights, sources, tallies, table, rest, end + LANES)


@fused
def reaction_count(system: System) -> int:
    """Of a generated world."""
    return system.depth - _SPARE_ENTRIES


@fused
def modified_row(system: System, index: int) -> Pointer:
    return at(system.table, MODIFIED_SIZE * index)


@fused
def pair_row(system: System, index: int) -> Pointer:
    return as_integers(at(modified_row(system, reaction_count(system)), PAIR_SIZE * index))


@fused
def build(levels: Floats, reactions: Records, program: Floats, scratch: Floats) -> System:
    """Lay a world out in the scratch array, with its levels as the state."""
    size = int(program[op.STATES]) if len(program) else len(levels)
    width, places = op.padded(size), layout(size, len(reactions), program)
    if len(scratch) < places.end:
        raise ValueError("the scratch array was made for a smaller world")
    if len(program) and (len(levels) < size or len(reactions) < program[op.REACTIONS]):
        raise ValueError("the program belongs to a larger world")
    base = aligned(scratch.ctypes.data)
    results, instructions, floor = width + 1, 0, 0.0
    if len(program):
        results += int(program[op.REACTIONS] + program[op.CONSTANTS])
        instructions, floor = int(program[op.INSTRUCTIONS]), program[op.FLOOR]
    stages = at(base, places.now + (1 + BLANKS) * width)
    for place in range(-BLANKS * width, 0, LANES):
        store(stages, place, spread(0.0))
    head = (
        *(size, width, base, places.depth),
        *(as_integers(at(base, places.tallies)), as_integers(at(base, places.sources))),
        *(at(base, places.weights), at(base, places.table)),
    )
    tail = (instructions, results, floor, at(base, places.now), stages, at(base, places.rest))
    system = System(*head, 0, 0, *tail)
    for block in range(width // LANES + 1):
        system.tallies[TALLY_SIZE * block + ENTRIES] = 0
        system.tallies[TALLY_SIZE * block + GROUP] = -1
        system.sources[block * system.depth] = width
        store(system.weights, block * system.depth * LANES, spread(0.0))
    store(base, max(width - LANES, 0), spread(0.0))
    for species in range(size):
        base[species] = levels[species]
    base[width] = 1.0
    pairs = modified = 0
    if len(program):
        _read_program(system, reactions, program)
    else:
        pairs, modified = _read_reactions(system, reactions)
    copy(system.now, base, width)
    return System(*head, pairs, modified, *tail)


@fused
def _add_term(system: System, species: int, source: int, weight: float, group: int) -> None:
    """Terms of one group share a source, and share an entry where they share a block.

    There are no branches here, since every world's wiring is new to the branch predictor.
    """
    block = (system.width if species == NOTHING else species) // LANES
    tally = TALLY_SIZE * block
    count = system.tallies[tally + ENTRIES] + (system.tallies[tally + GROUP] != group)
    system.tallies[tally + ENTRIES], system.tallies[tally + GROUP] = count, group
    entry = block * system.depth + count - 1
    system.sources[entry] = source
    system.weights[entry * LANES + species % LANES] += weight
    # The entry after the last is kept blank, both to start the next from and to pad an odd count.
    system.sources[entry + 1] = system.width
    store(system.weights, (entry + 1) * LANES, spread(0.0))


@fused
def _read_reactions(system: System, reactions: Records) -> tuple[int, int]:
    one = system.width
    pairs = modified = 0
    for row in range(len(reactions)):
        reaction = reactions[row]
        rate = reaction["rate"]
        if rate == 0.0:
            continue
        reactant, co_reactant = reaction["reactant"], reaction["co_reactant"]
        first = one if reactant == NOTHING else reactant
        second = one if co_reactant == NOTHING else co_reactant
        source = system.results + row
        if reaction["law"] != MASS_ACTION:
            entry = modified_row(system, modified)
            _write_product(as_integers(entry), source, first, second)
            _write_law(entry, reaction)
            modified += 1
        else:
            # Written for every reaction, and kept only for a pair, which saves a branch.
            _write_product(pair_row(system, pairs), source, first, second)
            pairs += co_reactant != NOTHING
            source = first if co_reactant == NOTHING else source
        made = rate * reaction["gain"]
        _add_term(system, reactant, source, -rate, row)
        _add_term(system, reaction["product"], source, made, row)
        if co_reactant != NOTHING or reaction["co_product"] != NOTHING:
            _add_term(system, co_reactant, source, -rate, row)
            _add_term(system, reaction["co_product"], source, made, row)
    return pairs, modified


@fused
def _write_product(row: Pointer, target: int, first: int, second: int) -> None:
    row[TARGET], row[FIRST], row[SECOND] = target, first, second


@fused
def _write_law(row: Pointer, reaction: Record) -> None:
    law = law_numbers(reaction["law"])
    hill = reaction["hill"] if law["cooperative"] else 1
    unit = power(reaction["half"], hill) if law["saturation"] else 1.0
    as_integers(row)[MODIFIER], as_integers(row)[HILL] = reaction["modifier"], hill
    row[BASAL], row[INDUCED] = law["basal"] * unit, law["induced"]
    row[UNIT], row[SATURATION] = unit, law["saturation"]


@kernel
def _read_program(system: System, reactions: Records, program: Floats) -> None:
    instructions, fluxes, terms, breaks = op.sections(program)
    multipliers = at(system.registers, system.width + 1)
    for row in range(terms - fluxes):
        multipliers[row] = reactions[row]["rate"]
    for place in range(op.HEADER, instructions):
        multipliers[terms - fluxes + place - op.HEADER] = program[place]
    for place in range(instructions, fluxes):
        as_integers(system.table)[place - instructions] = int(program[place])
    for place in range(terms, breaks, op.TERM_SIZE):
        state, source = int(program[place + op.STATE]), int(program[place + op.SOURCE])
        _add_term(system, state, source, program[place + op.WEIGHT], source)


@fused
def copy(target: Pointer, source: Pointer, width: int) -> None:
    for block in range(0, width, LANES):
        store(target, block, load(source, block))


@fused
def power(base: float, exponent: int) -> float:
    result = base * (base if exponent > 1 else 1.0)
    for _ in range(2, exponent):
        result *= base
    return result
