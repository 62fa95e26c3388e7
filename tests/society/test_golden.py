"""What a seed gives under each version of the society never changes."""

import json

import pytest

from support.society_golden import EPISODES, FIXTURE, summary


@pytest.mark.parametrize("name", EPISODES)
def test_a_pinned_episode_is_unchanged(name):
    found, pinned = summary(*EPISODES[name]), json.loads(FIXTURE.read_text())[name]
    assert found["exact"] == pinned["exact"]
    assert found["close"] == pytest.approx(pinned["close"], rel=1e-4)
