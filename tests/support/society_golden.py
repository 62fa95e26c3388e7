"""Seeded episodes of the society, summed up so that a change to any of them shows.

`python tests/support/society_golden.py` adds the episodes that the fixture lacks, and never
changes one that it has.
"""

import hashlib
import json
import re
from pathlib import Path

import numpy as np

from abio_baselines.society import make_policy
from abio_env.society import named, parallel_env

FIXTURE = Path(__file__).parents[1] / "fixtures/society-golden.json"
_SMALL = {"width": 20, "height": 16, "population": 5, "ticks": 120}
EPISODES = {
    "v0 scripted": (1, "scripted", _SMALL),
    "v0 oracle": (2, "oracle", _SMALL | {"treatment": "silent", "reward": "own"}),
    "v0 random": (3, "random", _SMALL | {"scenario": "caldera", "energy": True}),
    "v1 scripted": (4, "scripted", _SMALL | {"version": 1}),
    "v1 scientist": (
        5,
        "scientist",
        {"version": 1, "scenario": "terrace", "population": 4, "ticks": 100},
    ),
}


def summary(seed, policy, dials):
    """Fractions are summed or left out of the hashes, since another CPU rounds them otherwise."""
    env = parallel_env(view="text", **dials)
    seen, _ = env.reset(seed=seed)
    world, words, masked, total = env.world, hashlib.sha256(), hashlib.sha256(), 0
    chooser = make_policy(policy, world, seed)
    while not world.done:
        observations, masks = world.observe()
        total += np.abs(observations.astype(float)).sum(0, keepdims=True)
        masked.update(masks.tobytes())
        actions = chooser.act(observations, masks)
        if world.tick % 20 == 0:
            words.update(re.sub(r"\d+\.\d+", "", json.dumps(seen)).encode())
        if world.tick % 20 == 19:
            seen = env.step(dict(zip(env.agents, actions, strict=True)))[0]
        else:
            world.step(actions)
    blocks = named(total)[0]
    return {
        "exact": {"digest": world.digest(), "masks": masked.hexdigest(), "text": words.hexdigest()},
        "close": {"score": world.score} | {n: float(blocks[n].sum()) for n in blocks.dtype.names},
    }


if __name__ == "__main__":
    pinned = json.loads(FIXTURE.read_text()) if FIXTURE.exists() else {}
    pinned |= {name: summary(*episode) for name, episode in EPISODES.items() if name not in pinned}
    FIXTURE.write_text(json.dumps(pinned, indent=1) + "\n")
