"""The references, playing and advising through the Graph view's actions."""

import gymnasium as gym
import numpy as np
import pytest

from abio_baselines.graph_teacher import GraphTeacher
from abio_env.lab.graph.layout import COMMIT, WAIT
from support.episodes import FLAT_TASKS, assert_same, legal, make, score_of


def taught_score(env, seed):
    env.reset(seed=seed)
    teacher, done = GraphTeacher(env, seed), False
    while not done:
        _, _, done, _, info = env.step(teacher.advise()[0])
        assert info["outcome"]["accepted"]
    return info["score"]


@pytest.mark.parametrize("task", FLAT_TASKS)
def test_a_reference_keeps_nine_tenths_of_its_score(task):
    typed, graph = (make(task, view, difficulty="easy") for view in ("typed", "graph"))
    free = sum(score_of("reference", typed, seed) for seed in range(4))
    assert sum(taught_score(graph, seed) for seed in range(4)) >= 0.9 * free > 0


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_it_learns_from_what_was_done_and_not_from_what_it_advised(mode):
    tasks = ["diagnose-v0", "identify_pathway-v0", "reconstruct-v0"]
    envs = gym.make_vec(
        "abio/Mixed-Graph-v0", 6, tasks=tasks, difficulty="easy", autoreset_mode=mode
    )
    _, info = envs.reset(seed=0)
    teacher, random, scores = GraphTeacher(envs), np.random.default_rng(0), []
    while len(scores) < 18:
        advice, masks = teacher.advise(), envs.action_masks()
        assert masks[range(6), advice].all()
        experiments = masks & np.isin((np.arange(masks.shape[1]) - 3) % 30, [0, 29])
        experiments[:, WAIT:3] = True, False, False
        actions = np.where(info["turn"] < 2, legal(experiments, random), advice)
        _, rewards, ended, _, info = envs.step(actions)
        scores += list(rewards[ended])
    assert np.mean(scores) > 0.75


def test_it_says_so_when_it_has_missed_a_turn():
    envs = gym.make_vec("abio/Diagnose-Graph-v0", 2)
    envs.reset(seed=0)
    teacher = GraphTeacher(envs)
    assert teacher.advise([0])[1] == WAIT
    assert teacher.choices[1] is None
    envs.step(np.full(2, WAIT))
    teacher.advise([0])
    with pytest.raises(RuntimeError, match="every step"):
        teacher.advise()


@pytest.mark.parametrize(
    "task", ["diagnose-v0", "discover-v0", "identify_pathway-v0", "reconstruct-v0"]
)
def test_a_transcript_can_be_spelt_again(task):
    env, random = make(task, "graph"), np.random.default_rng(0)
    for seed in range(4):
        (_, info), done = env.reset(seed=seed), False
        while not done:
            wild = random.random() < 0.2
            action = random.integers(COMMIT + 1, env.action_space.n)
            action = action if wild else legal(info["action_mask"], random)
            first, _, done, _, info = env.step(action)
        attempts = env.get_wrapper_attr("transcript")
        env.reset(seed=seed)
        for count, attempt in enumerate(attempts):
            while len(env.get_wrapper_attr("transcript")) == count:
                again, *_, last = env.step(env.get_wrapper_attr("action_for")(attempt["action"]))
        assert last["score"] == info["score"]
        assert_same(again["responses"], first["responses"])
