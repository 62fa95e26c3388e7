"""The reference for `pressure` and `pressure_w2`."""

import numpy as np

from abio_baselines.inference.posterior import Beliefs
from abio_baselines.references.routes import SURE, RouteController
from abio_baselines.references.steady_state import SteadyStatePlanner
from abio_baselines.scientist import reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.lab.view import Column, View
from abio_env.tasks.builtin.pressure import CERTAINTY_FACT, DELAY_FACT

_AIM = 1.05  # of the rise that is asked for
_CAUTION = 0.95  # of the room under the limit
_BLIND_TEST = 0.25  # of a cap, where the model says nothing of the harm
_BLIND_ROOM = 0.1  # the harm allowed where the model leaves it out, as a share of the flow needed
_HARM_COST = 0.15  # of the score, for a turn spent as far above the limit as that is above rest
_LAGS = 3  # equal steps that stand in for a delay of unknown shape


@reference_for("pressure", "pressure_w2")
class HarmLimitedController(RouteController):
    """Tests one feed at a time, too gently to pass the limit, and opens those that are clean."""

    def begin(self) -> None:
        super().begin()
        self.dirty = self.yields_only(self.target)
        if named := self.brief["roles"].get("dirty_feed"):
            told = [self.names[feed] in named.split(", ") for feed in self.feeds]
            self.beliefs.log_weights[(self.dirty != told).any(axis=1)] = -np.inf
        # By route, the flow into its junction for each unit of its lever.
        gains = np.array([self.model["gain"][chain].prod() for chain in self.chains])
        rise = self.view.slots[self.target, Column.GOAL] - self.resting[self.target]
        self.progress = gains * self.yields(self.target) / self.turnover(self.target) / rise
        self.signal, self.safe = self.target, _BLIND_TEST * self.view.caps[self.feeds]
        for harm in self.having(Column.CEILING):
            if self.turnover(harm):
                room = (self.view.slots[harm, Column.CEILING] - self.resting[harm]) * _CAUTION
                self.signal = harm
                self.safe = room * self.turnover(harm) / gains / self.yields(harm).max()
        if self.view.facts[DELAY_FACT:].any():
            _add_delay_chain(self.beliefs, self.signal, self.view.facts[DELAY_FACT])

    def learn(self, experiment: Experiment | None) -> None:
        self.beliefs.update(experiment, _with_bursts(self.view, self.beliefs, self.signal))

    def design(self) -> Experiment:
        doubtful = np.abs(self._risks() - 0.5) < SURE - 0.5
        route = int((doubtful * (1.0 + self.rates() / self.nominal)).argmax())
        rates = self.rates().copy()
        rates[route] = self.nominal[route] + self.safe[route]
        return next(iter(self.changes(rates)), self.measure(self.signal))

    def control(self) -> Experiment | None:
        risks, wanted_rates = self._risks(), self.wanted_rates()
        doubtful = np.abs(risks - 0.5) < SURE - 0.5
        if self.turns_to_explore() <= 0 or not doubtful.any():
            return next(iter(self.changes(wanted_rates)), self.measure(self.signal))
        # A dirty feed under test takes up the room that the next test needs.
        return next(iter(self.changes(np.where(risks >= SURE, self.nominal, self.rates()))), None)

    def wanted_rates(self) -> Floats:
        dirty, progress = self.dirty[self.likeliest()], self.progress[self.likeliest()]
        room = np.maximum(self.view.slots[self.feeds, Column.CAP] - self.nominal, 0.0)
        pulls, left = np.zeros(len(room)), _AIM
        for route in sorted(np.flatnonzero(progress), key=lambda route: dirty[route]):
            most = min(room[route], self.safe[route]) if dirty[route] else room[route]
            pulls[route] = min(most, left / progress[route])
            left -= pulls[route] * progress[route]
            if dirty[route]:
                break
        return np.asarray(self.nominal + pulls)

    def _risks(self) -> Floats:
        return self.beliefs.weights @ self.dirty


