"""A world's equations in the form that is quickest to evaluate: slopes = matrix @ registers.

The registers are the levels, the number one, and whatever is not linear in them: a product of two
levels, a modified flux, a program's results. So a first-order step costs only its place in the
matrix. That is sparse, and stored as vectors of weights for each block of LANES species.
"""

from typing import NamedTuple

from abio_env.arrays import Floats, Records
from abio_env.chemistry.network import (
    ACTIVATION,
    INHIBITION,
    LINEAR,
    MASS_ACTION,
    NOTHING,
)
from abio_env.chemistry.program import (
    ADD,
    CONSTANTS,
    DIVIDE,
    FLOOR,
    HEADER,
    INSTRUCTIONS,
    MULTIPLY,
    REACTIONS,
    STATES,
    SUBTRACT,
    TERMS,
    operate,
    sections,
)
from abio_env.compiled import fused, kernel
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    aligned,
    as_integers,
    at,
    load,
    multiply_add,
    spread,
    store,
)

STAGES = 8  # vectors of working memory for a method
BLANKS = 5  # vectors of zeros that lie before them
_PAIR, _MODIFIED = 3, 9  # numbers that describe a reaction of each kind
_NUDGE = 1.5e-8  # the square root of the machine's precision, for finite differences


class System(NamedTuple):
    size: int  # of the state
    width: int  # the size in whole vectors, and the register that holds one
    registers: Pointer
    depth: int  # room for entries in each block of the matrix
    counts: Pointer  # of entries, by block
    sources: Pointer  # each entry's register
    weights: Pointer  # each entry's vector
    table: Pointer  # pairs and modified reactions, or instructions
    pairs: int
    modified: int
    instructions: int
    results: int  # the first register that the table fills
    floor: float  # an imported model's smallest level of interest; zero in a generated world
    now: Pointer  # the accepted state
    stages: Pointer  # the first holds the slopes at `now`
    rest: Pointer  # for the stiff method


@kernel
def padded(count: int) -> int:
    return (count + LANES - 1) & -LANES


@kernel
def layout(species: int, reactions: int, program: Floats) -> tuple[int, ...]:
    """The matrix's depth, and where each part of a System begins in the scratch array."""
    width = padded(species)
    registers, table, entries = reactions, (_PAIR + _MODIFIED) * reactions, reactions
    if len(program):
        registers = int(program[REACTIONS] + program[CONSTANTS] + program[INSTRUCTIONS])
        table, entries = 3 * int(program[INSTRUCTIONS]), int(program[TERMS])
    registers = padded(width + 1 + registers)
    blocks = width // LANES + 1  # the spare one takes the terms of NOTHING
    depth = entries + 2
    now = registers
    weights = now + (1 + BLANKS + STAGES) * width
    sources = weights + blocks * depth * LANES
    counts = sources + blocks * depth
    tables = counts + 2 * blocks
    rest = padded(tables + table)
    end = rest + (2 * width + 1) * width + 2 * registers
    return depth, now, weights, sources, counts, tables, rest, end + LANES


