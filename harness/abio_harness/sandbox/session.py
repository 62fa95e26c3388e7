"""One trial's Python, whose output is kept in the ledger."""

import os
import threading
from functools import cache
from typing import Any

from abio_baselines.llm.settings import SandboxSettings
from abio_harness.config.spec import ModelSpec, Spec
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Computation
from abio_harness.sandbox.launch import SandboxError, launch
from abio_harness.sandbox.process import Sandbox
from abio_harness.trials.grid import Trial

# Paid trials far outnumber the cores, and code that waited for one would run out of wall time.
_CORES = threading.Semaphore(os.cpu_count() or 1)


@cache
def check_sandbox(limits: SandboxSettings) -> None:
    """Raise SandboxError unless bubblewrap starts, or the spec's launcher is installed.

    A dry run makes this check, so it executes nothing that a spec names.
    """
    how = launch(limits.launcher)
    if not limits.launcher:
        Sandbox(how, limits).close()


def check_launchers(spec: Spec) -> None:
    """Raise SandboxError unless each launcher gives NumPy and SciPy, and not abio-env."""
    models = [each for each in spec.entrants if isinstance(each, ModelSpec)]
    for limits in {model.sandbox for model in models if model.sandbox.launcher}:
        Sandbox(launch(limits.launcher), limits).close()


class Session:
    """Starts its sandbox only when there is new code to run.

    A resumed trial is given the stored output, however the code would behave now. Before any new
    code, the stored code is run again unseen, to bring its variables back.
    """

    def __init__(self, trial: Trial, limits: SandboxSettings, gate: Gate) -> None:
        self.trial, self.limits, self.gate = trial, limits, gate
        self._sandbox: Sandbox | None = None
        self._to_restore: list[tuple[str, dict[str, Any]]] = []

    def run(self, code: str, variables: dict[str, Any], call: str) -> str:
        stored = self.gate.ledger.computation(self.trial.key, call)
        if stored and stored.code == code:
            self._to_restore = [] if stored.state_lost else [*self._to_restore, (code, variables)]
            return stored.output
        with _CORES:
            for earlier in self._to_restore:
                self._started().run(*earlier)
            self._to_restore = []
            sandbox = self._started()
            output = sandbox.run(code, variables)
        key, lost = self.trial.key, not sandbox.alive
        self.gate.keep(Computation(trial=key, call=call, code=code, output=output, state_lost=lost))
        return output

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()

    def _started(self) -> Sandbox:
        if not (self._sandbox and self._sandbox.alive):
            places = self.trial.places
            private = [folder for folder in (places.home, places.folder) if folder]
            try:
                self._sandbox = Sandbox(launch(self.limits.launcher, private), self.limits)
            except SandboxError as error:  # The machine's fault, so the trial is not scored.
                raise self.gate.pause(str(error)) from None
        return self._sandbox
