"""What every registered task owes to Gymnasium and to its views."""

import copy
import functools
import json
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

from abio_env.lab.batch import drafting
from abio_env.lab.graph.layout import Feature
from abio_env.tasks.registry import get_task
from support.episodes import (
    ARRAY_VIEWS,
    FLAT_TASKS,
    TASKS,
    VIEWS,
    assert_same,
    assert_same_where_flagged,
    legal,
    make,
    play,
)
from support.slow import slow

every_task = pytest.mark.parametrize("task", TASKS)
every_flat_task = pytest.mark.parametrize("task", FLAT_TASKS)
every_view = pytest.mark.parametrize("view", VIEWS)


def complaints(check, env):
    env.action_space.seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check(env)
    return [str(w.message) for w in caught if "unwrapped version" not in str(w.message)]


@pytest.mark.parametrize(("task", "view"), [(t, v) for t in TASKS for v in get_task(t).views])
@pytest.mark.parametrize("always_render", [False, slow(True)])
def test_gymnasium_has_no_complaint(task, view, always_render):
    # A picture takes longer than all other checks, and one function draws it for every view.
    render = always_render or view == "typed" or task == "diagnose-v1"
    check = functools.partial(check_env, skip_render_check=not render)
    assert complaints(check, make(task, view)) == []


@pytest.mark.parametrize("task", TASKS)
def test_a_commit_in_numbers_may_abstain_and_never_raises(task):
    env = make(task)
    env.action_space.seed(0)
    for seed in range(3):
        action = env.action_space.sample() | {"verb": 2}
        env.reset(seed=seed)
        assert env.step(action)[0] in env.observation_space
    env.reset(seed=0)
    info = env.step(action | {"answer": 0 * action["answer"]})[-1]
    assert info["terminal_reason"] == "committed"


@every_flat_task
def test_sb3_has_no_complaint(task):
    from stable_baselines3.common.env_checker import check_env

    assert complaints(check_env, make(task, "flat")) == []


def test_plain_ppo_trains():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", gym.make("abio/Diagnose-Flat-v0"), n_steps=64, n_epochs=1, seed=0)
    before = model.policy.parameters_to_vector()
    model.learn(128)
    assert len(model.ep_info_buffer) > 10
    assert not np.array_equal(model.policy.parameters_to_vector(), before)


def flat_episode(env, seed):
    """Random legal play, with some illegal actions, that puts off its commit."""
    random, done = np.random.default_rng(seed), False
    _, info = env.reset(seed=seed)
    while not done:
        action = legal(info["action_mask"], random)
        if random.random() < 0.1:
            action = random.integers(env.action_space.n)
        _, _, done, _, info = env.step(action)
    return info


@every_flat_task
@pytest.mark.parametrize(
    ("view", "episodes"), [("flat", 4), ("graph", 2), slow("flat", 12), slow("graph", 4)]
)
def test_the_same_actions_score_the_same_in_every_view(task, view, episodes):
    flat, typed, text = (make(task, each) for each in (view, "typed", "text"))
    for seed in range(episodes):
        ending = flat_episode(flat, seed)
        actions = [attempt["action"] for attempt in flat.get_wrapper_attr("transcript")]
        spoken = [f"I think so.\n```json\n{json.dumps(action)}\n```" for action in actions]
        for env, steps in ((typed, play(typed, seed, actions)), (text, play(text, seed, spoken))):
            assert steps[-1][4]["score"] == ending["score"]
            assert steps[-1][4]["terminal_reason"] == ending["terminal_reason"]
            assert env.get_wrapper_attr("truth")() == flat.get_wrapper_attr("truth")()


@every_task
def test_the_true_answer_scores_full_marks_and_idling_nothing(task):
    env = make(task, **({"harm_weight": 0} if get_task(task).configure().plan.protects else {}))
    for seed in range(20):
        env.reset(seed=seed)
        key = env.get_wrapper_attr("key")
        assert env.step({"verb": "commit", "answer": key})[1] == (0 if key is None else 1)


@every_flat_task
@pytest.mark.parametrize("view", ARRAY_VIEWS)
@pytest.mark.parametrize("shift", [0, slow(1)])
def test_the_native_vector_env_matches_sync(task, view, shift):
    # Each task meets both modes, and so does each view. The slow cases fill in the other pairs.
    modes = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP
    mode = modes[(FLAT_TASKS.index(task) + ARRAY_VIEWS.index(view) + shift) % 2]
    env_id, dials = get_task(task).env_id(view), {"num_worlds": 5, "budget": 16}
    native = gym.make_vec(env_id, 4, autoreset_mode=mode, threads=2, **dials)
    sync = gym.make_vec(env_id, 4, "sync", vector_kwargs={"autoreset_mode": mode}, **dials)
    ours, theirs = native.reset(seed=7), sync.reset(seed=7)
    random, endings = np.random.default_rng(0), np.zeros(4)
    while endings.min() < 3:
        assert_same(ours[:-1], theirs[:-1])
        assert_same_where_flagged(ours[-1], theirs[-1])
        assert_same(native.action_masks(), np.array(sync.call("action_masks")))
        wild = random.integers(-2, native.single_action_space.n + 2, 4)
        actions = np.where(random.random(4) < 0.15, wild, legal(native.action_masks(), random))
        ours, theirs = native.step(actions), sync.step(actions)
        endings += ours[2]


