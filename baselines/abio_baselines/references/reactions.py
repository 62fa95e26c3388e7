"""The reference for `describe_the_world` and `reconstruct`."""

import numpy as np

from abio_baselines.inference.nonlinear.search import MOST_MOLECULES, NonlinearStructure
from abio_baselines.inference.posterior import disclosed_program
from abio_baselines.inference.structure import Structure
from abio_baselines.scientist import Scientist, reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Status
from abio_env.tasks.answers.picks import EDGES_PER_MOLECULE

_ENOUGH_TURNS = 40
_HALF_EXCITATION = 0.3  # the squared departures from rest that halve a molecule's priority


@reference_for("describe_the_world", "reconstruct")
class NetworkInference(Scientist):
    """Pulses each molecule in turn, and names the fewest reactions that explain the responses."""

    repeat_discount = 1e-4  # what a second pulse of one molecule is worth, beside the first

    def begin(self) -> None:
        self.molecules = len(self.view.readings)
        program = disclosed_program(self.brief, self.view)
        self.structure = Structure(self.view, self.brief["clock"]["turn_length"], program)
        self.pulses = np.zeros(self.molecules)

    def learn(self, experiment: Experiment | None) -> None:
        if experiment is not None:
            self.structure.record(experiment, self.view)
            if experiment.verb == Verb.INTERVENE and experiment.slot < self.molecules:
                self.pulses[experiment.slot] += 1

    def priorities(self) -> Floats:
        """By molecule, the value of knowing what it turns into."""
        return np.ones(self.molecules)

    def design(self) -> Experiment:
        caps, levels = self.view.caps[: self.molecules], self.view.readings
        priorities, levers, probes = self.priorities(), self.levers(), self.probes()
        sizes = np.maximum(caps - levels, levels) / self.structure.scale
        allowed = np.isin(range(len(caps)), levers)
        worth = priorities * sizes * self.repeat_discount**self.pulses * allowed
        if worth.any():
            lever = int(worth.argmax())
            fill = levels[lever] < caps[lever] / 2
            return Experiment(Verb.INTERVENE, lever, caps[lever] if fill else 0.0)
        if (levers >= self.molecules).any():
            lever = int(self.random.choice(levers[levers >= self.molecules]))
            return Experiment(Verb.INTERVENE, lever, self.view.caps[lever])
        if len(probes):
            return Experiment(Verb.MEASURE, int(probes[priorities[probes].argmax()]))
        return WAIT

    def is_certain(self) -> bool:
        return bool(self.view.status[Status.TURN] >= _ENOUGH_TURNS)

    def answer(self) -> list[str]:
        self.structure.conclude()
        rates, names = self.structure.rates, [*self.names[: self.molecules], ""]
        found = sorted(np.argwhere(self.structure.found()), key=lambda ends: -rates[*ends])
        return [
            f"{names[source]} -> {names[target]}".strip()
            for source, target in found[: EDGES_PER_MOLECULE * self.molecules]
        ]


@reference_for("reconstruct-v1")
class BudgetedNetworkInference(NetworkInference):
    """Spreads the pulses that it can afford over its turns, and aims at what has moved least."""

    def begin(self) -> None:
        super().begin()
        self._excitation = np.zeros(self.molecules)
        self._since_pulse = _ENOUGH_TURNS  # the turns since the last pulse

    def learn(self, experiment: Experiment | None) -> None:
        super().learn(experiment)
        self._excitation += (self.view.readings / self.structure.scale - 1) ** 2
        pulsed = experiment and experiment.verb == Verb.INTERVENE
        self._since_pulse = 1 if pulsed else self._since_pulse + 1

    def priorities(self) -> Floats:
        """A molecule that other pulses have moved has already shown some of what it does."""
        return np.asarray(1 / (_HALF_EXCITATION + self._excitation))

    def design(self) -> Experiment:
        costs, money = self.brief["costs"], self.view.status[Status.BUDGET_LEFT]
        pulses, spare = divmod(money, costs["intervene"]) if costs["intervene"] else (np.inf, money)
        if pulses and (self._since_pulse + 1) * pulses >= self.turns_left:
            return super().design()
        # The episode ends when nothing is affordable, so the price of one Measure is kept back.
        if spare >= 2 * costs["measure"] and len(probes := self.probes()):
            return Experiment(Verb.MEASURE, int(probes[self.pulses[probes].argmin()]))
        return WAIT


@reference_for("describe_the_world-v1")
class NonlinearNetworkInference(BudgetedNetworkInference):
    """Fits rate laws as well as steps, unless the world is too large for that."""

    def begin(self) -> None:
        super().begin()
        if self.molecules <= MOST_MOLECULES:
            turn_length = self.brief["clock"]["turn_length"]
            self.structure = NonlinearStructure(self.view, turn_length, self.floors, self.random)
