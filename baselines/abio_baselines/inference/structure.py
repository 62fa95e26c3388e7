"""A search for the few reactions, beyond those disclosed, that explain an episode's readings.

Every possible first-order step, supply and drain has a rate of zero or more. Each round takes the
fitter's sensitivities to them all, and then a Gauss-Newton step by non-negative least squares,
under a reweighted L1 penalty that drives most to zero (Candes, Wakin and Boyd 2008).
"""

import numpy as np
from scipy.optimize import nnls

from abio_baselines.inference.posterior import disclosed_reactions
from abio_baselines.typed_agent import Experiment
from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry.laws import LAWS
from abio_env.chemistry.network import NOTHING
from abio_env.expressions import equation_text
from abio_env.expressions.listing import disassemble
from abio_env.expressions.program import TIMED
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, View
from abio_env.tasks.world import LEVER_RANGE
from abio_env.theories.fitting.batch import Batch, Series, Settings
from abio_env.theories.fitting.sensitivities import Forcing
from abio_env.theories.fitting.text import link_listing
from abio_env.theories.protocol import Schedule

_MOST_MOLECULES = 20  # searched at once, as the work grows with the sixth power of their number
_SETTINGS = Settings(1e-2, tails=1e9, precision=np.float32)
_NOISE_FLOOR = 0.02  # the fit is no more exact than this
_FAINT = 0.02  # of a pool's scale: under it, errors are absolute
_PENALTY = 1.0  # in units of log likelihood
# These are in pools a turn.
_IMBALANCE = 0.02  # how far the reactions that are found may fail to balance, in a resting world
_SPREAD = 0.6  # the prior's standard deviation for a rate
_TYPICAL = 0.5
_REAL = 0.15  # a slower reaction is taken for noise
_SMALL = 0.05  # the penalty is linear below this rate, and logarithmic above


