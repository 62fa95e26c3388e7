"""Rate laws as factors of a flux. Levels are relative to rest, where every factor is 1."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.formulas import Evaluator, names_in, parse
from abio_env.expressions.graph import STATE, Node, Value

# The levels at which a law's curve is tabulated.
GRID = np.array([0.06, 0.13, 0.25, 0.4, 0.6, 0.8, 1, 1.3, 1.7, 2.2, 3, 4, 6])

_EXAMPLES = 128  # sets of constants for each law, from which a fit may start
_POWERS = (0.62, 1.62)  # the prior range of each power in a loosened law
_SUITS = 2.0  # how much worse than the best law another may imitate an effect
# The inputs' levels along a law's curves: each goes through GRID with any other at rest, and then
# with the other raised.
_REST, _RAISED = np.ones(len(GRID)), np.full(len(GRID), 2.5)
_SETTINGS = {
    1: np.array([[GRID]]),
    2: np.array([[GRID, _REST, GRID, _RAISED], [_REST, GRID, _RAISED, GRID]]),
}
_UFUNCS: dict[int, Any] = {
    **{op.MULTIPLY: np.multiply, op.ADD: np.add, op.SUBTRACT: np.subtract, op.DIVIDE: np.divide},
    **{op.POWER: np.power, op.MAXIMUM: np.maximum},
    **{op.EXP: lambda x, _: np.exp(x), op.LN: lambda x, _: np.log(x)},
}


class Law:
    """A formula in `x` and perhaps `y`, and typical values of its constants, which set their prior.

    `code` has rows of (operation, slot, slot). The slots hold the inputs, the constants and each
    result in turn, and `numbers` count back from the end.
    """

    def __init__(self, formula: str, examples: Mapping[str, Sequence[float] | Floats]) -> None:
        self.formula, self.constants, tree = formula, list(examples), parse(formula)
        self.listed = self  # or the law of which this is the loosened form
        self.inputs = ["x", "y"] if "y" in names_in(tree.tree) else ["x"]
        leaves = {name: Node(STATE) for name in (*self.inputs, *self.constants)}
        evaluator = Evaluator()
        slots: dict[Value, int] = {leaf: place for place, leaf in enumerate(leaves.values())}
        self.code: list[tuple[int, int, int]] = []
        self.numbers: list[float] = []

        def slot(value: Value) -> int:
            if value in slots:
                return slots[value]
            if isinstance(value, Node):
                self.code.append(
                    (value.operation, slot(value.operands[0]), slot(value.operands[1]))
                )
            else:
                self.numbers.insert(0, value)
            is_number = isinstance(value, float)
            slots[value] = -len(self.numbers) if is_number else len(leaves) + len(self.code) - 1
            return slots[value]

        law = evaluator.value(tree, lambda name, _: leaves[name])
        resting = evaluator.value(
            tree, lambda name, _: 1.0 if name in self.inputs else leaves[name]
        )
        self.result = slot(evaluator.graph.apply(op.DIVIDE, law, resting))
        self._resting = slot(resting)
        logs = np.log(np.array(list(examples.values()))).T if examples else np.zeros((1, 0))
        self.means, self.spreads = logs.mean(axis=0), logs.std(axis=0) + 0.05
        jitter = np.random.default_rng(0).normal(size=(_EXAMPLES, len(self.means)))
        self.examples = np.resize(logs, jitter.shape) + 0.4 * self.spreads * jitter

    @functools.cached_property
    def loosened(self) -> "Law":
        """With a free power on the whole, and on each input over a constant that has none.

        That takes it about three times as near to a law that is not in the library.
        """
        scaled = r"\b([xy])/([A-Z])\b(?!\)\^[a-z])"
        powers = ["w", *dict.fromkeys(f"n{name}" for _, name in re.findall(scaled, self.formula))]
        examples = dict(zip(self.constants, np.exp(self.examples.T), strict=True))
        examples |= dict.fromkeys(powers, np.geomspace(*_POWERS, _EXAMPLES))
        law = Law("({})^w".format(re.sub(scaled, r"((\1/\2)^n\2)", self.formula)), examples)
        law.listed = self
        return law

    def curves(self, logs: Floats) -> Floats:
        """The law's logarithm, by set of log constants, row of _SETTINGS, and level in GRID."""
        return np.asarray(np.log(np.maximum(self._slots(logs)[self.result], 0.02)))

    def at_rest(self, logs: Floats) -> float:
        """The formula's own value, by which the law is divided."""
        return float(np.squeeze(self._slots(logs[None])[self._resting]))

    def _slots(self, logs: Floats) -> list[Any]:
        count, inputs = len(self.inputs), _SETTINGS[len(self.inputs)][:, None]
        slots = [*inputs, *np.exp(logs).T[..., None, None], *[0.0] * len(self.code), *self.numbers]
        for place, (operation, left, right) in enumerate(self.code, count + len(self.constants)):
            slots[place] = _UFUNCS[operation](slots[left], slots[right])
        return slots


def law_within(formula: str, **ranges: tuple[float, float]) -> Law:
    """A law whose constants are spread evenly over these ranges, on a logarithmic scale."""
    shuffled = np.random.default_rng(0).permutation
    return Law(formula, {k: shuffled(np.geomspace(*ends, _EXAMPLES)) for k, ends in ranges.items()})


