"""A Ray cluster as a pool."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any, TypeVar

from abio_env.extras import require
from abio_harness.pools import Pool

Result = TypeVar("Result")

MAX_CHUNK = 32  # enough trials to hide a task's overhead, few enough to replay after a loss
RETRIES = 10  # of a chunk whose worker or node died


def _call(function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    return function(*args, **kwargs)


class _RayExecutor(Executor):
    def __init__(self, ray: Any) -> None:
        self.remote = ray.remote(num_cpus=1, max_retries=RETRIES, scheduling_strategy="SPREAD")(
            _call
        )
        self.references: dict[Future[Any], Any] = {}

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        # Ray frees a result once its reference is dropped, so keep those still awaited.
        self.references = {f: ref for f, ref in self.references.items() if not f.done()}
        reference = self.remote.remote(fn, *args, **kwargs)
        future: Future[Result] = reference.future()
        self.references[future] = reference
        return future


@contextmanager
def ray_pool(address: str, trials: int, workers: int | None = None) -> Iterator[Pool]:
    """Join the cluster at `address`, or start one here if that is `local`."""
    ray = require("ray", "ray")
    own = {"num_cpus": workers, "include_dashboard": False} if address == "local" else {}
    ray.init(address=address, logging_level=logging.ERROR, **own)
    try:
        cores = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        chunk = max(1, min(MAX_CHUNK, trials // (16 * cores)))
        yield Pool(_RayExecutor(ray), in_flight=2 * cores, chunk=chunk)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise ChildProcessError(f"Ray gave up: {error}") from None
    finally:
        ray.shutdown()