class Structure:
    """`rates[source, target]` is in pools a turn. NOTHING indexes its last row and column."""

    def __init__(self, view: View, turn_length: float, program: Floats) -> None:
        molecules = view.slots[: len(view.readings)]
        self._start = np.append(molecules[:, Column.NOMINAL], 1.0)
        self._known, self._turn_length = disclosed_reactions(view), turn_length
        self._model = disassemble(program if len(program) else _program(self._known, view))
        self._clock = np.zeros(int(program[TIMED]) if len(program) else 0)
        self._doses: list[Floats] = []  # by turn and slot, with NaN for none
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
        self._doses.append(np.full(len(view.slots), np.nan))
        if experiment.verb == Verb.INTERVENE:
            self._doses[-1][experiment.slot] = experiment.value
        self._views.append(view)

    def fit(self, rounds: int, sparse: bool) -> None:
        """Improve `rates`. Unless `sparse`, rival explanations are all left with a share."""
        if not self._views:
            return
        sources, targets, effects = self._candidates()
        balance = effects * self._start[sources] / self.scale[:, None] / _IMBALANCE
        rates, (batch, start, levers) = self.rates[sources, targets], self._batch()
        (columns, states), read = effects.T.nonzero(), batch.weights > 0
        weights = effects[states, columns] / self._turn_length
        # A supply's reactant is the register that holds 1.
        one = next(register for register, value in self._model.constants.items() if value == 1)
        reactants = np.append(np.arange(len(self.scale)), one)[sources[columns]]
        for _ in range(rounds):
            terms = np.column_stack((states, reactants, weights * rates[columns]))
            listing = self._model._replace(terms=[*self._model.terms, *terms[terms[:, 2] != 0]])
            program = link_listing(listing, len(start) - len(levers), levers)
            if batch.run(program, self._known["rate"].copy(), start) == np.inf:
                break
            levels = np.insert(batch.nodes, len(self.scale), 1.0, axis=1).astype(np.float32)
            forcing = Forcing(columns.copy(), states.copy(), sources[columns], weights, levels)
            # Errors relative to the geometric mean of level and reading converge better than logs.
            halves = (batch.residuals[read] / batch.weights[read] / 2).clip(-20, 20)
            jacobian = (batch.respond(forcing, len(rates))[:, read.ravel()] * np.exp(halves)).T
            if not np.isfinite(jacobian).all():  # the model is about to explode
                break
            response = jacobian @ rates - 2 * np.sinh(halves) * batch.weights[read]
            # A linear penalty is the same as moving the mean of a Gaussian prior below zero.
            penalty = self.penalties[sources, targets] / (_SMALL + (rates if sparse else _TYPICAL))
            rates = nnls(
                np.vstack([jacobian, balance * self._rests, np.eye(len(rates)) / _SPREAD]),
                np.concatenate([response, np.zeros(len(balance)), -penalty * _SPREAD]),
                maxiter=50 * len(rates),
            )[0]
        self.rates[:] = 0.0
        self.rates[sources, targets] = rates

    def conclude(self) -> None:
        """Settle on the fewest reactions."""
        self.fit(4, sparse=False)
        self.fit(4, sparse=True)

    def found(self) -> Flags:
        """By source and target, whether there is taken to be such a reaction."""
        return self.rates > _REAL

    def _candidates(self) -> tuple[Integers, Integers, Floats]:
        """Sources, targets and stoichiometry, among the molecules that the model misses most."""
        readings, expected = np.stack([(view.readings, view.expected) for view in self._views], 1)
        surprise = (np.abs(readings - expected) * (readings != 0)).max(axis=0) / self.scale
        searched = np.zeros(len(self.rates), bool)
        searched[[*np.argsort(-surprise)[:_MOST_MOLECULES], NOTHING]] = True
        sources, targets = (self._possible & np.outer(searched, searched)).nonzero()
        gains = self._volumes[:, None] / self._volumes
        gains[NOTHING, :NOTHING] = self.scale
        effects, columns = np.zeros((len(searched), len(sources))), np.arange(len(sources))
        effects[sources, columns], effects[targets, columns] = -1.0, gains[sources, targets]
        return sources, targets, effects[:NOTHING]

    def _batch(self) -> tuple[Batch, Floats, Integers]:
        """The episode for the fitter, its start, and the reactions whose rates it has set.

        The states are the molecules, any clock, and then those rates.
        """
        count, doses = len(self.scale), np.array(self._doses)
        levers = np.flatnonzero(np.isfinite(doses[:, count:]).any(axis=0))
        start = np.concatenate((self._start[:count], self._clock, self._known["rate"][levers]))
        clock = np.full((len(doses), len(self._clock)), np.nan)
        doses = np.hstack((doses[:, :count], clock, doses[:, count + levers]))
        readings = np.array([view.readings for view in self._views], float)
        readings[readings == 0] = np.nan
        noise = np.maximum([view.noise for view in self._views], _NOISE_FLOOR)
        schedule = Schedule(doses, np.zeros(doses.shape, bool), np.zeros(doses.shape))
        series = Series(np.full(len(doses), self._turn_length), schedule, readings, noise)
        floors = _FAINT * np.append(self.scale, np.ones(len(start) - count))
        return Batch([series], floors, _SETTINGS), start, levers


def _program(reactions: Records, view: View) -> Floats:
    """A generated world's reactions, in the form that an imported model has."""
    names, fluxes = [*(f"m{slot}" for slot in range(len(view.readings))), "1"], {}
    changes = dict.fromkeys(names, "0")
    for row, (_, half, gain, *ends, modifier, law, hill) in enumerate(reactions.tolist()):
        factor = LAWS[law].text.format(m=names[modifier], half=half, hill=hill)
        fluxes[f"r{row}"] = f"k*{names[ends[0]]}*{names[ends[1]]}*({factor})"
        for end, weight in zip(ends, (-1, -1, gain, gain), strict=True):
            changes[names[end]] += f" + {weight}*r{row}"
    formulas = equation_text.Formulas(changes, fluxes, {})
    return equation_text.read(formulas, names[:-1], list(fluxes), view.readings.tolist())


def _volumes(reactions: Records, count: int) -> Floats:
    """Each molecule's relative volume, as far as the gains of disclosed transport tell it."""
    steps = reactions[(reactions["reactant"] != NOTHING) & (reactions["product"] != NOTHING)]
    ends = np.eye(count)[steps["reactant"]] - np.eye(count)[steps["product"]]
    volumes: Floats = np.exp(np.linalg.lstsq(ends, np.log(steps["gain"]), rcond=None)[0])
    return volumes
