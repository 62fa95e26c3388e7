"""Which steps, under which laws, best explain an episode's readings."""

import numpy as np

from abio_baselines.inference.nonlinear.library import Library
from abio_baselines.inference.nonlinear.linearisation import Linearisation, linearise
from abio_baselines.inference.nonlinear.subsets import Regression, Subset
from abio_baselines.inference.reachability import reachability
from abio_baselines.inference.structure import Structure
from abio_env.arrays import Flags, Floats, Integers
from abio_env.chemistry.network import NO_PROGRAM, NOTHING
from abio_env.lab.view import View

MOST_MOLECULES = 16  # the library grows with the cube of their number

_STEP_COST = 2.0  # minus the log prior odds of a step, at a penalty of 1
_SHORTLIST, _FOR_EACH_MODIFIER = 100, 20  # entries with a modifier
_FEWEST_ROUNDS, _MOST_ROUNDS, _PERTURBATIONS = 2, 4, 9
_DROPPED = 0.85  # the share of a molecule's steps that a perturbation drops
_MAX_LOG_ODDS = 50.0
_LOOSE, _TIGHT = 0.5, 0.04  # pools a turn, by which the steps that are found may fail to balance
_LEEWAY = 1.5  # standard deviations, by which a level may be taken to differ from its reading
_FAINT = 0.008  # of a resting level: the fit is no more exact than this,
_MISFIT = 0.02  # and this share of a departure from rest, since the library has few halves


