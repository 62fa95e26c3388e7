"""Running a plan's trials, saving each as it ends."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from abio_harness.common.terminal import progress_bar, say
from abio_harness.config.spec import MeteredSpec
from abio_harness.paid.failures import Paused
from abio_harness.paid.providers import connect
from abio_harness.sandbox.session import check_launchers
from abio_harness.scheduler.isolation import needs_isolation, worker_processes
from abio_harness.scheduler.kinds import play_trial
from abio_harness.scheduler.paid_lane import check_prompts, open_paid
from abio_harness.scheduler.plan import Plan
from abio_harness.scheduler.pools import Lane, Pool, default_workers, drain, local_pool
from abio_harness.scheduler.ray_pool import play_on_node, ray_pool
from abio_harness.scheduler.reported_costs import ReportedCosts
from abio_harness.storage.store import Store, open_store
from abio_harness.trials.grid import Trial


def sweep(
    plan: Plan,
    folder: Path,
    workers: int | None = None,
    ray: str | None = None,
    retry_errors: bool = False,
) -> None:
    """Play every trial of the plan that `folder` has no record of, or raise Paused."""
    spec = plan.manifest.spec
    check_prompts(plan, folder, retry_errors)
    check_launchers(spec)
    providers = [connect(endpoint) for endpoint in {model.endpoint for model in spec.paid}]
    with (
        open_store(folder, plan.manifest, plan.grid.places) as store,
        open_paid(plan, store, providers, retry_errors) as paid,
    ):
        free = ReportedCosts(store, _pending(store, metered=False), paid.gate if paid else None)
        if retry_errors:
            say(f"Trials that ended in error, and are played again: {store.withdraw_errors():,}.")
        total = len(store.grid)
        left = total - store.done
        if store.done:
            say(f"Resuming: {store.done:,} of {total:,} trials are done.")
        processes = workers or default_workers()
        if paid:  # Then `workers` counts requests, which can far outnumber the cores.
            left = sum(1 for _ in _pending(store, metered=False))
            processes = min(processes, default_workers())
        with ExitStack() as stack:
            lanes: list[Lane[Any]]
            if ray and left:
                pool = stack.enter_context(ray_pool(ray, left, workers))
                lanes = [Lane(pool, partial(play_on_node, plan.manifest.factories), free)]
            else:
                lanes = [_local_lane(stack, plan, max(1, min(processes, left)), free)]
            if paid:
                metered = _pending(store, metered=True)
                lanes.insert(0, stack.enter_context(paid.lane(metered, workers)))
            advance = stack.enter_context(progress_bar(spec.name, total, store.done, paid or ""))
            for record in filter(None, drain(lanes)):
                store.append(record)
                free.add(record)
                advance("")
        for record in paid.held_back() if paid else ():
            store.append(record)
        store.finish()
        if paid:
            say(f"Spent {paid.spend}.")
        if store.done < total:
            reason = free.reason_to_pause or (paid and paid.reason_to_pause)
            raise Paused(f"paused at {store.done:,} of {total:,} trials: {reason}")


def _local_lane(stack: ExitStack, plan: Plan, processes: int, trials: Iterator[Trial]) -> Lane[Any]:
    """In this process if that is safe, and otherwise on threads that each watch a worker."""
    if processes == 1 and not any(map(needs_isolation, plan.grid.first_trials())):
        return Lane(stack.enter_context(local_pool(1)), play_trial, trials)
    pool = Pool(stack.enter_context(ThreadPoolExecutor(processes)), in_flight=2 * processes)
    play = stack.enter_context(worker_processes(processes, plan.manifest.factories))
    return Lane(pool, play, trials)


def _pending(store: Store, metered: bool) -> Iterator[Trial]:
    """The store is not read until the first trial is drawn."""
    for trial in store.pending():
        if isinstance(trial.agent, MeteredSpec) == metered:
            yield trial
