"""What the references share on worlds of routes with secret ends."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from abio_baselines.inference.posterior import disclosed_reactions
from abio_baselines.references.bayesian import Bayesian
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry.network import NOTHING
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column
from abio_env.tasks.parts.crossings import CROSSED

SURE = 0.995  # a posterior probability
_TURNS_TO_SETTLE = 1
_CLOSE_ENOUGH = 0.002  # of a cap


class EndInference(Bayesian):
    """Keeps the posterior over every assignment of the suspected ends to the routes."""

    def begin(self) -> None:
        self.model = disclosed_reactions(self.view)
        self.priors = self.view.slots[len(self.view.readings) :, Column.PRIOR]
        super().begin()
        self.resting = self.view.slots[: self.molecules, Column.NOMINAL].copy()
        self.assignments = self.beliefs.reactions.copy()  # at the levers' resting rates
        self.feeds = self.having(Column.CAP)

    def hypotheses(self) -> Records:
        return all_assignments(self.model, self.priors)

    def makes(self, molecule: int) -> Flags:
        """By reaction, whether this molecule is one of its products."""
        makes: Flags = (self.model["product"] == molecule) | (self.model["co_product"] == molecule)
        return makes

    def turnover(self, molecule: int) -> float:
        """The rate constant at which the model drains a molecule."""
        return float(self.model["rate"][self.model["reactant"] == molecule].sum())

    def rates(self) -> Floats:
        """By feed, its lever's present setting."""
        rates: Floats = self.beliefs.reactions["rate"][0, self.feeds - self.molecules]
        return rates


class ParallelRoutes(EndInference):
    """For parallel routes, on which each feed has one chain of steps and one junction."""

    def begin(self) -> None:
        if CROSSED in self.brief["question"]:
            raise ValueError(
                "version 0's reference needs parallel routes: use the task's version 1"
            )
        super().begin()
        self.target = self.playing("target")
        self.junctions = self._junctions()
        self.chains = [self._chain(junction) for junction in self.junctions]
        self.feeds = np.array([self.molecules + chain[0] for chain in self.chains])
        self.nominal = self.view.slots[self.feeds, Column.NOMINAL]

    def yields(self, molecule: int) -> Floats:
        """By hypothesis and route, the share of its flow that makes this molecule."""
        leaves = self.model["reactant"] == self.junctions[:, None]
        making, rates = leaves & self.makes(molecule), self.assignments["rate"]
        shares: Floats = rates @ making.T / (rates @ leaves.T)
        return shares

    def yields_only(self, molecule: int) -> Flags:
        """By hypothesis and route, whether all of its flow makes this molecule."""
        return np.isclose(self.yields(molecule), 1.0)

    def likeliest(self) -> int:
        """The maximum a posteriori hypothesis."""
        return int(self.beliefs.weights.argmax())

    def _junctions(self) -> Integers:
        """The pools that end in the target or in waste, less the outputs and what those feed."""
        ends = np.isin(self.model["product"], (self.target, NOTHING)) & (self.model["rate"] > 0)
        pools = np.intersect1d(self.model["reactant"][ends], np.arange(self.molecules))
        fed = self.model["product"][~np.isin(self.model["reactant"], self.having(Column.ROLE))]
        return np.setdiff1d(np.intersect1d(pools, fed), self.having(Column.ROLE))

    def _chain(self, pool: int) -> list[int]:
        """The reactions that lead to a pool, back to the supply or the fork that starts them."""
        row = int((self.model["product"] == pool).argmax())
        source = self.model["reactant"][row]
        forks = (self.model["reactant"] == source).sum() > 1
        return [row] if source == NOTHING or forks else [*self._chain(source), row]


class RouteController(ParallelRoutes):
    """Explores while there is time, and then sets the levers for the likeliest assignment."""

    def wanted_rates(self) -> Floats:
        """By route, the rate that serves the goal."""
        raise NotImplementedError

    def is_certain(self) -> bool:
        return False

    def turns_to_explore(self) -> int:
        hold = int(self.view.facts[0])
        return self.turns_left - len(self.changes(self.wanted_rates())) - _TURNS_TO_SETTLE - hold

    def control(self) -> Experiment | None:
        if self.turns_to_explore() > 0 and self.posterior().max() < SURE:
            return None
        return next(iter(self.changes(self.wanted_rates())), self.measure(self.target))

    def changes(self, rates: Floats) -> list[Experiment]:
        """The interventions that these rates need, with the cuts first."""
        caps = self.view.caps[self.feeds]
        rates = np.array([*map(self.attainable, self.feeds, rates)])
        gaps = np.minimum(rates, caps) - self.rates()
        needed = (caps > 0) & self._affords("intervene") & (np.abs(gaps) > _CLOSE_ENOUGH * caps)
        return [
            Experiment(Verb.INTERVENE, int(self.feeds[route]), rates[route])
            for route in np.argsort(gaps > 0, kind="stable")
            if needed[route]
        ]


def all_assignments(model: Records, priors: Floats) -> Records:
    """One network for each assignment of the suspected ends to the junctions."""
    suspects = np.flatnonzero((priors > 0) & (priors < 1))
    if not len(suspects):
        return model[None]
    # By junction, and then in one order of fates for them all.
    order = np.lexsort([model[suspects][end] for end in ("product", "reactant")])
    rows = suspects[order].reshape(len(set(model["reactant"][suspects])), -1)
    counts = priors[rows].sum(axis=0).round().astype(int)
    assignments = np.array(list(_partitions(range(len(rows)), counts.tolist())))
    real = rows.ravel()[assignments * rows.shape[1] + np.repeat(range(len(counts)), counts)]
    hypotheses = np.tile(model, (len(assignments), 1))
    hypotheses["rate"][:, suspects] = 0.0
    np.put_along_axis(hypotheses["rate"], real, model["rate"][real], axis=1)
    return hypotheses


def _partitions(routes: Sequence[int], counts: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Each way to put the routes into groups of these sizes, one group after another."""
    for group in itertools.combinations(routes, counts[0]):
        rest = [route for route in routes if route not in group]
        for others in _partitions(rest, counts[1:]) if len(counts) > 1 else [()]:
            yield group + others
