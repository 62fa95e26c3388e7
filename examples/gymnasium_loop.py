"""Play 256 masked random episodes at once, as an RL library would."""

import gymnasium as gym
import numpy as np

envs = gym.make_vec("abio_env:abio/Diagnose-Flat-v1", num_envs=256, difficulty="easy")
random = np.random.default_rng(0)
observations, info = envs.reset(seed=0)
scores = []
for _ in range(50):
    masks = info["action_mask"]
    actions = (random.random(masks.shape) * masks).argmax(axis=1)
    observations, rewards, terminated, truncated, info = envs.step(actions)
    scores.extend(rewards[terminated])
print(f"{len(scores)} episodes, mean score {np.mean(scores):.2f}")
