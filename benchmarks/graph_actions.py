"""How much of its score each reference keeps when it must act through the Graph view.

Both sides meet the same test-split worlds. docs/graph.md gives the result.
"""

import argparse

import gymnasium as gym
import numpy as np

from abio_baselines import AGENTS, AgentContext
from abio_baselines.graph_teacher import GraphTeacher
from abio_env.tasks.registry import all_tasks, get_task
from abio_harness.common.stats import paired


def typed_score(env: gym.Env, task: str, seed: int) -> float:
    spaces = env.observation_space, env.action_space
    agent = AGENTS["reference"](AgentContext(task, "typed", *spaces, seed))
    (observation, info), done = env.reset(seed=seed), False
    while not done:
        observation, _, done, _, info = env.step(agent.act(observation, info))
    return float(info["score"])


def graph_score(env: gym.Env, seed: int) -> float:
    env.reset(seed=seed)
    teacher, done = GraphTeacher(env, seed), False
    while not done:
        _, _, done, _, info = env.step(teacher.advise()[0])
    return float(info["score"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = [name for name, task in all_tasks().items() if "graph" in task.views]
    parser.add_argument("tasks", nargs="*", default=tasks)
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--difficulty", default="medium")
    arguments = parser.parse_args()
    dials, seeds = {"difficulty": arguments.difficulty, "split": "test"}, range(arguments.worlds)
    print("| Task | Typed view | Graph view | Kept | Gap, at 95% |\n|---|---|---|---|---|")
    for task in arguments.tasks:
        typed, graph = (gym.make(get_task(task).env_id(v), **dials) for v in ("typed", "graph"))
        free = np.array([typed_score(typed, task, seed) for seed in seeds])
        bound = np.array([graph_score(graph, seed) for seed in seeds])
        gap = paired(bound, free).estimate
        kept = f"{bound.mean() / free.mean():.0%} | {gap.low:.2f} to {gap.high:.2f}"
        print(f"| `{task}` | {free.mean():.2f} | {bound.mean():.2f} | {kept} |", flush=True)


if __name__ == "__main__":
    main()
