"""A System's time derivatives, and their Jacobian."""

from abio_env.chemistry.solver.system import (
    BASAL,
    ENTRIES,
    FIRST,
    HILL,
    INDUCED,
    MODIFIER,
    SATURATION,
    SECOND,
    TALLY_SIZE,
    TARGET,
    UNIT,
    System,
    copy,
    modified_row,
    pair_row,
    power,
    reaction_count,
)
from abio_env.compiled import fused, kernel
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    as_integers,
    at,
    load,
    multiply_add,
    spread,
    store,
)
from abio_env.expressions import program as op

_NUDGE = 1.5e-8  # the square root of the machine's precision, for finite differences


@fused
def _modify(row: Pointer, x: float) -> float:
    return float((row[BASAL] + row[INDUCED] * x) / (row[UNIT] + row[SATURATION] * x))


@fused
def _execute(instruction: Pointer, registers: Pointer) -> float:
    """Plain arithmetic is most of any program, and takes less time than a call to `operate`."""
    operation = instruction[op.OPERATION]
    x: float = registers[instruction[op.LEFT]]
    y: float = registers[instruction[op.RIGHT]]
    if operation <= op.ADD:
        return x * y if operation == op.MULTIPLY else x + y
    if operation <= op.DIVIDE:
        return x - y if operation == op.SUBTRACT else x / y
    return op.operate(operation, x, y)


@kernel
def _interpret(code: Pointer, count: int, registers: Pointer, results: Pointer) -> None:
    for line in range(count):
        results[line] = _execute(as_integers(at(code, op.INSTRUCTION_SIZE * line)), registers)


@fused
def fill_registers(system: System) -> None:
    """Work out the other registers from the levels in the first ones."""
    value = system.registers
    if system.instructions:
        _interpret(system.table, system.instructions, value, at(value, system.results))
    for index in range(system.modified):
        numbers = modified_row(system, index)
        row = as_integers(numbers)
        factor = _modify(numbers, power(value[row[MODIFIER]], row[HILL]))
        value[row[TARGET]] = value[row[FIRST]] * value[row[SECOND]] * factor
    for index in range(system.pairs):
        row = pair_row(system, index)
        value[row[TARGET]] = value[row[FIRST]] * value[row[SECOND]]


@fused
def multiply(system: System, registers: Pointer, out: Pointer) -> None:
    """Write the sparse matrix times these registers to `out`."""
    for block in range(system.width // LANES):
        even = odd = spread(0.0)
        entry = block * system.depth
        end = entry + system.tallies[TALLY_SIZE * block + ENTRIES]
        while entry < end:
            first, second = registers[system.sources[entry]], registers[system.sources[entry + 1]]
            even = multiply_add(load(system.weights, LANES * entry), spread(first), even)
            odd = multiply_add(load(system.weights, LANES * entry + LANES), spread(second), odd)
            entry += 2
        store(out, LANES * block, even + odd)


@kernel
def derivatives(system: System, out: Pointer) -> None:
    """The rates of change at the levels in the registers."""
    fill_registers(system)
    multiply(system, system.registers, out)


@kernel
def fill_jacobian(system: System, jacobian: Pointer, work: Pointer) -> None:
    """Write the Jacobian at `now`, a column at a time. `work` holds two sets of registers."""
    count = system.results + (system.instructions if system.floor else reaction_count(system))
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
            # Differences of registers, not of their sums, so that conserved totals stay conserved.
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
    """Forward-mode derivatives of a generated world's other registers, from its levels'."""
    value = system.registers
    for index in range(system.modified):
        numbers = modified_row(system, index)
        row = as_integers(numbers)
        first, second, modifier, hill = row[FIRST], row[SECOND], row[MODIFIER], row[HILL]
        below = power(value[modifier], hill - 1) if hill > 1 else 1.0
        x = below * value[modifier]
        factor = _modify(numbers, x)
        rise = numbers[INDUCED] * numbers[UNIT] - numbers[BASAL] * numbers[SATURATION]
        gradient = hill * below * rise / (numbers[UNIT] + numbers[SATURATION] * x) ** 2
        tangent[row[TARGET]] = (
            tangent[first] * value[second] + value[first] * tangent[second]
        ) * factor + value[first] * value[second] * gradient * tangent[modifier]
    for index in range(system.pairs):
        row = pair_row(system, index)
        first, second = row[FIRST], row[SECOND]
        tangent[row[TARGET]] = tangent[first] * value[second] + value[first] * tangent[second]
