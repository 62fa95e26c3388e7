"""An id keeps the observations and the scores that it was released with."""

from pathlib import Path

import numpy as np
import pytest

from abio_env.tasks.registry import get_task
from support.episodes import TASKS
from support.golden import SEEDS
from support.pins import flat_episode, graph_episode, read_pins, text_opening, typed_episode
from support.runs import abio, records

PINS = read_pins()
EVERY_TASK_RUN = Path(__file__).parents[1] / "fixtures/every-task-run"


def test_every_task_is_pinned():
    assert {get_task(task).env_id() for task in TASKS} <= PINS.keys()


@pytest.mark.parametrize("env_id", PINS)
@pytest.mark.parametrize("difficulty", SEEDS)
def test_the_same_actions_give_the_same_readings_and_score(env_id, difficulty):
    pinned = PINS[env_id][difficulty]["typed"]
    played = typed_episode(env_id, difficulty, pinned["actions"])
    assert played["ending"] == pinned["ending"]
    assert played["score"] == pytest.approx(pinned["score"], abs=1e-4)
    np.testing.assert_allclose(played["readings"], pinned["readings"], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("env_id", [env_id for env_id in PINS if "flat" in PINS[env_id]["easy"]])
@pytest.mark.parametrize("difficulty", SEEDS)
def test_the_same_actions_give_the_same_flat_vectors(env_id, difficulty):
    pinned = PINS[env_id][difficulty]["flat"]
    played = flat_episode(env_id, difficulty, pinned["actions"])
    assert played["masks"] == pinned["masks"]
    assert played["score"] == pytest.approx(pinned["score"], abs=1e-4)
    np.testing.assert_allclose(played["vectors"], pinned["vectors"], atol=1e-3)


@pytest.mark.parametrize("env_id", [env_id for env_id in PINS if "graph" in PINS[env_id]["easy"]])
@pytest.mark.parametrize("difficulty", SEEDS)
def test_the_same_actions_give_the_same_graph_observations(env_id, difficulty):
    pinned = PINS[env_id][difficulty]["graph"]
    played = graph_episode(env_id, difficulty, pinned["actions"])
    assert played["masks"] == pinned["masks"]
    np.testing.assert_allclose(played["sums"], pinned["sums"], rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("env_id", PINS)
@pytest.mark.parametrize("difficulty", SEEDS)
def test_a_seed_gives_the_same_text(env_id, difficulty):
    assert text_opening(env_id, difficulty) == PINS[env_id][difficulty]["text"]


def test_a_stored_run_of_every_released_task_verifies():
    assert len({record["env_id"] for record in records(EVERY_TASK_RUN)}) == 13
    assert abio("verify", EVERY_TASK_RUN) == 0
