"""A theory's rates of change and their derivatives, as straight-line code over registers.

The derivatives come from reverse-mode differentiation, with one sweep for each state. The sweeps
are laid out once, in compiled code, so that a search can afford a new program for each candidate.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.compiled import compiled, kernel
from abio_env.expressions.program import ADD, MULTIPLY, SUBTRACT

_CONSTANTS = np.array([0.0, 1.0, -1.0])


class Program(NamedTuple):
    """Registers hold the states, the parameters, the numbers, and then all that is computed."""

    states: int
    parameters: int
    numbers: Floats
    # Rows of (operation, left, right, result, place of its two partial derivatives). The first
    # `fixed` of them read no state, and so need running only when the parameters change.
    code: Integers
    fixed: int
    # Rows of (result, a, b, c), for result = a + b*c. The first `summing` of them give the rates.
    chain: Integers
    summing: int
    rates: Integers  # each state's register
    # The derivatives that are not zero, as rows of (state, variable, register). A variable is a
    # state or a parameter, by its register. The Jacobian's come first, by state, and then the
    # others, by parameter. State i's part of the Jacobian begins at rows[i].
    entries: Integers
    rows: Integers
    registers: int


def link(states: int, parameters: int, numbers: Floats, code: Integers, terms: Integers) -> Program:
    """A program from instructions and terms, which name registers.

    Each row of `code` is (operation, left, right), and fills the next register after the numbers.
    Each row of `terms` is (state, flux, weight): the state's rate gains flux * weight.
    """
    padded = np.concatenate((numbers, _CONSTANTS))
    return Program(
        states, parameters, padded, *_link(states, parameters, len(numbers), code, terms)
    )


@compiled
def _link(
    states: int, parameters: int, numbers: int, given: Integers, terms: Integers
) -> tuple[Integers, int, Integers, int, Integers, Integers, Integers, int]:
    variables = states + parameters
    zero = variables + numbers
    one, minus_one, first = zero + 1, zero + 2, zero + len(_CONSTANTS)
    free = first + len(given)  # the next register that is not taken

    # What a register depends on: 0 for numbers alone, 1 for parameters too, 2 for states too.
    varies = np.zeros(free, np.int64)
    varies[:variables] = 1
    varies[:states] = 2
    code = np.empty((len(given), 5), np.int64)
    for index in range(len(given)):
        row = code[index]
        row[0], row[3], row[4] = given[index, 0], first + index, free
        for side in (1, 2):
            row[side] = given[index, side] + (first - zero) * (given[index, side] >= zero)
        varies[first + index] = max(varies[row[1]], varies[row[2]])
        free += 2 * (row[0] > SUBTRACT)

    # The rows, how many are in use, the register of the first, and that of zero.
    chain = np.empty((2 * len(terms) + 2 * states * len(code), 4), np.int64)
    links = chain, np.zeros(1, np.int64), free, zero

    rates = np.full(states, zero)
    fluxes = np.empty(len(terms), np.int64)
    for index in range(len(terms)):
        state, flux, weight = terms[index, 0], terms[index, 1], terms[index, 2]
        fluxes[index] = flux + (first - zero) * (flux >= zero)
        rates[state] = _accumulate(links, rates[state], fluxes[index], weight)
    summing = links[1][0]

    adjoints = np.full((states, len(varies)), zero)
    for state in range(states):
        adjoint = adjoints[state]
        for index in range(len(terms)):
            if terms[index, 0] == state:
                flux = fluxes[index]
                adjoint[flux] = _accumulate(links, adjoint[flux], one, terms[index, 2])
        for index in range(len(code) - 1, -1, -1):
            if adjoint[first + index] == zero:
                continue
            row = code[index]
            for side in (1, 2):
                if row[0] == MULTIPLY:
                    partial = row[3 - side]
                elif row[0] <= SUBTRACT:
                    partial = one if row[0] == ADD or side == 1 else minus_one
                else:
                    partial = row[4] + side - 1
                operand, above = row[side], adjoint[first + index]
                if varies[operand]:
                    adjoint[operand] = _accumulate(links, adjoint[operand], above, partial)

    entries, rows = _entries(adjoints, variables, zero)
    ordered, fixed = _fixed_first(code, varies)
    length = links[1][0]
    return ordered, fixed, chain[:length], summing, rates, entries, rows, free + length


@kernel
def _accumulate(links: tuple[Integers, Integers, int, int], total: int, b: int, c: int) -> int:
    """The register of total + b*c, which takes a row of the chain unless it is trivial."""
    chain, length, base, zero = links
    if total == zero and zero + 1 in (b, c):
        return b + c - (zero + 1)
    row = chain[length[0]]
    row[0], row[1], row[2], row[3] = base + length[0], total, b, c
    length[0] += 1
    return int(row[0])


@compiled
def _entries(adjoints: Integers, variables: int, zero: int) -> tuple[Integers, Integers]:
    states, count = len(adjoints), 0
    entries, rows = np.empty((states * variables, 3), np.int64), np.zeros(states + 1, np.int64)
    for place in range(states * variables):
        outer, inner = divmod(place, states)
        state, variable = (outer, inner) if outer < states else (inner, outer)
        if adjoints[state, variable] != zero:
            row = entries[count]
            row[0], row[1], row[2] = state, variable, adjoints[state, variable]
            count += 1
        if outer < states:
            rows[state + 1] = count
    return entries[:count], rows


@compiled
def _fixed_first(code: Integers, varies: Integers) -> tuple[Integers, int]:
    """In order of depth, since instructions that do not wait for each other run faster."""
    depths = np.zeros(len(varies), np.int64)
    starts = np.zeros(2 * len(code) + 3, np.int64)
    keys = np.empty(len(code), np.int64)
    for index in range(len(code)):
        left, right, result = code[index, 1], code[index, 2], code[index, 3]
        depths[result] = 1 + max(depths[left], depths[right])
        keys[index] = depths[result] + len(code) * (varies[result] == 2)
        starts[keys[index] + 1] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    ordered, fixed = np.empty(code.shape, np.int64), starts[len(code) + 1]
    for index in range(len(code)):
        for column in range(code.shape[1]):
            ordered[starts[keys[index]], column] = code[index, column]
        starts[keys[index]] += 1
    return ordered, fixed
