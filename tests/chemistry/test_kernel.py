import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.special import lambertw

from abio_env.chemistry.generator import Style, random_network
from abio_env.chemistry.kernel import (
    FAILED,
    TOLERANCE,
    advance,
    fluxes,
    integrate,
    scratch_for,
    trajectory,
)
from abio_env.chemistry.network import LINEAR, MICHAELIS, NO_PROGRAM, NOTHING
from support.chemistry import error_by_peak, fluxes_of, network_of, radau, tangle
from support.slow import slow

TIMES = np.arange(9.0)
RESOLVED = 1e-9  # of the largest level: Radau's own absolute tolerance is 1e-4 of this
ROBERTSON = network_of(
    [1, 0, 0],
    {"reactant": 0, "product": 1, "rate": 0.04},
    {"reactant": 1, "co_reactant": 1, "product": 1, "co_product": 2, "rate": 3e7},
    {"reactant": 1, "product": 0, "modifier": 2, "law": LINEAR, "rate": 1e4},
)
EXPLOSION = network_of([1, 1], {"reactant": 0, "product": 0, "co_product": 0, "rate": 100})


def turn(network, step=0.0, duration=1.0, fill=0.0):
    levels = network.levels.copy()
    scratch = scratch_for(len(levels), len(network.reactions), NO_PROGRAM)
    scratch[:] = fill
    step = integrate(levels, network.reactions, NO_PROGRAM, duration, step, TOLERANCE, scratch)
    return levels, step


@pytest.mark.parametrize(
    ("levels", "reactions", "exact"),
    [
        ([2], [{"reactant": 0, "rate": 0.7}], 2 * np.exp(-0.7 * TIMES)),
        ([0], [{"product": 0, "rate": 3}, {"reactant": 0}], 3 * (1 - np.exp(-TIMES))),
        ([2], [{"reactant": 0, "co_reactant": 0}], 2 / (1 + 4 * TIMES)),
        ([0, 1], [{"reactant": 1, "product": 0, "gain": 0.25}], 0.25 * (1 - np.exp(-TIMES))),
        (
            [0.01, 0.99],
            [{"reactant": 0, "co_reactant": 1, "product": 0, "co_product": 0}],
            1 / (1 + 99 * np.exp(-TIMES)),
        ),
        (
            [0, 3],
            [{"product": 0, "modifier": 1, "law": MICHAELIS}, {"reactant": 1}],
            np.log(4 / (1 + 3 * np.exp(-TIMES))),
        ),
        (
            [3],
            [{"reactant": 0, "modifier": 0, "law": 4, "half": 1}],
            lambertw(3 * np.exp(3 - TIMES)).real,
        ),
    ],
    ids=["decay", "inflow", "dimer", "transport", "logistic", "michaelis", "saturated"],
)
def test_closed_forms(levels, reactions, exact):
    assert error_by_peak(trajectory(network_of(levels, *reactions), TIMES)[:, 0], exact) < 1e-5


@pytest.mark.parametrize("species", [1, 4, 5, 13, 32, 33])
@pytest.mark.parametrize("fastest", [0.1, 10, 300, 1e6])
def test_first_order_worlds_agree_with_the_matrix_exponential(species, fastest):
    draws = np.random.default_rng(species)
    ends = draws.integers(NOTHING, species, (3 * species, 2))
    rates = fastest * 10 ** draws.uniform(-2, 0, len(ends))
    levels = draws.choice([0.0, 1e-3, 1.0], species)
    rows = [{"reactant": a, "product": b, "rate": k} for (a, b), k in zip(ends, rates, strict=True)]
    # The last place, which is NOTHING's, holds the constant that inflows are made from.
    matrix = np.zeros((species + 1, species + 1))
    np.add.at(matrix, (ends[:, 1], ends[:, 0]), rates)
    np.add.at(matrix, (ends[:, 0], ends[:, 0]), -rates)
    matrix[NOTHING] = 0
    exact = np.array([(expm(matrix * time) @ [*levels, 1])[:-1] for time in TIMES])
    network = network_of(levels, *rows)
    assert error_by_peak(trajectory(network, TIMES), exact, 1e-6 * exact.max() + 1e-300) < 1e-5
    assert turn(network, fill=np.nan)[0].tolist() == turn(network)[0].tolist()


def test_robertson_matches_the_published_solution():
    # The reference solution at t = 1e11 of the Bari test set for initial value problems.
    published = [0.2083340149701255e-7, 0.8333360770334713e-13, 0.9999999791665050]
    assert trajectory(ROBERTSON, np.array([1e11]), 1e-10)[0] == pytest.approx(published, rel=1e-4)


@pytest.mark.parametrize("stiffness", [1, 1e3, 1e8])
@pytest.mark.parametrize("seed", [0, slow(1), slow(2)])
def test_every_rate_law_agrees_with_radau_and_conserves_the_total(stiffness, seed):
    network = tangle(seed, stiffness=stiffness)
    ours = trajectory(network, TIMES)
    assert error_by_peak(ours, radau(network, TIMES)) < 1e-4
    assert ours.sum(axis=1) == pytest.approx(network.levels.sum(), rel=1e-7)


