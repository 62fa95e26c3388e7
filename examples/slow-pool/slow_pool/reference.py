"""Its reference agent, from which `watcher` and `tinkerer` follow."""

import numpy as np

from abio_baselines.scientist import Scientist, reference_for
from abio_baselines.typed_agent import WAIT, Experiment
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column


@reference_for("slow_pool")
class Emptier(Scientist):
    """Empties one pool after another, and watches each refill."""

    def begin(self) -> None:
        self.resting = self.view.slots[:, Column.NOMINAL]
        self.levels = np.tile(self.resting, (2, 1))  # each pool's if it is slow, and if quick
        self.log_odds = np.zeros(len(self.resting))

    def learn(self, experiment: Experiment | None) -> None:
        if experiment and experiment.verb == Verb.INTERVENE:
            self.levels[:, experiment.slot] = experiment.value
        kept = np.exp(-self.view.facts * self.brief["clock"]["turn_length"])
        self.levels = self.resting + (self.levels - self.resting) * kept[:, None]
        seen = self.view.readings > 0
        errors = np.log(self.view.readings[seen] / self.levels[:, seen])
        slow, quick = (errors / np.maximum(self.view.noise[seen], 0.01)) ** 2 / 2
        self.log_odds[seen] += quick - slow

    def design(self) -> Experiment:
        levers = self.levers()
        if not len(levers):
            return WAIT
        return Experiment(Verb.INTERVENE, int(levers[self.log_odds[levers].argmax()]), 0.0)

    def answer(self) -> str:
        return self.names[self.log_odds.argmax()]
