"""Forward sensitivities: the exact derivatives of the steps that the integrator took."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from abio_env.arrays import Floats, Integers, Records
from abio_env.compiled import always_compiled
from abio_env.compiled.lanes import TILE, tiles, vectors
from abio_env.theories.fitting import runge_kutta as rk
from abio_env.theories.fitting.integration import Inputs, Scratch
from abio_env.theories.fitting.interpreter import evaluate, load_parameters
from abio_env.theories.fitting.program import Program
from abio_env.theories.fitting.runge_kutta import STAGES, TABLEAUX

Reals = NDArray[Any]  # in single or double precision


class Forcing(NamedTuple):
    """Small changes to the equations, one for each column of a Jacobian.

    Push i adds weights[i] * signals[node, sources[i]] to the rate of states[i], in columns[i].
    The columns must not decrease.
    """

    columns: Integers
    states: Integers
    sources: Integers
    weights: Floats
    signals: Reals  # by node, source and lane


@always_compiled
def record(
    program: Program, values: Floats, nodes: Floats, wanted: Integers, registers: Floats, out: Reals
) -> None:
    """The wanted registers, by node and lane."""
    load_parameters(program, registers, values)
    held = vectors(registers)
    for node in range(len(nodes)):
        evaluate(program, registers, vectors(nodes[node]), True)
        row = vectors(out[node])
        for index in range(len(wanted)):
            row[index] = held[wanted[index]]


@always_compiled
def propagate(
    program: Program,
    inputs: Inputs,
    steps: Records,
    jacobians: Reals,
    forcing: Forcing,
    gains: Floats,
    changes: Reals,
    work: Reals,
    scratch: Scratch,
    out: Reals,
) -> None:
    """Fill `out`, by column, with the change in each level times its gain.

    `jacobians` begin with the program's entries at each node. `gains` are by interval, seen state
    and lane. `changes` are those at the start, by tile of columns, state, column and lane.
    """
    states, rows, entries = program.states, program.rows, program.entries
    columns, spans = forcing.columns, vectors(scratch.rows)
    node_changes, stages = tiles(work[STAGES]), tiles(work)
    for index in range(len(steps)):
        interval, method = steps[index].interval, steps[index].method
        first = index == 0 or steps[index - 1].interval != interval
        last = index == len(steps) - 1 or steps[index + 1].interval != interval
        keep, speed = vectors(inputs.keep[interval]), vectors(inputs.speed[interval])
        for state in range(states):
            spans[state] = speed[state] * steps[index].length
        if method == rk.IMPLICIT:
            for stage in range(1, STAGES):
                jacobian, matrix = (
                    vectors(jacobians[STAGES * index + stage]),
                    scratch.matrices[stage],
                )
                rk.factor(matrix, scratch.pattern, entries[: rows[states]], jacobian, spans)

        end = 0
        for tile in range(len(changes)):
            change, begin = tiles(changes[tile]), end
            while end < len(columns) and columns[end] < TILE * (tile + 1):
                end += 1
            if first:
                for state in range(states):
                    change[state] *= keep[state]
            for stage in range(STAGES):
                node = STAGES * index + stage
                jacobian, signals = vectors(jacobians[node]), vectors(forcing.signals[node])
                rates, by_column = tiles(work[stage]), vectors(work[stage])
                rk.combine(node_changes, change, stages, TABLEAUX[method, stage, :stage], states)
                for state in range(states):
                    total = 0.0 * node_changes[state]
                    for entry in range(rows[state], rows[state + 1]):
                        total += jacobian[entry] * node_changes[entries[entry, 1]]
                    rates[state] = total * spans[state]
                for push in range(begin, end):
                    state = forcing.states[push]
                    signal = forcing.weights[push] * signals[forcing.sources[push]]
                    by_column[TILE * (state - tile) + columns[push]] += signal * spans[state]
                if method == rk.IMPLICIT and stage:
                    rk.solve(scratch.matrices[stage], scratch.pattern, rates)
            rk.combine(change, change, stages, TABLEAUX[method, rk.SOLUTION], states)
            if last:
                by_column, gain = vectors(changes[tile]), vectors(gains[interval])
                for column in range(TILE):
                    row = vectors(out[TILE * tile + column, interval])
                    for state in range(gains.shape[1]):
                        row[state] = by_column[TILE * state + column] * gain[state]
