"""The native batch of `theorize`, in which each world has a program of its own."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from abio_env import Commit, Intervene, Wait
from abio_env.lab.vector.typed import TypedVectorEnv
from support.episodes import assert_same, assert_same_where_flagged


@pytest.mark.parametrize(
    ("version", "mode"), [(0, AutoresetMode.NEXT_STEP), (1, AutoresetMode.SAME_STEP)]
)
def test_it_matches_sync(version, mode):
    dials = {"level": 1, "num_worlds": 3, "samples": 2, "max_episode_steps": 14}
    spec = gym.spec(f"abio/Theorize-v{version}")
    native = gym.make_vec(spec, 3, autoreset_mode=mode, threads=2, **dials)
    assert isinstance(native, TypedVectorEnv)
    sync = gym.make_vec(spec, 3, "sync", {"autoreset_mode": mode}, **dials)
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    ours, theirs = native.reset(seed=7), sync.reset(seed=7)
    sync.action_space.seed(0)
    scores, reasons = [], set()
    for step in range(80):
        assert_same(ours[:-1], theirs[:-1])
        assert_same_where_flagged(ours[-1], theirs[-1])
        actions = sync.action_space.sample()
        actions["duration"] = 1 + actions["duration"] % 4
        actions["answer"] = sync.call("key") if step % 2 else ["k = "] * 3
        if step % 9:
            actions["verb"][actions["verb"] == 2] = 1
        ours, theirs = native.step(actions), sync.step(actions)
        scores += ours[1].tolist()
        reasons |= set(ours[4]["outcome"]["reason"])
    assert max(scores) == pytest.approx(1)
    assert len(reasons) > 3


def test_it_takes_a_list_of_actions_and_a_pickled_one_continues():
    envs = gym.make_vec("abio/Theorize-v1", 2, level=1)
    envs.reset(seed=0)
    observation = envs.step([Intervene("m01", 0, "hold"), '{"verb": "wait"}'])[0]
    assert (observation["readings"][:, 0] > 0).tolist() == [False, True]
    twin = pickle.loads(pickle.dumps(envs))
    assert_same(twin.step([Wait(3)] * 2)[0], envs.step([Wait(3)] * 2)[0])
    first, second = envs.call("key")
    assert first != second
    np.testing.assert_allclose(twin.step([Commit(first), Commit(second)])[1], 1)
