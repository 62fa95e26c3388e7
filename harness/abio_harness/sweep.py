"""Running a plan's trials, saving each as it ends."""

from pathlib import Path

from abio_harness.grid import Trial
from abio_harness.kinds import kind_of
from abio_harness.plan import Plan
from abio_harness.pools import Lane, default_workers, drain, local_pool
from abio_harness.ray_pool import ray_pool
from abio_harness.records import Record
from abio_harness.store import open_store
from abio_harness.terminal import progress_bar, say


def play_trial(trial: Trial) -> Record:
    return kind_of(trial.task).play(trial)


def sweep(plan: Plan, folder: Path, workers: int | None = None, ray: str | None = None) -> None:
    """Play every trial of the plan that `folder` has no record of."""
    with open_store(folder, plan) as store:
        total = len(store.grid)
        left = total - store.done
        if store.done:
            say(f"Resuming: {store.done:,} of {total:,} trials are done.")
        if ray and left:
            opening = ray_pool(ray, left, workers)
        else:
            opening = local_pool(min(workers or default_workers(), left))
        with opening as pool, progress_bar(plan.manifest.spec.name, total, store.done) as advance:
            for record in drain([Lane(pool, play_trial, store.pending())]):
                store.append(record)
                advance("")
        store.finish()
