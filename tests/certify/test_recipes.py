"""The recipes play legally, are tuned on training worlds, and solve what a short script solves."""

import random

import numpy as np
import pytest

from abio_baselines import AgentContext
from abio_baselines.recipes import RECIPES
from abio_baselines.recipes.attribution import AttributeHarm
from abio_baselines.recipes.correlation import CorrelateToCause
from abio_baselines.recipes.pulses import FollowToPath
from abio_baselines.recipes.trimming import Trim
from abio_env.lab.env import LabEnv
from abio_harness.certify.tuning import Tuner
from support.episodes import FLAT_TASKS, make


def play(build, env, seed):
    """Each step's info."""
    agent = build(AgentContext(env.unwrapped.setup.task, "typed", None, None, seed))
    (observation, info), done, infos = env.reset(seed=seed), False, []
    while not done:
        observation, _, done, _, info = env.step(agent.act(observation, info))
        infos.append(info)
    return infos


@pytest.mark.parametrize("dials", [{}, {"budget": 7, "observability": 0.5}], ids=["usual", "poor"])
@pytest.mark.parametrize("task", FLAT_TASKS)
def test_every_task_has_a_recipe_and_no_setting_makes_an_illegal_move(task, dials):
    env, draw = make(task, **dials), random.Random(0)
    brief = env.reset(seed=0)[1]["brief"]
    suitable = [recipe for recipe in RECIPES if recipe.suits(brief)]
    assert suitable
    for seed, recipe in enumerate(suitable * 4):
        knobs = {name: draw.choice(values) for name, values in recipe.KNOBS.items()}
        infos = play(lambda context: recipe(context, **knobs), env, seed)  # noqa: B023
        assert [
            info["outcome"]["reason"] for info in infos if not info["outcome"]["accepted"]
        ] == []


def mean_score(build, task):
    env = make(task, split="test")
    return np.mean([play(build, env, seed)[-1]["score"] for seed in range(30)])


def test_a_tuned_recipe_solves_what_a_script_of_ten_lines_does():
    assert mean_score(Tuner("delta-v0", {}, seed=0).tune(600).build, "delta-v0") >= 0.9


@pytest.mark.parametrize(
    ("task", "recipe", "knobs", "least"),
    [
        ("commit_the_link-v0", AttributeHarm, {"lag": 0}, 0.6),
        ("conflict-v1", Trim, {"pilot": 1.0, "fairness": 0.3, "spare_moves": 2}, 0.3),
        ("delta-v1", CorrelateToCause, {}, 0.4),
        ("identify_pathway-v0", FollowToPath, {}, 0.6),
        ("pressure-v0", Trim, {"pilot": 0.15, "guesses": 0.3, "least_gain": 0.12}, 0.6),
    ],
)
def test_a_recipe_is_far_above_the_blind_agents_on_its_own_ground(task, recipe, knobs, least):
    """A recipe that quietly broke would make every task look deeper."""
    assert mean_score(lambda context: recipe(context, **knobs), task) >= least


def test_tuning_repeats_and_meets_no_test_world(monkeypatch):
    splits, reset = set(), LabEnv.reset

    def noting(env, **options):
        splits.add(env.setup.dials.split)
        return reset(env, **options)

    monkeypatch.setattr(LabEnv, "reset", noting)
    first, second = (Tuner("delta-v0", {"split": "test"}, seed=3).tune(100) for _ in range(2))
    assert first == second
    assert splits == {"train"}
