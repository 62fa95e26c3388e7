"""Whole env steps a second, beside libRoadRunner and SciPy on the same worlds.

    python benchmarks/throughput.py [TASK ...] [--seconds S] [--threads N] [--cpu-time]

Ours: the native vector env at medium difficulty under random legal actions, with observations,
masks, scoring and resets. A call that only resets an env is timed, but is not counted as a step.
The peers: one turn of the true chemistry under the same kind of play, and nothing else. Loading a
model and setting its levers are not timed.
"""

import argparse
import time
from functools import partial

import gymnasium as gym
import numpy as np
import roadrunner
from scipy.integrate import odeint

from abio_env.chemistry.kernel import TOLERANCE
from abio_env.chemistry.network import NOTHING, mass_action_flux
from abio_env.chemistry.sbml.export import to_sbml
from abio_env.compiled import compiled
from abio_env.tasks.registry import all_tasks, get_task

ENVS, POOL = 1024, 4096
PEER_WORLDS, PEER_TURNS = 12, 60  # and so many turns in each
FLOOR = TOLERANCE  # of the largest level: below it our kernel's error is absolute, and so is theirs
COLUMNS = (
    "Task", "Flat, steps/s", "Ratio", "One thread", "Fresh worlds", "Graph over Flat",
    "libRoadRunner, turns/s", "Its load, ms", "SciPy, turns/s", "Largest difference",
)  # fmt: skip


def random_legal(masks, generator):
    """One action for each row, all legal ones equally likely."""
    counts = np.count_nonzero(masks, axis=1)
    places = counts.cumsum() - counts + generator.integers(counts)
    return np.flatnonzero(masks)[places] % masks.shape[1]


def vector_rate(task, seconds, clock=time.perf_counter, envs=ENVS, view="flat", **arguments):
    env = gym.make_vec(get_task(task).env_id(view), envs, **arguments)
    generator = np.random.default_rng(0)
    # An episode's seed picks its world, so these seeds fill the pool.
    for first in range(0, arguments.get("num_worlds") or 1, envs):
        env.reset(seed=first)
    for _ in range(20):  # until the episodes are out of step
        env.step(random_legal(env.action_masks(), generator))
    steps = spent = 0
    while spent < seconds:
        actions = random_legal(env.action_masks(), generator)
        started = clock()
        info = env.step(actions)[-1]
        spent += clock() - started
        steps += np.count_nonzero(info["_outcome"])
    env.close()
    return steps / spent


def turns_of(env, seed):
    """Random legal play in one world, as (network after the action, whether it jumped, next)."""
    generator, lab, turns = np.random.default_rng(seed), env.unwrapped, []
    while len(turns) < PEER_TURNS:
        (_, info), ended, jumped = env.reset(seed=seed), False, True
        while not ended:
            network, turn = lab.network(), info["turn"]
            action = random_legal(info["action_mask"][None], generator)[0]
            _, _, ended, _, info = env.step(action)
            if info["turn"] == turn:
                continue
            move, after = lab.journal[-1].move, lab.network()
            molecules = lab.setup.plan.molecules
            if info["outcome"]["requested"] or lab.journal[-1].result.change:
                jumped = True
                if move.slot < molecules:
                    network.levels[move.slot] = move.value
            network.reactions = after.reactions
            # An outcome task coasts on from its last step, so that step has nothing to compare.
            turns.append((network, jumped, None if ended else after.levels))
            jumped = ended
    return turns


def time_roadrunner(network, turns, length, clock):
    started = clock()
    network.reactions["rate"] = 1.0  # so that idle reactions are exported too
    runner = roadrunner.RoadRunner(to_sbml(network))
    loading = clock() - started
    model, integrator = runner.model, runner.integrator
    integrator.relative_tolerance = TOLERANCE
    amounts = network.levels * network.volumes[network.compartments]
    integrator.absolute_tolerance = TOLERANCE * FLOOR * amounts.max()
    parameters = set(model.getGlobalParameterIds())
    spent = difference = now = 0.0
    for start, jumped, expected in turns:
        if jumped:
            model.setFloatingSpeciesConcentrations(start.levels)
            for index, rate in enumerate(start.reactions["rate"].tolist()):
                if f"r{index}_rate" in parameters:
                    model[f"r{index}_rate"] = rate
        started = clock()
        now = runner.oneStep(now, length, jumped)  # CVODE restarts only where it must
        spent += clock() - started
        if expected is not None:
            gap = np.abs(model.getFloatingSpeciesConcentrations() - expected).max()
            difference = max(difference, gap / expected.max())
    return spent, loading, difference


@compiled
def slopes(levels, _time, reactions):
    out = np.zeros_like(levels)
    for reaction in reactions:
        flux = mass_action_flux(reaction, levels)
        for species in (reaction.reactant, reaction.co_reactant):
            out[species] -= flux * (species != NOTHING)
        for species in (reaction.product, reaction.co_product):
            out[species] += flux * reaction.gain * (species != NOTHING)
    return out


def time_scipy(turns, length, clock):
    """LSODA, with the slopes compiled."""
    slopes(turns[0][0].levels, 0.0, turns[0][0].reactions)
    started = clock()
    for start, _, _ in turns:
        least = TOLERANCE * FLOOR * start.levels.max()
        odeint(slopes, start.levels, (0, length), (start.reactions,), rtol=TOLERANCE, atol=least)
    return clock() - started


def peer_rates(task, clock):
    env = gym.make(get_task(task).env_id("flat"), num_worlds=POOL)
    length, rows = env.unwrapped.turn_length, []
    for seed in range(PEER_WORLDS):
        turns = turns_of(env, seed)
        env.reset(seed=seed)
        theirs = time_roadrunner(env.unwrapped.network(), turns, length, clock)
        rows.append((len(turns), time_scipy(turns, length, clock), *theirs))
    count, scipy, runner, loading, difference = np.transpose(rows)
    return count.sum() / runner.sum(), loading.mean(), count.sum() / scipy.sum(), difference.max()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "tasks", nargs="*", default=[n for n, t in all_tasks().items() if "flat" in t.views]
    )
    parser.add_argument("--seconds", type=float, default=1.0, help="for each of our figures")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    print("|", " | ".join(COLUMNS), "|\n|---" + "|--:" * (len(COLUMNS) - 1) + "|")
    for task in options.tasks:
        runner, loading, scipy, difference = peer_rates(task, clock)
        rate = partial(
            vector_rate, task, options.seconds, clock, threads=options.threads, num_worlds=POOL
        )
        flat = rate()
        cells = [f"`{task}`", f"{round(flat, -3):,.0f}"]
        cells += [f"{each / runner:.1f}" for each in (flat, rate(threads=1), rate(num_worlds=None))]
        cells += [f"{rate(view='graph') / flat:.2f}"]
        cells += [f"{round(runner, -2):,.0f}", f"{1e3 * loading:.0f}", f"{round(scipy, -2):,.0f}"]
        print("|", " | ".join(cells), f"| {difference:.0e} |", flush=True)


if __name__ == "__main__":
    main()
