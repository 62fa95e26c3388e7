"""Up to LANES experiments and their readings, against which one program after another is run."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.compiled import always_compiled
from abio_env.compiled.lanes import LANES, TILE, summed, vectors, where
from abio_env.compiled.lanes.elementary import exp, log
from abio_env.theories.fitting.integration import STEP, Inputs, Scratch, Trajectory, integrate
from abio_env.theories.fitting.program import Program
from abio_env.theories.fitting.runge_kutta import STAGES
from abio_env.theories.fitting.sensitivities import Forcing, Reals, propagate, record
from abio_env.theories.protocol import Schedule

_CACHE_LINE = 64  # bytes: a vector that lies across two takes twice as long to load


class Series(NamedTuple):
    """One experiment. Arrays are by interval, and then by seen state."""

    lengths: Floats
    schedule: Schedule
    readings: Floats  # as each interval ends: NaN if there is none, and 0 if under the floor
    noise: Floats  # relative


class Settings(NamedTuple):
    """How a batch is integrated and scored."""

    tolerance: float = 1e-4
    steps: int = 2000  # at most, besides one for each interval
    slack: float = 0.0  # relative error that is added to each reading's, in quadrature
    tails: float = 16.0  # the degrees of freedom of the errors' Student distribution
    # The share of the way to each reading by which a level is moved. Such nudging keeps an error
    # in one part of a theory from spoiling the fit of the others, and so removes local minima.
    nudge: float = 0.0
    precision: type[np.floating[Any]] = np.float64  # of the sensitivities


class Batch:
    """`floors` has one for each state that a program may have. The seen states come first.

    Each method reuses its memory, and works from the last `run`. `work` adds up their cost, in
    vector operations.
    """

    def __init__(self, series: Sequence[Series], floors: Floats, settings: Settings) -> None:
        self.floors, self.settings, self.work = floors, settings, 0.0
        self._jacobians: Reals | None = None
        self._memory: dict[str, Reals] = {}
        self._views: dict[tuple[str, tuple[int, ...]], Reals] = {}
        intervals, self.seen = max(len(each.lengths) for each in series), series[0].noise.shape[1]

        def side_by_side(parts: Sequence[Any], blank: float, states: int = self.seen) -> Floats:
            array = np.full((intervals, states, LANES), blank)
            for lane, part in enumerate(parts):
                array[: len(part), : part.shape[1], lane] = part
            return array

        readings = side_by_side([each.readings for each in series], np.nan)
        noise = np.hypot(side_by_side([each.noise for each in series], np.nan), settings.slack)
        floor, read = floors[: self.seen, None], ~np.isnan(readings)
        above = np.where(readings > 0, readings / floor, 1.0)
        self.weights = np.where(read, 1 / noise, 0.0)
        self._targets = np.where(above > 1, np.log(above), above - 1)
        self._least = np.where(readings > 0, -np.inf, 0.0)  # of a residual
        self.residuals, self._gains = np.zeros((2, *readings.shape))

        states = len(floors)
        doses = side_by_side([each.schedule.doses for each in series], np.nan, states)
        free = side_by_side([~each.schedule.held for each in series], 1.0, states)
        lengths = side_by_side([each.lengths[:, None] for each in series], 0.0, 1)
        feed = side_by_side([each.schedule.feed for each in series], 0.0, states)
        pull, add = np.zeros((2, *doses.shape))
        pull[1:, : self.seen] = settings.nudge * (readings[:-1] > 0) * free[:-1, : self.seen]
        add[1:, : self.seen] = pull[1:, : self.seen] * np.nan_to_num(readings[:-1])
        keep, add = np.where(np.isnan(doses), [1 - pull, add], [0 * pull, doses])
        self._inputs = Inputs(keep, add, free * lengths, feed * lengths)
        self._steps = np.zeros(intervals + settings.steps, STEP)

    def run(self, program: Program, values: Floats, start: Floats) -> float:
        """Fill `levels`, `steps`, `nodes` and `residuals`, and return the loss, or infinity."""
        self._program, self._values, states = program, values, program.states
        self._scratch = Scratch(
            self._array("registers", program.registers),
            self._array("rows", STAGES + 5, states),
            self._array("jacobian", states * states),
            self._array("matrices", STAGES, states, states),
            np.empty((states, states + 2), np.int64),
        )
        self.levels = self._array("levels", len(self.weights), states)
        nodes = self._array("nodes", STAGES * len(self._steps), states)
        out, tolerance = Trajectory(self.levels, self._steps, nodes), self.settings.tolerance
        count = integrate(
            program, values, start, self.floors, tolerance, self._inputs, out, self._scratch
        )
        self.work += 20 * STAGES * (count or len(self._steps)) * (len(program.code) + states)
        self.steps, self.nodes, self._jacobians = self._steps[:count], nodes[: STAGES * count], None
        readings = self._targets, self._least, self.weights
        outputs = self.residuals, self._gains
        loss = _score(self.levels, self.floors, readings, self.settings.tails, *outputs)
        return loss if count and math.isfinite(loss) else math.inf

    def signals(self, registers: Integers, name: str = "signals") -> Reals:
        """What these registers held, by node and lane."""
        program, precision = self._program, self.settings.precision
        out = self._array(name, len(self.nodes), len(registers), dtype=precision)
        record(program, self._values, self.nodes, registers, self._scratch.registers, out)
        self.work += len(out) * (15 * len(program.code) + 5 * len(program.chain))
        return out

    def jacobian(self, scales: Floats, starts: int = 0) -> Reals:
        """The derivatives of the residuals, by parameter, each times its scale.

        The last `starts` parameters are the starts of the last states.
        """
        program = self._program
        sources = np.arange(program.rows[-1], len(program.entries))
        states, columns = program.entries[sources, 0], program.entries[sources, 1] - program.states
        forcing = Forcing(columns, states, sources, scales[columns], self._linearised())
        return self.respond(forcing, len(scales), scales[len(scales) - starts :], "sensitivities")

    def respond(
        self,
        forcing: Forcing,
        columns: int,
        starts: Sequence[float] | Floats = (),
        name: str = "responses",
    ) -> Reals:
        """The change in the residuals, by column. The last columns may move the last `starts`."""
        program, precision, count = self._program, self.settings.precision, -(-columns // TILE)
        changes = self._array("changes", count, program.states, TILE, dtype=precision)
        changes[:] = 0.0
        for back, size in enumerate(reversed(starts), 1):
            changes[(columns - back) // TILE, -back, (columns - back) % TILE] = size
        work = self._array("work", STAGES + 1, program.states, TILE, dtype=precision)
        out = self._array(name, TILE * count, *self.weights.shape[:2], dtype=precision)
        arrays = forcing, self._gains, changes, work, self._scratch, out
        propagate(program, self._inputs, self.steps, self._linearised(), *arrays)
        self.work += len(self.nodes) * columns * (program.rows[-1] + 6 * program.states)
        return out[:columns].reshape(columns, self.residuals.size)

    def _linearised(self) -> Reals:
        if self._jacobians is None:
            self._jacobians = self.signals(self._program.entries[:, 2].copy(), "jacobians")
        return self._jacobians

    def _array(self, name: str, *shape: int, dtype: Any = np.float64) -> Reals:
        """Of vectors. Fresh memory would cost more in page faults than a run does."""
        if (view := self._views.get((name, shape))) is None:
            size = math.prod(shape) * LANES
            if len(self._memory.get(name, ())) <= size:
                memory = np.empty(2 * size + _CACHE_LINE, dtype)
                self._memory[name] = memory[-memory.ctypes.data % _CACHE_LINE // memory.itemsize :]
                self._views.clear()
            view = self._views[name, shape] = self._memory[name][:size].reshape(*shape, LANES)
        return view


def batches(series: Sequence[Series], floors: Floats, settings: Settings) -> list[Batch]:
    return [
        Batch(series[first : first + LANES], floors, settings)
        for first in range(0, len(series), LANES)
    ]


@always_compiled
def _score(
    levels: Floats,
    floors: Floats,
    readings: tuple[Floats, Floats, Floats],
    tails: float,
    residuals: Floats,
    gains: Floats,
) -> float:
    """Student's loss on the logarithms of levels, which go on as straight lines under the floor.

    The residuals and their derivatives are weighted as for reweighted least squares.
    """
    targets, least, weights = vectors(readings[0]), vectors(readings[1]), vectors(readings[2])
    seen, total = residuals.shape[1], 0.0 * weights[0]
    for interval in range(len(levels)):
        for state in range(seen):
            cell, above = interval * seen + state, vectors(levels[interval])[state] / floors[state]
            clamped = where(above > 1.0, above, 1.0)
            miss = (where(above > 1.0, log(clamped), above - 1.0) - targets[cell]) * weights[cell]
            allowed = miss < least[cell]
            miss = where(allowed, 0.0, miss)
            loss = log(1.0 + miss * miss / tails)
            trust = exp(-0.5 * loss)
            total += loss
            vectors(residuals)[cell] = miss * trust
            vectors(gains)[cell] = where(
                allowed, 0.0, trust * weights[cell] / clamped / floors[state]
            )
    return 0.5 * tails * float(summed(total))
