"""A world of version 1: a few invented laws, on molecules that are wired at random.

Each molecule has a supply and a drain, and some are converted into others. Removal is first order.
A regulation multiplies one of those fluxes by a law.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from abio_env.chemistry import rng
from abio_env.tasks.answers.theory import FLOOR
from abio_env.tasks.open_worlds import grammar, laws
from abio_env.tasks.open_worlds.grammar import Law, Use
from abio_env.tasks.open_worlds.ladder import Size
from abio_env.tasks.open_worlds.sampling import SAMPLE_TURNS
from abio_env.tasks.open_worlds.sketch import Factor, Sketch, Step
from abio_env.tasks.world import LEVER_RANGE, structural_name
from abio_env.theories.exam import Specimen
from abio_env.theories.mechanism import Blocking
from abio_env.theories.notation import read_theory
from abio_env.theories.simulation import Simulator

# The priors. Ranges are drawn from evenly on a logarithmic scale, and single numbers are chances.
SEEN_TURNOVER = (0.3, 0.9)  # the share of a molecule that is replaced in a turn, at rest
UNSEEN_TURNOVER = (0.15, 0.35)
CONVERTED_SHARE = (0.6, 0.85)  # of a conversion, in its source's removal and its product's supply
CONVERSION = 0.6  # that an edge of the tree is a conversion, if both turnovers allow it
SHAPES = {"monotone": 0.25, "non_monotone": 0.4, "joint": 0.35}  # of each law after the first
SECOND_DRIVER = 0.35  # that a second regulation acts on an unseen molecule
UNSEEN_DRIVER = 0.5  # that this one comes from another unseen molecule, if there is one
MEMORY = 0.3  # that an unseen molecule sustains itself when it is high, if a law allows that
FEEDBACK = 0.4  # that one of its targets is its driver
TARGETS = 2  # the seen molecules that each regulates
MOST_REGULATIONS = 2  # of one reaction

SLOWEST_DECAY = 0.05  # a turn, of any small disturbance: a world near a tipping point is unfair
LEAST_EFFECT = 0.25  # of an unseen molecule, on some seen log level: five times a reading's noise
_STIRRED = 0.45  # in logarithms: a dose moves an unseen molecule, and that a flux, by this much
_DOSED_LEVEL, _DOSED_TURNS = 3.0, 3.0  # about where a full dose keeps a molecule, and how long
_TRIES = 4  # of each law's constants, to suit a place, and of those that do, to keep it stable
_REPAIRS = 12
_ATTEMPTS = 1000  # nearly every world takes one
_MASS_ACTION = itertools.repeat(Use({}, 1.0, np.empty((1, 0))))


class Blueprint(NamedTuple):
    theory: str
    kinds: Mapping[tuple[str, str], str]  # of each direct influence, by its cause and its target


class _Regulation(NamedTuple):
    step: Step
    factor: Factor
    law: int
    use: Use


@functools.lru_cache(maxsize=64)  # the key, the exam and the audit all ask for it again
def wire(seed: int, rest: tuple[float, ...], size: Size, private: tuple[Law, ...]) -> Blueprint:
    """The world whose seen molecules rest at these levels."""
    stream = rng.new_stream(seed)
    unseen = size.fewest_unseen + rng.integer(stream, size.most_unseen - size.fewest_unseen + 1)
    for _ in range(_ATTEMPTS):
        network = _Network(rest, draw_laws(stream, size, private), stream)
        if network.join_seen(size.loops) and (blueprint := network.hide(unseen)):
            return blueprint
    raise ArithmeticError("no stable world was found")


def draw_laws(stream: rng.Stream, size: Size, private: Sequence[Law] = ()) -> list[Law]:
    """The first rises with one molecule. A keeper's own make up half, if there are enough."""
    if not size.laws:
        return []
    order = np.arange(len(private))
    rng.shuffle(stream, order)
    own = [private[index] for index in order[: size.laws // 2]]
    shapes = ["rising", *(grammar.choose(SHAPES, stream) for _ in range(size.laws - 1 - len(own)))]
    return [grammar.invent(stream, size.law_size, shape) for shape in shapes] + own


class _Network(Sketch):
    def __init__(self, rest: Sequence[float], invented: Sequence[Law], stream: rng.Stream) -> None:
        super().__init__(rest, 0, stream)
        self._laws = invented
        self._uses = [grammar.uses(law, stream) for law in invented] or [_MASS_ACTION]
        self._regulations: list[_Regulation] = []
        self._turnover: dict[int, float] = {}  # each molecule's flux at rest
        self._drivers: dict[int, int] = {}  # of each unseen molecule, the seen one that stirs it

    def join_seen(self, loops: int) -> bool:
        """Lay a random tree, and then the loops. False if some regulation finds no stable place."""
        first, *others = order = self._shuffled(range(self.seen))
        self._turnover[first] = self.between(*SEEN_TURNOVER) * self.rest[first]
        edges = [(self.pick(order[:place]), new) for place, new in enumerate(others, 1)]
        regulated = [edge for edge in edges if not self._convert(*edge)]
        for molecule in order:
            self._balance(molecule)
        if not all(self._regulate(*edge) for edge in regulated):
            return False
        for _ in range(loops):
            kinds = self._kinds()
            # The molecule that has least effect so far, so that none is a dead end.
            reach = Counter(cause for cause, _ in kinds)
            cause = min(self._shuffled(order), key=reach.__getitem__)
            free = (each for each in self._shuffled(order) if (cause, each) not in kinds)
            if not any(self._regulate(cause, target) for target in free if target != cause):
                return False
        return True

    def hide(self, count: int) -> Blueprint | None:
        """Add unseen molecules, and wire each again while its effect is too small to score."""
        weak = [self.add_unseen(1.0) for _ in range(count)]
        for unseen in weak:
            self._turnover[unseen] = self.between(*UNSEEN_TURNOVER)
            self._balance(unseen)
        for _ in range(_REPAIRS):
            for unseen in weak:
                if not any(self._wire_in(unseen) for _ in range(_REPAIRS)):
                    return None
            theory = self._theory()
            if not (weak := self._too_weak(theory)):
                name, kinds = structural_name, self._kinds().items()
                return Blueprint(theory, {(name(a), name(b)): kind for (a, b), kind in kinds})
        return None

    def _convert(self, source: int, product: int) -> bool:
        """Set the product's turnover, and say whether the source is converted into it."""
        flux = self.between(*CONVERTED_SHARE) * self._turnover[source]
        turnover = flux / self.between(*CONVERTED_SHARE)
        suits = SEEN_TURNOVER[0] <= turnover / self.rest[product] <= SEEN_TURNOVER[1]
        taken = any(source in step.reactants for step in self.steps)
        if suits and not taken and self.chance(CONVERSION):
            self._turnover[product] = turnover
            self.react((source,), (product,), flux, self.factor(laws.LINEAR, source))
            return True
        self._turnover[product] = self.between(*SEEN_TURNOVER) * self.rest[product]
        return False

    def _balance(self, molecule: int) -> None:
        made, used = (
            self._turnover[molecule] - sum(s.flux for s in self.steps if s.makes(molecule) == sign)
            for sign in (1, -1)
        )
        self.react((), (molecule,), made)
        self.react((molecule,), (), used, self.factor(laws.LINEAR, molecule))

    def _wire_in(self, unseen: int) -> bool:
        """Give it new drivers and targets, in place of any that it had."""
        for each in self._regulations:
            if each.step.makes(unseen) or unseen in each.factor.molecules.values():
                each.step.factors.remove(each.factor)
                self._regulations = [other for other in self._regulations if other is not each]
        if not self.is_stable(SLOWEST_DECAY):  # another loop relied on this one
            return False
        driven = Counter(self._drivers.values())
        driver = min(self._shuffled(range(self.seen)), key=driven.__getitem__)
        self._drivers[unseen] = driver

        def stirs(use: Use, step: Step) -> bool:
            return abs(math.log(_dosed_level(use, step))) >= _STIRRED

        def sustains(use: Use, step: Step) -> bool:
            return any(use.effect(level) ** step.makes(unseen) > level for level in (2, 3, 4))

        if not (first := self._regulate(driver, unseen, stirs)):
            return False
        level = _dosed_level(first.use, first.step)
        if self.chance(SECOND_DRIVER):
            hidden = [other for other in self._drivers if other != unseen]
            seen = [other for other in range(self.seen) if other != driver]
            second = self.pick(hidden if hidden and self.chance(UNSEEN_DRIVER) else seen)
            self._regulate(second, unseen)
        if self.chance(MEMORY):
            self._regulate(unseen, unseen, sustains)

        def responds(use: Use, _: Step) -> bool:
            return abs(math.log(use.effect(level))) >= _STIRRED

        targets = [driver] * self.chance(FEEDBACK)
        targets += self._shuffled(other for other in range(self.seen) if other != driver)
        joined = (target for target in targets if self._regulate(unseen, target, responds))
        return all(next(joined, None) is not None for _ in range(TARGETS))

    def _regulate(
        self, cause: int, target: int, suits: Callable[[Use, Step], bool] = lambda *_: True
    ) -> _Regulation | None:
        """Put a main reaction of the target under the least used law that keeps it stable."""
        load = Counter(each.step for each in self._regulations)
        steps = [
            step
            for step in self.steps
            if step.makes(target)
            and step.flux > self._turnover[target] / 2
            and load[step] < (MOST_REGULATIONS if self._laws else 1)
            and (cause not in step.reads or cause == target)
            # A supply in proportion to another molecule could be guessed without any data.
            and (self._laws or step.reactants)
        ]
        used = Counter(each.law for each in self._regulations)
        options = (
            (law, use, self.pick(steps))
            for law in sorted(self._shuffled(range(len(self._uses))), key=used.__getitem__)
            for use in itertools.islice(self._uses[law], _TRIES if steps else 0)
        )
        suitable = (option for option in options if suits(*option[1:]))
        for law, use, step in itertools.islice(suitable, _TRIES):
            step.factors.append(factor := self._factor(law, use, cause, step))
            if self.is_stable(SLOWEST_DECAY):
                self._regulations.append(_Regulation(step, factor, law, use))
                return self._regulations[-1]
            step.factors.pop()
        return None

    def _factor(self, law: int, use: Use, cause: int, step: Step) -> Factor:
        if not self._laws:
            return self.factor(laws.LINEAR, cause)
        molecules = {"x": cause}
        if len(use.curves) > 1:
            others = [each for each in range(self.seen) if each != cause and not step.makes(each)]
            molecules["y"] = self.pick(others)
        relative = [
            f"{symbol}/{self.rest[index]!r}" if index < self.seen else symbol
            for symbol, index in molecules.items()
        ]
        call = laws.ListedLaw(0, f"law{law + 1}({', '.join([*relative, *use.constants])})")
        elasticities = dict(zip(molecules.values(), use.curves[:, -1] / grammar.NUDGE, strict=True))
        return Factor(call, molecules, use.constants, use.at_rest, elasticities)

    def _too_weak(self, theory: str) -> list[int]:
        """The unseen molecules whose blocking changes little, when their drivers are dosed."""
        if not self._drivers:
            return []
        rest = {structural_name(index): self.rest[index] for index in range(self.seen)}
        simulator = Simulator(read_theory(theory), rest, posited_too=True)
        blocking = Blocking(simulator, Specimen(rest, FLOOR, LEVER_RANGE, SAMPLE_TURNS, 1.0))
        return [
            unseen
            for unseen, driver in self._drivers.items()
            if not np.abs(blocking.effect(structural_name(unseen), structural_name(driver))).max()
            >= LEAST_EFFECT
        ]

    def _kinds(self) -> dict[tuple[int, int], str]:
        kinds = {(*s.reactants, *s.products): "conversion" for s in self.steps}
        for step, factor, _, use in self._regulations:
            for pair in itertools.product(
                factor.molecules.values(), step.reactants + step.products
            ):
                kinds[pair] = use.shape if self._laws else "mass_action"
        return {(pair[0], pair[1]): kind for pair, kind in kinds.items() if len(pair) == 2}

    def _theory(self) -> str:
        functions = [
            f"function law{number}({', '.join([*law.inputs, *dict(law.constants)])})\n"
            f"  {law.formula}\nend"
            for number, law in enumerate(self._laws, 1)
        ]
        return "\n".join([*functions, self.written()])

    def _shuffled(self, items: Iterable[int]) -> list[int]:
        order = np.fromiter(items, np.int64)
        rng.shuffle(self.stream, order)
        return [int(item) for item in order]


def _dosed_level(use: Use, step: Step) -> float:
    """About where a dose of x takes the unseen molecule, at rest at 1, whose step it regulates."""
    factor = use.effect(_DOSED_LEVEL)
    aim, rate = (1 / factor, step.flux * factor) if step.reactants else (factor, step.flux)
    return aim + (1 - aim) * math.exp(-rate * _DOSED_TURNS)
