"""BoxView lets learners of continuous control play the outcome tasks."""

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import SAC

from abio_env.lab.flat.layout import GLOBALS, Feature
from abio_env.tasks.registry import get_task
from abio_wrappers import BoxView
from support.episodes import FLAT_TASKS, make, play

OUTCOME_TASKS = [t for t in FLAT_TASKS if not get_task(t).configure().rules[0]["has_answer"]]


def actions_of(env):
    return [attempt["action"] for attempt in env.get_wrapper_attr("transcript")]


@pytest.mark.parametrize("task", OUTCOME_TASKS)
def test_any_action_is_legal_and_replays_in_the_typed_view(task):
    env = BoxView(make(task))
    env.action_space.seed(0)
    steps = play(env, 0, [env.action_space.sample() for _ in range(100)])
    assert all(step[0] in env.observation_space for step in steps)
    assert all(step[-1]["outcome"]["accepted"] for step in steps[1:])
    assert play(make(task), 0, actions_of(env))[-1][-1]["score"] == steps[-1][-1]["score"]


@pytest.mark.parametrize(
    ("push", "strength", "share"), [(0.5, 1, 1), (-0.5, 1, 0), (0.5, -1, 1 / 4), (-1, 0, 1 / 16)]
)
def test_a_push_gives_the_direction_and_the_strength_the_distance(push, strength, share):
    env = BoxView(make("intervene-v0"))
    env.reset(seed=0)
    action = np.zeros(env.action_space.shape)
    action[[0, 1, -1]] = 1, push, strength  # the target comes first, and is no lever
    env.step(action)
    brief = env.get_wrapper_attr("brief")
    name = brief["slots"][env.slots[1]]
    (cap,) = (lever["cap"] for lever in brief["levers"] if lever["name"] == name)
    assert actions_of(env) == [{"verb": "intervene", "lever": name, "value": share * cap}]


def test_the_other_bids_measure_and_wait_and_a_bad_action_is_rejected():
    env = BoxView(make("intervene-v0"))
    env.reset(seed=0)
    bids = np.eye(*env.action_space.shape)
    env.step(bids[len(env.slots)]), env.step(bids[-2])
    target = env.get_wrapper_attr("brief")["slots"][env.slots[0]]
    assert actions_of(env) == [
        {"verb": "measure", "probe": target},
        {"verb": "wait", "duration": 1},
    ]
    for bad in (bids[0] * np.nan, bids[0, 1:], "push"):
        assert not env.step(bad)[-1]["outcome"]["accepted"]


def test_the_target_and_its_suspects_are_always_in_the_same_rows():
    env = BoxView(make("intervene-v0", difficulty="easy"))
    for seed in range(10):
        rows = env.reset(seed=seed)[0][:-GLOBALS].reshape(len(env.slots), -1)
        assert rows[0, Feature.FIRST_ROLE] and rows[1:3, Feature.SUSPICION].all()


def test_other_envs_are_refused():
    with pytest.raises(ValueError, match="asks for an answer"):
        BoxView(make("diagnose-v0"))
    with pytest.raises(TypeError, match="typed env"):
        BoxView(make("intervene-v0", "flat"))


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_env_checker_passes_and_sac_stays_finite():
    env = BoxView(make("intervene-v0", difficulty="easy", reward="dense"))
    check_env(env, skip_render_check=True)
    settings = {"buffer_size": 200, "batch_size": 16, "policy_kwargs": {"net_arch": [16]}}
    model = SAC("MlpPolicy", env, learning_starts=10, train_freq=4, seed=0, **settings).learn(200)
    assert all(torch.isfinite(weights).all() for weights in model.policy.parameters())
