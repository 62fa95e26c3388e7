"""NUMBA_DISABLE_JIT=1 runs the rules, the drafters and the society as Python, to the same end."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

# A debugger is a trace function, and sees what this one sees.
TRACED = """
import sys
import gymnasium as gym
from abio_env.society import World

env, society, seen = gym.make("abio_env:abio/Diagnose-v0"), World(0, width=16, height=16), set()
env.reset(seed=0)
env.step({"verb": "wait"})
sys.settrace(lambda frame, event, argument: seen.add(frame.f_code.co_name))
env.reset(seed=0)
env.step({"verb": "wait"})
society.observe()
assert {"draft", "grow", "play", "observe", "sense"} <= seen
"""


def python(*arguments):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, *arguments], env=environment, check=True)


def pinned(*arguments):
    python("-m", "pytest", "-xq", "-p", "no:cacheprovider", *arguments)


def test_a_breakpoint_would_stop_in_a_drafter_and_in_the_rules():
    python("-c", TRACED)


def test_some_pinned_episodes_are_the_same():
    tasks = "Diagnose-v1 or Intervene-v1 or Reconstruct-v0 or Pressure-v0 or Discover-v0"
    pinned(TESTS / "tasks/test_pinned_episodes.py", "-k", f"easy and ({tasks})")


@pytest.mark.slow
def test_all_pinned_worlds_episodes_and_societies_are_the_same():
    files = ("tasks/test_golden.py", "tasks/test_pinned_episodes.py", "society/test_golden.py")
    pinned(*(TESTS / file for file in files))
