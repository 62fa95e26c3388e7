"""Training rewards add up to the unfloored score, and change nothing else."""

import gymnasium as gym
import numpy as np
import pytest

from abio_env import DialError, Intervene
from abio_env.tasks.registry import get_task
from abio_harness.lab_trial.trial import configure
from support.episodes import FLAT_TASKS, WAIT, assert_same, legal, make, play


def random_episode(env, seed):
    random, steps = np.random.default_rng(seed), [env.reset(seed=seed)]
    while "score" not in steps[-1][-1]:
        steps.append(env.step(legal(steps[-1][-1]["action_mask"], random)))
    return steps[1:]


def rewards(steps):
    return [step[1] for step in steps]


@pytest.mark.parametrize("task", FLAT_TASKS)
def test_rewards_add_up_to_the_goal_less_the_harm_and_change_nothing_else(task):
    given = get_task(task).configure().plan.rewards
    names = [name if name in given else "score" for name in ("score", "unfloored", "dense")]
    envs = [make(task, "flat", reward=name) for name in names]
    for seed in range(5):
        plain, unfloored, dense = (random_episode(env, seed) for env in envs)
        for steps in (unfloored, dense):
            assert_same(*([(s[0], *s[2:]) for s in each] for each in (plain, steps)))
        metrics, dials = envs[0].unwrapped.metrics(), envs[0].unwrapped.setup.dials
        total = metrics["goal"] - dials.harm_weight * metrics.get("harm", 0)
        assert rewards(plain) == [0] * (len(plain) - 1) + [max(total, 0)]
        assert rewards(unfloored) == [0] * (len(plain) - 1) + [total]
        assert sum(rewards(dense)) == pytest.approx(total, abs=1e-12)


def test_a_dense_reward_pays_for_the_rise_and_charges_for_the_harm_as_they_happen():
    env = make("pressure-v0", reward="dense", expose_cost=True)
    levers = env.reset(seed=0)[1]["brief"]["levers"]
    steps = play(env, 0, [Intervene(each["name"], each["cap"]) for each in levers] + [WAIT] * 20)
    lab = env.unwrapped
    (target,) = np.flatnonzero(lab.world.species_terms.goal)
    terms = lab.world.species_terms[target]
    levels = np.array([entry.levels[target] for entry in lab.journal])
    risen = np.clip((levels - terms.baseline) / (terms.goal - terms.baseline), 0, 1)
    costs = np.array([step[4]["cost"] for step in steps[1:]])
    # The last four turns are the scored ones.
    assert rewards(steps[1:-4]) == pytest.approx((np.diff(risen) - costs)[:-4], abs=2e-5)
    assert risen[-1] == 1 and sum(rewards(steps[1:])) < 0 == steps[-1][4]["score"]


@pytest.mark.parametrize("reward", ["unfloored", "dense"])
def test_every_view_and_the_batch_pay_alike(reward):
    flat, batch = make("pressure-v0", "flat", reward=reward), []
    envs = gym.make_vec("abio/Pressure-Flat-v0", 1, reward=reward)
    flat.reset(seed=3), envs.reset(seed=3)
    random, single, ended = np.random.default_rng(0), [], False
    while not ended:
        masks = envs.action_masks()
        masks[:, -2] = False  # never commit
        actions = legal(masks, random)
        _, paid, ended, _, _ = flat.step(actions[0])
        single.append(paid), batch.append(envs.step(actions)[1][0])
    actions = [attempt["action"] for attempt in flat.get_wrapper_attr("transcript")]
    assert single == batch and sum(single) < 0
    for view in ("typed", "text"):
        assert rewards(play(make("pressure-v0", view, reward=reward), 3, actions)[1:]) == single


@pytest.mark.parametrize(
    ("task", "reward"),
    [
        ("theorize", "dense"),
        ("diagnose", "dense"),
        ("predict", "unfloored"),
        ("pressure", "shaped"),
    ],
)
def test_a_reward_that_a_task_cannot_give_is_refused(task, reward):
    with pytest.raises(DialError, match="gives only score"):
        make(task, reward=reward)


@pytest.mark.parametrize("dense", ["dense", "Dense"])
def test_a_mix_pays_a_dense_reward_where_there_is_one(dense):
    mix = {"id": "abio/Mixed-Graph-v1", "tasks": ["diagnose", "pressure"]}
    envs = gym.make_vec(**mix, num_envs=2, reward=dense)
    envs.reset(seed=0, options={"course": [0, 1]})
    assert [setup.dials.reward for setup in envs.call("setup")] == ["score", "dense"]
    with pytest.raises(DialError, match="gives only score"):
        gym.make_vec(**mix, reward="shaped")
    with pytest.raises(DialError, match="reward"):
        gym.make_vec(**mix, reward=[dense])


def test_the_harness_refuses_a_training_reward():
    with pytest.raises(DialError, match="for training"):
        configure("intervene-v0", {"reward": "dense"})
