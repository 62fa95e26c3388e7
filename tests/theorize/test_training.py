"""What `theorize` offers a learner: levels, a shaped reward, compact readings and a teacher."""

import copy
import inspect
import json
import pickle
import random
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from abio_baselines.llm.readings import readings_in
from abio_env import Commit, DialError, Intervene, Wait
from abio_wrappers import LabTools, LevelSampler, team_env
from abio_wrappers.tool_calls import call_tool
from support.runs import abio, records, run_spec

NAMES = ("m01", "m02", "m03")
DOSE = [Intervene("m01", 1e3), Wait(4)]


def make(view="-Text", **dials):
    return gym.make(f"abio/Theorize{view}-v1", **{"level": 1} | dials)


def episode(env, seed, **options):
    opening = env.reset(seed=seed, options=options)
    return [opening, *map(env.step, [*DOSE, Commit(env.get_wrapper_attr("key"))])]


def commit(env, seed, theory):
    env.reset(seed=seed)
    _, reward, _, _, info = env.step(Commit(theory))
    return reward, info.get("score")


def test_a_level_at_reset_is_the_dials_level_for_that_episode_alone():
    env = make()
    assert episode(env, 5, level=2) == episode(make(level=2), 5)
    assert episode(env, 5) == episode(make(), 5)


def test_unseeded_episodes_follow_one_chain_of_seeds_whatever_their_levels():
    mixed, plain = make(), make(level=2)
    mixed.reset(seed=3), plain.reset(seed=3)
    assert mixed.reset(options={"level": 2})[0] == plain.reset()[0]
    mixed.reset(), plain.reset()
    assert mixed.reset(options={"level": 2})[0] == plain.reset()[0]


@pytest.mark.parametrize("level", [0, 26, 1.5, True, "hard", [2]])
def test_a_bad_level_is_refused_and_the_episode_goes_on(level):
    tools = LabTools(make())
    tools.reset(0, level=1)
    with pytest.raises(DialError, match="level"):
        tools.reset(0, level=level)
    assert tools.wait().startswith("turn: m01 m02 m03")


def test_a_level_is_refused_where_there_is_none_or_the_spaces_would_change():
    team = team_env("theorize", size=2, view=["text", "typed"], level=1)
    for env in (make(""), gym.make("abio/Diagnose-Text-v1"), team):
        with pytest.raises(ValueError, match="level"):
            env.reset(options={"level": 2})


def test_a_team_that_reads_text_takes_a_level():
    asked, dialled = team_env("theorize", level=1), team_env("theorize", level=3)
    asked.reset(seed=0, options={"level": 3}), dialled.reset(seed=0)
    for _ in range(3):
        assert asked.last()[:4] == dialled.last()[:4]
        asked.step(Wait(2)), dialled.step(Wait(2))


def test_a_copy_has_its_own_world_and_the_same_metrics():
    env = make(level=2)
    episode(env, 1)
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert twin.unwrapped.metrics() == env.unwrapped.metrics()
        assert episode(twin, 2) == episode(make(level=2), 2)


def test_the_shaped_reward_orders_theories_that_all_score_zero():
    env, plain = make(reward="shaped"), make()
    rest = env.reset(seed=0)[1]["brief"]["model"]["molecules"]
    dull = [f"{each['name']}' = 0.5*({each['level']} - {each['name']})" for each in rest]
    theories = dull, [f"{name}' = -{name}" for name in NAMES], [f"{x}' = {x}" for x in NAMES]
    rewards, scores = zip(*(commit(env, 0, theory) for theory in theories), strict=True)
    assert scores == (0, 0, 0) == tuple(commit(plain, 0, theory)[0] for theory in theories)
    assert 0.25 >= rewards[0] > rewards[1] > rewards[2] > 0
    assert commit(env, 0, env.get_wrapper_attr("key")) == pytest.approx((1, 1), abs=1e-3)


def test_eight_random_theories_earn_eight_shaped_rewards():
    env, draw = make(reward="shaped"), random.Random(0)

    def equation(name):
        supply, drain = draw.uniform(0.1, 3), draw.uniform(0.1, 1)
        return f"{name}' = {supply:.2f} - {drain:.2f}*{name}*{draw.choice(['1', *NAMES])}"

    for seed in range(20):
        assert len({commit(env, seed, list(map(equation, NAMES)))[0] for _ in range(8)}) == 8


def test_compact_readings_are_the_same_readings_as_percentages_of_rest():
    compact, typed = make(readings="compact"), make("")
    (opening, info), _ = compact.reset(seed=4), typed.reset(seed=4)
    shown = "\n".join(compact.step(action)[0] for action in DOSE)
    for action in DOSE:
        typed.step(action)
    exact, rounded = (env.get_wrapper_attr("experiments")() for env in (typed, compact))
    table = np.array([line.split()[1:] for line in shown.splitlines()[1:]], float)
    assert "percentage" in opening and "Left" not in shown
    for name, percents in zip(NAMES, table.T, strict=True):
        levels = percents * exact.rest[name] / 100
        assert percents == pytest.approx(
            100 * exact.experiments[0][1][name][1:] / exact.rest[name], abs=0.5
        )
        assert rounded.experiments[0][1][name][1:] == pytest.approx(levels)
        assert [row[name] for row in readings_in(shown, info["brief"])] == pytest.approx(levels)
    assert "(0 this sample)" in compact.step(Wait(9))[0]


