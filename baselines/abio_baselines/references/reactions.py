"""The reference for `describe_the_world` and `reconstruct`."""

import numpy as np

from abio_baselines.inference.posterior import disclosed_program
from abio_baselines.inference.structure import Structure
from abio_baselines.inference.tracing.search import MOST_MOLECULES, BentStructure
from abio_baselines.scientist import Scientist, reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Status
from abio_env.tasks.answers.picks import EDGES_PER_MOLECULE

_ENOUGH_TURNS = 40
_STIRRED = 0.3  # the squared departures from rest that halve the worth of pulsing a molecule


@reference_for("describe_the_world", "reconstruct")
class Cartographer(Scientist):
    """Jolts each molecule in turn, and names the fewest reactions that explain the ripples."""

    repeat = 1e-4  # what a second pulse of one molecule is worth, beside the first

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

    def interest(self) -> Floats:
        """How much it would be worth to know what each molecule turns into."""
        return np.ones(self.molecules)

    def design(self) -> Experiment:
        caps, levels = self.view.caps[: self.molecules], self.view.readings
        interest, levers, probes = self.interest(), self.levers(), self.probes()
        jolts = np.maximum(caps - levels, levels) / self.structure.scale
        worth = interest * jolts * self.repeat**self.pulses * np.isin(range(len(caps)), levers)
        if worth.any():
            lever = int(worth.argmax())
            fill = levels[lever] < caps[lever] / 2
            return Experiment(Verb.INTERVENE, lever, caps[lever] if fill else 0.0)
        if (levers >= self.molecules).any():
            lever = int(self.random.choice(levers[levers >= self.molecules]))
            return Experiment(Verb.INTERVENE, lever, self.view.caps[lever])
        if len(probes):
            return Experiment(Verb.MEASURE, int(probes[interest[probes].argmax()]))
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
class Surveyor(Cartographer):
    """Spreads the pulses that it can afford over its turns, and aims them at what is calmest."""

    def begin(self) -> None:
        super().begin()
        self._stirred = np.zeros(self.molecules)
        self._watched = _ENOUGH_TURNS  # the turns since the last pulse

    def learn(self, experiment: Experiment | None) -> None:
        super().learn(experiment)
        self._stirred += (self.view.readings / self.structure.scale - 1) ** 2
        self._watched = 1 if experiment and experiment.verb == Verb.INTERVENE else self._watched + 1

    def interest(self) -> Floats:
        """A molecule that other pulses have moved has already shown some of what it does."""
        return np.asarray(1 / (_STIRRED + self._stirred))

    def design(self) -> Experiment:
        costs, money = self.brief["costs"], self.view.status[Status.BUDGET_LEFT]
        pulses, spare = divmod(money, costs["intervene"]) if costs["intervene"] else (np.inf, money)
        if pulses and (self._watched + 1) * pulses >= self.turns_left:
            return super().design()
        # The episode ends when nothing is affordable, so the price of one Measure is kept back.
        if spare >= 2 * costs["measure"] and len(probes := self.probes()):
            return Experiment(Verb.MEASURE, int(probes[self.pulses[probes].argmin()]))
        return WAIT


@reference_for("describe_the_world-v1")
class Mechanist(Surveyor):
    """Fits rate laws as well as steps, unless the world is too large for that."""

    def begin(self) -> None:
        super().begin()
        if self.molecules <= MOST_MOLECULES:
            turn_length = self.brief["clock"]["turn_length"]
            self.structure = BentStructure(self.view, turn_length, self.floors, self.random)
