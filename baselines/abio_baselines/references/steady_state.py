"""Control of routes that cross: an evolutionary search over settings, and experiment design."""

from typing import Any, NamedTuple

import numpy as np

from abio_baselines.inference.posterior import NOISE_FLOOR
from abio_baselines.references.routes import EndInference
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Flags, Floats, Integers
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, Status
from abio_env.tasks.parts.steady import steady_states, topological_order

# Of a cap. The Graph view has them all, so that a policy can copy these moves exactly.
_SETTINGS = np.append(0.0, 2.0 ** np.r_[-5, -4:0.1:0.5])
_AS_IT_IS = np.nan
_MUTATIONS = np.append(_SETTINGS, [0.0, 0.0, 1.0, _AS_IT_IS, _AS_IT_IS])
_OFFSPRING = 500  # in a generation
_RULED_OUT = 1e-7  # a share of the posterior
_PARTICLES = 48  # hypotheses sampled from the posterior
_OPTIMISED = 4  # particles whose own best settings are sought too
_PAIRS = 96  # of particles, sampled to estimate what an experiment tells apart
_TURNS_TO_SETTLE = 2
_HARM_TURNS = 20.0  # turns of its harm that an experiment is charged, since a gentler one may do
_WAIT_BELOW = 0.6  # a Measure is put off while it has less than this share of next turn's merit
_PROGRESS = 0.1  # how much a test is preferred for also serving the goals
_LEAK = 0.1  # of a value below zero: the score stops there, but the search needs a way back

# In shares of the full score.
_LEAST_GAIN = 0.004  # that a change or an experiment must promise
_MOST_REGRET = 0.3  # that one confusion counts for, so that the worst do not crowd out the rest


class Candidates(NamedTuple):
    """The search's population: settings that a few changes would reach, and their scores."""

    rates: Floats  # by setting and lever
    changes: Integers  # by setting
    values: Floats  # by setting and particle


class ValuedExperiment(NamedTuple):
    """An experiment, and what it would add to the score for its share of the money and time."""

    merit: float
    experiment: Experiment


_NO_PROPOSAL = ValuedExperiment(0.0, WAIT)


