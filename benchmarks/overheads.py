"""What surrounds a step: one env beside CartPole, scaling, memory and start-up.

python benchmarks/overheads.py [single] [scaling] [memory] [start]
"""

import random
import statistics
import subprocess
import sys
import time

import gymnasium as gym
from throughput import POOL, vector_rate

ID = "abio_env:abio/Diagnose-Flat-v0"
ROUNDS = 5  # the two sides of a ratio take turns, and the medians are compared


def medians(*measures):
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def single_rate(env, steps=10_000):
    """Steps a second under random legal actions, resets included."""
    (_, info), spent = env.reset(), 0.0
    for _ in range(steps):
        legal = info["action_mask"].nonzero()[0].tolist() if "action_mask" in info else (0, 1)
        action = random.choice(legal)
        started = time.perf_counter()
        _, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            _, info = env.reset()
        spent += time.perf_counter() - started
    return steps / spent


def single():
    lab, cart = gym.make(ID, num_worlds=POOL), gym.make("CartPole-v1")
    for seed in range(POOL):
        lab.reset(seed=seed)
    ours, theirs = medians(lambda: single_rate(lab), lambda: single_rate(cart))
    print(f"One env: {ours:,.0f} steps/s; CartPole-v1 {theirs:,.0f}; ratio {ours / theirs:.2f}")


def scaling():
    few, many = medians(
        lambda: vector_rate("diagnose-v0", 0.3, num_worlds=POOL),
        lambda: vector_rate("diagnose-v0", 0.3, envs=10_240, num_worlds=POOL),
    )
    print(f"1,024 envs: {1e6 / few:.2f} us a step; 10,240: {1e6 / many:.2f}; x{few / many:.2f}")
    for species in (12, 32, 64, 128, 256):
        chords = species // 3
        rate = vector_rate("diagnose-v0", 0.5, species=species, chords=chords, num_worlds=256)
        reactions = species + chords
        print(
            f"{species} species, {reactions} reactions: {1e6 / rate:.1f} us a step, "
            f"{1e9 / rate / reactions:.0f} ns a reaction"
        )


def run(code):
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    return time.perf_counter() - started, done.stdout


def memory():
    _, status = run(
        f"import gymnasium; env = gymnasium.make_vec({ID!r}, 10_240, num_worlds={POOL})\n"
        "env.reset(seed=0)\n"
        "for _ in range(30): step = env.step(env.action_masks().argmax(1))\n"
        "print(open('/proc/self/status').read())"
    )
    peak = int(status.partition("VmHWM:")[2].split()[0])
    print(f"10,240 envs: {peak / 1024:.0f} MiB at the peak, for the whole process")


def start():
    first_step = f"import gymnasium; env = gymnasium.make({ID!r}); env.reset(); env.step(0)"
    run(first_step)
    ours, floor = medians(lambda: run(first_step)[0], lambda: run("import numba, gymnasium")[0])
    print(f"To the first step: {ours:.2f} s; the two imports {floor:.2f} s; x{ours / floor:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (single, scaling, memory, start)}
    for name in sys.argv[1:] or parts:
        parts[name]()