def test_a_trainer_that_lists_the_class_finds_fit_only_where_it_is_offered():
    class Lab(LabTools):
        pass

    for fits in (20, 0):
        listed = dict(inspect.getmembers(type(Lab(make(), fits)), inspect.isfunction))
        assert ("fit" in listed) == ("check" in listed) == bool(fits) and "wait" in listed


def test_tools_with_fits_can_be_pickled_in_mid_episode():
    tools, theory = LabTools(make(), fits=2), "m01' = a - m01; a = 1"
    tools.reset(0), tools.run(DOSE), tools.fit(theory)
    twin = pickle.loads(pickle.dumps(tools))
    assert type(twin) is type(tools) and twin.fit(theory) == tools.fit(theory)


@pytest.mark.parametrize("fits", [-1, 1.5, "3", None])
def test_fits_must_be_a_count(fits):
    with pytest.raises(ValueError, match="number of fits"):
        LabTools(make(), fits)


def test_the_sampler_dwells_where_groups_differ():
    sampler, drawn = LevelSampler([1, 2, 3, 5], seed=0), Counter()
    groups = {1: [1, 1, 1, 1], 2: [0.2, 1, 0.4, 0.9], 3: [0, 0, 0, 0]}
    for _ in range(300):
        drawn[level := sampler.sample()] += 1
        sampler.update(level, groups[level])
    assert drawn[2] > 240 and min(drawn[1], drawn[3]) > 0 == drawn[5]
    for level, scores in [(4, [0, 1]), (1, [1]), (1, [0, np.nan])]:
        with pytest.raises(ValueError, match="two scores"):
            sampler.update(level, scores)


@pytest.mark.parametrize("readings", ["full", "compact"])
def test_the_teachers_dataset_shows_its_working_and_earns_its_scores(tmp_path, readings):
    dials = {"split": "train", "level": 1, "readings": readings}
    run = run_spec(tmp_path, task="theorize-v1", agents=["teacher"], dials=dials, trials=3)
    assert abio("dataset", run, "--batched") == abio("dataset", run, "--format", "tools") == 0
    tools = LabTools(make(**dials), fits=20)
    chats, calls = (
        [json.loads(line) for line in (run / name).read_text().splitlines()]
        for name in ("chat.jsonl", "tools.jsonl")
    )
    for chat, called, record in zip(chats, calls, records(run), strict=True):
        texts = [message["content"] for message in chat["messages"]]
        said, replies = list(map(json.loads, texts[1::2])), [tools.reset(int(record["world_seed"]))]
        verbs = [action.pop("verb") for action in said]
        replies += [call_tool(tools, *call) for call in zip(verbs, said, strict=True)]
        assert replies[:-1] == texts[::2] and tools.score == record["score"] > 0.5
        assert verbs == ["run", *["fit"] * len(record["fits"]), "commit"]
        first, *later = [fit["chi_square"] for fit in record["fits"]]
        assert min(later) < first / 2
        # A student can copy every number of its answer from a reply of `fit`.
        assert said[-1]["answer"].partition("; a=")[2] in "\n".join(replies)

        tools.reset(int(record["world_seed"]))
        for message in called["messages"][2::2]:
            call_tool(tools, **message["tool_calls"][0]["function"])
        offered = {tool["function"]["name"]: tool["function"] for tool in called["tools"]}
        assert tools.score == record["score"] and len(tools.theories.log) == len(record["fits"])
        assert "fit" in offered and "mode" in offered["intervene"]["parameters"]["properties"]


@pytest.mark.parametrize(
    "dials", [{"max_turns": 1}, {"max_turns": 4}, {"budget": 5}, {"samples": 1}, {"level": 2}]
)
def test_the_teacher_commits_under_any_limits(tmp_path, dials):
    dials = {"level": 1} | dials
    run = run_spec(tmp_path, task="theorize-v1", agents=["teacher"], dials=dials, trials=1)
    (record,) = records(run)
    assert record["terminal_reason"] == "committed" and not record["metrics"]["rejections"]


@pytest.mark.parametrize(
    ("task", "kwargs", "cause"),
    [
        ("diagnose", {}, "theorize only"),
        ("theorize", {"theory": "m01 +"}, "line 1"),
        ("theorize", {"turns": 2.5}, "whole number"),
    ],
)
def test_a_teacher_that_cannot_play_stops_the_run(tmp_path, capsys, task, kwargs, cause):
    agent = json.dumps({"name": "teacher", "kwargs": kwargs})
    assert abio("run", task, "--agent", agent, "--trials", 1, "--out", tmp_path / "run") == 2
    assert cause in " ".join(capsys.readouterr().err.split())
