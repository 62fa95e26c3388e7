"""Version 1's text: the manual, refusals, retrieval, and views that do not repeat themselves."""

import json
import re

import pettingzoo
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from abio_baselines.society import make_policy
from abio_env.lab.actions.reading import json_objects
from abio_env.society import World, parallel_env
from abio_env.society.actions.advice import ADVICE
from abio_env.society.state.layout import Why
from support.society import RECIPE, SMALL, act, place, workshop


def test_pettingzoo_accepts_version_1():
    def make():
        return pettingzoo.make("parallel", "abio/Society-v1", view="text", population=2, **SMALL)

    assert make().metadata["name"] == "abio/Society-v1"
    parallel_api_test(make(), 3)
    parallel_seed_test(make, 3)


@pytest.mark.parametrize("scenario", ["wetland", "caldera", "terrace"])
def test_the_way_leads_everyone_to_a_workspace(scenario):
    world = World(3, version=1, scenario=scenario, population=6, **SMALL)
    ways = [world.view(agent)["way_to_workspace"] for agent in range(6)]
    moves = [[way for way, count in legs for _ in range(count)] for legs in ways]
    for tick in range(max(map(len, moves))):
        world.step([{"op": "move", "direction": m[tick]} if m[tick:] else 0 for m in moves])
        assert all(world.outcome(agent)["accepted"] for agent in range(6))
    assert all(world.view(agent)["at_workspace"] for agent in range(6))


def test_the_manuals_first_experiment_works_as_written():
    world = World(0, version=1, scenario="terrace", population=1)
    guide = world.manual().partition("A first experiment")[2].partition("Even a trait")[0]
    harvest, propose, operate, test = map(json.dumps, json_objects(guide))
    x, y = world.view(0)["places"]["m00"]
    place(world, 0, y * world.width + x)
    way = [leg for leg, count in world.view(0)["way_to_workspace"] for _ in range(count)]
    for action in (harvest, propose, *({"op": "move", "direction": w} for w in way), operate, test):
        world.step([action])
        assert world.outcome(0)["accepted"]
    assert "properties" in world.view(0)["records"][0]


def test_a_refusal_says_what_is_missing_and_what_to_do():
    world = workshop(version=1)
    world.state.agents["seen"][0], world.state.agents["pack"][0, 0] = 1, 100
    unseen = RECIPE | {"inputs": [{"feedstock": "m00"}, {"feedstock": "m06"}]}
    first = act(world, 0, "propose_recipe", **unseen)
    assert first.endswith("Choose from seen, or explore. (you have not seen m06)")
    world.state.agents["places"][0, 0] = 2 * world.width + 3
    assert act(world, 0, "build") == (
        "You hold too little feedstock. Harvest more first."
        " (it takes 1 of m00, you have 0.1, and some grows at [3, 2])"
    )
    assert "it takes 2 of m00" in act(world, 0, "deposit", feedstock="m00", amount=2)
    assert "direction" in act(world, 0, "move", direction="up")
    assert world.view(0)["outcomes"][-4]["reason"] == first  # a planner reads it ticks later
    world.step([10**6])
    assert world.outcome(0)["reason"] == ADVICE[Why.UNKNOWN_OPERATION]
    assert ADVICE.keys() == set(Why)


def spelt_out(text):
    return re.findall(r'"id": "(record_\d+)"', text)


def test_the_text_view_spells_out_each_record_once_and_does_not_grow():
    sizes = {}
    for version in (0, 1):
        society = parallel_env(view="text", version=version, scenario="terrace", population=2)
        society.reset(seed=0)
        world, texts = society.world, []
        world.state.agents["pack"][:, 0] = 4000
        place(world, 0, world.state.cells["workspace"].argmax())
        for number in range(10):
            recipe = RECIPE | {"steps": [{"process": f"r{number:02}"}]}
            for action in ({"op": "propose_recipe"} | recipe, {"op": "operate"}, {"op": "test"}):
                texts.append(society.step({"agent_0": action})[0]["agent_0"]["observation"])
        sizes[version] = len(texts[2]), len(texts[-1])
    print(f"characters after the first test and after the tenth, by version: {sizes}")
    shown = spelt_out("".join(texts))
    assert len(shown) == len(set(shown)) == 20  # ten proposals and their results
    assert sizes[1][1] < 1.25 * sizes[1][0]
    assert sizes[1][1] < sizes[0][1] / 1.5


def test_a_planners_view_and_recall_repeat_no_record_or_recipe():
    world = World(0, version=1, scenario="terrace", population=4)
    policy = make_policy("scientist", world)
    for _ in range(40):
        world.step(policy.act(*world.observe()))
    packet = world.view(0) | world.recall(0, count=99)
    shown = packet["records"] + packet["memory"] + packet["archive"]
    recipes = [json.dumps([record["inputs"], record["steps"]]) for record in shown]
    assert len(spelt_out(json.dumps(packet))) == len({record["id"] for record in shown}) > 12
    assert len(recipes) - len(set(recipes)) <= 1  # the draft is shown even if another has tested it


def test_recall_follows_unanswered_messages():
    world = workshop(version=1)
    for words in ("herons nest in reeds", *(f"filler number {n}" for n in range(5))):
        act(world, 2, "publish", text=words)
    assert "filler" in world.recall(0, count=1)["archive"][0]["text"]
    act(world, 1, "communicate", text="Where do herons nest?")
    [asked] = world.view(0)["unanswered"]
    assert world.recall(0, count=1)["archive"][0]["text"] == "herons nest in reeds"
    act(world, 0, "wait", fulfils=asked)
    assert world.view(0)["unanswered"] == []
    assert world.view(2)["unanswered"] == [asked]
    assert "filler" in world.recall(0, count=1)["archive"][0]["text"]


def test_recall_follows_what_is_in_view():
    world = workshop(version=1)
    for words in ("artifact_1 leaks", "artifact_7 leaks", "artifact_8 leaks"):
        act(world, 2, "publish", text=words)
    assert world.recall(1, count=1)["archive"][0]["text"] == "artifact_8 leaks"
    act(world, 0, "build")
    assert world.recall(1, count=1)["archive"][0]["text"] == "artifact_1 leaks"


def test_every_known_program_can_be_recalled():
    world = workshop(version=1)
    act(world, 0, "build", program=["emit_signal 0.01"])
    for number in range(1, 32):
        act(world, 0, "write_program", program=[f"heal {number / 1000}"])
    assert len(world.recall(1, count=99)["skills"]) + len(world.view(1)["programs"]) == 32
    assert world.recall(1, "emit_signal")["skills"][0]["instructions"] == ["emit_signal 0.01"]
