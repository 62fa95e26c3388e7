"""A Ray cluster as a pool."""

import functools
import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from abio_env.extras import require
from abio_harness.scheduler.isolation import Worker, needs_isolation
from abio_harness.scheduler.kinds import play_trial
from abio_harness.scheduler.pools import Pool
from abio_harness.trials.factory_sources import Sources
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

Result = TypeVar("Result")

MAX_CHUNK = 32  # enough trials to hide a task's overhead, few enough to play again after a loss
RETRIES = 10  # of a chunk whose worker or node died


def offline_environment(home: Path) -> dict[str, str]:
    """Variables under which a new cluster stays on loopback, given an empty folder to live in.

    Even with usage statistics off, a head asks the cloud metadata addresses where it is running,
    unless it finds a cluster config in its home.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use 127.0.0.1
    }


def play_on_node(sources: Mapping[str, Sources], trial: Trial) -> Record:
    """Play a trial, in our own process if it may crash: Ray would take that for a lost node."""
    if needs_isolation(trial):
        return _own_worker().play(trial, sources.get(trial.agent.name, {}))
    return play_trial(trial)


@functools.cache
def _own_worker() -> Worker:
    return Worker()


def _call(environment: dict[str, str], function: Callable[..., Result], *args: Any) -> Result:
    os.environ.update(environment)
    return function(*args)


class _RayExecutor(Executor):
    def __init__(self, ray: Any, environment: dict[str, str]) -> None:
        self.task = ray.remote(num_cpus=1, max_retries=RETRIES, scheduling_strategy="SPREAD")(_call)
        self.environment = environment
        self.references: dict[Future[Any], Any] = {}

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        # Ray frees a result once its reference is dropped, so keep those still awaited.
        self.references = {f: ref for f, ref in self.references.items() if not f.done()}
        reference = self.task.remote(self.environment, fn, *args, **kwargs)
        future: Future[Result] = reference.future()
        self.references[future] = reference
        return future


@contextmanager
def ray_pool(address: str, trials: int, workers: int | None = None) -> Iterator[Pool]:
    """Join the cluster at `address`, or start one here if that is `local`."""
    with ExitStack() as stack:
        starting, options, in_trials = {}, {}, {}
        if address == "local":
            starting = offline_environment(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            options = {"num_cpus": workers, "include_dashboard": False}
            in_trials = {"HOME": str(Path.home())}  # agents keep their caches there
        with patch.dict(os.environ, starting):
            ray = require("ray", "ray")
            ray.init(address=address, logging_level=logging.ERROR, **options)
        stack.callback(ray.shutdown)
        cores = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        chunk = max(1, min(MAX_CHUNK, trials // (16 * cores)))
        try:
            yield Pool(_RayExecutor(ray, in_trials), in_flight=2 * cores, chunk=chunk)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError as error:
            raise ChildProcessError(f"Ray gave up: {error}") from None