@fused
def build(levels: Floats, reactions: Records, program: Floats, scratch: Floats) -> System:
    """Lay a world out in the scratch array, with its levels as the state."""
    size = int(program[STATES]) if len(program) else len(levels)
    width = padded(size)
    depth, now, weights, sources, counts, table, rest, end = layout(size, len(reactions), program)
    if len(scratch) < end:
        raise ValueError("the scratch array was made for a smaller world")
    if len(program) and (len(levels) < size or len(reactions) < program[REACTIONS]):
        raise ValueError("the program belongs to a larger world")
    base = aligned(scratch.ctypes.data)
    results, instructions, floor = width + 1, 0, 0.0
    if len(program):
        results += int(program[REACTIONS] + program[CONSTANTS])
        instructions, floor = int(program[INSTRUCTIONS]), program[FLOOR]
    stages = at(base, now + (1 + BLANKS) * width)
    for place in range(-BLANKS * width, 0, LANES):
        store(stages, place, spread(0.0))
    head = (
        *(size, width, base, depth),
        *(as_integers(at(base, counts)), as_integers(at(base, sources))),
        *(at(base, weights), at(base, table)),
    )
    tail = (instructions, results, floor, at(base, now), stages, at(base, rest))
    system = System(*head, 0, 0, *tail)
    for block in range(width // LANES + 1):
        system.counts[2 * block] = 0
        system.counts[2 * block + 1] = -1
        system.sources[block * depth] = width
        store(system.weights, block * depth * LANES, spread(0.0))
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
    count = system.counts[2 * block] + (system.counts[2 * block + 1] != group)
    system.counts[2 * block] = count
    system.counts[2 * block + 1] = group
    entry = block * system.depth + count - 1
    system.sources[entry] = source
    system.weights[entry * LANES + species % LANES] += weight
    # The entry after the last is kept blank, both to start the next from and to pad an odd count.
    system.sources[entry + 1] = system.width
    store(system.weights, (entry + 1) * LANES, spread(0.0))


@fused
def _read_reactions(system: System, reactions: Records) -> tuple[int, int]:
    one = system.width
    table = as_integers(system.table)
    pairs = modified = 0
    for row in range(len(reactions)):
        reaction = reactions[row]
        rate = reaction["rate"]
        if rate == 0.0:
            continue
        reactant, co_reactant = reaction["reactant"], reaction["co_reactant"]
        first = one if reactant == NOTHING else reactant
        second = one if co_reactant == NOTHING else co_reactant
        source, law = system.results + row, reaction["law"]
        if law != MASS_ACTION:
            place, hill = _MODIFIED * modified, reaction["hill"] if law >= ACTIVATION else 1
            modified += 1
            table[place], table[place + 1], table[place + 2] = source, first, second
            table[place + 3], table[place + 4] = reaction["modifier"], hill
            constant = 1.0 if law == LINEAR else _power(reaction["half"], hill)
            system.table[place + 5] = constant if law == INHIBITION else 0.0
            system.table[place + 6] = 0.0 if law == INHIBITION else 1.0
            system.table[place + 7] = constant
            system.table[place + 8] = 0.0 if law == LINEAR else 1.0
        else:
            place = _MODIFIED * len(reactions) + _PAIR * pairs
            table[place], table[place + 1], table[place + 2] = source, first, second
            pairs += co_reactant != NOTHING
            source = first if co_reactant == NOTHING else source
        made = rate * reaction["gain"]
        _add_term(system, reactant, source, -rate, row)
        _add_term(system, reaction["product"], source, made, row)
        if co_reactant != NOTHING or reaction["co_product"] != NOTHING:
            _add_term(system, co_reactant, source, -rate, row)
            _add_term(system, reaction["co_product"], source, made, row)
    return pairs, modified


@kernel
def _read_program(system: System, reactions: Records, program: Floats) -> None:
    instructions, fluxes, terms, breaks = sections(program)
    multipliers = at(system.registers, system.width + 1)
    for row in range(terms - fluxes):
        multipliers[row] = reactions[row]["rate"]
    for place in range(HEADER, instructions):
        multipliers[terms - fluxes + place - HEADER] = program[place]
    for place in range(instructions, fluxes):
        as_integers(system.table)[place - instructions] = int(program[place])
    for place in range(terms, breaks, 3):
        source = int(program[place + 1])
        _add_term(system, int(program[place]), source, program[place + 2], source)


@fused
def copy(target: Pointer, source: Pointer, width: int) -> None:
    for block in range(0, width, LANES):
        store(target, block, load(source, block))


@fused
def _power(base: float, exponent: int) -> float:
    result = base * (base if exponent > 1 else 1.0)
    for _ in range(2, exponent):
        result *= base
    return result


@fused
def _modify(row: Pointer, x: float) -> float:
    """Every law is a ratio of two straight lines in x, the modifier's level to the Hill power."""
    return float((row[5] + row[6] * x) / (row[7] + row[8] * x))


@fused
def _execute(instruction: Pointer, registers: Pointer) -> float:
    """Plain arithmetic is most of any program, and takes less time than a call to `operate`."""
    operation = instruction[0]
    x: float = registers[instruction[1]]
    y: float = registers[instruction[2]]
    if operation <= ADD:
        return x * y if operation == MULTIPLY else x + y
    if operation <= DIVIDE:
        return x - y if operation == SUBTRACT else x / y
    return operate(operation, x, y)


@kernel
def _interpret(code: Pointer, count: int, registers: Pointer, results: Pointer) -> None:
    for line in range(count):
        results[line] = _execute(as_integers(at(code, 3 * line)), registers)


@fused
def fill_registers(system: System) -> None:
    """Work out the other registers from the levels in the first ones."""
    value, table = system.registers, as_integers(system.table)
    if system.instructions:
        _interpret(system.table, system.instructions, value, at(value, system.results))
    for place in range(0, _MODIFIED * system.modified, _MODIFIED):
        factor = _modify(at(system.table, place), _power(value[table[place + 3]], table[place + 4]))
        value[table[place]] = value[table[place + 1]] * value[table[place + 2]] * factor
    start = _MODIFIED * (system.depth - 2)
    for place in range(start, start + _PAIR * system.pairs, _PAIR):
        value[table[place]] = value[table[place + 1]] * value[table[place + 2]]


@fused
def multiply(system: System, registers: Pointer, out: Pointer) -> None:
    for block in range(system.width // LANES):
        even = odd = spread(0.0)
        entry = block * system.depth
        end = entry + system.counts[2 * block]
        while entry < end:
            first, second = registers[system.sources[entry]], registers[system.sources[entry + 1]]
            even = multiply_add(load(system.weights, LANES * entry), spread(first), even)
            odd = multiply_add(load(system.weights, LANES * entry + LANES), spread(second), odd)
            entry += 2
        store(out, LANES * block, even + odd)


@kernel
def slopes(system: System, out: Pointer) -> None:
    """The rates of change at the levels in the registers."""
    fill_registers(system)
    multiply(system, system.registers, out)


@kernel
def differentiate(system: System, jacobian: Pointer, work: Pointer) -> None:
    """Write the Jacobian at `now`, a column at a time. `work` holds two sets of registers."""
    count = system.results + (system.instructions if system.floor else system.depth - 2)
    value, tangent, before = system.registers, work, at(work, count)
    copy(value, system.now, system.width)
    fill_registers(system)
    for register in range(count):
        tangent[register] = 0.0
        before[register] = value[register]
    for species in range(system.size):
        tangent[species] = 1.0
        if system.floor == 0.0:
            _chain_rule(system, tangent)
        else:
            # Differences of registers, not of slopes, so that conserved totals stay conserved.
            level = value[species]
            value[species] += _NUDGE * max(abs(level), 1e3 * system.floor)
            fill_registers(system)
            per_level = 1.0 / (value[species] - level)
            for register in range(system.results, system.results + system.instructions):
                tangent[register] = (value[register] - before[register]) * per_level
            value[species] = level
        multiply(system, tangent, at(jacobian, species * system.width))
        tangent[species] = 0.0


@fused
def _chain_rule(system: System, tangent: Pointer) -> None:
    value, table = system.registers, as_integers(system.table)
    for place in range(0, _MODIFIED * system.modified, _MODIFIED):
        first, second, modifier = table[place + 1], table[place + 2], table[place + 3]
        row, hill = at(system.table, place), table[place + 4]
        below = _power(value[modifier], hill - 1) if hill > 1 else 1.0
        x = below * value[modifier]
        factor = _modify(row, x)
        slope = hill * below * (row[6] * row[7] - row[5] * row[8]) / (row[7] + row[8] * x) ** 2
        tangent[table[place]] = (
            tangent[first] * value[second] + value[first] * tangent[second]
        ) * factor + value[first] * value[second] * slope * tangent[modifier]
    start = _MODIFIED * (system.depth - 2)
    for place in range(start, start + _PAIR * system.pairs, _PAIR):
        first, second = table[place + 1], table[place + 2]
        tangent[table[place]] = tangent[first] * value[second] + value[first] * tangent[second]
