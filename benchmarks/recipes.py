"""A quick look at a task while designing it: its reference, its best recipe and its variety.

    python benchmarks/recipes.py pressure --worlds 30 --dial budget=60

Unlike `abio certify` on so few worlds, it tunes the recipes in earnest, and shows their knobs.
"""

import argparse

import numpy as np

from abio_harness.certify import variety
from abio_harness.certify.checks import FULL
from abio_harness.certify.measurements import RECIPE, Evidence, new_case
from abio_harness.certify.tuning import Tuner
from abio_harness.cli.options import parse_dials
from abio_harness.lab_trial import trial as lab


def look(task: str, dials: dict[str, object], worlds: int, episodes: int) -> None:
    case = new_case(Evidence, task, dials, FULL, seed=0)
    tuner = Tuner(task, dials, seed=0)
    best = tuner.tune(episodes)
    trials = [case.trial((RECIPE, {}), index) for index in range(FULL)]
    recipe = np.mean([lab.play(t, lambda context, _: best.build(context)).score for t in trials])
    knobs = {name: value for name, value in best.settings if value != best.recipe.KNOBS[name][0]}
    print(f"{task}: recipe {recipe:.3f}, {tuner.title(best)}: {best.recipe.__name__} {knobs}")
    if worlds:
        scores = [lab.play(case.trial(("reference", {}), index)).score for index in range(worlds)]
        repeated = variety.repeats(task, dials, FULL, seed=0).mean()
        print(f"{task}: reference {np.mean(scores):.3f} on {worlds} worlds; variety {repeated:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--worlds", type=int, default=30, help="for the reference; 0 skips it")
    parser.add_argument("--episodes", type=int, default=2000, help="for tuning")
    parser.add_argument("--dial", action="append")
    options = parser.parse_args()
    for task in options.tasks:
        look(task, parse_dials(options.dial), options.worlds, options.episodes)


if __name__ == "__main__":
    main()
