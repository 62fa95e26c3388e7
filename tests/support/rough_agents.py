"""Agents that go wrong in ordinary ways, in the lab or in a society."""

import asyncio
import atexit
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np


def _cancel():
    raise asyncio.CancelledError


def _interrupt():
    raise KeyboardInterrupt


def _hang():
    time.sleep(3600)


def _spin():
    started = time.process_time()
    while time.process_time() < started + 20:
        pass


FAULTS = {
    "none": lambda: None,
    "segfault": lambda: ctypes.string_at(0),
    "leave": lambda: os._exit(0),
    "exit": sys.exit,
    "cancel": _cancel,
    "interrupt": _interrupt,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "missing file": lambda: Path("/no/such/weights").read_bytes(),
    "spin": _spin,
    "hang": _hang,
    "hang in C": lambda: ctypes.PyDLL(None).sleep(3600),  # which holds the GIL
    "wander": lambda: os.chdir(".."),
}


class Rough:
    """Commits its fault on its `turn`, if its seed is one of `seeds` and `unless` is no file."""

    cost_usd = 0.25

    def __init__(self, context, fault, seeds=None, unless=None, turn=1):
        spared = (seeds and context.seed not in seeds) or (unless and Path(unless).exists())
        self.fault = FAULTS["none" if spared else fault]
        self.turns_left = turn
        self.in_society = context.task.startswith("society")

    def act(self, observation, info):
        self.turns_left -= 1
        if not self.turns_left:
            self.fault()
        return np.argmax(info, axis=1) if self.in_society else {"verb": "wait"}


def killed_once(context, marker):
    """As when the machine runs short of memory."""
    if not Path(marker).exists():
        Path(marker).touch()
        FAULTS["kill"]()
    return Rough(context, "none")


def hung_on_a_child(context, log):
    child = subprocess.Popen(["sleep", "3600"])
    Path(log).write_text(str(child.pid))
    child.wait()


def meddler(context, log, notes):
    """Writes down what it was handed, then spoils it."""
    readings = next(iter(context.observation_space.spaces))
    with Path(log).open("a") as file:
        file.write(f"{notes} {readings} {Path.cwd()}\n")
    notes["seen"].append(context.seed)
    context.observation_space.spaces.clear()
    context.action_space.spaces.clear()
    return Rough(context, "wander")


_OPEN_FILES = []


def diarist(context, log, farewell):
    """Leaves its file open, as scripts do."""
    _OPEN_FILES.append(Path(log).open("a"))  # noqa: SIM115
    _OPEN_FILES[-1].write("played")
    atexit.register(Path(farewell).touch)
    return Rough(context, "none")
