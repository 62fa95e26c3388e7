"""The reference's search with the generator's priors. It sees only what any agent sees."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping

from abio_baselines.context import AgentContext
from abio_baselines.inference.theorist.laws import LINEAR, SIGMOID, Law, Library, law_within
from abio_baselines.inference.theorist.model import Model, drain, molecules_of, regulations, supply
from abio_baselines.inference.theorist.priors import CONVERSION, Prior
from abio_baselines.references.theorize import Design, Theorist
from abio_env.chemistry import rng
from abio_env.tasks.open_worlds import grammar, ladder, laws, wiring
from abio_env.tasks.registry import get_task

# How many laws of each shape are drawn from the grammar, to stand for it.
_INVENTED = {"rising": 40, "monotone": 25, "non_monotone": 70, "joint": 80}
_EXAMPLES = 32
# The cost of an unseen molecule, by its number of regulators on its supply and on its drain.
_DRIVERS: Mapping[tuple[int, ...], float] = {
    (1, 0): 0.0,
    (0, 1): 0.0,
    (1, 1): 0.0,
    (2, 0): 0.0,
    (0, 2): 0.0,
    (2, 1): 1,
    (1, 2): 1,
}
_ODD = 5.0  # the cost of what the generator never makes, but a search may have to pass through


class Insider(Theorist):
    """On `theorize`, the reference's search with the generator's priors."""

    def __init__(
        self,
        context: AgentContext,
        effort: float = 30.0,
        design: Design = "chosen",
    ) -> None:
        super().__init__(context, "reference", effort, design)
        self._version = get_task(context.task).version

    def prior(self) -> Prior:
        return (_composed, _wired)[self._version](len(self.seen))


def _oddness(
    size: ladder.Depth | ladder.Size,
    drivers: Mapping[tuple[int, ...], float],
    most: int,
    model: Model,
) -> float:
    """The generator gives each unseen molecule two seen targets, and spares minor reactions."""
    unseen = molecules_of(model)[size.seen :]
    odd = max(size.fewest_unseen - len(unseen), len(unseen) - size.most_unseen, 0)
    odd += sum(max(0, len(each.regulators) - most) for each in model.values())
    odd += sum(model[step].rate < 0.03 for step, _ in regulations(model))
    targets = Counter(
        c for step, f in regulations(model) for c in f.inputs if min(step.members) < size.seen
    )
    # Mass flows along a tree, and what grows on a resource has no supply.
    flows = [step for step in model if step.is_optional(size.seen) and len(step.members) > 1]
    groups: list[set[int]] = []
    for members in map(set, dict.fromkeys(frozenset(step.members) for step in flows)):
        joined = [group for group in groups if group & members]
        odd += sum(len(group & members) - 1 for group in joined)
        groups = [*(group for group in groups if not group & members), members.union(*joined)]
    odd += len(flows) - len({step.products[0] for step in flows})
    odd += sum(model[supply(step.products[0])].rate > 0.03 for step in flows if step.products[1:])
    cost = 0.0
    for molecule in unseen:
        counts = tuple(len(model[each(molecule)].regulators) for each in (supply, drain))
        cost += drivers.get(counts, _ODD * any(counts)) - 4.0
        odd += model[drain(molecule)].substrates[0].law is not LINEAR
        odd += min(abs(targets[molecule] - wiring.TARGETS), 2)
    return cost + _ODD * odd


@functools.cache
def _composed(seen: int) -> Prior:
    """Of version 0. The number of seen molecules gives the level away."""
    depth = min(ladder.LADDER.values(), key=lambda each: abs(each.seen - seen))

    def library(*groups: tuple[tuple[laws.ListedLaw, ...], float]) -> dict[Law, float]:
        weights: defaultdict[Law, float] = defaultdict(float)
        for group, weight in groups:
            allowed = [law for law in group if law.tier <= depth.strangeness]
            for law in allowed:
                weights[_law(law.formula, *law.constants.items())] += weight / len(allowed)
        return dict(weights)

    substrates = library((laws.SUBSTRATE, 1), ((laws.LINEAR,), 2))
    regulators = library(
        (laws.ACTIVATOR, 8),
        (laws.INHIBITOR, 6),
        ((laws.STEEP,), 3),
        ((laws.SHARPLY_REPRESSED,), 0.5),
    )
    rival = _law("x/(K*(1 + y/R) + x)", ("K", (0.6, 2.0)), ("R", (0.5, 1.5)))
    return Prior(
        Library(substrates | {rival: 0.02}, 100.0),
        Library(regulators | {SIGMOID: 1, rival: 0.02}, 100.0),
        on_drain=0.0,
        unseen_rates=(0.19, 0.1),
        extra=functools.partial(_oddness, depth, {(1, 0): 0.0}, 4),
    )


@functools.cache
def _law(formula: str, *ranges: tuple[str, laws.Range]) -> Law:
    return LINEAR if formula == "x" else law_within(formula, **dict(ranges))


@functools.cache
def _wired(seen: int) -> Prior:
    """Of version 1."""
    size, stream = ladder.size_of(max(1, seen - 2)), rng.new_stream(0)
    drawn: defaultdict[grammar.Law, float] = defaultdict(float)
    for shape, count in _INVENTED.items() if size.laws else ():
        chance = wiring.SHAPES.get(shape, 1 / (size.laws - 1))
        for _ in range(count):
            drawn[grammar.invent(stream, size.law_size, shape)] += 100 * chance / count
    weights = {LINEAR: 100.0 * (not drawn) + 0.1}
    for law, weight in drawn.items():
        uses = [use.constants for use in itertools.islice(grammar.uses(law, stream), _EXAMPLES)]
        weights[Law(law.formula, {name: [use[name] for use in uses] for name in uses[0]})] = weight
    weights[law_within("x*y")] = 0.01
    return Prior(
        Library({LINEAR: 1.0}, 1.0),
        Library(weights, max(1.0, size.laws / 2), loose=0.8 * bool(size.laws)),
        schemes=(CONVERSION,),
        parallel=False,
        stores=False,
        on_drain=0.5,
        seen_rates=(0.4, 0.35),
        unseen_rates=(0.24, 0.1),
        extra=functools.partial(_oddness, size, _DRIVERS, wiring.MOST_REGULATIONS),
    )
