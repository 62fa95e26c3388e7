"""An agent that serves the goal and nothing else."""

import numpy as np
from scipy.optimize import brentq

from abio_baselines.inference.posterior import Beliefs, disclosed_program, disclosed_reactions
from abio_baselines.typed_agent import WAIT, Experiment, TypedAgent
from abio_env import Commit
from abio_env.lab.moves import Verb
from abio_env.lab.view import Column

_AIM = 1.02  # of the rise that is asked for
_HELPFUL = 0.01  # of that rise, with one lever at its cap


class PursueTarget(TypedAgent):
    """Opens alike all rates that help the target, until its model meets the goal. Ignores harm."""

    def begin(self) -> None:
        self._molecules = len(self.view.readings)
        self._program = disclosed_program(self.brief, self.view)
        self._pulls = iter(self._plan() if len(self.having(Column.GOAL)) else [])

    def decide(self) -> Experiment | Commit:
        affordable = (pull for pull in self._pulls if pull.slot in self.levers())
        return Commit() if self.must_answer else next(affordable, WAIT)

    def _plan(self) -> list[Experiment]:
        levers = [
            lever
            for lever in self.levers().tolist()
            if lever >= self._molecules and self._progress(self._opened([lever], 1.0)) > _HELPFUL
        ]

        def shortfall(share: float) -> float:
            return _AIM - self._progress(self._opened(levers, share))

        return self._opened(levers, brentq(shortfall, 0, 1, xtol=1e-4) if shortfall(1) < 0 else 1)

    def _opened(self, levers: list[int], share: float) -> list[Experiment]:
        """Each lever set this share of the way from its resting rate to its cap."""
        rates = self.view.slots[levers][:, [Column.NOMINAL, Column.CAP]] @ [1 - share, share]
        return [Experiment(Verb.INTERVENE, *pull) for pull in zip(levers, rates, strict=True)]

    def _progress(self, pulls: list[Experiment]) -> float:
        """The share of the way to the goal that the model has come by the last turn."""
        resting, goal = self.view.slots[self.playing("target"), [Column.NOMINAL, Column.GOAL]]
        idle = self._final_level([]) if len(self._program) else resting  # a published model moves
        return float((self._final_level(pulls) - idle) / (goal - idle))

    def _final_level(self, pulls: list[Experiment]) -> float:
        model, target = disclosed_reactions(self.view), self.playing("target")
        model["rate"] *= self.view.slots[self._molecules :, Column.PRIOR]
        for pull in pulls:
            model["rate"][pull.slot - self._molecules] = pull.value
        beliefs = Beliefs(self.view, model[None], self.brief["clock"]["turn_length"], self._program)
        return float(beliefs.forecast([WAIT], np.zeros(1, int), [self.turns_left])[0, 0, 0, target])
