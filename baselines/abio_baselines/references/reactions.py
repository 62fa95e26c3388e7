"""The reference for `describe_the_world` and `reconstruct`."""

import numpy as np

from abio_baselines.beliefs import disclosed_program
from abio_baselines.scientist import Scientist, reference_for
from abio_baselines.structure import Structure
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.arrays import Floats
from abio_env.lab.moves import Verb
from abio_env.lab.view import Status
from abio_env.tasks.answers.picks import EDGES_PER_MOLECULE

_ENOUGH_TURNS = 40
_REPEAT = 1e-4  # what a second pulse of one molecule is worth, beside the first
_REAL = 0.15  # pools a turn: a slower reaction is taken for noise


@reference_for("describe_the_world", "reconstruct")
class Cartographer(Scientist):
    """Jolts each molecule in turn, and names the fewest reactions that explain the ripples."""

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
        worth = interest * jolts * _REPEAT**self.pulses * np.isin(range(len(caps)), levers)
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

    def conclude(self) -> None:
        self.structure.fit(4, sparse=False)
        self.structure.fit(4, sparse=True)

    def answer(self) -> list[str]:
        self.conclude()
        rates, names = self.structure.rates, [*self.names[: self.molecules], ""]
        found = sorted(np.argwhere(rates > _REAL), key=lambda ends: -rates[*ends])
        return [
            f"{names[source]} -> {names[target]}".strip()
            for source, target in found[: EDGES_PER_MOLECULE * self.molecules]
        ]
