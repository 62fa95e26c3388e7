"""The estimates of each episode in a batch. They use only its observations and its actions."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from abio_baselines.generalist.estimates.columns import ESTIMATES, FORECAST, LINKS, OVERALL
from abio_baselines.generalist.estimates.kinetics import read_kinetics
from abio_baselines.generalist.estimates.rates import (
    begin_fit,
    fit_rates,
    forecast,
    forecast_levers,
)
from abio_baselines.generalist.estimates.steps import MOST_MOLECULES, fit_steps, trace_chains
from abio_baselines.generalist.estimates.turns import Row, read_turn, write_settings
from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.graph.layout import FIRST_SLOT, REST, SLOT_ACTIONS, Feature, Global
from abio_env.lab.numeric.scaling import Vector
from abio_env.tasks.builtin.pressure import DELAY_FACT

Observations = Mapping[str, Vector]

SETTINGS = SLOT_ACTIONS - REST


class Estimates(NamedTuple):
    """For chosen rows of a batch."""

    slots: Vector  # by world, slot and Estimate
    overall: Vector
    links: list[Vector]  # for each world whose answer is a path or edges: by two molecules and Link


class Estimator:
    """Show it every turn of an episode, once."""

    def __init__(self) -> None:
        self._episodes: dict[int, _Episode] = {}

    def update(self, observations: Observations, rows: Integers, actions: Integers) -> Estimates:
        """`actions` are those, for the whole batch, that led to these observations."""
        slots, overall = observations["slots"], observations["globals"]
        found = Estimates(
            np.zeros((len(rows), slots.shape[1], ESTIMATES), np.float32),
            np.zeros((len(rows), OVERALL), np.float32),
            [],
        )
        choices = ((actions - FIRST_SLOT) % SLOT_ACTIONS).tolist()
        firsts = (overall[:, Global.TURNS_LEFT] == 1).tolist()
        for row, *out in zip(rows.tolist(), found.slots, found.overall, strict=True):
            if firsts[row] or row not in self._episodes:
                self._episodes[row] = _Episode(
                    slots[row], observations["wiring"][row], overall[row]
                )
            links = self._episodes[row].update(slots[row], overall[row], choices[row], *out)
            if len(links):
                found.links.append(links)
        return found

    def forecasts(self, rows: Integers, levers: Integers) -> Vector:
        """By row, setting and entry of a forecast. A lever below zero gets none."""
        found = np.zeros((len(rows), SETTINGS * FORECAST), np.float32)
        for place in (levers >= 0).nonzero()[0].tolist():
            self._episodes[int(rows[place])].forecast(int(levers[place]), found[place])
        return found.reshape(len(rows), SETTINGS, FORECAST)


class _Episode:
    def __init__(self, slots: Vector, wiring: Vector, overall: Vector) -> None:
        is_molecule = slots[:, Feature.MOLECULE] > 0
        molecules = int(is_molecule.nonzero()[0].max(initial=0)) + 1
        named = int(slots[:, Feature.REACTION].nonzero()[0].max(initial=molecules - 1)) + 1
        slots = slots[:named]
        self._reactions = read_kinetics(slots, wiring[:named])
        self._turn = np.zeros((len(Row), named + 1))
        self._turn[: Row.VARIANCE] = 1.0
        self._turn[Row.VARIANCE] = np.inf
        marks = slots[:molecules, [Feature.FIRST_ROLE, Feature.SECOND_ROLE]]
        self._roles = np.where(marks.any(axis=0), marks.argmax(axis=0), NOTHING)
        self._has_roles = bool(marks.any())
        self._fit = begin_fit(self._reactions, slots, molecules + 1, self._roles)
        self._has_suspects = bool(self._fit.priors[:, 0].any())
        self._delay = min(abs(math.sinh(2 * overall[Global.FIRST_FACT + DELAY_FACT])), 1.0)
        self._linked = molecules if overall[Global.PATH] or overall[Global.EDGES] else 0
        fitted = self._linked if molecules <= MOST_MOLECULES else 0
        self._sums = np.zeros((fitted, fitted + 1, fitted))
        self._begun = False

    def update(
        self, slots: Vector, overall: Vector, choice: int, out: Vector, overall_out: Vector
    ) -> Vector:
        fit, reactions, turn, roles = self._fit, self._reactions, self._turn, self._roles
        slots = slots[: len(reactions)]
        links = np.zeros((self._linked, self._linked, LINKS), np.float32)
        read_turn(turn, slots, overall, choice, out)
        if len(fit.priors):
            fit_rates(fit, reactions, turn, slots, self._begun, self._delay, out)
        if self._has_suspects:
            forecast_levers(fit, reactions, turn, slots, roles, out, overall_out)
        if len(self._sums):
            fit_steps(self._sums, reactions, turn, slots, out, links)
        if self._has_roles:
            trace_chains(reactions, fit.chances, links, roles, len(fit.gains), out)
        self._begun = True
        return links

    def forecast(self, lever: int, out: Vector) -> None:
        if self._has_suspects:
            model, values = self._turn[Row.MODEL], np.empty(SETTINGS)
            write_settings(model[lever], self._turn[Row.CAP, lever], values)
            forecast(self._fit, self._reactions, model, self._roles, lever, values, out)
