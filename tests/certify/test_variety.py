"""Wirings vary with the seed, and the measure of that sees through names and rates."""

import pytest

from abio_env.tasks.registry import get_task
from abio_harness.certify.variety import repeats, wirings
from support.episodes import FLAT_TASKS


@pytest.mark.parametrize("difficulty", ["easy", "medium", "hard"])
@pytest.mark.parametrize("task", FLAT_TASKS)
def test_wirings_vary_with_the_seed(task, difficulty):
    entry = get_task(task)
    distinct = len(set(wirings(task, {"difficulty": difficulty}, 30, seed=0)))
    if entry.version > 0:
        assert distinct >= (15 if difficulty == "easy" else 28)
    elif difficulty != "easy":
        assert distinct > 1


def test_a_fixed_wiring_counts_once_though_its_rates_and_names_vary():
    bare_routes = {"complexity": 0}
    assert len(set(wirings("pressure-v0", bare_routes, 30, seed=0))) == 1
    assert repeats("pressure-v0", bare_routes, 30, seed=0).all()