# In world 199, a catalyst dips to a trace before it recovers.
@pytest.mark.parametrize("seeds", [[*range(7), 199], slow(range(200))])
def test_generated_worlds_agree_with_radau(seeds):
    errors, stiff = [], 0
    for seed in seeds:
        style = Style(compartments=1 + seed % 3, spread=(3.0, 3.0, 1e3, 1e6)[seed % 4])
        network = random_network(seed, 6 + seed % 11, 9 + seed % 11 + seed % 5, style)
        network.levels *= np.random.default_rng(seed).choice([0, 0.5, 1, 4], len(network.levels))
        ours = trajectory(network, TIMES)
        errors.append(error_by_peak(ours, radau(network, TIMES), RESOLVED * network.levels.max()))
        stiff += turn(network)[1] < 0
        if (network.reactions["reactant"] != NOTHING).all():
            totals = ours @ network.volumes[network.compartments]
            assert totals == pytest.approx(totals[0], rel=1e-8)
    print(f"worst error {max(errors):.1e}; {stiff} stiff")
    assert max(errors) < 1e-4
    assert stiff >= len(seeds) / 8


@pytest.mark.parametrize("species", [1, 3, 4, 5, 65, slow(256)])
def test_any_size(species):
    network = tangle(species, species, species * 4 // 3, stiffness=1e4)
    assert error_by_peak(trajectory(network, TIMES[:2]), radau(network, TIMES[:2], 1e-6)) < 1e-4


def test_levels_stay_finite_and_not_negative_at_any_tolerance():
    for seed in range(200):
        network = tangle(seed, stiffness=10.0 ** (seed % 10))
        network.levels[seed % 3 :: 3] = 0
        network.reactions["product"][::5] = NOTHING
        path = trajectory(network, TIMES**3, 10.0 ** -(2 + seed % 5))
        assert np.isfinite(path).all()
        assert path.min() >= 0


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
@pytest.mark.parametrize("stiffness", [1, 1e6])
def test_results_do_not_depend_on_the_unit_of_concentration(scale, stiffness):
    network = tangle(1, stiffness=stiffness)
    rows = network.reactions.copy()
    rows["half"] *= scale
    rows["rate"] /= scale ** ((rows["co_reactant"] != NOTHING) * 1 + (rows["law"] == LINEAR))
    scaled = replace(network, levels=network.levels * scale, reactions=rows)
    assert error_by_peak(trajectory(scaled, TIMES) / scale, trajectory(network, TIMES)) < 1e-9


def test_a_trace_of_an_autocatalyst_is_not_taken_for_a_steady_state():
    network = network_of([1e-12, 1], {"reactant": 1, "product": 0, "modifier": 0, "law": LINEAR})
    assert trajectory(network, np.arange(41.0))[-1, 0] == pytest.approx(1, abs=1e-3)


def test_the_step_says_when_a_world_is_stiff_and_when_it_no_longer_is():
    _, step = turn(tangle(0, stiffness=1e8))
    assert step < 0
    assert turn(tangle(0), step)[1] > 0


@pytest.mark.parametrize("stiffness", [1, 1e6])
def test_the_scratch_array_carries_nothing_over(stiffness):
    network = tangle(3, species=13, stiffness=stiffness)
    clean, dirty = turn(network), turn(network, fill=np.nan)
    assert (clean[0].tolist(), clean[1]) == (dirty[0].tolist(), dirty[1])


@pytest.mark.parametrize(
    "network",
    [
        EXPLOSION,
        network_of([np.nan], {"reactant": 0}),
        network_of([1], {"product": 0, "rate": np.inf}),
    ],
)
def test_a_failure_leaves_the_levels_as_they_were(network):
    levels, step = turn(network)
    assert step == FAILED
    np.testing.assert_array_equal(levels, network.levels)
    with pytest.raises(ArithmeticError, match="as far as time 1"):
        trajectory(network, TIMES)


def test_a_failure_leaves_the_rest_of_the_batch_alone():
    decay = network_of([1, 0], {"reactant": 0, "product": 1})
    worlds = [decay, EXPLOSION, decay]
    levels = np.stack([world.levels for world in worlds])
    reactions = np.stack([world.reactions for world in worlds])
    assert advance(levels, reactions, NO_PROGRAM, 1.0, np.zeros(3)).tolist() == [True, False, True]
    assert levels[0].tolist() == levels[2].tolist() == turn(decay)[0].tolist()


def test_too_little_scratch_is_refused():
    network = tangle(0)
    with pytest.raises(ValueError, match="smaller world"):
        integrate(network.levels, network.reactions, NO_PROGRAM, 1.0, 0.0, 1e-6, np.zeros(10))


def test_fluxes():
    network, out = tangle(2, reactions=60), np.zeros(60)
    fluxes(network.levels, network.reactions, NO_PROGRAM, out, scratch_for(12, 60, NO_PROGRAM))
    assert out == pytest.approx(fluxes_of(network.reactions, network.levels))


def test_threads_forks_and_new_processes_get_the_same_answer():
    expected = trajectory(ROBERTSON, TIMES).tolist()
    with ThreadPoolExecutor(2) as threads:
        paths = list(threads.map(trajectory, [ROBERTSON] * 4, [TIMES] * 4))
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            paths.append(pool.apply(trajectory, (ROBERTSON, TIMES)))
    assert all(path.tolist() == expected for path in paths)


def test_a_new_process_compiles_nothing():
    turn(ROBERTSON)
    script = """
import numpy as np
from numba.core import event
from abio_env.chemistry import kernel, network
with event.install_recorder("numba:run_pass") as passes:
    scratch = kernel.scratch_for(1, 1, network.NO_PROGRAM)
    rows = np.zeros(1, network.REACTION)
    assert kernel.integrate(np.ones(1), rows, network.NO_PROGRAM, 1.0, 0.0, 1e-6, scratch)
assert not passes.buffer
"""
    subprocess.run([sys.executable, "-c", script], check=True)
