"""The mixed batch, its curricula, and what it tells a trainer."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from abio_env import DialError
from abio_env.lab.graph.layout import COMMIT, WAIT
from support.episodes import assert_same, assert_same_where_flagged, legal, make

ID = "abio/Mixed-Graph-v0"
TASKS = ["diagnose-v0", "pressure-v0", "reconstruct-v0", "predict-v0"]
BOTH = ["easy", "hard"]


def test_gymnasium_has_no_complaint():
    check_env(gym.make(ID).unwrapped)


def test_it_defaults_to_the_first_thirteen_tasks():
    assert len(gym.make_vec(ID, 1).courses) == 13


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_it_matches_sync_while_the_weights_change(mode):
    arguments = {"tasks": TASKS, "difficulties": BOTH, "max_turns": 5}
    native = gym.make_vec(ID, 3, autoreset_mode=mode, threads=2, **arguments)
    sync = gym.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **arguments)
    ours, theirs = native.reset(seed=7), sync.reset(seed=7)
    random, met = np.random.default_rng(0), set()
    for step in range(120):
        assert_same(ours[:-1], theirs[:-1])
        assert_same_where_flagged(ours[-1], theirs[-1])
        assert ours[0] in native.observation_space
        met |= set(ours[-1]["course"])
        if step == 90:
            native.set_weights([0, 1, 0, 0]), sync.call("set_weights", [0, 1, 0, 0])
        actions = legal(native.action_masks(), random)
        ours, theirs = native.step(actions), sync.step(actions)
        if mode == AutoresetMode.DISABLED and (ended := ours[2]).any():
            assert_same(ours[:-1], theirs[:-1])
            ours, theirs = (env.reset(options={"reset_mask": ended}) for env in (native, sync))
    assert len(met) == 8
    assert set(ours[-1]["task"]) == {1}


def test_courses_are_drawn_in_proportion_to_their_weights():
    weights = np.array([[1, 0], [2, 5]])
    envs = gym.make_vec(ID, 800, tasks=TASKS[:2], difficulties=["easy", "medium"], weights=weights)
    info = envs.reset(seed=0)[1]
    assert envs.courses[2] == ("pressure-v0", "easy")
    assert np.bincount(info["course"]) / 800 == pytest.approx(weights.ravel() / 8, abs=0.05)
    assert 1 not in info["course"]
    assert len(set(info["level"])) == 800


def test_a_level_is_the_seed_of_its_own_task_s_episode():
    envs = gym.make_vec(ID, 6, tasks=TASKS, difficulties=BOTH, max_slots=128)
    arrays, info = envs.reset(seed=3)
    for row, (course, level) in enumerate(zip(info["course"], info["level"], strict=True)):
        task, difficulty = envs.courses[course]
        env = make(task, "graph", difficulty=difficulty, max_slots=128)
        seen, own_info = env.reset(seed=int(level))
        assert_same(seen, {name: array[row] for name, array in arrays.items()})
        assert env.action_space == envs.single_action_space
        assert own_info.keys() == {"turn", "action_mask"}  # so no agent in the harness gets it


def test_a_level_can_be_asked_for_again():
    envs = gym.make_vec(ID, 4, tasks=["pressure-v0", "intervene-v0"], autoreset_mode="SameStep")
    first, info = envs.reset(seed=0)
    handles = {name: info[name] for name in ("course", "level")}
    envs.replay(**handles)
    again, *_, info = envs.step(np.full(4, COMMIT))
    assert_same(again, first)
    assert_same(info["level"], info["final_info"]["level"])
    assert not np.isin(envs.step(np.full(4, COMMIT))[-1]["level"], handles["level"]).any()
    assert_same(envs.reset(options=handles)[0], first)
    single = gym.make(ID, tasks=["pressure-v0", "intervene-v0"])
    seen, _ = single.reset(options={name: values[2] for name, values in handles.items()})
    assert_same(seen, {name: array[2] for name, array in first.items()})


def test_keys_and_rates_are_the_truth_in_the_view_s_slots():
    envs = gym.make_vec(
        ID, 10, tasks=["diagnose-v0", "predict-v0", "discover-v0", "reconstruct-v0"]
    )
    info = envs.reset(seed=0)[1]
    assert len(set(info["task"])) == 4
    rows = zip(info["course"], info["level"], envs.answer_keys(), envs.true_rates(), strict=True)
    for course, level, key, rates in rows:
        env = make(envs.courses[course].task)
        names = env.reset(seed=int(level))[1]["brief"]["slots"]
        true = {each["name"]: each["rate"] for each in env.get_wrapper_attr("truth")()["reactions"]}
        assert list(rates[: len(names)]) == [true.get(name, 0.0) for name in names]
        answer = key[: len(env.action_space["answer"])] + 1
        assert env.step({"verb": 2, "slot": 0, "answer": answer})[1] == 1


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"tasks": []}, ValueError, "at least one"),
        ({"tasks": ["theorize-v0"]}, ValueError, "no graph view"),
        ({"tasks": TASKS, "routes": 3}, DialError, "routes: on diagnose-v0, unknown dial"),
        ({"difficulties": BOTH, "difficulty": "easy"}, DialError, "not both"),
        ({"max_slots": 10}, DialError, "max_slots: these worlds need"),
        ({"tasks": TASKS, "weights": [1, 2]}, ValueError, "each of 4 tasks"),
        ({"tasks": TASKS, "weights": [1, -1, 1, 1]}, ValueError, "not negative"),
        ({"tasks": TASKS, "weights": [1, np.nan, 1, 1]}, ValueError, "finite"),
        ({"tasks": TASKS, "weights": [0, 0, 0, 0]}, ValueError, "above zero"),
    ],
)
def test_a_bad_mixture_is_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        gym.make_vec(ID, 2, **arguments)


@pytest.mark.parametrize(
    "options", [{"course": 4}, {"course": -1}, {"level": 0.5}, {"level": [1, 2, 3]}, {"task": 0}]
)
def test_a_bad_option_is_refused_and_loses_nothing(options):
    envs, twin = (gym.make_vec(ID, 2, tasks=TASKS) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    for env in (envs, gym.make(ID, tasks=TASKS)):
        with pytest.raises(ValueError, match=next(iter(options))):
            env.reset(seed=1, options=options)
    assert_same(*(env.step(np.full(2, WAIT)) for env in (envs, twin)))
