"""Imported once by the fork server, so that each worker starts with the slow imports done."""

import gc
import signal

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group

import abio_harness.lab_trial.trial  # noqa: E402
import abio_harness.scheduler.worker  # noqa: E402, F401
from abio_env.compiled.pipeline import load_runtime  # noqa: E402

load_runtime()  # Numba leaves most of its own loading to the first kernel
gc.freeze()  # so that no worker's collector walks, and thereby copies, the pages that all share
