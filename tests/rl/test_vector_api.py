"""The native vector env takes what Gymnasium's own take, and no env ignores an option."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from abio_env.society import parallel_env
from support.episodes import VIEWS, assert_same, assert_same_where_flagged, legal, make

ID = "abio/Diagnose-Flat-v0"


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_max_episode_steps_truncates_as_a_time_limit_does(mode):
    native = gym.make_vec(ID, 4, autoreset_mode=mode, max_episode_steps=4, render_mode=None)
    sync = gym.make_vec(ID, 4, "sync", {"autoreset_mode": mode}, max_episode_steps=4)
    native.reset(seed=0), sync.reset(seed=0)
    random, endings = np.random.default_rng(0), set()
    for _ in range(30):
        actions = legal(native.action_masks(), random)
        ours, theirs = native.step(actions), sync.step(actions)
        assert_same(ours[:-1], theirs[:-1])
        assert_same_where_flagged(ours[-1], theirs[-1])
        endings |= set(zip(ours[2], ours[3], strict=True))
        if mode == AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            assert_same(*(env.reset(options={"reset_mask": ended})[0] for env in (native, sync)))
    assert len(endings) == 4


@pytest.mark.parametrize("render_mode", [None, "ansi"])
@pytest.mark.parametrize("seed", [5, np.int64(5), (5, 6, 7), np.arange(5, 8), range(5, 8)])
def test_seeds_of_any_form(seed, render_mode):
    envs, sync = gym.make_vec(ID, 3, render_mode=render_mode), gym.make_vec(ID, 3, "sync")
    assert_same(envs.reset(seed=seed)[0], sync.reset(seed=5)[0])
    assert envs.np_random_seed == sync.np_random_seed == (5, 6, 7)
    assert_same(envs.action_masks(), np.array(sync.call("action_masks")))


def test_the_seeds_that_it_drew_repeat_its_episodes():
    first, second = gym.make_vec(ID, 3), gym.make_vec(ID, 3)
    assert_same(first.reset()[0], second.reset(seed=first.np_random_seed)[0])
    with pytest.raises(ValueError, match="each of 3 envs"):
        first.reset(seed=(1, 2))


def test_call_and_get_attr():
    native, sync = gym.make_vec(ID, 3), gym.make_vec(ID, 3, "sync")
    native.reset(seed=1), sync.reset(seed=1)
    assert_same(native.call("action_masks"), sync.call("action_masks"))
    for name in ("action_space", "observation_space", "np_random_seed", "render_mode"):
        assert native.get_attr(name) == sync.get_attr(name)
    with pytest.raises(AttributeError, match="sync"):
        native.get_attr("transcript")


def test_a_render_mode_draws_each_env():
    envs, single = gym.make_vec(ID, 2, render_mode="ansi"), gym.make(ID, render_mode="ansi")
    envs.reset(seed=0), single.reset(seed=1)
    envs.step(np.array([0, 9])), single.step(9)
    assert envs.render()[1] == single.render() != envs.render()[0]


@pytest.mark.parametrize(
    "build",
    [
        *(lambda view=view: make(view=view) for view in VIEWS),
        lambda: gym.make_vec(ID, 2),
        lambda: parallel_env(population=2),
    ],
)
def test_an_option_that_nothing_reads_is_refused(build):
    env = build()
    for options in (None, {}, {"minari_autoseed": False}):
        env.reset(seed=0, options=options)
    with pytest.raises(ValueError, match="no option 'difficulty'"):
        env.reset(options={"difficulty": "hard"})
