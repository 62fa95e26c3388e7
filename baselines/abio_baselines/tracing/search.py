"""Which steps, under which laws, best explain an episode's readings."""

import numpy as np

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
_ROUNDS, _KICKS = 3, 10
_HOPELESS = 50.0  # in merit
_LOOSE, _TIGHT = 0.5, 0.04  # pools a turn, by which the steps that are found may fail to balance
_LEEWAY = 1.5  # standard deviations, by which a level may be taken to differ from its reading
_FAINT = 0.008  # of a resting level: the fit is no more exact than this,
_MISFIT = 0.02  # and this share of a departure from rest, since the library has few halves


class BentStructure(Structure):
    """A `Structure` whose steps may be nonlinear, for generated worlds. Its rates are those at rest.

    Each round linearises the episode about the present wiring, and searches for a better one.
    """

    def __init__(
        self, view: View, turn_length: float, floors: Floats, random: np.random.Generator
    ) -> None:
        super().__init__(view, turn_length, NO_PROGRAM)
        self._library = Library(self._possible, self.scale, self._volumes)
        self._edges = np.flatnonzero(~self._library.is_step)  # the supplies and drains
        self._floors, self._random = floors / self.scale, random
        self._best = Peak(0.0, np.zeros(0, int), np.zeros(0))
        self._predicted = np.ones((0, len(self.scale)))
        self.odds = np.zeros_like(self.rates)  # their logarithms, by source and target
        self.balanced = True  # whether the supplies are to be found too

    def fit(self, rounds: int, sparse: bool) -> None:
        """Unless `sparse`, take one climb in each round, and ask for little balance."""
        for _ in range(rounds if self._views else 0):
            self._improve(_TIGHT if sparse else _LOOSE, _KICKS * sparse)

    def conclude(self) -> None:
        self.fit(1, sparse=False)
        self.fit(_ROUNDS, sparse=True)

    def found(self) -> Flags:
        return self.rates > 0

    def _improve(self, imbalance: float, kicks: int) -> None:
        library = self._library
        seen, levels, weights = self._evidence()
        course, surges, unexplained = self._course(levels)
        columns, wanted = self._columns(course, surges, weights), (seen - unexplained) * weights
        costs = _STEP_COST * self.penalties[library.sources, library.targets] + library.surprisals

        promise = Regression(columns, wanted, costs).gains(self._best.chosen)[:, :-1].max(axis=0)
        promise[library.is_plain] = -np.inf
        listed = library.is_plain.copy()
        listed[np.argsort(-promise)[:_SHORTLIST]] = listed[self._best.chosen] = True
        entries = np.flatnonzero(listed)
        loose, tight = (
            Regression(
                np.hstack([columns[entries], library.effects[entries] * self.balanced / slack]),
                np.pad(wanted, (0, len(self.scale))),
                costs[entries],
            )
            for slack in (_LOOSE, imbalance)
        )
        peaks = self._explore(loose, tight, entries, kicks)
        best = max(peaks, key=lambda peak: peak.merit)
        self._weigh(entries, peaks, best, tight.gains(best.chosen))

        self.dbg = best.merit - wanted @ wanted / 2
        self._best = best._replace(chosen=entries[best.chosen])
        flows = surges[:, library.flux[self._best.chosen]] * best.coefficients
        predicted = unexplained + course.rise(flows @ library.effects[self._best.chosen])
        self._predicted = predicted.reshape(levels.shape)
        self.rates[:] = 0.0
        np.add.at(self.rates.ravel(), library.ends[self._best.chosen], best.coefficients)

    def _explore(
        self, loose: Regression, tight: Regression, entries: Integers, kicks: int
    ) -> list[Peak]:
        """The peaks that are found by barring one step, and dropping some of those around it.

        Each climb starts with little regard for balance, which few single moves would keep.
        """

        def climb(chosen: Integers, barred: Flags) -> Peak:
            chosen = loose.climb(chosen, barred).chosen
            return tight.climb(chosen, np.zeros_like(barred))

        sources, targets = self._library.sources[entries], self._library.targets[entries]
        start, none = np.searchsorted(entries, self._best.chosen), np.zeros(len(entries), bool)
        peaks = [tight.climb(start, none)]
        if kicks:
            peaks.append(climb(start[:0], none))
        steps = peaks[0].chosen[self._library.is_step[entries[peaks[0].chosen]]]
        for step in self._random.permutation(np.tile(steps, 2))[:kicks]:
            chosen = max(peaks, key=lambda peak: peak.merit).chosen
            barred = (sources == sources[step]) & (targets == targets[step])
            end = self._random.choice([sources[step], targets[step]])
            near = ((sources == end) | (targets == end)) & (self._random.random(len(none)) < 0.7)
            peaks.append(climb(chosen[~(barred | near)[chosen]], barred))
        return peaks

    def _weigh(self, entries: Integers, peaks: list[Peak], best: Peak, gains: Floats) -> None:
        """A step's odds are those of the best wiring that has it, to the best that has not."""
        ends, everything = self._library.ends[entries], np.arange(self.odds.size)
        having, lacking = np.full((2, self.odds.size), -_HOPELESS)
        np.maximum.at(having, ends, gains[:, :-1].max(axis=0))
        for end, moves in zip(ends[best.chosen], gains, strict=False):
            lacking[end] = max(moves[-1], moves[:-1][ends != end].max(), -_HOPELESS)
        for peak in peaks:
            has, merit = np.isin(everything, ends[peak.chosen]), peak.merit - best.merit
            having[has], lacking[~has] = having[has].clip(merit), lacking[~has].clip(merit)
        self.odds = (having - lacking).reshape(self.odds.shape)

    def _evidence(self) -> tuple[Floats, Floats, Floats]:
        """The readings, a better guess at the levels by turn, and each reading's weight."""
        seen = np.array([view.readings for view in self._views]) / self.scale
        noise = np.array([view.noise for view in self._views])
        # A reading of 0 was below the floor, or of a molecule that cannot be read.
        vagueness = np.where(seen == 0, self._floors / 2, 0.0)
        read = (seen > 0) | ((noise > 0) & (vagueness > 0))
        seen = seen + vagueness
        # The guess leans on the last fit, or else it would explain each reading by its own noise.
        levels = np.ones(seen.shape)
        levels[: len(self._predicted)] = self._predicted.clip(_FAINT)
        leeway = _LEEWAY * noise * seen + vagueness
        levels = np.where(read, levels.clip(seen - leeway, seen + leeway), levels)
        variances = (noise * levels) ** 2 + (_MISFIT * (levels - 1)) ** 2 + vagueness**2 + _FAINT**2
        return seen.ravel(), levels, (read / np.sqrt(variances)).ravel()

    def _course(self, levels: Floats) -> tuple[Course, Floats, Floats]:
        """The course under the present wiring, the surges along it, and its readings without it."""
        library, (_, chosen, rates) = self._library, self._best
        # Supplies and drains make up whatever would rest the world.
        surplus = rates.clip(0.0) @ library.effects[chosen]
        entries = np.append(chosen, self._edges)
        rates = np.append(rates, library.effects[self._edges] @ -surplus).clip(0.0)
        found = library.reactions(entries, rates / self._turn_length)

        reactions = np.tile(np.append(self._known, found), (len(levels), 1))
        starts = np.vstack([np.ones(len(self.scale)), levels[:-1]])
        pulsed = np.zeros(starts.shape, bool)
        for turn, (verb, slot, value) in enumerate(self._experiments):
            if verb == Verb.INTERVENE and slot < len(self.scale):
                starts[turn, slot], pulsed[turn, slot] = value / self.scale[slot], True
            elif verb == Verb.INTERVENE:
                reactions["rate"][turn:, slot - len(self.scale)] = value
        course = linearise(starts, levels, pulsed, reactions, self.scale, self._turn_length)
        surges = library.surges(course.moments)
        inflows = ((1 + surges[:, library.flux[entries]]) * rates) @ library.effects[entries]
        return course, surges, course.predicted - course.rise(inflows)

    def _columns(self, course: Course, surges: Floats, weights: Floats) -> Floats:
        """By entry and reading, the weighted effect of a unit of its rate."""
        library = self._library
        responses = np.ascontiguousarray(course.responses.T * weights, np.float32)
        rises = surges.T.astype(np.float32) @ responses  # by molecule, flux and reading
        # A supply has no surge and a drain no gain, so NOTHING may index any molecule.
        made = rises[library.targets, library.flux] * library.gains[:, None].astype(np.float32)
        return np.asarray(made - rises[library.sources, library.flux])
