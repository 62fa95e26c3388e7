"""A checkpoint of each format, which every later release must play as well."""

from pathlib import Path

import pytest

from abio_baselines.generalist import checkpoint as graph_checkpoint
from abio_baselines.generalist import training as graph_training
from abio_baselines.ppo import checkpoint
from abio_baselines.ppo.training import evaluate

STORED = Path(__file__).parents[1] / "fixtures/diagnose-checkpoint.zip"
GENERALIST = STORED.with_name("generalist-checkpoint.zip")


def test_a_stored_checkpoint_keeps_its_score():
    header, network = checkpoint.load(STORED)
    assert 0.9 < evaluate(network, header.task, header.dials, 1000).mean() < 0.925


# A task for each kind of answer, with its score on 1,000 test worlds.
@pytest.mark.parametrize(
    ("task", "score"),
    [("delta-v0", 1.0), ("discover-v0", 0.97), ("reconstruct-v0", 0.8), ("pressure-v0", 1.0)],
)
def test_a_stored_generalist_keeps_its_score(task, score):
    header, network = graph_checkpoint.load(GENERALIST)
    scores = graph_training.evaluate(network, task, header.dials, 60)
    assert scores.mean() == pytest.approx(score, abs=0.05)