LINEAR = law_within("x")
# It rises or falls, by any amount.
SIGMOID = law_within("(1 + a*(x/K)^n)/(1 + (x/K)^n)", a=(0.03, 30), K=(0.4, 4.0), n=(1.0, 4.5))


def visits_between(low: float | Floats, high: float | Floats) -> Floats:
    """How much each level of GRID matters, to a molecule that stays in this range."""
    visits = 0.03 + ((low / 1.2 < GRID) & (high * 1.2 > GRID)) * np.minimum(GRID, 0.5)
    return np.asarray(visits / visits.sum(axis=-1, keepdims=True))


class Effect(NamedTuple):
    """What a molecule does to a flux, whatever the law."""

    cause: int
    curve: Floats  # the logarithm of the factor, at the levels of GRID
    visits: Floats  # how much each of those levels matters
    crossed: Floats | None = None  # the curve while the law's other molecule is raised, if known

    def reversed(self) -> "Effect":
        return self._replace(
            curve=-self.curve, crossed=None if self.crossed is None else -self.crossed
        )

    def mirrored(self) -> "Effect":
        """The same effect, from the reciprocal of the cause."""
        return Effect(
            self.cause, *(np.interp(1 / GRID, GRID, a) for a in (self.curve, self.visits))
        )


class Factor(NamedTuple):
    law: Law
    inputs: tuple[int, ...]  # molecules
    logs: tuple[float, ...] = ()  # of the law's constants


class Library:
    """Laws with their prior probabilities.

    A world that has used a law is likelier to use it again, as in a Dirichlet process. `loose` is
    the chance that a law is tried in its loosened form.
    """

    def __init__(
        self, weights: Mapping[Law, float], concentration: float, loose: float = 0.0
    ) -> None:
        self._loose = loose
        total, self._concentration = sum(weights.values()), concentration
        self.weights = {law: concentration * weight / total for law, weight in weights.items()}
        self._laws = {n: [law for law in weights if len(law.inputs) == n] for n in (1, 2)}
        self._tables = {}
        for count, laws in self._laws.items():
            curves = [np.nan_to_num(law.curves(law.examples), nan=9.0) for law in laws]
            table = np.array(
                [np.resize(each, (_EXAMPLES, _SETTINGS[count][0].size)) for each in curves]
            )
            self._tables[count] = np.concatenate((table**2, table), axis=-1, dtype=np.float32)

    def cost(self, uses: Mapping[Law, int]) -> float:
        """Minus the log probability of these counts of uses, in a given order."""
        odds = [self.weights[law] + past for law, count in uses.items() for past in range(count)]
        return float(np.log((self._concentration + np.arange(len(odds))) / odds).sum())

    def joint_share(self, uses: Mapping[Law, int]) -> float:
        """About the chance that two effects on one reaction come from one law."""
        joint = sum(self.weights[law] + uses.get(law, 0) for law in self._laws[2])
        return min(0.6, 0.1 + 2 * joint / (self._concentration + sum(uses.values())))

    def imitate(
        self,
        wanted: Sequence[Sequence[Effect]],
        uses: Mapping[Law, int],
        random: np.random.Generator,
        ordered: bool = False,
    ) -> list[Factor | None]:
        """Draw a law that suits the first group of effects, and as many of the others as it can.

        Returns a factor for each group that it suits. All groups have the same number of effects.
        Unless they are `ordered`, either of two causes may be the law's `x`.
        """
        laws, table = self._laws[len(wanted[0])], self._tables[len(wanted[0])]
        orders = [
            group if ordered else order
            for group in wanted
            for order in itertools.permutations(group)
        ]
        rows = [
            [(each.curve, each.visits) for each in order]
            + [
                (_REST, 0 * _REST) if c is None else (c, v / 2)
                for _, _, v, c in order
                if len(order) > 1
            ]
            for order in orders
        ]
        curves, visits = np.moveaxis(np.array(rows), 2, 0).reshape(2, len(orders), -1)
        sizes = (curves**2 * visits).sum(axis=1)
        terms = np.hstack((visits, -2 * visits * curves), dtype=np.float32)
        squares = (terms @ table.reshape(-1, table.shape[2]).T + sizes[:, None]) / (
            0.004 + 0.02 * sizes[:, None]
        )
        # By group, law, and then order of the inputs and example.
        squares = squares.reshape(len(wanted), -1, len(laws), _EXAMPLES).swapaxes(1, 2)
        squares = squares.reshape(len(wanted), len(laws), -1)
        misses = squares.min(axis=2)
        misses -= misses.min(axis=1, keepdims=True)
        odds = np.log([self.weights[law] + uses.get(law, 0) for law in laws])
        merits = 0.6 * odds - misses[0] - np.minimum(misses[1:], _SUITS).sum(axis=0)
        law = laws[chosen := (merits + random.gumbel(size=len(laws))).argmax()]
        used = law.loosened if random.random() < self._loose else law
        factors: list[Factor | None] = []
        for group in range(len(wanted)):
            order, example = divmod(squares[group, chosen].argmin(), _EXAMPLES)
            causes = tuple(each.cause for each in orders[group * len(wanted[0]) + order])
            suits = not group or misses[group, chosen] < _SUITS
            logs = np.pad(law.examples[example], (0, len(used.constants) - len(law.constants)))
            factors.append(Factor(used, causes, tuple(logs.tolist())) if suits else None)
        return factors
