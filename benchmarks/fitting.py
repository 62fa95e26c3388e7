"""Time `fit` beside libRoadRunner, AMICI and Diffrax, on one core. See docs/speed.md.

    pip install amici diffrax swig
    python benchmarks/fitting.py BIOMD0000000010.xml:2000 BIOMD0000000048.xml:120

The arguments are SBML files, each with the length of its experiments. For a stiff model, also try
`--peers Diffrax/Kvaerno5`.
"""

import argparse
import math
import os
import re
import time
from pathlib import Path
from typing import NamedTuple

import antimony
import fitting_peers
import gymnasium
import numpy as np
from scipy.optimize import least_squares

from abio_env.tasks.open_worlds.ladder import LADDER
from abio_env.theories import Protocol, fit
from abio_env.theories.equations import Equations
from abio_env.theories.fitting.text import parametrise, rewrite
from abio_env.theories.notation import read_theory

NOISE, FLOOR, WITHIN, OFF, TURNS = 0.05, 0.02, 10.0, 1.3, 12
ENOUGH = 0.2  # every optimiser stops when a step gains less log likelihood than this, as `fit` does


class Model(NamedTuple):
    name: str
    text: str
    rest: dict  # the seen molecules
    posited: list
    true: dict  # the constants, and then the posited molecules' starts
    times: np.ndarray
    experiments: int


class Problem(NamedTuple):
    starts: np.ndarray  # by experiment and seen molecule
    readings: np.ndarray  # by experiment, time and seen molecule
    floors: np.ndarray
    guess: np.ndarray


def model_of(name, text, rest, end, experiments):
    _, true, posited = parametrise(text, rest)
    return Model(name, text, rest, posited, true, np.linspace(0, end, TURNS + 1), experiments)


def generated(level, seed, split):
    env = gymnasium.make("abio/Theorize-Text-v0", level=level, split=split)
    env.reset(seed=seed)
    text, rest = env.get_wrapper_attr("key"), env.get_wrapper_attr("experiments")().rest
    return model_of(f"Level {level}", text, dict(rest), TURNS, LADDER[level].samples)


def published(argument):
    path, end = argument.rsplit(":", 1)
    antimony.clearPreviousLoads()
    antimony.loadSBMLFile(path)
    text = antimony.getAntimonyString(antimony.getMainModuleName())
    text = re.sub(r".* has .*", "", text[: text.index("// Other declarations")]) + "end\n"
    # The one compartment's size cancels, and a tiny one would spoil the peers' tolerances.
    (compartment,) = read_theory(text).compartments
    text = rewrite(text, {compartment: 1.0})
    equations = Equations(read_theory(text), {})
    rest = dict(zip(equations.molecules, equations.start.tolist(), strict=True))
    return model_of(Path(path).stem, text, rest, float(end), 6)


def draw(model, exact, random):
    """Each experiment scales two starts by 0.1 to 4. Each guess is 30% too high or too low."""
    rest, true = np.array([*model.rest.values()]), np.array([*model.true.values()])
    starts, order = np.tile(rest, (model.experiments, 1)), random.permutation(np.flatnonzero(rest))
    for start, pair in zip(starts, np.resize(order, (len(starts), 2)), strict=True):
        start[pair] *= np.exp(random.uniform(math.log(0.1), math.log(4), 2))
    levels = exact.levels(true, starts)
    floors = FLOOR * np.where(rest > 0, rest, levels.max(axis=(0, 1)))
    noisy = scaled(levels, floors) + NOISE * random.normal(size=levels.shape)
    readings = floors * np.where(noisy > 0, np.exp(noisy), np.maximum(1 + noisy, 1e-9))
    floors = FLOOR * np.where(rest > 0, rest, readings.max(axis=(0, 1)))
    return Problem(starts, readings, floors, true * OFF ** random.choice([-1, 1], len(true)))


def scaled(levels, floors):
    """The scale on which `fit` takes residuals: logarithmic, and linear under the floor."""
    return np.log(np.maximum(levels / floors, 1)) + np.minimum(levels / floors - 1, 0)


def residuals(problem, levels):
    misses = scaled(levels, problem.floors) - scaled(problem.readings, problem.floors)
    return misses.ravel() / NOISE


