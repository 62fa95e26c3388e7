"""Whatever an agent does to what it is handed, the env goes on as if it had not."""

import copy

import gymnasium as gym
import numpy as np
import pytest

from abio_env import Commit
from support.episodes import VIEWS, assert_same, make


def scribble(value):
    if isinstance(value, np.ndarray) and value.dtype != object:
        value[...] = 0
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            scribble(item)
        if not isinstance(value, tuple):
            value.clear()


def test_sorting_the_briefs_slots_changes_no_score():
    env = make("diagnose-v0")
    slots = env.reset(seed=0)[1]["brief"]["slots"]
    key = env.get_wrapper_attr("key")
    slots.sort(reverse=True)
    assert env.step(Commit(key))[1] == 1


@pytest.mark.parametrize(
    ("task", "view"), [*(("intervene-v0", v) for v in VIEWS), ("theorize-v0", "typed")]
)
def test_a_single_env(task, view):
    clean, spoilt = make(task, view), make(task, view)
    actions = [0, 3, 9] if view in ("flat", "graph") else ['{"verb": "wait", "duration": 2}'] * 3
    for call in [
        lambda env: env.reset(seed=0),
        *(lambda env, a=a: env.step(a) for a in actions),
    ] * 2:
        assert_same(handed := call(spoilt), call(clean))
        scribble(handed)


def test_the_vector_env():
    clean, spoilt = (gym.make_vec("abio/Diagnose-Flat-v0", 3) for _ in range(2))
    some = {"reset_mask": np.array([True, False, False])}
    clean.reset(seed=0), spoilt.reset(seed=0)
    before = copy.deepcopy(clean.step(np.arange(3)))
    scribble(spoilt.step(np.arange(3)))
    assert_same(spoilt.action_masks(), clean.action_masks())
    assert_same(after := spoilt.reset(options=some), clean.reset(options=some))
    assert_same(after[0][1:], before[0][1:])
