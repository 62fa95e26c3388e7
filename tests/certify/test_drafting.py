"""Drafting never fails."""

import numpy as np
import pytest

from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import NOTHING
from abio_env.lab.batch.episodes import Batch
from abio_env.tasks.plan import Grading
from abio_env.tasks.registry import get_task
from support.episodes import FLAT_TASKS


@pytest.mark.parametrize("seeds", [50, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
@pytest.mark.parametrize("task", FLAT_TASKS)
def test_every_seed_drafts_a_playable_world(task, difficulty, seeds):
    setup = get_task(task).configure(difficulty=difficulty, split="test")
    batch = Batch(setup, seeds)
    for seed in range(seeds):
        batch.seed(seed, seed)
    batch.begin(np.arange(seeds))
    worlds, plan = batch.state.worlds, setup.plan

    amounts = [worlds.levels, worlds.model_levels, worlds.terms["cap"], worlds.terms["goal"]]
    for values in (*amounts, worlds.reactions["rate"], worlds.model_reactions["rate"]):
        assert np.isfinite(values).all()
        assert (values >= 0).all()
    assert all(np.isfinite(array).all() for array in batch.state.views)
    if plan.grading == Grading.OUTCOME:
        asked = (worlds.terms["goal"] > 0) & (worlds.terms["goal"] != worlds.terms["baseline"])
    else:
        asked = worlds.key != NOTHING
    assert asked.any(axis=1).all()

    steps = np.zeros(seeds)
    assert advance(worlds.levels, worlds.reactions, plan.program, plan.turn_length, steps).all()
    assert (worlds.levels >= 0).all()
