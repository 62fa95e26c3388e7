import copy
import json
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

from abio_baselines.society import RandomPolicy
from abio_env import DialError
from abio_env.society import CHOICES, World, env, parallel_env
from support.society import SMALL, play, same_state, workshop

TINY = SMALL | {"population": 3, "ticks": 30}


@pytest.mark.parametrize("dials", [{}, {"scenario": "caldera", "energy": True, "reward": "own"}])
def test_pettingzoo_accepts_the_numeric_view(dials):
    parallel_api_test(parallel_env(**TINY | dials), 40)
    parallel_seed_test(lambda: parallel_env(**TINY | dials), 20)
    api_test(env(**TINY | dials), 40)


def test_pettingzoo_accepts_the_text_view():
    parallel_api_test(parallel_env(view="text", **TINY), 3)
    parallel_seed_test(lambda: parallel_env(view="text", **TINY), 3)


def test_the_text_view_gives_the_manual_once_and_reads_json_amid_prose():
    society = parallel_env(view="text", **TINY)
    seen, _ = society.reset(seed=1)
    assert seen["agent_0"]["observation"].startswith(society.world.manual())
    said = 'So:\n```json\n{"verb": "commit", "op": "publish", "text": "héllo"}\n```'
    seen, _, _, _, infos = society.step({"agent_0": said})
    assert society.observation_space("agent_1").contains(seen["agent_1"])
    assert json.loads(seen["agent_1"]["observation"])["archive"][0]["text"] == "héllo"
    assert infos["agent_1"]["outcome"]["reason"] == "no action given"


def test_registry_state_and_picture():
    society = pettingzoo.make("parallel", "abio/Society-v0", render_mode="rgb_array", **TINY)
    society.reset(seed=0)
    assert society.state_space.contains(society.state())
    assert society.state()[..., 2].sum() == 3
    assert society.render().shape == (18 * 8, 24 * 8, 3)
    assert len(pettingzoo.make("aec", "abio/Society-v0").possible_agents) == 16
    with pytest.raises(DialError, match="population"):
        parallel_env(populaton=3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda w: pickle.loads(pickle.dumps(w))])
def test_a_copy_made_mid_episode_continues_identically(duplicate):
    world = play(World(2, population=8, **SMALL), "scripted", 120)
    twin, before = duplicate(world), world.digest()
    play(twin, "scripted", 100)
    assert world.digest() == before != twin.digest()
    play(world, "scripted", 100)
    assert world.artifacts()
    assert world.digest() == twin.digest()
    assert same_state(world, twin)
    assert json.dumps(world.snapshot()) == json.dumps(twin.snapshot())


@pytest.mark.parametrize(
    "dials", [{"energy": True}, {"treatment": "silent", "scenario": "caldera"}]
)
def test_a_choice_is_unmasked_exactly_when_it_is_accepted(dials):
    world = play(World(3, population=8, **SMALL | dials), "scripted", 150)
    for round_number in range(8):
        agent = round_number % 8
        observations, masks = play(world, "random", 6).observe()
        assert np.abs(observations).max() <= 1
        saved = [part.copy() for part in world.state]
        for choice in range(len(CHOICES)):
            world.step({agent: choice})
            assert world.outcome(agent)["accepted"] == masks[agent, choice], CHOICES[choice]
            for part, old in zip(world.state, saved, strict=True):
                part[...] = old
        world._find_sites()


def test_the_dead_end_their_episode_unless_they_respawn():
    society = parallel_env(energy=True, respawn=False, **TINY)
    society.reset(seed=0)
    society.world.state.agents["energy"][1] = 1
    _, _, terminated, _, _ = society.step({})
    assert terminated == {"agent_0": False, "agent_1": True, "agent_2": False}
    assert society.agents == ["agent_0", "agent_2"]

    world = workshop(energy=True)
    world.state.agents["energy"][0] = 1
    for _ in range(32):
        world.step(RandomPolicy().act(*world.observe()))
        assert not world.alive[0]
    world.step()
    assert world.alive[0]
    assert (world.view(0)["pack"], world.recall(0)["memory"]) == ({}, [])
    assert abs(world.matter()["imbalance"]) < 1e-6


def test_dying_out_early_does_not_raise_the_score():
    world = workshop(energy=True, respawn=False, ticks=100)
    world.state.agents["energy"] = 150
    paid = world.step({0: {"op": "build"}})[0]
    while not world.done:
        paid += world.step()[0]
    assert world.tick < 100
    assert world.score == pytest.approx(paid / 100) != 0
