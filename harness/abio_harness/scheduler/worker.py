"""What runs inside a worker process. `isolation` starts it and watches it."""

import ctypes
import dataclasses
import faulthandler
import os
import sys
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from abio_env.tasks.registry import unversioned
from abio_harness.command_trial import trial as command
from abio_harness.config.spec import AgentSpec, CommandSpec, GatewaySpec
from abio_harness.scheduler.kinds import env_id_of, kind_of
from abio_harness.scheduler.pools import follow_parent
from abio_harness.trials.agents import import_factory
from abio_harness.trials.factory_sources import Sources, refuse_edits, sources_of
from abio_harness.trials.failures import failure
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

# The share of its time limit at which a trial's stack is saved, to show where a hang was.
STACK_AT = 0.8
# Dials that cut a stand-in's trial short, by task.
_SHORT_DIALS = {"society": {"ticks": 2, "checkpoints": []}}

_stack_file = -1  # a descriptor, once `start` has run


def start(environment: dict[str, str], stack_path: Path) -> None:
    """Give this process the parent's environment, and make it exit when the parent does."""
    global _stack_file
    follow_parent()
    # A fork server's children would otherwise keep the variables that the server started with.
    os.environ.clear()
    os.environ.update(environment)
    with suppress(OSError):  # multiprocessing takes the terminal away, and `breakpoint()` needs it
        sys.stdin = os.fdopen(0, closefd=False)
    _stack_file = os.open(stack_path, os.O_WRONLY | os.O_APPEND)
    faulthandler.enable(_stack_file, all_threads=False)


def try_import(target: str, home: Path) -> None:
    with suppress(ValueError):  # The parent's own import will meet it, and report it.
        import_factory(target, home)


def prepare(trial: Trial, sources: Sources) -> int:
    """Import and compile what such trials need, before any clock starts, and return our pid.

    A worker that lacks the agent, or finds it edited, raises: that stops the run and scores nobody.
    """
    _hide_key(trial)
    with chdir(Path.cwd()):
        if trial.agent.factory:
            refuse_edits(trial.agent, sources, sources_of(trial.agent.factory, trial.places.home))
        if is_timed(trial):
            _play_stand_in(trial)
    return os.getpid()


def _hide_key(trial: Trial) -> None:
    """Point the SDK's variables at the gateway, or a default client would escape the ceiling."""
    if isinstance(trial.agent, GatewaySpec):
        os.environ.pop(trial.agent.key_variable, None)
        os.environ.update(trial.gateway)


def is_timed(trial: Trial) -> bool:
    """Whether its worker is held to a limit on time. A command's sandbox has its own clocks."""
    limit = trial.spec.trial_timeout or trial.spec.trial_cpu_seconds
    return bool(limit) and not isinstance(trial.agent, CommandSpec)


def _play_stand_in(trial: Trial) -> None:
    """Play a throwaway trial, so that compiling the kernels does not count against a time limit."""
    with tempfile.TemporaryDirectory() as folder:
        stand_in = dataclasses.replace(
            trial,
            agent=AgentSpec(name="random") if trial.agent.factory else trial.agent,
            condition=trial.condition | _SHORT_DIALS.get(unversioned(trial.task), {}),
            places=dataclasses.replace(trial.places, folder=Path(folder)),
            spec=trial.spec.model_copy(update={"on_error": "record"}),
        )
        kind_of(trial.task).play(stand_in)


def play(trial: Trial, timeout: float | None, sources: Sources) -> Record:
    """Play a trial, and leave the next one the same working folder."""
    _hide_key(trial)
    os.ftruncate(_stack_file, 0)
    if timeout:
        faulthandler.dump_traceback_later(STACK_AT * timeout, file=_stack_file)
    try:
        with chdir(Path.cwd()):
            if isinstance(trial.agent, CommandSpec):
                return command.play(trial, sources)
            return kind_of(trial.task).play(trial)
    except Exception:
        raise  # What a kind lets through, such as a full disk, is no fault of the agent's.
    except BaseException as error:
        # Ctrl-C never gets here, so an interrupt or a cancellation is the agent's own.
        return failed_record(trial, failure(trial, error))
    finally:
        faulthandler.cancel_dump_traceback_later()
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):  # the agent may have closed or replaced it
                stream.flush()


def failed_record(trial: Trial, fields: dict[str, Any]) -> Record:
    """The record of a trial that ended without making one of its own."""
    cost = None if trial.agent.factory else 0.0
    return trial.record(env_id=env_id_of(trial), **{"cost_usd": cost} | fields)


def leave() -> None:
    """End as a program does, running `atexit` and flushing the files that an agent left open.

    A forked child of multiprocessing ends by `os._exit`, which does neither.
    """
    ctypes.pythonapi.Py_Exit(0)
