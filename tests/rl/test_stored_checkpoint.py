"""A checkpoint from the first release, which every later one must play as well."""

from pathlib import Path

from abio_baselines.ppo import checkpoint
from abio_baselines.ppo.training import evaluate

STORED = Path(__file__).parents[1] / "fixtures/diagnose-checkpoint.zip"


def test_a_stored_checkpoint_keeps_its_score():
    header, network = checkpoint.load(STORED)
    assert 0.9 < evaluate(network, header.task, header.dials, 1000).mean() < 0.925
