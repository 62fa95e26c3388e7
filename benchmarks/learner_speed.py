"""The generalist trainer's steps a CPU second, beside another checkout's.

    python benchmarks/learner_speed.py PATH [--suite NAME] [--steps N]

Each makes a whole short run with its own settings. They take turns, an update at a time, so that a
busy machine slows both alike.
"""

import argparse
import math
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from against_checkout import environment

HERE = Path(__file__).resolve()


def serve(tasks, steps):
    """For each line of standard input, make an update and print its phase, steps and seconds."""
    import torch

    from abio_baselines.generalist import training

    def updates(steps):
        trainer = training.Trainer(tasks, {}, 0, torch.device("cpu"))
        return ((update, trainer.figures) for update in trainer.run(steps, math.inf))

    envs, training.ENVS = training.ENVS, 32
    list(updates(1500))  # which compiles
    training.ENVS = envs
    run, done = updates(steps), 0
    for _ in sys.stdin:
        started = time.process_time()
        update, figures = next(run)
        phase = "imitation" if "loss/imitation" in figures else "PPO"
        print(phase, update.steps - done, time.process_time() - started, flush=True)
        done = update.steps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--suite", default="core-v1")
    parser.add_argument("--steps", type=int, default=44_000)
    parser.add_argument("--serve", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve, options.steps)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    from abio_harness.config.suites import load_suite  # which the other checkout may keep elsewhere

    arguments = [f"--steps={options.steps}", "--serve", *load_suite(options.suite).tasks]
    paths = HERE.parents[1], options.path.resolve()
    servers = [
        subprocess.Popen([sys.executable, HERE, path, *arguments], env=environment(path), **pipes)
        for path in paths
    ]
    steps, seconds = Counter(), Counter()
    while min(done := [steps[side, "whole run"] for side in (0, 1)]) < options.steps:
        side = done.index(min(done))
        print(file=servers[side].stdin)
        phase, taken, spent = servers[side].stdout.readline().split()
        for part in (phase, "whole run"):
            steps[side, part] += int(taken)
            seconds[side, part] += float(spent)
    for server in servers:
        server.communicate()
    for part in ("imitation", "PPO", "whole run"):
        ours, theirs = (steps[side, part] / seconds[side, part] for side in (0, 1))
        print(f"{part}: {ours:,.0f} steps a CPU s against {theirs:,.0f}, or {ours / theirs:.2f}")
    return None


if __name__ == "__main__":
    main()