def as_experiments(model, problem):
    return [
        (
            Protocol({0: dict(zip(model.rest, start, strict=True))}, turn_length=model.times[1]),
            dict(zip(model.rest, np.vstack([start, readings]).T, strict=True)),
        )
        for start, readings in zip(problem.starts, problem.readings, strict=True)
    ]


def first_guess(model, problem):
    return rewrite(model.text, dict(zip(model.true, problem.guess, strict=True)))


def ours(model, problem):
    text, experiments = first_guess(model, problem), as_experiments(model, problem)
    read_theory.cache_clear()
    seconds, found = timed(lambda: fit(text, model.rest, experiments, NOISE, at_rest=False))
    return seconds, np.array([found.constants[name] for name in model.true])


def theirs(peer, problem):
    """In the logarithms of the constants, under `fit`'s prior."""
    spread, prior = math.log(WITHIN), np.eye(len(problem.guess)) / math.log(WITHIN)

    def misses(step):
        try:
            levels = peer.levels(problem.guess * np.exp(step), problem.starts)
        except RuntimeError:
            levels = np.full(problem.readings.shape, np.nan)
        return np.append(residuals(problem, levels), step / spread)

    def jacobian(step):
        levels, sensitivities = peer.sensitivities(problem.guess * np.exp(step), problem.starts)
        weights = 1 / (NOISE * np.maximum(levels, problem.floors))
        return np.vstack([(sensitivities * weights[..., None]).reshape(-1, len(step)), prior])

    # SciPy's finite differences are relative to the coordinates, so these begin at 1.
    options = {"diff_step": 1e-3, "ftol": 2 * ENOUGH / problem.readings.size, "max_nfev": 100}
    if hasattr(peer, "sensitivities"):
        options["jac"] = lambda point: jacobian(point - 1)
    start = np.ones(len(problem.guess))
    seconds, found = timed(lambda: least_squares(lambda x: misses(x - 1), start, **options))
    return seconds, problem.guess * np.exp(found.x - 1)


def timed(work):
    begun = time.process_time()
    result = work()
    return time.process_time() - begun, result


def compare(model, options):
    """Print a row for each fitter: geometric means over the draws."""
    exact = fitting_peers.RoadRunner(model, tolerance=1e-9)
    random = np.random.default_rng(options.seed)
    problems = [draw(model, exact, random) for _ in range(options.draws + 1)]
    ours(model, problems.pop())  # loads the compiled kernels

    def row(name, loading, fits):
        seconds = np.exp(np.log([each for each, _ in fits]).mean())
        misfits = [
            np.mean(residuals(problem, exact.levels(values, problem.starts)) ** 2)
            for problem, (_, values) in zip(problems, fits, strict=True)
        ]
        cells = [f"{1e3 * seconds:.1f}", f"{seconds / (own or seconds):.1f}", f"{loading:.1f}"]
        cells += [", ".join(f"{misfit:.3f}" for misfit in misfits)]
        print(f"| {model.name} | {len(model.true)} | {name} | {' | '.join(cells)} |", flush=True)
        return seconds

    own = None
    own = row("fit", 0, [ours(model, problem) for problem in problems])
    for name in options.peers:
        begun = sum(os.times()[:4])  # a compiler is another process
        peer = fitting_peers.PEERS[name](model)
        if hasattr(peer, "sensitivities"):
            peer.sensitivities(problems[0].guess, problems[0].starts)
        peer.levels(problems[0].guess, problems[0].starts)
        loading = sum(os.times()[:4]) - begun
        row(name, loading, [theirs(peer, problem) for problem in problems])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sbml", nargs="*", metavar="FILE:END")
    parser.add_argument("--levels", type=int, nargs="*", default=[1, 5, 12])
    parser.add_argument("--peers", nargs="*", default=["libRoadRunner", "AMICI", "Diffrax"])
    parser.add_argument("--draws", type=int, default=3, help="of data and guesses, for each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Model | Constants | Fitter | ms | Times ours | Loading, s | Chi-square a reading |")
    print("|---|--:|---|--:|--:|--:|---|")
    models = [generated(level, options.seed, options.split) for level in options.levels]
    for model in [*models, *map(published, options.sbml)]:
        compare(model, options)


if __name__ == "__main__":
    main()
