"""A search for the few reactions, beyond those disclosed, that explain an episode's readings.

Every possible first-order step, supply and drain has a rate of zero or more. Each round linearises
the time course about the present fit and solves for them all by non-negative least squares, under a
reweighted penalty that drives most to zero (Candes, Wakin and Boyd 2008).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import expm
from scipy.optimize import nnls

from abio_baselines.inference.posterior import disclosed_reactions
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry.kernel import TOLERANCE, advance
from abio_env.chemistry.network import NOTHING
from abio_env.expressions.program import TIMED
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, View
from abio_env.tasks.world import LEVER_RANGE

_MOST_MOLECULES = 20  # searched at once, as the work grows with the sixth power of their number
_SUBSTEPS = 3  # of a turn
_NOISE_FLOOR = 0.02  # the fit is no more exact than this
_FAINT = 0.02  # of a pool's scale: the step of a finite difference, and the least that counts
_PENALTY = 1.0  # in units of log likelihood
# These are in pools a turn.
_IMBALANCE = 0.02  # how far the reactions that are found may fail to balance, in a resting world
_SPREAD = 0.6  # the prior's standard deviation for a rate
_TYPICAL = 0.5
_REAL = 0.15  # a slower reaction is taken for noise
_SMALL = 0.05  # the penalty is linear below this rate, and logarithmic above


class Candidates(NamedTuple):
    """Possible reactions. Levels end with a 1 here, which is the reactant of every supply."""

    sources: Integers
    targets: Integers
    effects: Floats  # by molecule and candidate, for one unit of its rate and of its reactant

    def flows(self, levels: Floats) -> Floats:
        flows: Floats = self.effects * levels[self.sources]
        return flows


class Structure:
    """`rates[source, target]` is in pools a turn. NOTHING indexes its last row and column."""

    def __init__(self, view: View, turn_length: float, program: Floats) -> None:
        molecules = view.slots[: len(view.readings)]
        self._start = np.append(molecules[:, Column.NOMINAL], 1.0)
        self._known, self._program = disclosed_reactions(view), program
        self._turn_length = turn_length
        self._experiments: list[Experiment] = []
        self._views: list[View] = []
        self.rates = np.zeros((len(self._start), len(self._start)))
        self.penalties = np.full_like(self.rates, _PENALTY)

        # A generated world starts at rest. A published model may start at zero, far from it.
        self._rests, scale = not len(program), np.abs(molecules[:, Column.NOMINAL])
        if not self._rests:
            scale = np.maximum(scale, molecules[:, Column.CAP] / LEVER_RANGE)
        self.scale = np.where(scale > 0, scale, scale.mean() or 1.0)

        known, named = self._known, np.append(molecules[:, Column.NAMED] > 0, True)
        plain = known[(known["co_reactant"] == NOTHING) & (known["co_product"] == NOTHING)]
        self._possible = np.outer(named, named) & ~np.eye(len(named), dtype=bool)
        self._possible[plain["reactant"], plain["product"]] = False
        self._volumes = _volumes(known, len(named))

    def record(self, experiment: Experiment, view: View) -> None:
        """Note a turn, and the view that followed it."""
        self._experiments.append(experiment)
        self._views.append(view)

    def fit(self, rounds: int, sparse: bool) -> None:
        """Improve `rates`. Unless `sparse`, rival explanations are all left with a share."""
        if not self._views:
            return
        readings = np.array([view.readings for view in self._views])
        noise = np.maximum([view.noise for view in self._views], _NOISE_FLOOR)
        read, candidates = readings != 0, self._candidates(readings)
        ends = candidates.sources, candidates.targets
        balance = candidates.flows(self._start)[:NOTHING] / self.scale[:, None] / _IMBALANCE
        rates = self.rates[ends]
        for _ in range(rounds):
            levels, slopes = self._simulate(candidates, rates)
            weights = 1 / (noise * (np.sqrt(np.abs(levels * readings)) + _FAINT * self.scale))
            design = (slopes * weights[..., None])[read]
            wanted = ((readings - levels) * weights)[read] + design @ rates
            # A linear penalty is the same as moving the mean of a Gaussian prior below zero.
            slant = self.penalties[ends] / (_SMALL + (rates if sparse else _TYPICAL))
            rates = nnls(
                np.vstack([design, balance * self._rests, np.eye(len(rates)) / _SPREAD]),
                np.concatenate([wanted, np.zeros(len(balance)), -slant * _SPREAD]),
                maxiter=50 * len(rates),
            )[0]
        self.rates[:] = 0.0
        self.rates[ends] = rates

    def conclude(self) -> None:
        """Settle on the fewest reactions."""
        self.fit(4, sparse=False)
        self.fit(4, sparse=True)

    def found(self) -> Flags:
        """By source and target, whether there is taken to be such a reaction."""
        return self.rates > _REAL

    def _candidates(self, readings: Floats) -> Candidates:
        """Every possible reaction among the molecules that stray most from the model."""
        expected = np.array([view.expected for view in self._views])
        surprise = (np.abs(readings - expected) * (readings != 0)).max(axis=0) / self.scale
        searched = np.zeros(len(self.rates), bool)
        searched[[*np.argsort(-surprise)[:_MOST_MOLECULES], NOTHING]] = True
        sources, targets = (self._possible & np.outer(searched, searched)).nonzero()
        gains = self._volumes[:, None] / self._volumes
        gains[NOTHING, :NOTHING] = self.scale
        effects, columns = np.zeros((len(searched), len(sources))), np.arange(len(sources))
        effects[sources, columns], effects[targets, columns] = -1.0, gains[sources, targets]
        effects[NOTHING] = 0.0
        return Candidates(sources, targets, effects)

    def _simulate(self, candidates: Candidates, rates: Floats) -> tuple[Floats, Floats]:
        """Levels by turn and molecule, and their slopes in each candidate's rate.

        The candidates, which are linear, act for half a step on either side of the disclosed model
        (Strang splitting), so that the model may be of any kind.
        """
        count, known = len(self.scale), self._known.copy()
        system = (candidates.effects * rates) @ np.eye(count + 1)[candidates.sources]
        half = expm(system / (2 * _SUBSTEPS))
        levels, slopes = self._start.copy(), np.zeros_like(candidates.effects)
        path = np.empty((len(self._experiments), count))
        path_slopes = np.empty((*path.shape, len(rates)))
        for turn, (verb, slot, value) in enumerate(self._experiments):
            if verb == Verb.INTERVENE and slot < count:
                levels[slot], slopes[slot] = value, 0.0
            elif verb == Verb.INTERVENE:
                known["rate"][slot - count] = value
            for step in range(_SUBSTEPS):
                slopes += candidates.flows(levels) / (2 * _SUBSTEPS)
                levels, slopes = half @ levels, half @ slopes
                if len(known):
                    self._follow_model(known, turn + step / _SUBSTEPS, levels, slopes)
                levels, slopes = half @ levels, half @ slopes
                slopes += candidates.flows(levels) / (2 * _SUBSTEPS)
            path[turn], path_slopes[turn] = levels[:count], slopes[:count]
        return path, path_slopes

    def _follow_model(self, known: Records, turn: float, levels: Floats, slopes: Floats) -> None:
        """Carry levels and their slopes, in place, through one step of the disclosed model."""
        count, nudges, program = len(self.scale), _FAINT * self.scale, self._program
        clocks = int(program[TIMED]) if len(program) else 0
        batch = np.full((count + 1, count + clocks), turn * self._turn_length)
        batch[:, :count] = levels[:count] + np.eye(count + 1, count) * nudges
        rows, duration = np.tile(known, (count + 1, 1)), self._turn_length / _SUBSTEPS
        if advance(batch, rows, program, duration, np.zeros(count + 1), TOLERANCE).all():
            levels[:count] = batch[-1, :count]
            slopes[:count] = (batch[:-1, :count] - levels[:count]).T / nudges @ slopes[:count]


def _volumes(reactions: Records, count: int) -> Floats:
    """Each molecule's relative volume, as far as the gains of disclosed transport tell it."""
    steps = reactions[(reactions["reactant"] != NOTHING) & (reactions["product"] != NOTHING)]
    ends = np.eye(count)[steps["reactant"]] - np.eye(count)[steps["product"]]
    volumes: Floats = np.exp(np.linalg.lstsq(ends, np.log(steps["gain"]), rcond=None)[0])
    return volumes
