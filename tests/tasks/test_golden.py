"""An id keeps drafting the worlds that it was released with."""

import json

import pytest

from abio_env.tasks.registry import get_task
from support.episodes import TASKS
from support.golden import PINNED, SEEDS, fingerprint

GOLDEN = json.loads(PINNED.read_text())


def test_every_task_is_pinned():
    assert {get_task(task).env_id() for task in TASKS} <= GOLDEN.keys()


@pytest.mark.parametrize("env_id", GOLDEN)
@pytest.mark.parametrize("difficulty", SEEDS)
def test_a_seed_drafts_its_pinned_world(env_id, difficulty):
    pinned = GOLDEN[env_id][difficulty]
    sums = pytest.approx(pinned["sums"], rel=1e-4)
    assert fingerprint(env_id, difficulty) == pinned | {"sums": sums}
