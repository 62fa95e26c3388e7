"""Bayesian inference over rival networks, and the experiment that best tells them apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import NO_PROGRAM, REACTION
from abio_env.chemistry.program import TIMED
from abio_env.chemistry.sbml import formulas
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column, Status, View

_NOISE_FLOOR = 0.005  # keeps an exact reading's likelihood wider than the integrator's error
_FAINT = 1e-3  # of a resting level: added inside logarithms
_PLANNING_TOLERANCE = 1e-3
_LOOKAHEAD = 3  # turns
_MOST_RIVALS = 20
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
    written = formulas.Formulas(**brief["model"]["formulas"])
    levels = view.slots[:molecules, Column.NOMINAL].tolist()
    return formulas.read(written, names[:molecules], names[molecules:], levels)


class Beliefs:
    """Rival networks that start from the model's resting levels and follow the same experiments."""

    def __init__(
        self, view: View, rivals: Records, turn_length: float, program: Floats = NO_PROGRAM
    ) -> None:
        molecules = view.slots[: len(view.readings)]
        self.reactions, self.turn_length, self.program = rivals.copy(), turn_length, program
        self.levels = np.tile(molecules[:, Column.NOMINAL], (len(rivals), 1))
        self.molecules = len(molecules)
        self.log_weights = np.zeros(len(rivals))
        modelled = molecules[:, Column.COMPARTMENT] > 0
        self.watched = (modelled & (molecules[:, Column.PROBE] > 0)).nonzero()[0]
        self._faint = _FAINT * np.abs(self.levels[0, self.watched]) + np.finfo(float).tiny
        if len(program):
            self.levels = np.pad(self.levels, ((0, 0), (0, int(program[TIMED]))))
            # A published model may start at zero, far from rest.
            ahead = self.forecast([WAIT], np.arange(1), [1.0] * int(view.status[Status.TURNS_LEFT]))
            self._faint += _FAINT * np.abs(ahead[..., self.watched]).max(axis=(0, 1, 2))

    @property
    def weights(self) -> Floats:
        weights: Floats = softmax(self.log_weights)
        return weights

    def likely(self, share: float = _NEGLIGIBLE) -> Integers:
        """The best rivals that have at least this share of the leader's weight."""
        weights = self.weights
        best = np.argsort(-weights, kind="stable")[:_MOST_RIVALS]
        return np.extract(weights[best] >= share * weights.max(), best)

    def update(self, experiment: Experiment | None, view: View) -> None:
        """Play a turn in each rival, and weigh it by the readings that came."""
        if experiment is not None:
            _apply(experiment, self.levels, self.reactions, self.molecules)
            steps = np.zeros(len(self.levels))
            ok = advance(self.levels, self.reactions, self.program, self.turn_length, steps, 1e-6)
            self.log_weights -= 1e6 * ~ok
        noise = view.noise[self.watched]
        errors = self._logs(view.readings) + noise**2 / 2 - self._logs(self.levels)
        self.log_weights -= ((errors / np.maximum(noise, _NOISE_FLOOR)) ** 2).sum(axis=1) / 2

    def forecast(
        self, experiments: Sequence[Experiment], rivals: Integers, turns: Sequence[float]
    ) -> Floats:
        """Levels by experiment, stretch of turns, rival and molecule, with no further action."""
        levels = np.tile(self.levels[rivals], (len(experiments), 1, 1))
        reactions = np.tile(self.reactions[rivals], (len(experiments), 1, 1))
        for index, experiment in enumerate(experiments):
            _apply(experiment, levels[index], reactions[index], self.molecules)
        count, path = len(experiments) * len(rivals), []
        batch, steps = (levels.reshape(count, -1), reactions.reshape(count, -1)), np.zeros(count)
        for stretch in turns:
            duration = stretch * self.turn_length
            batch[0][~advance(*batch, self.program, duration, steps, _PLANNING_TOLERANCE)] = np.nan
            path.append(levels.copy())
        # An experiment that would break a world is made to look no better than the first.
        paths = np.stack(path, axis=1)
        first = np.where(np.isnan(paths[0]), self.levels[rivals], paths[0])
        return np.where(np.isnan(paths).any(axis=(1, 2, 3), keepdims=True), first, paths)

    def most_telling(
        self,
        labels: Integers,
        interventions: Sequence[Experiment],
        probes: Integers,
        noise: dict[str, float],
        turns: int,
    ) -> Experiment:
        """The first step of the short plan that leaves rivals with different labels least alike.

        A plan is an intervention or none, then the best Measure on each turn. What it leaves is the
        Bhattacharyya bound on the chance of choosing the wrong label.
        """
        rivals = self.likely()
        first, second = np.nonzero(labels[rivals][:, None] < labels[rivals])
        measurable = np.isin(self.watched, probes).nonzero()[0]
        if not len(first) or not len(self.watched):
            return WAIT
        experiments = [WAIT, *interventions]
        logs = self._logs(self.forecast(experiments, rivals, [1.0] * min(turns, _LOOKAHEAD)))
        logs = logs.astype(np.float32)
        gaps = (logs[:, :, first] - logs[:, :, second]) ** 2 / 8  # experiment, turn, pair, molecule
        free, precise = (max(noise[kind], _NOISE_FLOOR) ** -2 for kind in ("free", "measure"))
        roots = np.sqrt(self.weights[rivals], dtype=np.float32)
        overlap = roots[first] * roots[second] * _fade(free * gaps.sum(axis=(1, 3)))
        opening, everyone = WAIT, np.arange(len(experiments))
        for turn in range(gaps.shape[1] if len(measurable) else 0):
            kept = _fade((precise - free) * gaps[:, turn][..., measurable])
            best = np.einsum("ep,epm->em", overlap, kept).argmin(axis=1)
            if turn == 0:
                # Only the plan without an intervention has its first turn free for a Measure.
                opening = Experiment(Verb.MEASURE, int(self.watched[measurable[best[0]]]))
                overlap[0] *= kept[0, :, best[0]]
            else:
                overlap *= kept[everyone, :, best]
        chosen = int(overlap.sum(axis=1).argmin())
        return experiments[chosen] if chosen else opening

    def _logs(self, levels: Floats) -> Floats:
        logs: Floats = np.log(np.abs(levels[..., self.watched]) + self._faint)
        return logs


def _fade(distances: Floats) -> Floats:
    # Capped, since products of smaller numbers would be subnormal and slow.
    return np.exp(-np.minimum(distances, 15.0))


def _apply(experiment: Experiment, levels: Floats, reactions: Records, molecules: int) -> None:
    if experiment.verb != Verb.INTERVENE:
        return
    if experiment.slot < molecules:
        levels[:, experiment.slot] = experiment.value
    else:
        reactions["rate"][:, experiment.slot - molecules] = experiment.value
