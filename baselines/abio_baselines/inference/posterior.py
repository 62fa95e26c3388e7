"""The posterior over a finite set of hypotheses, each a reaction network."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import NO_PROGRAM, REACTION
from abio_env.expressions import equation_text
from abio_env.expressions.program import TIMED
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, Status, View

NOISE_FLOOR = 0.005  # keeps an exact reading's likelihood wider than the integrator's error
_LOG_OFFSET = 1e-3  # of a resting level: added inside logarithms
_PLANNING_TOLERANCE = 1e-3
_MOST_HYPOTHESES = 20
_NEGLIGIBLE = 1e-3


def disclosed_reactions(view: View) -> Records:
    """The model's reactions, one for each reaction slot. Those left out have a rate of zero."""
    table = view.slots[len(view.readings) :]
    reactions = np.zeros(len(table), REACTION)
    reactions["rate"] = table[:, Column.NOMINAL]
    for name in ("half", "gain", "law", "hill"):
        reactions[name] = table[:, Column[name.upper()]]
    for name in ("reactant", "co_reactant", "product", "co_product", "modifier"):
        reactions[name] = table[:, Column[name.upper()]] - 1
    return reactions


def disclosed_program(brief: dict[str, Any], view: View) -> Floats:
    """An imported model's equations over the view's slots. A generated world needs none."""
    if "formulas" not in brief.get("model", {}):
        return NO_PROGRAM
    molecules, names = len(view.readings), brief["slots"][: len(view.slots)]
    written = equation_text.Formulas(**brief["model"]["formulas"])
    levels = view.slots[:molecules, Column.NOMINAL].tolist()
    return equation_text.read(written, names[:molecules], names[molecules:], levels)


class Beliefs:
    """Weighted hypotheses, simulated from the model's resting levels through each experiment."""

    def __init__(
        self,
        view: View,
        hypotheses: Records,
        turn_length: float,
        program: Floats = NO_PROGRAM,
        floors: Floats | None = None,
    ) -> None:
        """`floors` holds, by molecule, the level below which it reads 0."""
        molecules = view.slots[: len(view.readings)]
        self.reactions, self.turn_length, self.program = hypotheses.copy(), turn_length, program
        self.levels = np.tile(molecules[:, Column.NOMINAL], (len(hypotheses), 1))
        self.molecules = len(molecules)
        self.log_weights = np.zeros(len(hypotheses))
        modelled = molecules[:, Column.COMPARTMENT] > 0
        self.watched = (modelled & (molecules[:, Column.PROBE] > 0)).nonzero()[0]
        self._floors = np.zeros(len(self.watched))
        if floors is not None:
            self._floors = floors[self.watched].clip(0.0)
        self._log_offset = _LOG_OFFSET * np.abs(self.levels[0, self.watched]) + np.finfo(float).tiny
        if len(program):
            self.levels = np.pad(self.levels, ((0, 0), (0, int(program[TIMED]))))
            # A published model may start at zero, far from rest.
            ahead = self.forecast([WAIT], np.arange(1), [1.0] * int(view.status[Status.TURNS_LEFT]))
            self._log_offset += _LOG_OFFSET * np.abs(ahead[..., self.watched]).max(axis=(0, 1, 2))

    @property
    def weights(self) -> Floats:
        weights: Floats = np.exp(self.log_weights - self.log_weights.max())
        weights /= weights.sum()
        return weights

    def likely(self, share: float = _NEGLIGIBLE) -> Integers:
        """The best hypotheses that have at least this share of the greatest weight."""
        weights = self.weights
        best = np.argsort(-weights, kind="stable")[:_MOST_HYPOTHESES]
        return np.extract(weights[best] >= share * weights.max(), best)

    def update(self, experiment: Experiment | None, view: View) -> None:
        """Play a turn in each hypothesis, and weigh it by the readings' log-normal likelihood."""
        if experiment is not None:
            _apply(experiment, self.levels, self.reactions, self.molecules)
            steps = np.zeros(len(self.levels))
            ok = advance(self.levels, self.reactions, self.program, self.turn_length, steps, 1e-6)
            self.log_weights -= 1e6 * ~ok
        noise = view.noise[..., self.watched]  # which may have a row for each hypothesis
        errors = self.censored_logs(view.readings) + noise**2 / 2 - self._logs(self.levels)
        errors /= np.maximum(noise, NOISE_FLOOR)
        log_losses = errors**2 / 2
        # A reading of 0 says only that it fell somewhere below the floor.
        censored = (view.readings[self.watched] == 0) & (self._floors > 0)
        log_losses[:, censored] = -log_ndtr(errors[:, censored])
        # A team's member marks a reading that it has not been told with infinite noise.
        self.log_weights -= np.where(np.isinf(noise), 0.0, log_losses).sum(axis=1)

    def forecast(
        self, experiments: Sequence[Experiment], hypotheses: Integers, turns: Sequence[float]
    ) -> Floats:
        """Levels by experiment, span of turns, hypothesis and molecule, with no further action."""
        levels = np.tile(self.levels[hypotheses], (len(experiments), 1, 1))
        reactions = np.tile(self.reactions[hypotheses], (len(experiments), 1, 1))
        for index, experiment in enumerate(experiments):
            _apply(experiment, levels[index], reactions[index], self.molecules)
        count, path = len(experiments) * len(hypotheses), []
        batch, steps = (levels.reshape(count, -1), reactions.reshape(count, -1)), np.zeros(count)
        for stretch in turns:
            duration = stretch * self.turn_length
            batch[0][~advance(*batch, self.program, duration, steps, _PLANNING_TOLERANCE)] = np.nan
            path.append(levels.copy())
        # An experiment that would break a world is made to look no better than the first.
        paths = np.stack(path, axis=1)
        first = np.where(np.isnan(paths[0]), self.levels[hypotheses], paths[0])
        return np.where(np.isnan(paths).any(axis=(1, 2, 3), keepdims=True), first, paths)

    def censored_logs(self, levels: Floats) -> Floats:
        """The logarithms of the watched levels, censored at the detection floor."""
        logs: Floats = np.maximum(self._logs(levels), np.log(self._floors + self._log_offset))
        return logs

    def _logs(self, levels: Floats) -> Floats:
        logs: Floats = np.log(np.abs(levels[..., self.watched]) + self._log_offset)
        return logs


def _apply(experiment: Experiment, levels: Floats, reactions: Records, molecules: int) -> None:
    if experiment.verb != Verb.INTERVENE:
        return
    if experiment.slot < molecules:
        levels[:, experiment.slot] = experiment.value
    else:
        reactions["rate"][:, experiment.slot - molecules] = experiment.value
