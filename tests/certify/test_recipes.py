"""The recipes play legally, are tuned on training worlds, and solve what a short script solves."""

import random

import numpy as np
import pytest

from abio_baselines import AgentContext
from abio_baselines.recipes import RECIPES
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


@pytest.mark.parametrize("task", ["delta"])
def test_a_tuned_recipe_solves_what_a_script_of_ten_lines_does(task):
    best, env = Tuner(task, {}, seed=0).tune(600), make(task, split="test")
    assert np.mean([play(best.build, env, seed)[-1]["score"] for seed in range(30)]) >= 0.9


def test_tuning_repeats_and_meets_no_test_world(monkeypatch):
    splits, reset = set(), LabEnv.reset

    def noting(env, **options):
        splits.add(env.setup.dials.split)
        return reset(env, **options)

    monkeypatch.setattr(LabEnv, "reset", noting)
    first, second = (Tuner("delta", {"split": "test"}, seed=3).tune(100) for _ in range(2))
    assert first == second
    assert splits == {"train"}
