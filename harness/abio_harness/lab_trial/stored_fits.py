"""A model's calls of `fit` and `check`, whose replies are kept in the ledger."""

from typing import Literal

from abio_harness.config.spec import ModelSpec
from abio_harness.lab_trial.trial import Env, takes_theory
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Computation
from abio_wrappers.lab_tools import FITS
from abio_wrappers.theory_tools import TheoryTools


def offers_fit(model: ModelSpec, env: Env) -> bool:
    """In a run of several tasks, only those that ask for a theory have the tool."""
    return "fit" in model.tools and takes_theory(env)


class StoredFits:
    """A resumed trial is shown the stored reply, since another processor may fit other digits."""

    def __init__(self, env: Env, trial: str, gate: Gate) -> None:
        self.tools, self._trial, self._gate = TheoryTools(env, FITS), trial, gate

    def run(self, tool: str, theory: str, turn: int, call: str) -> str:
        tools, stored = self.tools, self._gate.ledger.computation(self._trial, call)
        if stored and (stored.event, stored.code) == (tool, theory):
            tools.log += stored.fits or []
            tools.checks += tool == "check"
            return stored.output
        done = len(tools.log)
        event: Literal["fit", "check"] = "fit" if tool == "fit" else "check"
        output = tools.fit(theory, turn) if event == "fit" else tools.check(theory)
        entry = Computation(event=event, trial=self._trial, call=call, code=theory, output=output)
        entry.fits = tools.log[done:]
        self._gate.keep(entry)
        return output
