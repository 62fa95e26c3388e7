"""Running a plan's trials, saving each as it ends."""

from collections.abc import Iterator
from pathlib import Path

from abio_harness.asking.spec import ModelSpec
from abio_harness.common.terminal import progress_bar, say
from abio_harness.paid.providers import connect
from abio_harness.running.kinds import kind_of
from abio_harness.running.paid_lane import open_paid
from abio_harness.running.plan import Plan
from abio_harness.running.pools import Lane, default_workers, drain, local_pool
from abio_harness.running.ray_pool import ray_pool
from abio_harness.storage.store import Store, open_store
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


def play_trial(trial: Trial) -> Record:
    return kind_of(trial.task).play(trial)


def sweep(plan: Plan, folder: Path, workers: int | None = None, ray: str | None = None) -> None:
    """Play every trial of the plan that `folder` has no record of, or raise Paused."""
    spec = plan.manifest.spec
    providers = [connect(endpoint) for endpoint in {model.endpoint for model in spec.models}]
    with (
        open_store(folder, plan.manifest, plan.grid.places) as store,
        open_paid(plan, store, providers) as paid,
    ):
        total = len(store.grid)
        left = total - store.done
        if store.done:
            say(f"Resuming: {store.done:,} of {total:,} trials are done.")
        processes = workers or default_workers()
        if paid:  # Then `workers` counts requests, which can far outnumber the cores.
            left = sum(1 for _ in _pending(store, models=False))
            processes = min(processes, default_workers())
        opening = ray_pool(ray, left, workers) if ray and left else local_pool(min(processes, left))
        with opening as pool, progress_bar(spec.name, total, store.done, paid or "") as advance:
            lanes: list[Lane[Record | None]] = [
                Lane(pool, play_trial, _pending(store, models=False))
            ]
            if paid:
                lanes.insert(0, paid.lane(_pending(store, models=True), workers))
            for record in filter(None, drain(lanes)):
                store.append(record)
                advance("")
        store.finish()
        if paid:
            paid.conclude(store.done, total)


def _pending(store: Store, models: bool) -> Iterator[Trial]:
    return (trial for trial in store.pending() if isinstance(trial.agent, ModelSpec) == models)
