"""Given a goal, the watcher acts on the prior and learns nothing."""

import numpy as np
import pytest

from abio_baselines import AGENTS, AgentContext
from abio_env import Intervene, Measure
from abio_env.tasks.registry import get_task
from support.episodes import FLAT_TASKS, make

GOALS = [task for task in FLAT_TASKS if get_task(task).configure().plan.answer.name == "none"]


def watch(task, seed, distort):
    env = make(task)
    watcher = AGENTS["watcher"](AgentContext(task, "typed", None, None, 0))
    (observation, info), done, actions = env.reset(seed=seed), False, []
    while not done:
        seen = observation | {"readings": distort(observation["readings"])}
        actions.append(watcher.act(seen, info))
        observation, _, done, _, info = env.step(actions[-1])
    return actions


@pytest.mark.parametrize("task", GOALS)
def test_the_watcher_acts_alike_whatever_it_reads(task):
    played, distorted = (
        [action for seed in range(4) for action in watch(task, seed, distort)]
        for distort in (np.copy, np.flip)
    )
    assert played == distorted
    assert not any(isinstance(action, Measure) for action in played)
    assert any(isinstance(action, Intervene) for action in played)