class NonlinearStructure(Structure):
    """A wholly secret `Structure` whose steps may be nonlinear. Its rates are those at rest.

    Each round linearises the episode about the present network, and looks for a better one by
    iterated local search (Lourenco, Martin and Stuetzle, 2003).
    """

    def __init__(
        self, view: View, turn_length: float, floors: Floats, random: np.random.Generator
    ) -> None:
        super().__init__(view, turn_length, NO_PROGRAM)
        self._library = Library(self._possible, self.scale)
        self._edges = np.flatnonzero(~self._library.is_step)  # the supplies and drains
        self._floors, self._random = floors / self.scale, random
        self._best = Subset(0.0, np.zeros(0, int), np.zeros(0))
        self._predicted: Floats = np.ones((0, len(self.scale)))
        self._route: tuple[int, int] | None = None
        self.odds = np.zeros_like(self.rates)  # their logarithms, by source and target

    def seek_route(self, source: int, product: int) -> None:
        """Search hardest between these two. Supplies are not sought, and drains are expected."""
        self._route = source, product
        self.penalties[NOTHING], self.penalties[:, NOTHING] = 1.0, -0.5

    def fit(self, rounds: int, sparse: bool) -> None:
        """Unless `sparse`, take one climb in each round, and ask for little balance."""
        for _ in range(rounds if self._views else 0):
            self._improve(thorough=sparse)

    def conclude(self) -> None:
        """Search until a round finds the same steps as the last."""
        self.fit(1, sparse=False)
        for done in range(1, _MOST_ROUNDS + 1):
            before = self.found()
            self.fit(1, sparse=True)
            if done >= _FEWEST_ROUNDS and (self.found() == before).all():
                return

    def found(self) -> Flags:
        return self.rates > 0

    def _improve(self, thorough: bool) -> None:
        library = self._library
        seen, levels, weights = self._data()
        linear, deviations, baseline = self._linearise(levels)
        columns, observed = self._columns(linear, deviations, weights), (seen - baseline) * weights
        costs = _STEP_COST * self.penalties[library.sources, library.targets] + library.law_costs
        entries = self._shortlist(Regression(columns, observed, costs), thorough)

        def regression(slack: float) -> Regression:
            balances = library.stoichiometry[entries] / slack
            padded = np.pad(observed, (0, len(self.scale)))
            return Regression(np.hstack([columns[entries], balances]), padded, costs[entries])

        loose = regression(np.inf if self._route else _LOOSE)
        tight = regression(_TIGHT) if thorough and not self._route else loose
        start = np.searchsorted(entries, self._best.chosen)
        optima = [tight.climb(start, np.zeros(len(entries), bool))]
        if thorough:
            self._perturb(optima, loose, tight, entries)
        best = max(optima, key=lambda subset: subset.score)
        self.odds = self._odds(entries, optima, best, tight.gains(best.chosen))

        self._best = best._replace(chosen=entries[best.chosen])
        flows = deviations[:, library.flux[self._best.chosen]] * best.coefficients
        predicted = baseline + linear.response(flows @ library.stoichiometry[self._best.chosen])
        self._predicted = predicted.reshape(levels.shape)
        self.rates[:] = 0.0
        np.add.at(self.rates.ravel(), library.ends[self._best.chosen], best.coefficients)

    def _shortlist(self, everything: Regression, thorough: bool) -> Integers:
        """The mass-action entries, the chosen ones, and the regulated ones that would gain most."""
        library, chosen = self._library, self._best.chosen
        listed = library.is_mass_action.copy()
        listed[chosen] = True

        def add_best(kept: Integers, among: Flags, count: int) -> None:
            entries = np.flatnonzero(among & ~listed)
            gains = everything.gains(kept)[:, entries].max(axis=0)
            listed[entries[np.argsort(-gains)[:count]]] = True

        add_best(chosen, ~listed, _SHORTLIST)
        # Regulation gains nothing while a false step from its modifier stands in for it.
        for molecule in range(len(self.scale) if thorough else 0):
            modified = library.modifiers == molecule
            driven = library.is_step & (modified | (library.sources == molecule))
            add_best(chosen[~driven[chosen]], modified, _FOR_EACH_MODIFIER)
        return np.flatnonzero(listed)

    def _perturb(
        self, optima: list[Subset], loose: Regression, tight: Regression, entries: Integers
    ) -> None:
        """Add the local optima found by barring one step, and dropping most of those around it.

        Each climb starts with little regard for balance, which few single moves would keep.
        """
        library, none = self._library, np.zeros(len(entries), bool)
        ends, is_step = library.ends[entries], library.is_step[entries]
        involved = np.array([library.sources, library.targets, library.modifiers])[:, entries]

        def climb(chosen: Integers, barred: Flags) -> None:
            optima.append(tight.climb(loose.climb(chosen, barred).chosen, barred))
            optima.append(tight.climb(optima[-1].chosen, none))

        climb(np.zeros(0, int), none)
        tried = np.zeros(self.rates.size, int)  # by pair of ends
        for _ in range(_PERTURBATIONS):
            chosen = max(optima, key=lambda subset: subset.score).chosen
            if not len(steps := chosen[is_step[chosen]]):
                return
            due = self._relevance(*involved[:2, steps]) - tried[ends[steps]]
            step = steps[(due + self._random.random(len(steps))).argmax()]
            barred, end = ends == ends[step], involved[tried[ends[step]] % 2, step]
            dropped = (involved == end).any(axis=0) & (self._random.random(len(none)) < _DROPPED)
            tried[ends[step]] += 1
            climb(chosen[~(barred | dropped)[chosen]], barred)

    def _relevance(self, sources: Integers, targets: Integers) -> Integers:
        """By step of a network, 2 if it is on a sought route, 1 if the source leads to it, or 0."""
        if self._route is None:
            return np.zeros(len(sources), int)
        leads, (source, product) = reachability(len(self.scale), sources, targets), self._route
        return np.asarray(leads[source, sources] * (1 + leads[targets, product]))

    def _odds(self, entries: Integers, optima: list[Subset], best: Subset, gains: Floats) -> Floats:
        """A step's odds are those of the best network that has it, to the best that has not."""
        ends = self._library.ends[entries]
        having, lacking = np.full((2, self.odds.size), -_MAX_LOG_ODDS)
        np.maximum.at(having, ends, gains[:, :-1].max(axis=0))
        for end, moves in zip(ends[best.chosen], gains, strict=False):
            lacking[end] = max(moves[-1], moves[:-1][ends != end].max(), -_MAX_LOG_ODDS)
        for subset in optima:
            has = np.bincount(ends[subset.chosen], minlength=self.odds.size) > 0
            score = subset.score - best.score
            having[has], lacking[~has] = having[has].clip(score), lacking[~has].clip(score)
        return np.reshape(having - lacking, self.odds.shape)

    def _data(self) -> tuple[Floats, Floats, Floats]:
        """The readings, a better guess at the levels by turn, and each reading's weight."""
        seen = np.array([view.readings for view in self._views]) / self.scale
        noise = np.array([view.noise for view in self._views])
        # A reading of 0 was below the floor, or of a molecule that cannot be read.
        censoring = np.where(seen == 0, self._floors / 2, 0.0)
        read = (seen > 0) | ((noise > 0) & (censoring > 0))
        seen = seen + censoring
        # The guess leans on the last fit, or else it would explain each reading by its own noise.
        levels = np.ones(seen.shape)
        levels[: len(self._predicted)] = self._predicted.clip(_FAINT)
        leeway = _LEEWAY * noise * seen + censoring
        levels = np.where(read, levels.clip(seen - leeway, seen + leeway), levels).clip(0.0)
        variances = (noise * levels) ** 2 + (_MISFIT * (levels - 1)) ** 2 + censoring**2 + _FAINT**2
        return seen.ravel(), levels, (read / np.sqrt(variances)).ravel()

    def _linearise(self, levels: Floats) -> tuple[Linearisation, Floats, Floats]:
        """The present network's linearisation, flux deviations, and predictions at zero rates."""
        library, (_, chosen, rates) = self._library, self._best
        # Supplies and drains balance the steps, so that the start is a steady state.
        surplus = rates.clip(0.0) @ library.stoichiometry[chosen]
        entries = np.append(chosen, self._edges)
        rates = np.append(rates, library.stoichiometry[self._edges] @ -surplus).clip(0.0)
        reactions = library.reactions(entries, rates / self._turn_length)

        doses = np.array(self._doses)[:, : len(self.scale)] / self.scale
        pulsed = np.isfinite(doses)
        starts = np.where(pulsed, doses, np.vstack([np.ones(len(self.scale)), levels[:-1]]))
        linear = linearise(starts, levels, pulsed, reactions, self.scale, self._turn_length)
        deviations = library.deviations(linear.nodes)
        flows = (1 + deviations[:, library.flux[entries]]) * rates
        inflows = flows @ library.stoichiometry[entries]
        return linear, deviations, linear.predicted - linear.response(inflows)

    def _columns(self, linear: Linearisation, deviations: Floats, weights: Floats) -> Floats:
        """The weighted readings' sensitivities to the rates, by entry and reading."""
        library = self._library
        sensitivities = np.ascontiguousarray(linear.sensitivities.T * weights, np.float32)
        responses = deviations.T.astype(np.float32) @ sensitivities  # by molecule, flux and reading
        # A supply is constant, and a drain has no gain, so NOTHING may index any molecule.
        columns: Floats = responses[library.targets, library.flux]
        columns *= library.gains[:, None].astype(np.float32)
        columns -= responses[library.sources, library.flux]
        return columns
