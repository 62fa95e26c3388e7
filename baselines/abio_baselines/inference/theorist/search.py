"""Iterated local search for the most probable structure.

It goes through stages, in which the nudging and the extra noise are taken away. In each, revisions
that a screen suggests lead to a local optimum, and leaps lead out of it.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from abio_baselines.inference.theorist.editor import NoMoveError
from abio_baselines.inference.theorist.laws import Law
from abio_baselines.inference.theorist.model import Model, Step, molecules_of, regulations, turnover
from abio_baselines.inference.theorist.moves import Moves
from abio_baselines.inference.theorist.priors import Prior
from abio_baselines.inference.theorist.scoring import Candidate, Scorer
from abio_baselines.inference.theorist.screening import Screen
from abio_env.arrays import Floats
from abio_env.theories.fitting.batch import Series, Settings

SECOND = 2.5e9  # the work that takes about a CPU second


class _Stage(NamedTuple):
    settings: Settings
    patience: int  # leaps in a row, for each molecule, that may gain nothing
    share: float  # of the work that is left
    misfit: float  # the search goes back to this stage if its best model's misfit is over this


_STAGES = (
    _Stage(Settings(2e-2, 60, 0.15, 100.0, 0.5, np.float32), 0, 0.2, 4.0),
    _Stage(Settings(2e-2, 60, 0.06, 30.0, 0.5, np.float32), 10, 0.4, 1.1),
    _Stage(Settings(1e-2, 60, 0.02, 20.0, 0.2, np.float32), 5, 0.5, 0.0),
    _Stage(Settings(5e-3, 60, 0.005, 16.0, 0.0, np.float32), 5, 1.0, 0.0),
)
_TWEAKS = 4  # small changes that are tried before a leap, and after one that comes near
_NEAR = 40.0  # in score
_DARING = 0.2  # the typical cost of a ban that is tried, as a share of the loss
_UPSET = 0.2  # the share of leaps that begin with a random change, and not with a ban
_RELAY = 0.35  # the share of bans that posit a molecule
_REVISIONS = 3  # that are fitted, of one screen
_RETRY = 0.3  # the chance of trying a change again, for each time that it has failed
_TEMPERATURE = 5.0  # the typical fall in score that is accepted
_LEAST_WORK = 2 * SECOND  # since a wrong model may explain few data
_RIVALS = 8


class Search:
    """Keeps its best model from one set of data to the next. `rivals` are the best, in order."""

    def __init__(
        self, rest: Floats, floor: float, prior: Prior, random: np.random.Generator
    ) -> None:
        self.rest, self.floor, self.prior, self._random = rest, floor, prior, random
        self.blank: Model = {}
        for molecule in range(len(rest)):
            self.blank |= turnover(molecule, 0.4)
        self.rivals: list[Candidate] = []

    def improve(self, series: Sequence[Series], effort: float, rough: bool = False) -> float:
        """Search until the data are explained or the effort is spent, and return what was spent.

        A `rough` search leaves out the last stages, which on few data only add wrong detail.
        """
        stages = [_STAGES[0], _STAGES[1]._replace(share=1, misfit=0)] if rough else _STAGES
        self._scorers = [
            Scorer(series, self.rest, self.floor, self.prior, stage.settings) for stage in stages
        ]
        self._failures: Counter[Hashable] = Counter()
        self._found: dict[Hashable, Candidate] = {}
        self._scorer, total = self._scorers[-1], effort * SECOND
        best = self._fit(self.rivals[0].model if self.rivals else self.blank)
        # The robust loss is a little under half a chi-square, whose deviation this allows once.
        explained = 0.96 + math.sqrt(2 / self._scorer.readings.sum())
        while self._work < total:
            before, misfit = best, self._misfit(best) if best else math.inf
            found, first = best, next(i for i, each in enumerate(stages) if misfit >= each.misfit)
            for stage, scorer in zip(stages[first:], self._scorers[first:], strict=True):
                self._scorer = scorer
                self._limit = self._work + stage.share * (total - self._work)
                if found := (found and self._fit(found.model)) or self._fit(self.blank):
                    found = self._climb(found, stage.patience)
            best = max(self._found.values(), key=_score, default=None)
            settled = best and before and best.score < before.score + 3 and misfit < explained
            if settled and self._work > min(total / 4, _LEAST_WORK):
                break
        self.rivals = sorted(self._found.values(), key=_score, reverse=True)[:_RIVALS]
        return self._work / SECOND

    @property
    def _work(self) -> float:
        return sum(scorer.work for scorer in self._scorers)

    def _misfit(self, candidate: Candidate) -> float:
        """The loss, over what the noise alone would give."""
        return float(2 * candidate.estimate.loss / self._scorer.readings.sum())

    def _fit(self, model: Model, rival: Candidate | None = None) -> Candidate | None:
        """In the last stage, it remembers the best model of each wiring, whatever its laws."""
        candidate = self._scorer.fit(model, rival)
        if candidate and self._scorer is self._scorers[-1]:
            key = frozenset(part[:2] for part in _parts(candidate.model))
            if key not in self._found or candidate.score > self._found[key].score:
                self._found[key] = candidate
        return candidate

    def _climb(self, current: Candidate, patience: int) -> Candidate:
        best = current = self._descend(current, molecules_of(current.model))
        idle = 0
        while idle < patience * len(molecules_of(best.model)) and self._work < self._limit:
            current = self._polish(current, _TWEAKS)
            with contextlib.suppress(NoMoveError):
                rival = self._leap(current)
                if rival.score > current.score - self._random.exponential(_TEMPERATURE):
                    best, current = max(best, current, key=_score), rival
            idle = 0 if current.score > best.score + 3 else idle + 1
            best = max(best, current, key=_score)
            current = best if current.score < best.score - 5 * _TEMPERATURE else current
        return best

    def _leap(self, start: Candidate) -> Candidate:
        """A bold change, and then whatever revisions it calls for."""
        molecule = _suspect(start, self._random)
        if self._random.random() < _UPSET:
            current = self._try(start, self._moves(start).upset(molecule), None) or start
        else:
            current = self._ban(start, molecule)
        if current is start:
            raise NoMoveError
        changed = _changed(start.model, current.model)
        current = self._settle(current, start.model)
        if {*molecules_of(current.model)} - {*molecules_of(start.model)}:  # find it other targets
            current = self._descend(current, {*range(len(self.rest))} - changed)
        current = self._descend(current, changed)
        if current.score > start.score - _NEAR:
            current = self._polish(current, _TWEAKS, _changed(start.model, current.model))
        return current

    def _ban(self, current: Candidate, molecule: int) -> Candidate:
        """One of its causes must give way to others: here, and perhaps wherever else it acts."""
        random = self._random
        links = [
            (cause, step) for step, each in regulations(current.model) for cause in each.inputs
        ]
        links += [
            (s.reactants[0], s)
            for s in current.model
            if s.is_optional(len(self.rest)) and s.reactants
        ]
        causes = sorted({cause for cause, step in links if step.makes(molecule)} - {molecule})
        screen = Screen(self._scorer, current.model, molecule, random)
        # A ban that the screen finds cheap is the likeliest to lead somewhere.
        options = [
            (revision.promise + random.gumbel(0, _DARING * current.estimate.loss), cause, revision)
            for cause in causes
            for revision in screen.revisions(1, cause, random.random() < _RELAY)
        ]
        merit, cause, revision = max(options, key=lambda option: option[0], default=(-1, 0, None))
        if not revision or merit < 0:
            raise NoMoveError
        current = self._try(current, self._moves(current).revise(revision), None) or current
        others = [
            max(step.members)
            for other, step in links
            if other == cause and not step.makes(molecule)
        ]
        for target in random.permutation(others).tolist() if random.random() < 0.6 else []:
            if {target, cause} <= {*molecules_of(current.model)}:
                screen = Screen(self._scorer, current.model, target, random)
                for revision in screen.revisions(1, cause):
                    if revision.promise > -2 * _DARING * current.estimate.loss:
                        model = self._moves(current).revise(revision)
                        current = self._fit(model) or current
        return current

    def _polish(self, current: Candidate, tries: int, molecules: Collection[int] = ()) -> Candidate:
        """Try small changes, to these molecules' reactions or else to any."""
        for _ in range(tries):
            options = sorted({*molecules} & {*molecules_of(current.model)})
            molecule = (
                int(self._random.choice(options)) if options else _suspect(current, self._random)
            )
            with contextlib.suppress(NoMoveError):
                current = self._better(current, self._moves(current).tweak(molecule))
        return current

    def _descend(self, current: Candidate, molecules: Iterable[int]) -> Candidate:
        """Revise these molecules' reactions, and then those of any that a revision has touched."""
        queue = self._random.permutation(sorted(molecules)).tolist()
        while queue and self._work < self._limit:
            if (molecule := queue.pop(0)) not in molecules_of(current.model):
                continue
            screen = Screen(self._scorer, current.model, molecule, self._random)
            revisions = screen.revisions(_REVISIONS)
            for revision in revisions:
                if revision.promise < max(-3, revisions[0].promise / 3):
                    break
                with contextlib.suppress(NoMoveError):
                    model = self._moves(current).revise(revision)
                    rival = self._try(current, model, current)
                    if rival and rival.score > current.score + 0.3:
                        gained = rival.score > current.score + 5
                        queue += sorted(_changed(current.model, model) - {*queue}) * gained
                        current = self._settle(rival, current.model)
                        break
        return current

    def _settle(self, current: Candidate, before: Model) -> Candidate:
        """Try each new regulator on another reaction, and then in a law of two molecules."""
        old = {part[:2] for part in _parts(before)}
        for joining in (False, True):
            for place in [(step, each.inputs) for step, each in regulations(current.model)]:
                found = [(s, f) for s, f in regulations(current.model) if (s, f.inputs) == place]
                if found and place not in old:
                    with contextlib.suppress(NoMoveError):
                        model = self._moves(current).settle(*found[0], joining)
                        current = self._better(current, model)
        return current

    def _better(self, current: Candidate, model: Model) -> Candidate:
        return max(current, self._try(current, model, current) or current, key=_score)

    def _try(self, current: Candidate, model: Model, rival: Candidate | None) -> Candidate | None:
        """Raises NoMoveError for a change that has failed too often, in the same surroundings."""
        before, changed = _parts(current.model), _changed(current.model, model)
        around = frozenset(part for part in before if part[0].members & changed)
        key = self._scorer, before ^ _parts(model), around
        if not changed or self._random.random() > _RETRY ** self._failures[key]:
            raise NoMoveError
        self._failures[key] += 1
        return self._fit(model, rival)

    def _moves(self, current: Candidate) -> Moves:
        self._scorer.data[0].work += 2e4 * len(current.model)
        return Moves(current, len(self.rest), self.prior, self._random)


def _parts(model: Model) -> frozenset[tuple[Step, tuple[int, ...], Law]]:
    """A model's structure."""
    return frozenset(
        (step, factor.inputs, factor.law)
        for step, reaction in model.items()
        for factor in reaction.substrates + reaction.regulators
    )


def _changed(before: Model, after: Model) -> set[int]:
    return {molecule for part in _parts(before) ^ _parts(after) for molecule in part[0].members}


def _score(candidate: Candidate) -> float:
    return candidate.score


def _suspect(candidate: Candidate, random: np.random.Generator) -> int:
    """A random molecule, likelier as it, or a posited one's target, fits worse."""
    model, misfits = candidate.model, candidate.misfits
    odds = dict.fromkeys(molecules_of(model), 0.5)
    odds |= dict(
        enumerate((0.5 + np.maximum(misfits / np.median(misfits + 0.01) - 0.8, 0)).tolist())
    )
    for step, factor in regulations(model):
        if (cause := factor.inputs[0]) >= len(misfits):
            odds[cause] = max(odds[cause], *(odds[molecule] for molecule in step.members))
    return int(random.choice(list(odds), p=np.array(list(odds.values())) / sum(odds.values())))
