"""How well the searching agents play `theorize`: each world's score, metrics and CPU seconds.

python benchmarks/search.py theorize-v1 insider --levels 3 5 --efforts 3 30 --worlds 20
"""

import argparse
import itertools
import time

import gymnasium
import numpy as np

from abio_baselines import AgentContext
from abio_baselines.references.insider import Insider
from abio_baselines.references.theorize import Theorist

AGENTS = {"reference": Theorist, "insider": Insider}
METRICS = ("prediction", "mechanism", "theory_unseen", "true_unseen")


def play(task, agent, level, seed, split, **options):
    env = gymnasium.make(f"abio/{task.capitalize()}", level=level, split=split)
    player = AGENTS[agent](
        AgentContext(task, "typed", env.observation_space, env.action_space, seed), **options
    )
    (observation, info), done, start = env.reset(seed=seed), False, time.process_time()
    while not done:
        observation, score, ended, truncated, info = env.step(player.act(observation, info))
        done = ended or truncated
    metrics = env.unwrapped.metrics()
    found = {name: metrics[name] for name in METRICS if name in metrics}
    return {"score": score, **found, "seconds": time.process_time() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=["theorize-v0", "theorize-v1"])
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("--levels", type=int, nargs="+", default=[3])
    parser.add_argument(
        "--efforts", type=float, nargs="+", default=[None], help="unset, the agent's own"
    )
    parser.add_argument("--designs", nargs="+", choices=["chosen", "fixed"], default=["chosen"])
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="the first world's seed")
    parser.add_argument("--split", choices=["test", "train"], default="test")
    arguments = parser.parse_args()
    for level, effort in itertools.product(arguments.levels, arguments.efforts):
        scores = []
        for design in arguments.designs:
            options = {"design": design} | ({"effort": effort} if effort else {})
            print(arguments.task, arguments.agent, f"level {level}", options)
            rows = []
            for seed in range(arguments.first, arguments.first + arguments.worlds):
                rows.append(
                    play(arguments.task, arguments.agent, level, seed, arguments.split, **options)
                )
                print(
                    f"{seed:6}",
                    *(f"{name} {value:.2f} " for name, value in rows[-1].items()),
                    flush=True,
                )
            print(
                "  mean", *(f"{name} {summary([row[name] for row in rows])} " for name in rows[0])
            )
            scores.append(np.array([row["score"] for row in rows]))
        if len(scores) == 2:
            print(" - ".join(arguments.designs), summary(scores[0] - scores[1]))


def summary(values):
    """The mean and its standard error."""
    return f"{np.mean(values):.3f} +- {np.std(values) / max(len(values) - 1, 1) ** 0.5:.3f}"


if __name__ == "__main__":
    main()