class SteadyStatePlanner(EndInference):
    """Plans on the steady states of the disclosed model, under particles from the posterior.

    A subclass scores a steady state. It experiments for as long as an experiment's expected value
    of information is more than its price and its turns would earn if spent on steering.
    """

    signals: list[int]  # the molecules that are worth a Measure
    generations = 5  # of the search, on each turn

    def attainment(self, levels: Floats) -> Floats:
        """By steady state and particle, the share of the goals that is held."""
        raise NotImplementedError

    def harm_cost(self, levels: Floats) -> Floats:
        """By steady state and particle, what a turn's harm takes off the score."""
        return np.zeros((len(levels), len(self.particles)))

    def begin(self) -> None:
        super().begin()
        # All ends drain a junction alike, so the routes' levels are the same in every assignment.
        self._network = self.assignments[0]
        self._rows = topological_order(self._network, self.molecules)
        self.signals = self.view.slots[: self.molecules, Column.ROLE].nonzero()[0].tolist()
        self._hold, self._finished = self.view.facts[0], False
        self._candidates = Candidates(self.rates()[None], np.zeros(1, int), np.zeros((1, 1)))

    def is_certain(self) -> bool:
        """Once the levers are set and no experiment would pay, the world may run on alone."""
        return self._finished and self.last == WAIT

    def answer(self) -> Any:
        return None

    def control(self) -> Experiment | None:
        self._resample()
        self._candidates = candidates = self._search()
        self._finished = False
        if len(self.particles) > 1 and len(np.intersect1d(self.signals, self.probes())):
            self._pairs = self._confusable_pairs()
            best = max(self._best_measure(), self._best_test(), key=lambda proposal: proposal.merit)
            if best.merit > 0.0:
                self._experiment = best.experiment
                return None
        merits = candidates.values @ self._weights - _LEAST_GAIN * candidates.changes
        step = self._step_to(candidates.rates[merits.argmax()])
        self._finished = step == WAIT
        return step

    def design(self) -> Experiment:
        return self._experiment

    def steady(self, rates: Floats) -> Floats:
        """By row of the levers' rates, the levels that it holds. The outputs' are not valid."""
        levers = self.feeds - self.molecules
        return steady_states(self._network, self._rows, self.resting, levers, rates)

    def flow(self, levels: Floats, rows: Flags) -> Floats:
        """By steady state and particle, how far the flux in these ends is above its rest."""
        pools = self.model["reactant"][rows]
        flows: Floats = (levels[:, pools] - self.resting[pools]) @ self._particle_rates[:, rows].T
        return flows

    def rise(self, levels: Floats, output: int) -> Floats:
        """By steady state and particle, how far an output is above its rest."""
        ends = self.makes(output) & (self.model["reactant"] >= 0)
        return self.flow(levels, ends) / self.turnover(output)

    def share(self, levels: Floats, output: int) -> Floats:
        """By steady state and particle, the share of the way to an output's goal."""
        asked = self.view.slots[output, Column.GOAL] - self.resting[output]
        shares: Floats = np.minimum(self.rise(levels, output) / asked, 1.0)
        return shares

    def _resample(self) -> None:
        """Drop the hypotheses that are ruled out, and sample the particles from the rest."""
        beliefs, alive = self.beliefs, self.beliefs.weights > _RULED_OUT
        beliefs.levels, beliefs.reactions = beliefs.levels[alive], beliefs.reactions[alive]
        beliefs.log_weights, self.assignments = beliefs.log_weights[alive], self.assignments[alive]
        picks = self._systematic_sample(self.beliefs.weights, _PARTICLES)
        self.particles, counts = np.unique(picks, return_counts=True)
        self._weights = counts / _PARTICLES
        self._optimised = self._systematic_sample(self._weights, _OPTIMISED)
        self._particle_rates = self.assignments["rate"][self.particles]

    def _systematic_sample(self, weights: Floats, count: int) -> Integers:
        """So many indices, at even quantiles of these weights: systematic resampling."""
        quantiles = (np.arange(count) + self.random.random()) / count
        indices: Integers = np.searchsorted(weights.cumsum()[:-1], quantiles * weights.sum())
        return indices

    def _movable(self) -> Flags:
        return (self.view.caps[self.feeds] > 0) & self._affords("intervene")

    def _neighbours(self, rates: Floats) -> Floats:
        """Each row of rates with each lever that can be set, in turn, at each of its settings."""
        levers = np.repeat(np.flatnonzero(self._movable()), len(_SETTINGS))
        values = np.resize(_SETTINGS, len(levers)) * self.view.caps[self.feeds[levers]]
        moved = np.repeat(rates[:, None], len(levers), axis=1)
        moved[:, np.arange(len(levers)), levers] = values
        return moved.reshape(len(rates) * len(levers), len(self.feeds))

    def _values(self, rates: Floats) -> Floats:
        """By row of rates and particle, the score for holding it from now to the end."""
        levels = self.steady(rates)
        values: Floats = self.attainment(levels) - self.harm_cost(levels) * self.turns_left
        values[values < 0.0] *= _LEAK
        return values

    def _changes_left(self, spent: float = 0.0, turns: float = 0.0) -> float:
        """The Intervenes that there is money and time for, after spending so much of each."""
        price, budget = self.brief["costs"]["intervene"], self.view.status[Status.BUDGET_LEFT]
        time = self.turns_left - turns - self._hold - _TURNS_TO_SETTLE + 1
        return float(min((budget - spent) / price if price else np.inf, time))

    def _search(self) -> Candidates:
        """Mutate settings, and keep the best within each number of changes, from turn to turn.

        The objectives are the posterior mean score, and the score under each of a few particles.
        """
        present, levers = self.rates(), self._movable().nonzero()[0]
        limits = np.arange(1 + int(np.clip(self._changes_left(), 1, len(present))))
        objectives = np.column_stack(
            [self._weights, np.eye(len(self.particles))[:, self._optimised]]
        )
        rates = np.vstack([present, np.where(self._movable(), self._candidates.rates, present)])
        for _ in range(self.generations):
            rates = np.vstack([rates, self._offspring(rates, levers)]) if len(levers) else rates
            changes, values = (rates != present).sum(axis=1), self._values(rates)
            merits = (values @ objectives).T - _LEAST_GAIN * changes
            kept = np.unique(np.where(changes <= limits[:, None, None], merits, -np.inf).argmax(2))
            rates = rates[kept]
        return Candidates(rates, changes[kept], values[kept])

    def _offspring(self, parents: Floats, levers: Integers) -> Floats:
        """Copies in which up to three levers are set anew, shut, or left as they are now."""
        present, random = self.rates(), self.random
        rates = parents[random.integers(len(parents), size=_OFFSPRING)]
        for count in (_OFFSPRING, _OFFSPRING * 2 // 3, _OFFSPRING // 3):
            moved = levers[random.integers(len(levers), size=count)]
            fractions = _MUTATIONS[random.integers(len(_MUTATIONS), size=count)]
            values = fractions * self.view.caps[self.feeds[moved]]
            rates[np.arange(count), moved] = np.where(np.isnan(values), present[moved], values)
        return rates

    def _step_to(self, rates: Floats) -> Experiment:
        """Of the changes that these rates need, the one that is best by itself."""
        present = self.rates()
        steps = np.where(np.eye(len(rates), dtype=bool), rates, present)
        levers = np.flatnonzero(rates != present)
        if not len(levers):
            return WAIT
        lever = levers[(self._values(steps[levers]) @ self._weights).argmax()]
        return Experiment(Verb.INTERVENE, int(self.feeds[lever]), float(rates[lever]))

    def _expected_scores(self, changes: float) -> tuple[float, float]:
        """The expected score after so many changes, now and with perfect information."""
        candidates, earned = self._candidates, np.zeros(2)
        changes = max(changes, 0.0)
        for whole, part in ((int(changes), 1 - changes % 1), (int(changes) + 1, changes % 1)):
            values = candidates.values[candidates.changes <= whole]
            best = (values @ self._weights).max(), values.max(axis=0) @ self._weights
            earned += part * np.array(best)
        return earned[0], earned[1]

    def _confusable_pairs(self) -> tuple[Integers, ...]:
        """Sample pairs of particles, by weight and by the regret of taking one for the other."""
        values = self._candidates.values
        regrets = np.minimum(values.max(axis=0) - values[values.argmax(axis=0)], _MOST_REGRET)
        confusion = np.sqrt(regrets) * np.outer(self._weights, self._weights)
        return np.unravel_index(self._systematic_sample(confusion.ravel(), _PAIRS), confusion.shape)

    def _merits(self, signals: Floats, harms: Floats, changes: int) -> Floats:
        """The merit of so many changes and then a Measure. Signals' last axis is the particle.

        A pair is told apart by one minus the Bhattacharyya coefficient of its two readings.
        """
        costs, turns = self.brief["costs"], changes + 1
        price = changes * costs["intervene"] + costs["measure"]
        logs = np.log(signals) / max(self.brief["noise"]["measure"], NOISE_FLOOR)
        gaps = logs[..., self._pairs[0]] - logs[..., self._pairs[1]]
        removed = 1.0 - np.exp(-np.minimum(gaps**2 / 4, 15.0)).mean(axis=-1)
        uninformed_now, informed_now = self._expected_scores(int(self._changes_left()))
        uninformed, informed = self._expected_scores(self._changes_left(price, turns))
        forgone = max(uninformed_now - uninformed, informed_now - informed, 0.0)
        gains = removed * (informed - uninformed) - forgone - _HARM_TURNS * harms - _LEAST_GAIN
        money = max(float(self.view.status[Status.BUDGET_LEFT]), price, np.finfo(float).tiny)
        merits: Floats = gains / (price / money + turns / self.turns_left)
        return merits

    def _best_measure(self) -> ValuedExperiment:
        """A Measure, or a Wait for its signal to arrive."""
        probes = np.intersect1d(self.signals, self.probes())
        ahead = self.beliefs.forecast([WAIT], self.particles, [1.0, 1.0])[0][..., probes]
        harm_cost = self.harm_cost(self.steady(self.rates()[None])) @ self._weights
        soon, later = self._merits(ahead.transpose(0, 2, 1), harm_cost, 0)
        if soon.max() < _WAIT_BELOW * later.max():
            return ValuedExperiment(later.max(), WAIT)
        return ValuedExperiment(soon.max(), Experiment(Verb.MEASURE, int(probes[soon.argmax()])))

    def _best_test(self) -> ValuedExperiment:
        """The change after which a Measure would tell most. It may first undo an earlier one."""
        present = self.rates()
        raised = (present > self.view.slots[self.feeds, Column.NOMINAL]) & self._movable()
        undone = np.where(np.eye(len(present), dtype=bool), 0.0, present)[raised]
        rates = self._neighbours(np.vstack([present, undone]))
        changes, levels = (rates != present).sum(axis=1), self.steady(rates)
        signals = np.array([self.resting[s] + self.rise(levels, s) for s in self.signals])
        harms, merits = self.harm_cost(levels) @ self._weights, np.zeros(len(rates))
        for count in (1, 2):
            alike = changes == count
            merits[alike] = self._merits(signals[:, alike], harms[alike], count).max(axis=0)
        if not (merits > 0.0).any():
            return _NO_PROPOSAL
        nearer = merits * (1.0 + _PROGRESS * self.attainment(levels) @ self._weights)
        return ValuedExperiment(merits.max(), self._step_to(rates[nearer.argmax()]))
