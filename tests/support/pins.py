"""One scored episode of each id and difficulty. Run as a script to pin the ids that have none."""

import gzip
import itertools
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


def view_id(env_id, view):
    other = f"-{view}-v".join(env_id.rsplit("-v", 1))
    return other if other in gym.registry else None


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
    env, random = make(view_id(env_id, "Flat"), difficulty), np.random.default_rng(0)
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


def graph_episode(env_id, difficulty, actions=None):
    """A few random legal actions, with the masks, and each array's sum for every feature."""
    env, random = make(view_id(env_id, "Graph"), difficulty), np.random.default_rng(0)
    (observation, info), done = env.reset(seed=SEEDS[difficulty]), False
    played, sums, masks = [], [], []
    while not done and len(played) < _FLAT_STEPS:
        legal = np.flatnonzero(info["action_mask"])
        played.append(int(random.choice(legal)) if actions is None else actions[len(played)])
        observation, _, done, _, info = env.step(played[-1])
        masks.append(np.packbits(info["action_mask"]).tobytes().hex())
        sums.append([x for name in sorted(observation) for x in _sums(observation[name])])
    return {"actions": played, "sums": sums, "masks": masks}


def _sums(array):
    """Rows are weighted, so that two of them cannot trade places unnoticed."""
    rows = array.reshape(-1, array.shape[-1]).astype(float)
    return np.round(np.linspace(1, 2, len(rows)) @ rows, 4).tolist()


def text_opening(env_id, difficulty):
    """The brief, and what a first Wait shows."""
    env = make(view_id(env_id, "Text"), difficulty)
    return [env.reset(seed=SEEDS[difficulty])[0], env.step('{"verb": "wait"}')[0]]


def read_pins():
    return json.loads(gzip.decompress(PINNED.read_bytes())) if PINNED.exists() else {}


if __name__ == "__main__":
    from abio_env.tasks.registry import all_tasks

    pinned = read_pins()
    players = {"typed": typed_episode, "flat": flat_episode, "graph": graph_episode}
    players["text"] = text_opening
    for task, difficulty in itertools.product(all_tasks().values(), SEEDS):
        views = pinned.setdefault(task.env_id(), {}).setdefault(difficulty, {})
        for view in set(task.views) - views.keys():
            views[view] = players[view](task.env_id(), difficulty)
    PINNED.write_bytes(gzip.compress(json.dumps(pinned, sort_keys=True).encode(), mtime=0))
