"""The changes that a search tries: those that a screen suggests, and random rewritings."""

import itertools
from collections.abc import Sequence

import numpy as np

from abio_baselines.inference.theorist import priors
from abio_baselines.inference.theorist.editor import Editor, NoMoveError
from abio_baselines.inference.theorist.laws import (
    GRID,
    LINEAR,
    Effect,
    Factor,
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
)
from abio_baselines.inference.theorist.screening import Revision, Scheme
from abio_env.theories.equations import MAX_POSITED


class Moves(Editor):
    """Changes a copy of a candidate's model, once. Each way of doing so may raise NoMoveError."""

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

    def settle(self, step: Step, factor: Factor, joining: bool) -> Model:
        """Give a new factor another place, or else a partner, which a screen judges poorly."""
        if joining and (len(factor.inputs) > 1 or not self._chance(2 * self._joint_share)):
            raise NoMoveError
        (self._regroup if joining else self._relocate)(step, factor)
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
                return self._add(step, summed)
        singles = [factor for factor in reaction.regulators if len(factor.inputs) == 1]
        if singles and self._chance(self._joint_share / 2):
            self._remove(step, factor := self._pick(singles))
            return self._add(step, [effect, *self._effects(factor)])
        return self._add(step, [effect])

    def _change_law(self, step: Step, factor: Factor) -> None:
        self._remove(step, factor)
        self._add(step, self._effects(factor))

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
            self._add(other, [effect.reversed() for effect in self._effects(factor)])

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
            self._add(step, list(filter(None, pair)))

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
                    each.mirrored() if each.cause == molecule else each._replace(crossed=None)
                    for each in self._effects(factor)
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
        drivers = [each for each in old.regulators if each.inputs[0] < self._seen]
        driver = self._effects(self._pick(drivers))[0]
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
        self._add((drain if on_drain else supply)(new), [effect._replace(curve=sign * driven)])
        levels = np.exp((-sign if on_drain else sign) * driven[effect.visits > 0.03])
        self._visits[new] = visits_between(levels.min(initial=0.8), levels.max(initial=1.2))
        response = 2 * np.tanh(np.log(GRID) / 2) * (-sign if on_drain else sign)
        self._add(step, [self._effect(new, response)])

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
