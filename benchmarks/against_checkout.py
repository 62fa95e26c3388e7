"""Compile time and steps a second, beside another checkout of this project, in CPU time.

    python benchmarks/against_checkout.py PATH [--only first-step|warm|steps ...] [--rounds N]

Compile times are of whole processes with an empty cache. Steps are timed in short rounds that
alternate between the two checkouts, so that a busy machine slows both alike.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve()
IMPORTS = "import gymnasium as gym, abio_env.society, abio_wrappers, abio_harness.cli"
FIRST_STEP = """
import gymnasium as gym
env = gym.make("abio_env:abio/Diagnose-Text-v0")
env.reset(seed=0)
env.step('{"verb": "wait"}')
"""
TASKS = ("Diagnose", "Predict", "PressureW2", "IdentifyPathway", "Reconstruct")
CASES = (*TASKS, "one Flat env", "society")
ROUND_SECONDS = 0.05


def environment(checkout, **settings):
    packages = [checkout, *(checkout / name for name in ("wrappers", "baselines", "harness"))]
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, packages))} | settings


def cold_seconds(checkout, arguments):
    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as cache:
        settings = {"cwd": checkout, "env": environment(checkout, NUMBA_CACHE_DIR=cache)}
        # An install comes with Python's own bytecode.
        subprocess.run([sys.executable, "-c", IMPORTS], check=True, **settings)
        before = spent()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **settings)
        return spent() - before


def player(case):
    """A pair of functions: one draws legal actions, and the other, which is timed, plays them."""
    import gymnasium as gym

    from abio_baselines.society import RandomPolicy
    from abio_env.society import World

    random = np.random.default_rng(0)
    if case == "society":
        world, policy = World(0, population=1024, ticks=10**6), RandomPolicy()
        return lambda: policy.act(*world.observe()), lambda a: (world.step(a), world.observe())
    if case in TASKS:
        envs = gym.make_vec(f"abio/{case}-Flat-v0", 1024, threads=1)
        envs.reset(seed=0)
        shape = envs.action_masks().shape
        return lambda: (random.random(shape) * envs.action_masks()).argmax(axis=1), envs.step
    env = gym.make("abio/Diagnose-Flat-v0")
    env.reset(seed=0)

    def play(actions):
        for action in actions:
            if env.step(action)[2]:
                env.reset()

    return lambda: random.integers(env.action_space.n, size=100).tolist(), play


def serve():
    """For each case that is named on standard input, print the CPU seconds of a call."""
    players = {case: player(case) for case in CASES}
    for line in sys.stdin:
        (draw, play), calls, spent = players[line.strip()], 0, 0.0
        while spent < ROUND_SECONDS:
            actions, started = draw(), time.process_time()
            play(actions)
            calls, spent = calls + 1, spent + time.process_time() - started
        print(spent / calls, flush=True)


def compare_steps(checkouts, rounds):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    servers = [
        subprocess.Popen([sys.executable, HERE, "--serve", path], env=environment(path), **pipes)
        for path in checkouts
    ]

    def seconds(server, case):
        print(case, file=server.stdin)
        return float(server.stdout.readline())

    for case in CASES:
        times = np.array([[seconds(each, case) for each in servers] for _ in range(rounds + 2)])
        ours, theirs = times[2:].T  # the first rounds may compile
        low, median, high = np.percentile(theirs / ours, (25, 50, 75))
        print(f"{case}: {median:.2f} times their steps a second (quartiles {low:.2f}, {high:.2f})")
    for server in servers:
        server.communicate()


def main():
    measures = ("first-step", "warm", "steps")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--only", nargs="+", choices=measures, default=measures)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve()
    checkouts = HERE.parents[1], options.path.resolve()
    commands = {"first-step": ["-c", FIRST_STEP], "warm": ["-m", "abio_harness", "warm"]}
    for name, command in commands.items():
        if name in options.only:
            ours, theirs = (cold_seconds(path, command) for path in checkouts)
            print(f"{name}: {ours:.1f} CPU s against {theirs:.1f}, or {ours / theirs:.2f}")
    return compare_steps(checkouts, options.rounds) if "steps" in options.only else None


if __name__ == "__main__":
    main()
