"""A faint reading shows as zero, and nothing else changes."""

import numpy as np
import pytest

from abio_env.lab.view import Column
from abio_env.tasks.registry import Task, get_task
from support.episodes import TASKS, WAIT, levels, make, play

SHARE = 0.9  # so high that noise alone takes many readings under it


@pytest.mark.parametrize("task", [task for task in TASKS if not get_task(task).version])
def test_a_floor_censors_readings_below_a_share_of_the_start(task):
    plain, floored = (
        make(task, observation_noise=0.5, **dials) for dials in ({}, {"detection_floor": SHARE})
    )
    steps = [play(env, 0, [WAIT] * 3) for env in (plain, floored)]
    exact, shown = (np.array([step[0]["readings"] for step in each]) for each in steps)
    starts = steps[0][0][0]["slots"][: exact.shape[1], Column.NOMINAL]
    told = starts > 0
    np.testing.assert_array_equal(shown[:, told], (exact * (exact >= SHARE * starts))[:, told])
    assert (shown != exact).any()
    np.testing.assert_array_equal(levels(plain), levels(floored))
    assert steps[1][0][1]["brief"] == steps[0][0][1]["brief"] | {"detection_floor": SHARE}


def test_a_molecule_outside_the_model_has_a_floor_too():
    env = make(hazard=True, observation_noise=0.5, detection_floor=SHARE)
    env.reset(seed=0)
    world = env.unwrapped.world
    assert not world.model_levels[-1]
    assert world.species_terms[-1].floor == pytest.approx(SHARE * world.levels[-1])


def test_the_text_states_a_floor_only_if_there_is_one():
    assert "below 2% of its molecule's" in make(view="text", detection_floor=0.02).reset(seed=0)[0]
    assert "shows as 0" not in make(view="text").reset(seed=0)[0]


@pytest.mark.parametrize(("difficulty", "signals"), [("easy", 5), ("medium", 5), ("hard", 7)])
def test_the_medium_preset_sets_a_versions_own_and_common_defaults(difficulty, signals):
    presets = {"easy": {}, "medium": {"signals": 5, "budget": "tight"}, "hard": {"signals": 7}}
    version = Task(get_task("delta-v0").function, presets, version=0, control=False)
    dials = version.configure(difficulty=difficulty).dials
    assert (dials.signals, dials.budget) == (signals, 8)
