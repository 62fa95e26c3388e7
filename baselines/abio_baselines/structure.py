"""A search for the few reactions, beyond those disclosed, that explain an episode's readings.

Every possible step, supply and drain has a rate of zero or more. Each round linearises the time
course about the present fit and solves for them all by non-negative least squares, under a
reweighted penalty that drives most to zero (Candes, Wakin and Boyd 2008).
"""

import numpy as np
from scipy.optimize import nnls

from abio_baselines.beliefs import disclosed_reactions
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry.kernel import TOLERANCE, advance
from abio_env.chemistry.network import NO_PROGRAM, NOTHING, REACTION
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, View

_MOST_MOLECULES = 20  # searched at once, as the work grows with the sixth power of their number
_SUBSTEPS = 2  # of a turn, for the slopes
_NOISE_FLOOR = 0.02  # the linearisation is no more exact than this
_FAINT = 0.02  # of a pool's scale: the step of a finite difference, and the least that counts
_AT_REST = 1e-4  # this and the next four are in pools a turn
_IMBALANCE = 0.02  # how far the reactions that are found may fail to balance, in a resting world
_SPREAD = 0.6  # the prior's standard deviation for a rate
_TYPICAL = 0.5
_SMALL = 0.05  # the penalty is linear below this rate, and logarithmic above
_PENALTY = 1.0  # in units of log likelihood


