"""One scored episode of each id and difficulty. Run as a script to pin the ids that have none."""

import gzip
import json
from pathlib import Path

import gymnasium as gym
import numpy as np

from abio_baselines import AGENTS, AgentContext
from support.golden import SEEDS

PINNED = Path(__file__).parents[1] / "fixtures/episodes.json.gz"
_FLAT_STEPS = 12


def make(env_id, difficulty):
    return gym.make(env_id, difficulty=difficulty, split="test")


def flat_id(env_id):
    flat = "-Flat-v".join(env_id.rsplit("-v", 1))
    return flat if flat in gym.registry else None


def typed_episode(env_id, difficulty, actions=None):
    """The reference's episode, or the replay of these actions."""
    env = make(env_id, difficulty)
    (observation, info), done = env.reset(seed=SEEDS[difficulty]), False
    if actions is None:
        task = env.unwrapped.setup.task
        spaces = env.observation_space, env.action_space
        agent = AGENTS["reference"](AgentContext(task, "typed", *spaces, 0))
    readings = []
    while not done:
        action = agent.act(observation, info) if actions is None else actions[len(readings)]
        observation, _, done, _, info = env.step(action)
        readings.append(observation["readings"].tolist())
    return {
        "actions": [attempt["action"] for attempt in env.get_wrapper_attr("transcript")],
        "readings": readings,
        "score": info["score"],
        "ending": info["terminal_reason"],
    }


def flat_episode(env_id, difficulty, actions=None):
    """Random legal actions to the episode's end, with the first vectors and masks, and the last."""
    env, random = make(flat_id(env_id), difficulty), np.random.default_rng(0)
    (vector, info), done = env.reset(seed=SEEDS[difficulty]), False
    played, vectors, masks = [], [], []
    while not done:
        if len(played) < _FLAT_STEPS:
            vectors.append(vector.tolist())
            masks.append(np.flatnonzero(info["action_mask"]).tolist())
        legal = np.flatnonzero(info["action_mask"])
        played.append(int(random.choice(legal)) if actions is None else actions[len(played)])
        vector, _, done, _, info = env.step(played[-1])
    vectors = np.round([*vectors, vector.tolist()], 5).tolist()
    return {"actions": played, "vectors": vectors, "masks": masks, "score": info["score"]}


def read_pins():
    return json.loads(gzip.decompress(PINNED.read_bytes())) if PINNED.exists() else {}


if __name__ == "__main__":
    from abio_env.tasks.registry import all_tasks

    pinned = read_pins()
    for env_id in {task.env_id() for task in all_tasks().values()} - pinned.keys():
        pinned[env_id] = {
            difficulty: {"typed": typed_episode(env_id, difficulty)}
            | ({"flat": flat_episode(env_id, difficulty)} if flat_id(env_id) else {})
            for difficulty in SEEDS
        }
    PINNED.write_bytes(gzip.compress(json.dumps(pinned, sort_keys=True).encode(), mtime=0))
