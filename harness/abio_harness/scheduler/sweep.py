"""Running a plan's trials, saving each as it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from abio_harness.common.terminal import progress_bar, say
from abio_harness.config.spec import MeteredSpec
from abio_harness.paid.failures import Paused
from abio_harness.paid.providers import connect
from abio_harness.sandbox.session import check_launchers
from abio_harness.scheduler.isolation import isolated_pool, needs_isolation
from abio_harness.scheduler.kinds import play_trial
from abio_harness.scheduler.paid_lane import check_prompts, open_paid
from abio_harness.scheduler.plan import Plan
from abio_harness.scheduler.pools import Lane, Pool, default_workers, drain, local_pool
from abio_harness.scheduler.ray_pool import play_on_node, ray_pool
from abio_harness.scheduler.reported_costs import ReportedCosts
from abio_harness.storage.store import Store, open_store
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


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
        opening = (
            _on_ray(plan, ray, left, workers) if ray and left else _here(plan, min(processes, left))
        )
        with (
            opening as (pool, play),
            paid.lane(_pending(store, metered=True), workers) if paid else nullcontext() as lane,
            progress_bar(spec.name, total, store.done, paid or "") as advance,
        ):
            lanes: list[Lane[Record | None]] = [Lane(pool, play, free)]
            for record in filter(None, drain([lane, *lanes] if lane else lanes)):
                store.append(record)
                free.add(record)
                advance("")
        for record in paid.held_back() if paid else ():
            store.append(record)
        store.finish()
        if paid:
            paid.conclude()
        if store.done < total:
            reason = free.reason_to_pause or (paid and paid.reason_to_pause)
            raise Paused(f"paused at {store.done:,} of {total:,} trials: {reason}")


@contextmanager
def _here(plan: Plan, processes: int) -> Iterator[tuple[Pool, Callable[[Trial], Record]]]:
    if processes > 1 or any(map(needs_isolation, plan.grid.first_trials())):
        with isolated_pool(max(processes, 1), plan.manifest.factories) as opened:
            yield opened
    else:
        with local_pool(1) as pool:
            yield pool, play_trial


@contextmanager
def _on_ray(
    plan: Plan, address: str, trials: int, workers: int | None
) -> Iterator[tuple[Pool, Callable[[Trial], Record]]]:
    with ray_pool(address, trials, workers) as pool:
        yield pool, partial(play_on_node, plan.manifest.factories)


def _pending(store: Store, metered: bool) -> Iterator[Trial]:
    """The store is not read until the first trial is drawn."""
    for trial in store.pending():
        if isinstance(trial.agent, MeteredSpec) == metered:
            yield trial
