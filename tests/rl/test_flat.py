"""The Flat view's features, and the fused stack against the plain one."""

import multiprocessing

import gymnasium as gym
import numpy as np
import pytest

from abio_env.lab.flat.layout import (
    COMMIT,
    FEATURES,
    GLOBALS,
    MEASURE,
    NEXT_EDGE,
    PICK,
    PICK_PRODUCT,
    SLOT_ACTIONS,
    Feature,
)
from abio_wrappers import ClampLevers, FlatView, OpaqueNames, TaintAudit, TaintError
from abio_wrappers.stacks import make_bare
from support.episodes import FLAT_TASKS, assert_same, legal, make, play


def rows(vector):
    return vector[:-GLOBALS].reshape(-1, FEATURES)


@pytest.mark.parametrize("task", FLAT_TASKS)
def test_the_fused_stack_is_the_plain_one(task):
    fused = make(task, "flat", budget=20)
    plain = FlatView(TaintAudit(OpaqueNames(ClampLevers(make_bare(task, budget=20)))))
    random = np.random.default_rng(0)
    for seed in range(4):
        step = fused.reset(seed=seed)
        assert_same(step, plain.reset(seed=seed))
        while "score" not in step[-1]:
            wild = random.integers(-2, fused.action_space.n + 2)
            action = wild if random.random() < 0.2 else legal(step[-1]["action_mask"], random)
            step = fused.step(action)
            assert_same(step, plain.step(action))
            assert step[0] in fused.observation_space
        for name in ("transcript", "brief"):
            assert fused.get_wrapper_attr(name) == plain.get_wrapper_attr(name)
        assert fused.get_wrapper_attr("truth")() == plain.get_wrapper_attr("truth")()
        with pytest.raises(gym.error.ResetNeeded):
            fused.step(0)


def test_the_fused_stack_still_audits():
    env = make("diagnose-v0", "flat")
    env.reset(seed=0)
    env.unwrapped.terms["named"] = env.unwrapped.terms["modelled"] = False
    with pytest.raises(TaintError, match="hidden values"):
        env.step(0)


def test_the_wiring_and_shares_are_the_models():
    env = make("diagnose-v0", "flat", observability=1, perturbation=1 + 1e-9)
    table = rows(env.reset(seed=3)[0])
    truth, names = env.get_wrapper_attr("truth")(), env.get_wrapper_attr("brief")["slots"]
    ends = np.rint(table[:, Feature.REACTANT : Feature.MODIFIER + 1] * len(table)).astype(int)
    for reaction in truth["reactions"]:
        wired = [names[end - 1] for end in ends[names.index(reaction["name"])] if end]
        assert wired == reaction["reactants"] + reaction["products"] + reaction["modifiers"]
    paired = ends[:, 1]
    for molecule in set(range(1, 13)) - set(paired):
        assert table[ends[:, 0] == molecule, Feature.OUT_SHARE].sum() == pytest.approx(1)


def test_a_measure_reaches_the_reactions_that_use_its_molecule():
    env = make("diagnose-v0", "flat", difficulty="easy", chords=0, measure_noise=0)
    env.reset(seed=1)
    table = rows(env.step(2 * SLOT_ACTIONS + MEASURE)[0])
    view = env.get_wrapper_attr("view")
    exact = np.log(view.readings[2] / view.expected[2])
    assert table[2, Feature.RESIDUAL] == pytest.approx(exact, rel=0.1)
    (user,) = table[np.isclose(table[:, Feature.REACTANT] * len(table), 3)]
    assert user[Feature.MEAN] == table[2, Feature.MEAN] == pytest.approx(3 * exact, rel=0.15)


def scores_after_some_steps(env):
    env.reset(seed=0)
    return sum(env.step(np.full(env.num_envs, 7 + 9 * 12))[1] for _ in range(3)).tolist()


def _report_inherited(env, queue):
    queue.put(scores_after_some_steps(env))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_vector_env_that_has_run_on_threads_runs_in_a_child(method, monkeypatch, request):
    monkeypatch.syspath_prepend(request.config.rootpath)  # where a spawned child finds this module
    env = gym.make_vec("abio/Diagnose-Flat-v0", 64, threads=2)
    expected, context = scores_after_some_steps(env), multiprocessing.get_context(method)
    queue = context.Queue()
    child = context.Process(target=_report_inherited, args=(env, queue), daemon=True)
    child.start()
    assert queue.get(timeout=120) == expected
    assert any(expected)
    child.join()


@pytest.mark.parametrize("task", ["commit_the_link-v0", "identify_pathway-v0", "reconstruct-v0"])
def test_a_set_a_path_and_edges_earn_full_marks_by_picks_alone(task):
    env = make(task, "flat")
    for seed in range(5):
        env.reset(seed=seed)
        names, actions = env.get_wrapper_attr("lexicon").names, []
        others = len(names) * SLOT_ACTIONS
        for item in env.get_wrapper_attr("key"):
            for side, pick in zip(item.split("->"), (PICK, PICK_PRODUCT), strict=False):
                actions += [names.index(name) * SLOT_ACTIONS + pick for name in side.split()]
            actions += [others + NEXT_EDGE] * ("->" in item)
        *_, info = play(env, seed, [*actions, others + COMMIT])[-1]
        assert (info["score"], info["turn"]) == (1, 0)
