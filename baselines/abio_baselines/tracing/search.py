"""Which steps, under which laws, best explain an episode's readings."""

import numpy as np
from scipy.special import softmax

from abio_baselines.structure import Structure
from abio_baselines.tracing.course import Course, linearise
from abio_baselines.tracing.library import Library
from abio_baselines.tracing.subsets import Peak, Regression
from abio_env.arrays import Flags, Floats, Integers
from abio_env.chemistry.network import NO_PROGRAM, NOTHING
from abio_env.lab.moves import Verb
from abio_env.lab.view import View

MOST_MOLECULES = 16  # the library grows with the cube of their number

_STEP_COST = 2.0  # minus the log prior odds of a step, at a penalty of 1
_SHORTLIST = 150  # entries with a modifier
_ROUNDS, _KICKS = 4, 10
_LOOSE, _TIGHT = 0.5, 0.04  # pools a turn, by which the steps that are found may fail to balance
_FAINT = 0.012  # of a resting level: the fit is no more exact than this,
_MISFIT = 0.03  # and this share of a departure from rest, since the library has few halves


class BentStructure(Structure):
    """A `Structure` whose steps may be nonlinear, for generated worlds. Its rates are those at rest.

    Each round linearises the episode about the present wiring, and searches for a better one.
    """

    def __init__(
        self, view: View, turn_length: float, floors: Floats, random: np.random.Generator
    ) -> None:
        super().__init__(view, turn_length, NO_PROGRAM)
        self._library = Library(self._possible, self.scale, self._volumes)
        self._supplies = np.flatnonzero(self._library.sources == NOTHING)
        self._floors, self._random = floors / self.scale, random
        self._best = Peak(0.0, np.zeros(0, int), np.zeros(0))
        self._predicted = np.ones((0, len(self.scale)))
        self.chances = np.zeros_like(self.rates)

    def fit(self, rounds: int, sparse: bool) -> None:
        """Unless `sparse`, take one climb in each round, and ask for little balance."""
        for imbalance in np.geomspace(_LOOSE, _TIGHT if sparse else _LOOSE, rounds):
            if self._views:
                self._improve(imbalance, _KICKS * sparse)

    def conclude(self) -> None:
        self.fit(1, sparse=False)
        self.fit(_ROUNDS, sparse=True)

    def found(self) -> Flags:
        return self.chances > 0.5

    def _improve(self, imbalance: float, kicks: int) -> None:
        library = self._library
        seen, levels, weights = self._evidence()
        course, unexplained = self._course(levels)
        surges = library.surges(course.moments)
        columns = np.hstack(
            [self._columns(course, surges, weights), library.effects / imbalance], dtype=np.float32
        )
        wanted = np.pad((seen - unexplained) * weights, (0, len(self.scale)))
        costs = _STEP_COST * self.penalties[library.sources, library.targets] + library.surprisals

        promise = Regression(columns, wanted, costs).promise(self._best.chosen)
        promise[library.is_plain] = -np.inf
        listed = library.is_plain.copy()
        listed[np.argsort(-promise)[:_SHORTLIST]] = listed[self._best.chosen] = True
        entries = np.flatnonzero(listed)
        regression = Regression(columns[entries].astype(float), wanted, costs[entries])
        peaks = self._explore(regression, entries, kicks)

        self._best = max(peaks, key=lambda peak: peak.merit)
        predicted = unexplained + course.rise(self._inflows(surges))
        self._predicted = predicted.reshape(levels.shape)
        self.rates[:] = self.chances[:] = 0.0
        for peak, share in zip(peaks, softmax([peak.merit for peak in peaks]), strict=True):
            ends = library.sources[peak.chosen], library.targets[peak.chosen]
            np.add.at(self.rates, ends, share * peak.coefficients)
            self.chances[ends] += share

    def _explore(self, regression: Regression, entries: Integers, kicks: int) -> list[Peak]:
        """The peaks that are found by barring one step, and dropping some of those around it."""
        sources, targets = self._library.sources[entries], self._library.targets[entries]
        start = np.searchsorted(entries, self._best.chosen)
        peaks = [regression.climb(start, np.zeros(len(entries), bool))]
        for _ in range(kicks if len(peaks[0].chosen) else 0):
            chosen = max(peaks, key=lambda peak: peak.merit).chosen
            if not len(
                steps := chosen[(sources[chosen] != NOTHING) & (targets[chosen] != NOTHING)]
            ):
                break
            step = self._random.choice(steps)
            barred = (sources == sources[step]) & (targets == targets[step])
            end = self._random.choice([sources[step], targets[step]])
            near = np.isin(chosen, steps) & ((sources == end) | (targets == end))[chosen]
            dropped = barred[chosen] | (near & (self._random.random(len(chosen)) < 0.5))
            peaks.append(regression.climb(chosen[~dropped], barred))
        distinct = {frozenset(peak.chosen.tolist()): peak for peak in peaks}
        return [peak._replace(chosen=entries[peak.chosen]) for peak in distinct.values()]

    def _evidence(self) -> tuple[Floats, Floats, Floats]:
        """The readings, a better guess at the levels by turn, and each reading's weight."""
        seen = np.array([view.readings for view in self._views]) / self.scale
        noise = np.array([view.noise for view in self._views])
        # A reading of 0 was below the floor, or of a molecule that cannot be read.
        vagueness = np.where(seen == 0, self._floors / 2, 0.0)
        read = (seen > 0) | ((noise > 0) & (vagueness > 0))
        seen = seen + vagueness
        levels, known = np.where(read, seen, 1.0), len(self._predicted)
        predicted = self._predicted.clip(_FAINT, None)
        levels[:known] = np.where(read[:known], (seen[:known] + predicted) / 2, predicted)
        variances = (noise * levels) ** 2 + (_MISFIT * (levels - 1)) ** 2 + vagueness**2 + _FAINT**2
        return seen.ravel(), levels, (read / np.sqrt(variances)).ravel()

    def _course(self, levels: Floats) -> tuple[Course, Floats]:
        """The course under the present wiring, and its readings less that wiring's own flows."""
        library, (_, chosen, rates) = self._library, self._best
        # Supplies are whatever would rest the world. A surplus is taken off afterwards.
        rates = rates.clip(0.0) * (library.sources[chosen] != NOTHING)
        surplus = rates @ library.effects[chosen]
        supplied = (-surplus).clip(0.0) @ library.effects[self._supplies].T
        entries, rates = np.append(chosen, self._supplies), np.append(rates, supplied)
        found = library.reactions(entries, rates / self._turn_length)

        reactions = np.tile(np.append(self._known, found), (len(levels), 1))
        starts = np.vstack([np.ones(len(self.scale)), levels[:-1]])
        pulsed = np.zeros(starts.shape, bool)
        for turn, (verb, slot, value) in enumerate(self._experiments):
            if verb == Verb.INTERVENE and slot < len(self.scale):
                starts[turn, slot], pulsed[turn, slot] = value / self.scale[slot], True
            elif verb == Verb.INTERVENE:
                reactions["rate"][turn:, slot - len(self.scale)] = value
        course = linearise(starts, pulsed, reactions, self.scale, self._turn_length)
        inflows = self._inflows(library.surges(course.moments)) + rates @ library.effects[entries]
        return course, course.predicted - course.rise(inflows)

    def _inflows(self, surges: Floats) -> Floats:
        """By moment and molecule, what the present wiring brings beyond its resting flows."""
        _, chosen, rates = self._best
        flows = surges[:, self._library.flux[chosen]] * rates.clip(0.0)
        return np.asarray(flows @ self._library.effects[chosen])

    def _columns(self, course: Course, surges: Floats, weights: Floats) -> Floats:
        """By entry and reading, the weighted effect of a unit of its rate."""
        library = self._library
        responses = np.ascontiguousarray(course.responses.T * weights, np.float32)
        rises = surges.T.astype(np.float32) @ responses  # by molecule, flux and reading
        # A supply has no surge and a drain no gain, so NOTHING may index any molecule.
        made = rises[library.targets, library.flux] * library.gains[:, None].astype(np.float32)
        return np.asarray(made - rises[library.sources, library.flux])