class Structure:
    """`rates[source, target]` is in pools a turn. NOTHING indexes its last row and column."""

    def __init__(self, view: View, turn_length: float, program: Floats = NO_PROGRAM) -> None:
        count = len(view.readings)
        self._start = view.slots[:count, Column.NOMINAL]
        self._known, self._turn_length = disclosed_reactions(view), turn_length
        self._program = program
        self._experiments: list[Experiment] = []
        self._views: list[View] = []
        self.scale = np.where(self._start > 0, self._start, np.abs(self._start).mean() or 1.0)
        self.rates = np.zeros((count + 1, count + 1))
        self.penalties = np.full_like(self.rates, _PENALTY)

        known, named = self._known, np.append(view.slots[:count, Column.NAMED] > 0, True)
        plain = known[(known["co_reactant"] == NOTHING) & (known["co_product"] == NOTHING)]
        self._possible = np.outer(named, named) & ~np.eye(count + 1, dtype=bool)
        self._possible[plain["reactant"], plain["product"]] = False
        self._volumes = _volumes(known, count)
        drift = self._advance(self._start[None], known[None], turn_length)[0] - self._start
        self._rests = bool(np.abs(drift / self.scale).max() < _AT_REST)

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
        read, ends = readings != 0, self._candidates(readings)
        rows, rates = self._as_reactions(*ends), self.rates[ends]
        effects = _stoichiometry(rows, len(self.scale)) * rows["rate"] * self._turn_length
        at_rest = _flows(effects, rows, self._start) / self.scale[:, None]
        balance = at_rest * self._rests / _IMBALANCE
        for _ in range(rounds):
            levels, slopes = self._simulate(rows, effects, rates)
            weights = 1 / (noise * (np.sqrt(np.abs(levels * readings)) + _FAINT * self.scale))
            design = (slopes * weights[..., None])[read]
            wanted = ((readings - levels) * weights)[read] + design @ rates
            # A linear penalty is the same as moving the mean of a Gaussian prior below zero.
            slant = self.penalties[ends] / (_SMALL + (rates if sparse else _TYPICAL))
            rates = nnls(
                np.vstack([design, balance, np.eye(len(rates)) / _SPREAD]),
                np.concatenate([wanted, np.zeros(len(balance)), -slant * _SPREAD]),
                maxiter=50 * len(rates),
            )[0]
        self.rates[:] = 0.0
        self.rates[ends] = rates

    def _candidates(self, readings: Floats) -> tuple[Integers, Integers]:
        """The ends of each possible reaction among the molecules that stray most from the model."""
        expected = np.array([view.expected for view in self._views])
        surprise = (np.abs(readings - expected) * (readings != 0)).max(axis=0) / self.scale
        searched = np.zeros(len(self.rates), bool)
        searched[[*np.argsort(-surprise)[:_MOST_MOLECULES], NOTHING]] = True
        ends = np.array((self._possible & np.outer(searched, searched)).nonzero())
        sources, targets = np.where(ends == len(self.scale), NOTHING, ends)
        return sources, targets

    def _as_reactions(self, sources: Integers, targets: Integers) -> Records:
        """Each at a rate of one pool a turn."""
        rows, volumes = np.zeros(len(sources), REACTION), np.append(self._volumes, 1.0)
        rows["co_reactant"] = rows["co_product"] = rows["modifier"] = NOTHING
        rows["reactant"], rows["product"] = sources, targets
        rows["rate"] = np.where(sources == NOTHING, self.scale[targets], 1.0) / self._turn_length
        rows["gain"] = np.where(sources == NOTHING, 1.0, volumes[sources] / volumes[targets])
        return rows

    def _simulate(self, rows: Records, effects: Floats, rates: Floats) -> tuple[Floats, Floats]:
        """Levels by turn and molecule, and their slopes in each candidate's rate."""
        count, nudges = len(self.scale), _FAINT * self.scale
        added = rows[rates > 0]
        added["rate"] *= rates[rates > 0]
        batch = np.tile(np.concatenate([self._known, added]), (count + 1, 1))
        offsets = np.vstack([np.zeros(count), np.diag(nudges)])
        levels, slopes = self._start.copy(), np.zeros_like(effects)
        path = np.empty((len(self._experiments), count))
        path_slopes = np.empty((*path.shape, len(rates)))
        for turn, (verb, slot, value) in enumerate(self._experiments):
            if verb == Verb.INTERVENE and slot < count:
                levels[slot], slopes[slot] = value, 0.0
            elif verb == Verb.INTERVENE:
                batch["rate"][:, slot - count] = value
            for _ in range(_SUBSTEPS):
                # The trapezoid rule, with what is added at the start carried to the end.
                after = self._advance(levels + offsets, batch, self._turn_length / _SUBSTEPS)
                carried = (after[1:] - after[0]).T / nudges
                slopes = carried @ (slopes + _flows(effects, rows, levels) / (2 * _SUBSTEPS))
                levels = after[0]
                slopes += _flows(effects, rows, levels) / (2 * _SUBSTEPS)
            path[turn], path_slopes[turn] = levels, slopes
        return path, path_slopes

    def _advance(self, levels: Floats, reactions: Records, duration: float) -> Floats:
        levels = levels.copy()
        advance(levels, reactions, self._program, duration, np.zeros(len(levels)), TOLERANCE)
        return levels


def _stoichiometry(rows: Records, molecules: int) -> Floats:
    table, columns = np.zeros((molecules + 1, len(rows))), np.arange(len(rows))
    table[rows["reactant"], columns], table[rows["product"], columns] = -1.0, rows["gain"]
    return table[:NOTHING]


def _flows(effects: Floats, rows: Records, levels: Floats) -> Floats:
    """What each candidate, at a rate of one, would do to each molecule in a turn."""
    flows: Floats = effects * np.append(levels, 1.0)[rows["reactant"]]
    return flows


def _volumes(reactions: Records, molecules: int) -> Floats:
    """Each molecule's relative volume, as far as the gains of disclosed transport tell it."""
    steps = reactions[(reactions["reactant"] != NOTHING) & (reactions["product"] != NOTHING)]
    ends = np.eye(molecules)[steps["reactant"]] - np.eye(molecules)[steps["product"]]
    volumes: Floats = np.exp(np.linalg.lstsq(ends, np.log(steps["gain"]), rcond=None)[0])
    return volumes
