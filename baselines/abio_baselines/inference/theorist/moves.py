"""The changes that a search tries: those that a screen suggests, and random rewritings."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from abio_baselines.inference.theorist import priors
from abio_baselines.inference.theorist.laws import (
    GRID,
    LINEAR,
    STAND_INS,
    Effect,
    Factor,
    Law,
    Library,
    stand_in,
    visits_between,
)
from abio_baselines.inference.theorist.model import (
    Model,
    Reaction,
    Step,
    cast,
    drain,
    mass_action,
    molecules_of,
    regulations,
    speed,
    supply,
    turnover,
    uses_of,
)
from abio_baselines.inference.theorist.scoring import Candidate
from abio_baselines.inference.theorist.screening import Revision, Scheme
from abio_env.arrays import Floats
from abio_env.theories.equations import MAX_POSITED

Option = TypeVar("Option")

_LAWLESS = 0.6  # the chance that a revision leaves a new factor's law for later


class NoMoveError(Exception):
    """The model has no part that a move could change."""


class Editor:
    """Changes a copy of a candidate's model, once. Each way of doing so may raise NoMoveError."""

    def __init__(
        self, candidate: Candidate, seen: int, prior: priors.Prior, random: np.random.Generator
    ) -> None:
        self.model, self._seen, self._prior, self._random = (
            dict(candidate.model),
            seen,
            prior,
            random,
        )
        self._uses, self._visits = uses_of(self.model), dict(candidate.visits)
        self._joint_share = prior.regulators.joint_share(self._uses[1])

    def revise(self, revision: Revision) -> Model:
        for step, factor in revision.dropped:
            if factor:
                self._remove(step, factor)
        for step, factor in revision.dropped:
            if not factor:
                self._remove_reaction(step, False)
        for addition in revision.added:
            if isinstance(addition, Scheme):
                self._react(addition.steps, min(max(addition.rate, 0.02), 0.5), self._chance(0.2))
            elif addition.step in self.model:
                step, cause, curve, relay = addition
                if relay:
                    self._relay(step, self._effect(cause, curve), relay)
                else:
                    self._regulate(step, self._effect(cause, curve))
        return self._finish()

    def tweak(self, molecule: int) -> Model:
        """A change to a law or its place, which keeps much the same behaviour."""
        steps, substrates = self._steps(molecule), len(self._prior.substrates.weights) > 1
        if self._chance(0.2 * substrates):
            self._change_substrate(self._pick([step for step in steps if step.reactants]))
        else:
            moves = {self._change_law: 3.0, self._share_law: 1.0}
            moves |= {self._relocate: 1.5, self._regroup: 1.3, self._convert: 0.5}
            self._pick(list(moves), moves.values())(*self._pick(self._factors(molecule)))
        return self._finish()

    def settle(self, step: Step, factor: Factor, way: int) -> Model:
        """Give a new factor another place, a partner or a law, which a screen judges poorly."""
        if way == 1 and (len(factor.inputs) > 1 or not self._chance(2 * self._joint_share)):
            raise NoMoveError
        if way > 1 and factor.law not in STAND_INS:
            raise NoMoveError
        (self._relocate, self._regroup, self._change_law)[min(way, 2)](step, factor)
        return self._finish()

    def upset(self, molecule: int) -> Model:
        """A change to the network, which other changes may have to follow before it pays."""
        if molecule >= self._seen:
            moves = {self._invert: 1.0, self._make_store: self._prior.stores, self._forget: 1.5}
            self._pick(list(moves), moves.values())(molecule)
            return self._finish()
        others = [step for step in self._steps(molecule) if step.is_optional(self._seen)]
        match self._pick(range(5), (0.7, 1.5, 1.5, 0.5 * len(others), 0.5 * len(others))):
            case 0:
                self._forget(molecule)
            case 1:
                self._convert(*self._pick(self._factors(molecule)))
            case 2:
                self._pick([self._relocate, self._regroup])(*self._pick(self._factors(molecule)))
            case 3:
                self._remove_reaction(self._pick(others), True)
            case _:
                self._change_scheme(self._pick(others))
        return self._finish()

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

    def _regulate(self, step: Step, effect: Effect) -> None:
        """Add an effect: to a factor that has its cause, to another, or alone."""
        reaction = self.model[step]
        if (
            effect.cause in step.reactants
            and len(self._prior.substrates.weights) > 1
            and self._chance(0.6)
        ):
            return self._change_substrate(step, effect)
        for factor in reaction.regulators:
            if effect.cause in factor.inputs and self._chance(0.8):
                self._remove(step, factor)
                summed = [
                    self._effect(c, a + effect.curve * (c == effect.cause))
                    for c, a, _, _ in self._effects(factor)
                ]
                return self._add(step, summed, _LAWLESS)
        singles = [factor for factor in reaction.regulators if len(factor.inputs) == 1]
        if singles and self._chance(self._joint_share / 2):
            self._remove(step, factor := self._pick(singles))
            return self._add(step, [effect, *self._effects(factor)], _LAWLESS)
        return self._add(step, [effect], _LAWLESS)

    def _remove(self, step: Step, factor: Factor) -> None:
        others = tuple(each for each in self.model[step].regulators if each != factor)
        self.model[step] = self.model[step]._replace(regulators=others)

    def _change_law(self, step: Step, factor: Factor) -> None:
        self._remove(step, factor)
        self._add(step, self._effects(factor), 0.15 * (factor.law not in STAND_INS))

    def _share_law(self, step: Step, first: Factor) -> None:
        """Give one law to this factor, and to the others that it suits."""
        alike = [(s, f) for s, f in regulations(self.model) if len(f.inputs) == len(first.inputs)]
        alike.sort(key=lambda part: part != (step, first))
        wanted = [self._effects(factor) for _, factor in alike]
        for (place, old), new in zip(
            alike, self._prior.regulators.imitate(wanted, {}, self._random), strict=True
        ):
            if new and new.law is not old.law:
                self._remove(place, old)
                self._attach(place, new)

    def _relocate(self, step: Step, factor: Factor) -> None:
        """To another reaction of the same molecule, which it then pushes the same way."""
        molecule = self._pick([each for each in step.members if step.makes(each)])
        others = [other for other in self.model if other != step and other.makes(molecule)]
        twin = supply(molecule)._replace(copy=1)
        is_open = self._prior.parallel and molecule < self._seen and twin not in self.model
        options = others + [twin] * is_open
        other = self._pick(
            options,
            [self.model[each].rate + 0.03 if each in self.model else 0.06 for each in options],
        )
        self._remove(step, factor)
        if other not in self.model:
            self.model[other] = mass_action(other, 0.0)
        old, rate = self.model[other], self.model[step].rate
        if other.makes(molecule) == step.makes(molecule) and old.rate < rate / 4:
            self.model[other] = old._replace(rate=rate / 2)
            self.model[step] = self.model[step]._replace(rate=rate / 2)
        same = other.makes(molecule) * step.makes(molecule) > 0
        if same:
            self._attach(other, factor, alone=True)
        else:
            self._add(other, [effect.reversed() for effect in self._effects(factor)], _LAWLESS)

    def _regroup(self, step: Step, factor: Factor) -> None:
        """Split a law of two molecules, or pair its effects with a neighbour's."""
        self._remove(step, factor)
        effects = [effect._replace(crossed=None) for effect in self._effects(factor)]
        if len(effects) > 1 and self._chance(0.6):
            for effect in self._shuffled(effects)[: 1 + self._chance(0.5)]:
                self._add(step, [effect])
            return
        near = [(s, f) for s, f in regulations(self.model) if s.members & step.members]
        other, partner = self._pick(near, [1 + 4 * (s == step) for s, _ in near])
        self._remove(other, partner)
        sign = np.sign(sum(other.makes(each) * step.makes(each) for each in step.members))
        others = [self._effect(c, sign * curve) for c, curve, _, _ in self._effects(partner)]
        pairs = itertools.zip_longest(self._shuffled(effects), self._shuffled(others))
        for pair in pairs:
            self._add(step, list(filter(None, pair)), 0.8)

    def _convert(self, step: Step, factor: Factor) -> None:
        """Explain a regulation by a flow of mass."""
        steps = self._scheme_among([factor.inputs[0], self._pick(sorted(step.members))])
        self._react(steps, self.model[step].rate * 0.6, True)
        if steps[0].reactants == factor.inputs[:1] and self._chance(0.7):
            substrate = self._imitation(self._prior.substrates, self._effects(factor)[:1], {})
            self.model[steps[0]] = self.model[steps[0]]._replace(substrates=(substrate,))

    def _change_scheme(self, step: Step) -> None:
        rate, members = self.model[step].rate, [*step.reactants, *step.products]
        self._remove_reaction(step, True)
        self._react(self._scheme_among(self._shuffled(list(dict.fromkeys(members)))), rate, True)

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

    def _change_substrate(self, step: Step, change: Effect | None = None) -> None:
        old = self.model[step].substrates
        factor = self._pick([each for each in old if not change or each.inputs[0] == change.cause])
        effects = list(self._effects(factor)[: 1 + self._chance(0.5)])
        if change:
            effects[0] = change._replace(curve=effects[0].curve + change.curve)
        elif self.model[step].regulators and len(effects) == 1 and self._chance(0.3):
            self._remove(step, rival := self._pick(self.model[step].regulators))
            effects.append(self._effects(rival)[0])
            if effects[1].cause == effects[0].cause:
                effects = [self._effect(effects[0].cause, effects[0].curve + effects[1].curve)]
        uses = {} if factor.law is LINEAR else self._uses[0]
        new = self._imitation(self._prior.substrates, effects, uses)
        substrates = tuple(new if each is factor else each for each in old)
        self.model[step] = self.model[step]._replace(substrates=substrates)

    def _invert(self, molecule: int) -> None:
        """Make a posited molecule fall where it rose, by swapping its reactions' regulators."""
        old = list(regulations(self.model))
        swapped = {supply(molecule): drain(molecule), drain(molecule): supply(molecule)}
        for step, factor in old:
            if step in swapped or molecule in factor.inputs:
                self._remove(step, factor)
                effects = [
                    Effect(
                        c,
                        *(
                            np.interp(1 / GRID, GRID, a) if c == molecule else a
                            for a in (curve, visits)
                        ),
                    )
                    for c, curve, visits, _ in self._effects(factor)
                ]
                self._add(swapped.get(step, step), effects)

    def _make_store(self, molecule: int) -> None:
        """Let a posited molecule be made from its driver, and turn back into it, or the reverse."""
        if self.model.pop(speed(molecule), None):
            uptake = next(s for s in self.model if s.products == (molecule,) and s.reactants)
            old = self.model.pop(uptake)
            del self.model[Step(uptake.products, uptake.reactants)]
            self.model |= turnover(molecule, old.rate)
            return self._add(supply(molecule), self._effects(old.substrates[0])[:1])
        old = self.model[supply(molecule)]
        driver = self._effects(self._pick([f for f in old.regulators if f.inputs[0] < self._seen]))[
            0
        ]
        uptake, release = Step((driver.cause,), (molecule,)), Step((molecule,), (driver.cause,))
        factor = self._imitation(self._prior.substrates, [driver], {})
        self.model |= turnover(molecule, 0.0) | {speed(molecule): Reaction(1.0, ())}
        self.model |= {
            uptake: Reaction(old.rate, (factor,)),
            release: mass_action(release, old.rate),
        }
        if self._chance(0.7):
            self._strip([s for s in self.model if s.makes(driver.cause)], {molecule, driver.cause})
        return None

    def _relay(self, step: Step, effect: Effect, rate: float) -> None:
        """Posit a molecule, through which a cause has this effect in the end."""
        if len(molecules := molecules_of(self.model)) - self._seen == MAX_POSITED:
            raise NoMoveError
        new, on_drain = molecules[-1] + 1, self._chance(self._prior.on_drain)
        # The driver most likely speeds a reaction where its effect is strongest.
        sign = np.sign(effect.visits @ effect.curve**3) * (-1 if self._chance(0.2) else 1)
        driven = np.sign(effect.curve) * np.log1p(1.5 * np.abs(effect.curve))
        self.model |= turnover(new, rate)
        self._add(
            (drain if on_drain else supply)(new), [effect._replace(curve=sign * driven)], _LAWLESS
        )
        levels = np.exp((-sign if on_drain else sign) * driven[effect.visits > 0.03])
        self._visits[new] = visits_between(levels.min(initial=0.8), levels.max(initial=1.2))
        response = 2 * np.tanh(np.log(GRID) / 2) * (-sign if on_drain else sign)
        self._add(step, [self._effect(new, response)], _LAWLESS)

    def _scheme_among(self, molecules: list[int]) -> tuple[Step, ...]:
        """A random scheme, with these molecules and any others that it needs."""
        schemes = self._prior.schemes
        scheme = self._pick(schemes, [1 + 2 * (each is priors.CONVERSION) for each in schemes])
        molecules += self._shuffled([each for each in range(self._seen) if each not in molecules])
        molecules = molecules[: max(scheme[0].members) + 1]
        if max(molecules) >= self._seen or len(set(molecules)) <= max(scheme[0].members):
            raise NoMoveError
        return cast(scheme, tuple(self._shuffled(molecules) if len(molecules) > 2 else molecules))

    def _react(self, steps: Sequence[Step], rate: float, replacing: bool) -> None:
        """Add reactions, perhaps in place of the regulations that imitated them."""
        if (first := steps[0]) in self.model:
            raise NoMoveError
        near = [step for step in self.model if step.members & first.members]
        if replacing:
            for step in near:
                self._strip([step], first.members - step.members, substrates=False)
        self.model |= {step: mass_action(step, rate) for step in steps}
        for new in steps if replacing else ():
            for step in (supply(new.products[0]), drain(new.reactants[0])):
                for factor in self.model[step].regulators * self._chance(0.8):
                    self._attach(new, factor, alone=True)

    def _add(self, step: Step, effects: Sequence[Effect], lawless: float = 0.3) -> None:
        """Add a regulator with these effects. `lawless` is the chance that it is a stand-in."""
        if len({effect.cause for effect in effects}) < len(effects):
            raise NoMoveError
        if self._prior.stand_ins and self._chance(lawless):
            self._attach(step, stand_in(effects, self._random))
        else:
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
