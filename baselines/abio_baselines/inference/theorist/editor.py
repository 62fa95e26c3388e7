"""The elementary changes to a model, of which moves are made."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from abio_baselines.inference.theorist import priors
from abio_baselines.inference.theorist.laws import (
    Effect,
    Factor,
    Law,
    Library,
)
from abio_baselines.inference.theorist.model import (
    Model,
    Reaction,
    Step,
    drain,
    mass_action,
    molecules_of,
    regulations,
    supply,
    turnover,
    uses_of,
)
from abio_baselines.inference.theorist.scoring import Candidate
from abio_env.arrays import Floats

Option = TypeVar("Option")


class NoMoveError(Exception):
    """The model has no part that a move could change."""


class Editor:
    """Holds a copy of a candidate's model."""

    def __init__(
        self, candidate: Candidate, seen: int, prior: priors.Prior, random: np.random.Generator
    ) -> None:
        self.model, self._seen = dict(candidate.model), seen
        self._prior, self._random = prior, random
        self._uses, self._visits = uses_of(self.model), dict(candidate.visits)
        self._joint_share = prior.regulators.joint_share(self._uses[1])

    def _steps(self, molecule: int) -> list[Step]:
        return [step for step in self.model if step.makes(molecule)]

    def _factors(self, molecule: int) -> list[tuple[Step, Factor]]:
        return [(step, factor) for step, factor in regulations(self.model) if step.makes(molecule)]

    def _finish(self) -> Model:
        """The model, without any posited molecule that nothing drives or that does nothing."""
        for molecule in molecules_of(self.model)[self._seen :]:
            links = [(set(factor.inputs), step.members) for step, factor in regulations(self.model)]
            links += [(set(step.reactants), set(step.products)) for step in self.model]
            causes = {cause for a, b in links if molecule in b for cause in a} - {molecule}
            targets = {target for a, b in links if molecule in a for target in b} - {molecule}
            if not (causes and targets):
                self._forget(molecule)
                return self._finish()
        return self.model

    def _forget(self, molecule: int) -> None:
        """Remove a posited molecule, or all that acts on a seen one."""
        if molecule < self._seen:
            for step in self._steps(molecule):
                if step.is_optional(self._seen):
                    self._remove_reaction(step, False)
            self.model |= turnover(molecule, 0.4)
            return
        self.model = {
            step: each for step, each in self.model.items() if molecule not in step.members
        }
        self._strip(list(self.model), {molecule})

    def _remove(self, step: Step, factor: Factor) -> None:
        others = tuple(each for each in self.model[step].regulators if each != factor)
        self.model[step] = self.model[step]._replace(regulators=others)

    def _remove_reaction(self, step: Step, imitated: bool) -> None:
        """Its members' supplies and drains take over its flux, and perhaps its regulation."""
        old = self.model.pop(step)
        if len(step.members) > 2:
            self.model.pop(Step(step.products, step.reactants), None)
        for molecule in sorted(step.members):
            heir = supply(molecule) if step.makes(molecule) > 0 else drain(molecule)
            rate, substrates, regulators = self.model[heir]
            regulators += old.regulators * self._chance(0.7 * imitated)
            self.model[heir] = Reaction(rate + old.rate, substrates, regulators)
            if step.reactants and not heir.reactants and self._chance(0.6 * imitated):
                self._add(heir, self._effects(old.substrates[0])[:1])

    def _add(self, step: Step, effects: Sequence[Effect]) -> None:
        """Add a regulator with these effects."""
        if len({effect.cause for effect in effects}) < len(effects):
            raise NoMoveError
        self._attach(step, self._imitation(self._prior.regulators, effects, self._uses[1]))

    def _attach(self, step: Step, factor: Factor, alone: bool = False) -> None:
        """If `alone`, it takes the place of the same cause on the reactions next to this one."""
        near = [other for other in self.model if alone and other.members & step.members]
        self._strip(near, {factor.inputs[0]}, substrates=False)
        self.model[step] = self.model[step]._replace(
            regulators=(*self.model[step].regulators, factor)
        )

    def _imitation(
        self, library: Library, effects: Sequence[Effect], uses: Mapping[Law, int]
    ) -> Factor:
        ordered = library is self._prior.substrates  # the reactant comes first
        return next(filter(None, library.imitate([effects], uses, self._random, ordered)))

    def _effects(self, factor: Factor) -> list[Effect]:
        curves = factor.law.curves(np.array([factor.logs]))[0]
        rows = zip(factor.inputs, curves, [*curves[2:], None], strict=False)
        return [
            Effect(cause, curve, self._visits[cause], crossed) for cause, curve, crossed in rows
        ]

    def _effect(self, cause: int, curve: Floats) -> Effect:
        return Effect(cause, curve, self._visits[cause])

    def _strip(self, steps: Iterable[Step], causes: set[int], substrates: bool = True) -> None:
        """Remove what these molecules do to these reactions."""
        for step in steps:
            rate, old, regulators = self.model[step]
            if substrates and any(causes.intersection(each.inputs[1:]) for each in old):
                old = mass_action(step, rate).substrates
            regulators = tuple(each for each in regulators if causes.isdisjoint(each.inputs))
            self.model[step] = Reaction(rate, old, regulators)

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _pick(self, options: Sequence[Option], odds: Iterable[float] | None = None) -> Option:
        if not options:
            raise NoMoveError
        edges = np.cumsum([1.0] * len(options) if odds is None else list(odds))
        return options[int(edges.searchsorted(self._random.random() * edges[-1], "right"))]

    def _shuffled(self, options: Sequence[Option]) -> list[Option]:
        return [options[place] for place in self._random.permutation(len(options))]
