import itertools

import numpy as np
import pytest
from scipy import stats

from abio_baselines.society.oracle import best_recipes
from abio_env.society import World, parse_program
from abio_env.society.physics.artifacts import run_artifacts
from abio_env.society.state.layout import ACTUATORS, PROCESS_AT, STEPS
from support.society import SMALL, act, play, workshop


@pytest.mark.parametrize(
    ("seeds", "dials"),
    [
        (5, SMALL | {"population": 12, "ticks": 200}),
        pytest.param(20, {}, marks=pytest.mark.slow),
    ],
)
def test_oracle_beats_scripted_beats_random_with_intervals_apart(seeds, dials):
    intervals = []
    for policy in ("random", "scripted", "oracle"):
        scores = [play(World(seed, **dials), policy).score for seed in range(seeds)]
        margin = stats.t.ppf(0.975, seeds - 1) * stats.sem(scores)
        intervals += [np.mean(scores) - margin, np.mean(scores) + margin]
        print(f"{policy}: {np.mean(scores):.3f} +- {margin:.3f}")
    assert intervals == sorted(intervals)


def test_scripted_agents_build_from_what_others_found():
    world = play(World(0, population=8, **SMALL), "scripted", 200)
    assert any(artifact["finder"] != artifact["builder"] for artifact in world.artifacts())


def test_the_best_recipe_of_one_seed_is_poor_on_most_others():
    worlds = [World(seed, population=1, **SMALL) for seed in range(20)]
    home, abroad = [], []
    for source in worlds[:5]:
        recipes = best_recipes(source)
        for world in worlds:
            # By true names, so that shuffling the opaque ones gets no credit.
            moved, names = recipes.copy(), world.names
            moved[:, :8] = recipes[
                :, list(map(source.names.true_feedstocks.index, names.true_feedstocks))
            ]
            processes = np.array(list(map(names.true_processes.index, source.names.true_processes)))
            steps = slice(PROCESS_AT, PROCESS_AT + STEPS)
            moved[:, steps] = processes[recipes[:, steps]]
            (home if world is source else abroad).extend(
                world.materials.properties(moved).diagonal()
            )
    poor = np.mean(np.array(abroad) < 300)
    print(f"home: at least {min(home) / 1000}; elsewhere: {poor:.1%} under 0.3")
    assert min(home) > 900
    assert poor > 0.9


def test_a_program_that_reads_its_sensors_beats_every_constant_one_on_a_grid():
    sensing = ["collect_water 0.05", "grow 0.05", "heal 0.05", "reduce_contamination 0.05"]
    sensing += ["emit_signal 0.05", "add x0 sunlight moisture", "mul x0 x0 0.5", "set_open x0"]
    levels = [(0, 0.02, 0.05)] * 5 + [np.linspace(0, 1, 11)]
    constants = [
        [f"{name} {value}" for name, value in zip(ACTUATORS, values, strict=True)]
        for values in itertools.product(*levels)
    ]
    world = workshop()
    act(world, 0, "build")
    site, count = world.sites[0], len(constants) + 1
    means = _side_by_side(world, site, [sensing, *constants], count)
    print(f"sensing: {means[0]:.3f}; best of {count - 1} constants: {means[1:].max():.3f}")
    assert means[0] > means[1:].max() + 0.03


def _side_by_side(world, site, programs, count):
    """Mean service of copies of one artifact, each under its own copy of the cell's weather."""
    indices = [world.library.add(parse_program(program)) for program in programs]
    state, rows = world.state, np.full(count, site)
    bench = state._replace(
        artifacts=state.artifacts[rows], vitals=state.vitals[rows], levels=state.levels[rows]
    )
    bench.artifacts["program"], bench.artifacts["properties"] = indices, 700
    world.knock_out("artifact_1")
    total = np.zeros(count)
    for _ in range(300):
        world.step()
        storm = any(event.get("name") == "storm" for event in world.events())
        bench.levels[:] = world.state.levels[site]
        sky, load = world.fields.sky(world.tick), np.full(count, 0.1 * storm)
        run_artifacts(bench, np.arange(count), world.library, sky, load, world._full_at)
        total += bench.vitals["services"].mean(1)
    return total / 300