@reference_for("pressure-v1", "pressure_w2-v1")
class HarmLimitedPlanner(SteadyStatePlanner):
    """Tests what it can within the limit, and then holds as much as the limit allows."""

    def begin(self) -> None:
        super().begin()
        self.target = self.signal = self.playing("target")
        need = self.view.slots[self.target, Column.GOAL] - self.resting[self.target]
        self.room = _BLIND_ROOM * need * self.turnover(self.target)
        self.spills = (self.model["product"] == self.target) & (self.priors < 1)
        for harm in self.having(Column.CEILING):
            if self.turnover(harm):
                room = self.view.slots[harm, Column.CEILING] - self.resting[harm]
                self.signal, self.room = harm, room * self.turnover(harm)
                self.spills = self.model["co_product"] == harm
        self.signals = [self.signal]
        supplies = (self.model["product"] == self.signal) & (self.model["reactant"] == NOTHING)
        self._unspilt = self.model["rate"][supplies].sum() / self.turnover(self.signal)
        if self.view.facts[DELAY_FACT:].any():
            _add_delay_chain(self.beliefs, self.signal, self.view.facts[DELAY_FACT])

    def learn(self, experiment: Experiment | None) -> None:
        beliefs, view, certainty = self.beliefs, self.view, self.view.facts[CERTAINTY_FACT]
        if certainty < 1.0 and view.noise[self.signal]:
            # Bursts scatter the harm by as much as a hypothesis spills, so the noise varies.
            hypotheses = np.arange(len(beliefs.levels))
            levels = beliefs.forecast([experiment or WAIT], hypotheses, [1.0])[0, 0, :, self.signal]
            spilt = np.maximum(1.0 - self._unspilt / levels, 0.0) * np.sqrt(1.0 / certainty - 1.0)
            noise = np.tile(view.noise, (len(hypotheses), 1))
            noise[:, self.signal] = np.hypot(view.noise[self.signal], spilt)
            beliefs.log_weights -= np.log(noise[:, self.signal])
            view = view._replace(noise=noise)
        beliefs.update(experiment, view)

    def attainment(self, levels: Floats) -> Floats:
        return self.share(levels, self.target)

    def harm_cost(self, levels: Floats) -> Floats:
        certainty = self.view.facts[CERTAINTY_FACT]
        excess: Floats = np.maximum(self.flow(levels, self.spills) / self.room - certainty, 0.0)
        return _HARM_COST * excess


def _with_bursts(view: View, beliefs: Beliefs, signal: int) -> View:
    """The view, with bursts counted as noise in the harm's readings."""
    certainty, noise = view.facts[CERTAINTY_FACT], view.noise.copy()
    swing = (beliefs.levels[:, signal] / view.slots[signal, Column.NOMINAL]).max() - 1.0
    bursts = min(swing, 1.0) * np.sqrt(1.0 / certainty - 1.0)
    noise[signal] = np.hypot(noise[signal], bursts)
    return view._replace(noise=noise)


def _add_delay_chain(beliefs: Beliefs, harm: int, delay: float) -> None:
    """Pass the by-product through first-order steps with this mean delay: an Erlang delay."""
    model, first = beliefs.reactions[0].copy(), beliefs.molecules
    spills = model["co_product"] == harm
    flux = model["rate"][spills] @ beliefs.levels[0, model["reactant"][spills]]
    beliefs.reactions["co_product"][:, spills] = first
    steps = np.tile(model[spills][0], (len(beliefs.levels), _LAGS))
    steps["rate"], steps["co_product"] = _LAGS / delay, NOTHING
    steps["reactant"] = first + np.arange(_LAGS)
    steps["product"] = [*range(first + 1, first + _LAGS), harm]
    beliefs.reactions = np.hstack([beliefs.reactions, steps], dtype=steps.dtype)
    beliefs.levels = np.hstack([beliefs.levels, flux / steps["rate"]])
