"""Grow a model by the likeliest moves, prune it, and when stuck, break off a part and regrow."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import LinAlgError

from abio_baselines.inference.theorist import shapes
from abio_baselines.inference.theorist.fitting import Bench, Fit, fit
from abio_baselines.inference.theorist.model import Factor, Link, Model, Term, pushing
from abio_baselines.inference.theorist.moves import Ranking, families
from abio_baselines.inference.theorist.notebook import Notebook

WORK = 7e9  # about ten seconds of one core, counted and not timed, so that runs repeat
_STAGES = ((0.6, 0.5), (0.1, 0.5))  # each a pull, and its share of the work
_RIVALS = 3  # moves of different families that are fitted in full before one is chosen
_MOVES_A_ROUND = 6
_PATIENCE = 10  # fresh starts in a row that find nothing better
_WEAK = 30.0  # a part whose removal seems to cost less chi-square than this is tried without


def fit_linear(notebook: Notebook) -> Model:
    """Every molecule pushes every other in proportion to its own level."""
    seen = range(len(notebook.names))
    terms = (
        Term((Factor(source),), tuple(Link(-0.5 * (to == source), ((to, 1.0),)) for to in seen))
        for source in seen
    )
    with np.errstate(all="ignore"):
        return fit(Bench(notebook), Model(len(seen), tuple(terms)), rounds=60).model


def find_model(notebook: Notebook, random: np.random.Generator, work: float = WORK) -> Model:
    """First with the course pulled towards the readings, which is forgiving, and then with less."""
    model = Model(len(notebook.names), ())
    with np.errstate(all="ignore"):
        for pull, share in _STAGES:
            model = _Search(Bench(notebook, pull=pull), random, share * work).run(model)
        return fit(Bench(notebook, steps=8), model, rounds=12).model


class _Search:
    def __init__(self, bench: Bench, random: np.random.Generator, work: float) -> None:
        self.bench, self.random, self.work = bench, random, work
        self.seen = len(bench.notebook.names)

    @property
    def spent(self) -> bool:
        return self.bench.work > self.work

    def run(self, start: Model) -> Model:
        best = self._grown(self._fit(self._decaying(start, set()), 10))
        failures = 0
        while not self.spent and failures < _PATIENCE:
            other = self._grown(self._fit(self._broken(best), 10))
            failures = 0 if other.cost < best.cost - 2 else failures + 1
            best = min(best, other, key=lambda each: each.cost)
        return best.model

    def _fit(self, model: Model, rounds: int, to_beat: float = np.inf) -> Fit:
        return fit(self.bench, model, rounds, to_beat)

    def _grown(self, current: Fit) -> Fit:
        while not self.spent and current.cost < np.inf:
            before = current.cost
            try:
                current = self._pruned(self._fit(self._extended(current).model, 6))
            except (LinAlgError, ValueError):  # its derivatives have left the finite numbers
                break
            if current.cost > before - 2:
                break
        return current

    def _extended(self, current: Fit) -> Fit:
        ranking, misses = Ranking(current, families(current)), 0
        for made in range(_MOVES_A_ROUND + _RIVALS):
            rivals = {move.family: (move, size) for move, size in reversed(ranking.best())}
            order = [each for each in ranking.best() if rivals[each[0].family][0] is each[0]]
            winner, best = None, current
            for move, size in order[: _RIVALS if made < 2 else 1]:
                ranking.drop(move)
                trial = self._fit(move.make(current.model, move.number, size), 5, best.cost)
                if trial.cost < best.cost:
                    winner, best = move, trial
            misses += winner is None
            if winner:
                current = best
                ranking.allow_for(winner)
            if misses > _RIVALS or not order or self.spent:
                break
        return current

    def _pruned(self, current: Fit) -> Fit:

        while not self.spent:
            for _, smaller in sorted(self._reductions(current), key=lambda each: each[0])[:4]:
                smaller = smaller.tidied(self.seen)
                if (
                    smaller.terms
                    and (trial := self._fit(smaller, 4, current.cost)).cost < current.cost
                ):
                    current = trial
                    break
            else:
                break
        return current

    def _reductions(self, current: Fit) -> Iterator[tuple[float, Model]]:
        """Models with one part less or plainer, each with the chi-square that it seems to lose."""
        model, layout = current.model, current.layout
        covariance = np.linalg.inv(current.curvature)
        wald = iter((current.vector**2 / covariance.diagonal())[layout.first_weight :])
        for place, term in enumerate(model.terms):
            for at in range(len(term.links)):
                if (loss := next(wald)) < _WEAK:
                    yield loss, model.changing(place, links=term.links[:at] + term.links[at + 1 :])
        # A factor's own numbers cannot make up for its removal, so they are left out of the refit.
        owners = np.append(layout.free.nonzero()[0], np.full(len(layout.link_terms), -1))
        flux, values = current.fluxes[:, layout.terms], current.table[0]
        plain = np.maximum(current.halfway[:, layout.sources], shapes.LEAST)
        drives = np.hstack([flux / values - flux, flux / values * plain - flux])
        columns = current.responses(np.tile(current.directions[:, layout.terms], 2), drives)
        overlaps = (current.jacobian.T @ columns).astype(float) / current.variance
        energies = (columns**2).sum(axis=0) / current.variance
        held = [
            (place, at) for place, term in enumerate(model.terms) for at in range(len(term.factors))
        ]
        for column, overlap in enumerate(overlaps.T):
            to_plain, row = divmod(column, len(held))
            (place, at), own = held[row], owners == row
            factors, shift = model.terms[place].factors, covariance @ overlap
            regained = shift[own] @ np.linalg.solve(covariance[own][:, own], shift[own])
            loss = energies[column] - overlap @ shift + regained
            applies = factors[at].shape != shapes.LINEAR if to_plain else len(factors) > 1
            if applies and loss < _WEAK:
                middle = (Factor(factors[at].source),) * to_plain
                yield (
                    loss,
                    model.changing(place, factors=(*factors[:at], *middle, *factors[at + 1 :])),
                )

    def _broken(self, best: Fit) -> Model:
        """The model without a posited molecule, or without a badly fitted molecule's laws."""
        model, seen = best.model, self.seen
        misfit = (best.residuals.reshape(-1, seen) ** 2).sum(axis=0) ** 2 + 1e-9
        if model.states > seen and self.random.random() < 0.3:
            gone = self.random.integers(seen, model.states)
            terms = (
                t._replace(factors=tuple(f for f in t.factors if f.source != gone))
                for t in model.terms
            )
            return self._decaying(Model(model.states, tuple(terms)), set())
        target = int(self.random.choice(seen, p=misfit / misfit.sum()))
        terms = (
            t._replace(links=tuple(link for link in t.links if target not in dict(link.targets)))
            for t in model.terms
        )
        return self._decaying(Model(model.states, tuple(terms)), {target})

    def _decaying(self, model: Model, states: set[int]) -> Model:
        """With a plain decay for these states, and for any seen one that has lost all its laws."""
        live = [term for term in model.terms if term.factors]
        moved = {target for term in live for link in term.links for target, _ in link.targets}
        bare = sorted(states | set(range(self.seen)) - moved)
        return model.adding(*(pushing(state, -0.5, Factor(state)) for state in bare)).tidied(
            self.seen
        )
