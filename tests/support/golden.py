"""What each id drafts. Run as a script to pin the ids that have no entry yet."""

import json
from pathlib import Path

import gymnasium as gym

from abio_env.tasks.registry import all_tasks

PINNED = Path(__file__).parents[1] / "fixtures/golden.json"
SEEDS = {"easy": 0, "medium": 2**100 + 1, "hard": 2}


def fingerprint(env_id, difficulty):
    """Names and wiring exactly, and numbers as sums that another CPU rounds alike."""
    env = gym.make(env_id, difficulty=difficulty, split="test")
    lever = env.reset(seed=SEEDS[difficulty])[1]["brief"]["levers"][0]
    env.step({"verb": "intervene", "lever": lever["name"], "value": lever["cap"]})
    observation = env.step({"verb": "wait"})[0]
    truth = env.get_wrapper_attr("truth")()
    wiring = " ".join(
        f"{row['name']}:{'+'.join(row['reactants'])}>{'+'.join(row['products'])}"
        for row in truth["reactions"]
    )
    sums = [abs(observation[name]).sum() for name in ("readings", "expected", "slots")]
    sums += [sum(row.get("rate", 0) for row in truth["reactions"])]
    return {"wiring": wiring, "key": truth["key"], "sums": [float(f"{x:.7g}") for x in sums]}


if __name__ == "__main__":
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    for task in all_tasks().values():
        if (env_id := task.env_id()) not in pinned:
            pinned[env_id] = {difficulty: fingerprint(env_id, difficulty) for difficulty in SEEDS}
    PINNED.write_text(json.dumps(pinned, indent=1) + "\n")
