"""Time one fit through Python, LabTools and `abio fit`, on the readings of one episode.

python benchmarks/fitting_interfaces.py
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

from abio_env import Intervene, Wait
from abio_env.tasks.open_worlds.ladder import LADDER
from abio_env.theories import fit
from abio_env.theories.fitting.text import parametrise, rewrite
from abio_env.theories.notation import read_theory
from abio_wrappers import LabTools


def milliseconds(work):
    """The least of three, with the text read afresh each time."""
    spent = []
    for _ in range(3):
        read_theory.cache_clear()
        begun = time.process_time() + sum(os.times()[2:4])
        work()
        spent.append(time.process_time() + sum(os.times()[2:4]) - begun)
    return f"{1e3 * min(spent):.1f}"


def save(path, data):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["experiment", "time", *data.rest, *(f"set {name}" for name in data.rest)])
        for number, (protocol, readings) in enumerate(data.experiments):
            doses = protocol.schedule(list(data.rest)).doses
            for turn, row in enumerate(zip(*readings.values(), strict=True)):
                writer.writerow([number, turn, *row, *doses[turn : turn + 1].ravel()])


def compare(level, folder):
    env = gymnasium.make("abio/Theorize-Text-v0", level=level, split="test")
    random = np.random.default_rng(0)
    tools = LabTools(env, fits=3)
    tools.reset(0)
    rest = env.get_wrapper_attr("experiments")().rest
    for sample, pair in enumerate(np.resize(list(rest), (LADDER[level].samples, 2)).tolist()):
        doses = [Intervene(name, rest[name] * 4 ** random.uniform(-1, 1)) for name in pair]
        tools.run([*[Intervene("sample", 1)] * bool(sample), *doses, Wait(10)])
    key, data = env.get_wrapper_attr("key"), env.get_wrapper_attr("experiments")()
    true = parametrise(key, rest).values
    text = rewrite(key, {name: true[name] * 1.3 ** random.choice([-1, 1]) for name in true})
    (folder / "theory.txt").write_text(text)
    save(folder / "data.csv", data)
    command = [sys.executable, "-m", "abio_harness", "fit", "theory.txt", "data.csv", "--at-rest"]
    return [
        milliseconds(lambda: fit(text, rest, data.experiments, data.noise, at_rest=True)),
        milliseconds(lambda: tools.fit(text)),
        milliseconds(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)),
    ]


if __name__ == "__main__":
    print("| Level | Python, ms | LabTools | `abio fit`, with start-up |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for level in (1, 5, 12):
            print(f"| {level} | {' | '.join(compare(level, Path(folder)))} |")
