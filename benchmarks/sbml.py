"""Time the import and the stepping of SBML models beside libRoadRunner, at the same tolerance.

    python benchmarks/sbml.py FOLDER

The folder holds the models and an INDEX.tsv with the columns `id` and `end_time`.
"""

import csv
import sys
import timeit
from pathlib import Path

import numpy as np
import roadrunner

from abio_env.chemistry.kernel import TOLERANCE, trajectory
from abio_env.chemistry.sbml.model import load
from abio_env.expressions import program

STEPS = 100
COLUMNS = ("Model", "Load, ms", "libRoadRunner", "Run, ms", "libRoadRunner", "Error", "Theirs")


def milliseconds(work, repeats):
    return 1e3 * min(timeit.repeat(work, number=1, repeat=repeats))


def compare(path, end):
    model, times = load(path), np.linspace(0, end, STEPS + 1)
    network = model.network
    runner = roadrunner.RoadRunner(str(path))
    runner.timeCourseSelections = [f"[{n}]" if n in model.species else n for n in model.states]
    runner.integrator.maximum_num_steps = 10**6

    def their_run():
        runner.reset()
        return np.array(runner.simulate(0, end, STEPS + 1))

    def set_tolerance(relative):
        runner.integrator.relative_tolerance = relative
        floor = network.program[program.FLOOR] * network.volumes.min()  # theirs is on amounts
        runner.integrator.absolute_tolerance = relative * floor

    set_tolerance(1e-11)
    exact = their_run()
    set_tolerance(TOLERANCE)
    paths = trajectory(network, times)[:, : len(model.states)], their_run()
    errors = [(np.abs(each - exact) / np.abs(exact).max(axis=0)).max() for each in paths]
    timings = [
        milliseconds(lambda: load(path), 5),
        milliseconds(lambda: roadrunner.RoadRunner(str(path)), 5),
        milliseconds(lambda: trajectory(network, times), 20),
        milliseconds(their_run, 20),
    ]
    return [*(f"{timing:.3g}" for timing in timings), *(f"{error:.0e}" for error in errors)]


def main(folder):
    # Otherwise every load after the first would come from libRoadRunner's cache.
    roadrunner.Config.setValue(roadrunner.Config.LOADSBMLOPTIONS_RECOMPILE, True)
    print(f"| {' | '.join(COLUMNS)} |\n|---|{'--:|' * (len(COLUMNS) - 1)}")
    with (folder / "INDEX.tsv").open() as index:
        for row in csv.DictReader(index, delimiter="\t"):
            cells = compare(folder / f"{row['id']}.xml", float(row["end_time"]))
            print(f"| {row['id']} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
