"""Ways to drive lab envs in tests."""

import gymnasium as gym
import numpy as np

from abio_baselines import AGENTS, AgentContext
from abio_env import Intervene, Wait
from abio_env.tasks.registry import all_tasks, get_task

# Taken at import, before any test registers a task of its own.
TASKS = [name for name, task in all_tasks().items() if task.function.__module__.startswith("abio_")]
# Those whose answer is made of picks have a Flat id, and worlds in rows. The rest have own tests.
FLAT_TASKS = [name for name in TASKS if "flat" in get_task(name).views]
VIEWS = ("typed", "flat", "graph", "text")
ARRAY_VIEWS = ("flat", "graph")  # those that take one masked choice
WAIT = {"verb": "wait"}


def make(task="diagnose-v0", view="typed", **dials):
    return gym.make(get_task(task).env_id(view), **dials)


def legal(masks, random):
    return (random.random(masks.shape) * masks).argmax(axis=-1)


def play(env, seed, actions):
    """Every step's result, the reset's first. It stops when the episode does."""
    steps = [env.reset(seed=seed)]
    for action in actions:
        steps.append(env.step(action))
        if steps[-1][2]:
            break
    return steps


def score_of(agent, env, seed):
    context = AgentContext(
        env.unwrapped.setup.task, "typed", env.observation_space, env.action_space, seed
    )
    player = AGENTS[agent](context)
    (observation, info), done = env.reset(seed=seed), False
    while not done:
        observation, _, done, _, info = env.step(player.act(observation, info))
    return info["score"]


def metrics_of(env, agent, seed):
    return {"score": score_of(agent, env, seed)} | env.unwrapped.metrics()


def mean_metrics(task, agent, worlds=4, **dials):
    env = make(task, **dials)
    episodes = [metrics_of(env, agent, seed) for seed in range(worlds)]
    common = set.intersection(*(set(episode) for episode in episodes))
    return {name: np.mean([episode[name] for episode in episodes]) for name in common}


def playing(env, role):
    truth = env.get_wrapper_attr("truth")()
    return [
        part["name"] for part in truth["molecules"] + truth["reactions"] if part["role"] == role
    ]


def history(env, role):
    return np.array(env.get_wrapper_attr("truth")()["levels"][playing(env, role)[0]])


def pull_fully(env, role, seed):
    """Reset, set a role's levers to their caps, and run to the end."""
    caps = {lever["name"]: lever["cap"] for lever in env.reset(seed=seed)[1]["brief"]["levers"]}
    for name in playing(env, role):
        env.step(Intervene(name, caps[name]))
    env.step(Wait(10_000))
    return env.unwrapped.metrics()


def levels(env):
    return env.unwrapped.network().levels


def assert_same(first, second):
    np.testing.assert_equal(first, second)


def assert_same_where_flagged(native, sync):
    """Gymnasium leaves out a key that no env gave, and pads the others as it likes."""
    for name, present in native.items():
        if not name.startswith("_"):
            continue
        assert_same(present, sync.get(name, np.zeros_like(present)))
        if present.any() and isinstance(native[name[1:]], dict):
            assert_same_where_flagged(native[name[1:]], sync[name[1:]])
        elif present.any():
            assert_same(list(native[name[1:]][present]), list(sync[name[1:]][present]))
    assert sync.keys() <= native.keys()