@every_view
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically(view, clone):
    env = make("intervene-v0", view, num_worlds=3)
    env.action_space.seed(0)
    env.reset(seed=3)
    env.step(0 if view in ARRAY_VIEWS else '{"verb": "intervene", "lever": "m01", "value": 0}')
    twin = clone(env)
    for _ in range(30):
        action = env.action_space.sample()
        step = env.step(action)
        assert_same(twin.step(action), step)
        if step[2]:
            assert_same(twin.reset(), env.reset())


@pytest.mark.parametrize("name", ["Diagnose-Flat", "Diagnose-Graph", "Mixed-Graph"])
def test_a_pickled_vector_env_continues_identically(name):
    envs = gym.make_vec(f"abio/{name}-v0", 4, threads=2)
    envs.reset(seed=0)
    envs.step(np.arange(4))
    twin = pickle.loads(pickle.dumps(envs))
    for _ in range(10):
        actions = envs.action_space.sample()
        assert_same(twin.step(actions), envs.step(actions))


def what_slots_are(arrays):
    return arrays["slots"][:, : Feature.SIZE], arrays["wiring"], arrays["globals"]


@every_flat_task
def test_changing_only_a_secret_changes_nothing_that_is_shown(task, monkeypatch):
    batched = drafting.batched

    def with_other_secret(draft, worlds, rows, arguments):
        worlds.streams[rows, 1] ^= np.uint64(0xABCDEF)
        batched(draft)(worlds, rows, arguments)

    def reset_both(envs, seed):
        usual = envs[0].reset(seed=seed)
        with monkeypatch.context() as patch:
            patch.setattr(drafting, "batched", lambda d: functools.partial(with_other_secret, d))
            return usual, envs[1].reset(seed=seed)

    typed, flat, graph = ((make(task, v), make(task, v)) for v in ("typed", "flat", "graph"))
    truths_differ = False
    for seed in range(10):
        (seen, info), (other_seen, other_info) = reset_both(typed, seed)
        assert info == other_info
        assert_same(seen["slots"], other_seen["slots"])
        assert_same(*(info for _, info in reset_both(flat, seed)))
        (arrays, info), (other_arrays, other_info) = reset_both(graph, seed)
        assert_same(info, other_info)
        # The Graph view is made from the typed one, so only the readings may move it.
        if np.array_equal(seen["readings"], other_seen["readings"]):
            assert_same(arrays, other_arrays)
        assert_same(*(what_slots_are(each) for each in (arrays, other_arrays)))
        truth, other_truth = (env.get_wrapper_attr("truth") for env in typed)
        truths_differ = truths_differ or truth() != other_truth()
    assert truths_differ


@every_flat_task
@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
def test_rates_vary_with_the_seed_and_the_split(task, difficulty):
    seen = set()
    for split in ("train", "test"):
        env = make(task, difficulty=difficulty, split=split)
        for seed in range(10):
            brief = env.reset(seed=seed)[1]["brief"]
            assert json.loads(json.dumps(brief, allow_nan=False)) == brief
            network = env.unwrapped.network()
            seen.add(network.reactions["rate"].tobytes())
            assert difficulty != "hard" or len(network.volumes) > 1
    assert len(seen) == 20


@every_view
def test_an_env_survives_its_own_spec(view):
    env = make("diagnose-v0", view, difficulty="easy", levers=["reactions"])
    again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert_same(again.reset(seed=1), env.reset(seed=1))


def test_async_text_gives_the_right_strings_or_raises():
    with pytest.raises(TypeError, match="shared_memory"):
        gym.make_vec("abio/Diagnose-Text-v0", 1, "async")
    envs = gym.make_vec("abio/Diagnose-Text-v0", 1, "async", {"shared_memory": False})
    try:
        assert envs.reset(seed=4)[0] == (make(view="text").reset(seed=4)[0],)
    finally:
        envs.close()


@every_view
def test_rendering_shows_readings_and_marks_actions(view):
    actions = [{"flat": 0, "graph": 3}.get(view, '{"verb": "measure", "probe": "m01"}')]
    text, picture = (
        make("diagnose-v0", view, observability=1, render_mode=mode)
        for mode in ("ansi", "rgb_array")
    )
    play(text, 0, actions)
    reading = text.get_wrapper_attr("truth")()["readings"]["m01"][1]
    assert "measure m01" in text.render()
    assert f"{reading:.4g}" in text.render()
    picture.reset(seed=0)
    before = picture.render()
    picture.step(actions[0])
    assert before.shape == (480, 800, 3)
    assert (picture.render() != before).any()
