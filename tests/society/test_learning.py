"""What a learner uses: the shaped reward, the batch of worlds, and the example."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from abio_baselines.society import Scripted
from abio_env.society import World, WorldBatch, parallel_env
from abio_env.society.physics.artifacts import portfolio
from support.society import RECIPE, act, place

NURSERY = {"scenario": "nursery", "population": 3, "ticks": 60}


def bonus(world, agent, op, **arguments):
    """What one accepted action pays beyond the team's reward. Those who wait get nothing more."""
    paid = world.step({agent: {"op": op, **arguments}}) - world.portfolio()
    assert world.outcome(agent)["accepted"]
    assert not np.delete(paid, agent).any()
    return paid[agent]


@pytest.fixture
def world():
    """Everyone stands on a workspace, with 4 of m00."""
    world = World(1, reward="shaped", **NURSERY)
    world.state.agents["pack"][:, 0] = 4000
    for agent in range(3):
        place(world, agent, np.flatnonzero(world.state.cells["workspace"])[4])
    world.step()
    return world


def test_the_shaped_reward_changes_nothing_else():
    plain, shaped = (World(0, reward=reward, **NURSERY) for reward in ("team", "shaped"))
    extra = 0
    while not plain.done:
        np.testing.assert_equal(shaped.observe(), plain.observe())
        actions = Scripted().act(*plain.observe())
        extra += shaped.step(actions) - plain.step(actions)
    assert (shaped.digest(), shaped.view(0)) == (plain.digest(), plain.view(0))
    assert shaped.score == plain.score > 0
    assert (extra > 0).all()


def test_gathering_pays_once(world):
    place(world, 0, np.flatnonzero(world.state.cells["feedstock"] == 1)[0])
    paid = [bonus(world, 0, "harvest") for _ in range(5)]
    assert paid == pytest.approx([0.15, 0.15, 0.15, 0.05, 0])
    world.state.agents["pack"][0, 1] = 0
    assert bonus(world, 0, "harvest") == 0


def test_a_sample_tells_nothing_until_it_is_tested_and_a_result_pays_once(world):
    for agent, process in enumerate(["r00", "r01"]):
        act(world, agent, "propose_recipe", **RECIPE | {"steps": [{"process": process}]})
        assert bonus(world, agent, "operate") == 1
    paid = bonus(world, 0, "test")
    result = world.events()[0]["record"]
    counted = [result["properties"][name] for name in ("stiffness", "permeability", "adhesion")]
    assert paid == pytest.approx(16 * np.mean(counted)) != 0
    assert bonus(world, 0, "operate") == bonus(world, 0, "test") == 0
    assert bonus(world, 0, "publish", record=result["id"]) == pytest.approx(paid)
    assert bonus(world, 2, "publish", record=world.events()[0]["record"]["id"]) == 0


def test_whoever_changes_the_services_is_paid_the_change(world):
    def level():
        return portfolio(np.array([*world.artifacts()[0]["services"].values()]))

    for op, arguments in (("propose_recipe", RECIPE), ("operate", {}), ("test", {})):
        act(world, 0, op, **arguments)
    assert bonus(world, 0, "build") == pytest.approx(64 * (idle := level()))
    paid = bonus(world, 1, "write_program", program=["collect_water 0.05"])
    assert paid == pytest.approx(64 * ((working := level()) - idle))
    assert working > idle > 0
    assert bonus(world, 2, "dismantle") == pytest.approx(-64 * working)


@pytest.mark.parametrize("dials", [{"reward": "shaped"}, {"energy": True, "respawn": False}])
def test_a_batch_matches_single_envs_step_for_step(dials):
    seeds, dials = [5, 0], NURSERY | dials
    batch, envs = WorldBatch(seeds, **dials), [parallel_env(**dials) for _ in seeds]
    seen = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
    for short_lived in (batch.worlds[0], envs[0].world):
        short_lived.state.agents["energy"] = 8
    seen[0] = envs[0]._observe()
    while not batch.done:
        observations, masks = batch.observe()
        actions = Scripted().act(observations, masks)
        rewards, expected = batch.step(actions), np.zeros(6)
        for number, env in enumerate(envs):
            rows = {agent: 3 * number + env.possible_agents.index(agent) for agent in env.agents}
            for agent, row in rows.items():
                np.testing.assert_equal(observations[row], seen[number][agent]["observation"])
                np.testing.assert_equal(masks[row], seen[number][agent]["action_mask"])
            if rows:
                seen[number], paid, *_ = env.step({a: actions[row] for a, row in rows.items()})
                expected[list(rows.values())] = list(paid.values())
        np.testing.assert_equal(rewards, expected)
    assert [world.digest() for world in batch.worlds] == [env.world.digest() for env in envs]
    assert batch.scores.tolist() == [env.world.score for env in envs]
    assert (batch.worlds[0].tick < 60) == ("energy" in dials)
    assert batch.scores[1] > 0


def test_a_batch_refuses_the_wrong_number_of_choices_or_no_seeds():
    with pytest.raises(ValueError, match="each of the 6 agents"):
        WorldBatch([0, 1], **NURSERY).step(np.zeros(3, int))
    with pytest.raises(ValueError, match="at least one seed"):
        WorldBatch([])


def scores_of_the_example(monkeypatch, capsys, *arguments):
    monkeypatch.setattr("sys.argv", ["society_ppo.py", *arguments])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/society_ppo.py"), run_name="__main__")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[-3:]]
    return {name.rstrip(":"): float(mean) for name, mean, *_ in rows}


def test_the_example_trains_and_scores_a_shared_policy(monkeypatch, capsys):
    scores = scores_of_the_example(monkeypatch, capsys, "1", "--worlds", "2")
    assert scores["scripted"] > max(scores["PPO"], scores["random"])


@pytest.mark.slow
def test_ppo_reaches_half_of_the_scripts_score(monkeypatch, capsys):
    scores = scores_of_the_example(monkeypatch, capsys)
    assert scores["PPO"] >= scores["scripted"] / 2 > scores["random"]
