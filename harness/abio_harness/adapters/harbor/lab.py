"""What runs in a task's containers: `serve` in the sidecar, and `verify` after the agent."""

import json
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path

from abio_harness.adapters.harbor.dataset import PORT
from abio_harness.command_trial.lab import TrialLab
from abio_harness.common.listening import listen
from abio_harness.storage.run_folder import Run
from abio_harness.storage.store import open_store

JOURNAL = Path("/lab/calls.jsonl")  # Harbor carries it from the sidecar to the verifier.
LOGS = Path("/logs/verifier")


def _lab(run: Run, position: int) -> TrialLab:
    trial = run.grid.trial(position)
    untimed = trial.spec.model_copy(update={"trial_timeout": None})  # Harbor keeps the clock.
    return TrialLab(replace(trial, spec=untimed), JOURNAL)


def serve(run: Run, position: int) -> None:
    # Only the task's own containers share this network, so there is no token.
    with _lab(run, position).served(listen("0.0.0.0", PORT), token=None):
        threading.Event().wait()


def verify(run: Run, position: int) -> None:
    """Replay the journal, and leave the reward, and a run folder with this one record."""
    if not JOURNAL.is_file():  # The sidecar writes it as it starts, so this is not the agent's 0.
        sys.exit(f"{JOURNAL} was not collected from the lab")
    lab = _lab(run, position)
    lab.episode.resume()
    lab.episode.abandon("the agent stopped before the end")
    assert lab.record
    shutil.rmtree(LOGS / "run", ignore_errors=True)
    with open_store(LOGS / "run", run.manifest, run.grid.places) as store:
        store.append(lab.record)
    (LOGS / "run").chmod(0o755)  # Harbor's user is not this container's.
    (LOGS / "reward.json").write_text(json.dumps({"reward": lab.record.score}))


if __name__ == "__main__":
    {"serve": serve, "verify": verify}[sys.argv[1]](Run(sys.argv[2]), int(sys.argv[3]))
