"""Open worlds, against libRoadRunner and Antimony's own parser."""

import antimony
import numpy as np
import pytest
import roadrunner

from abio_env import Intervene, Wait
from abio_env.chemistry.sbml.export import to_sbml
from abio_env.lab.env import LabEnv
from abio_env.tasks.open_worlds.ladder import LADDER
from abio_env.theories import Protocol, simulate
from abio_env.theories.notation import read_theory
from abio_env.theories.simulation import Simulator
from abio_harness.certify.variety import wiring
from support.episodes import make


def course(sbml, names, dosed, level, turns):
    runner = roadrunner.RoadRunner(sbml)
    runner.integrator.relative_tolerance, runner.integrator.absolute_tolerance = 1e-9, 1e-12
    runner[f"[{dosed}]"] = level
    return np.array(runner.simulate(0, turns, turns + 1, [f"[{name}]" for name in names]))[1:]


@pytest.mark.parametrize("task", ["theorize-v0", "theorize-v1"])
@pytest.mark.parametrize(("level", "seed"), [(1, 0), (3, 1), (6, 2), (8, 3), (12, 4)])
def test_the_lab_the_export_and_the_key_give_the_same_curves(task, level, seed):
    env = LabEnv(task, level=level, observation_noise=0)
    brief = env.reset(seed=seed)[1]["brief"]
    names, lever, turns = brief["probes"], brief["levers"][0], brief["samples"]["turns"]
    exported = to_sbml(env.network())
    first = env.step(Intervene(lever["name"], lever["cap"]))[0]["readings"]
    last, _, _, _, info = env.step(Wait(turns - 1))
    lab = np.array([first, *info["passed_readings"], last["readings"]])
    rest = np.array([molecule["level"] for molecule in brief["model"]["molecules"]])

    antimony.clearPreviousLoads()
    assert antimony.loadAntimonyString(env.key) > 0, antimony.getLastError()
    theirs = course(antimony.getSBMLString(), names, lever["name"], lever["cap"], turns)
    ours = simulate(
        env.key,
        dict(zip(names, rest, strict=True)),
        Protocol({0: {lever["name"]: lever["cap"]}}, turns=turns),
    )
    np.testing.assert_allclose(np.transpose([ours[name][1:] for name in names]), theirs, rtol=2e-4)
    again = course(
        exported, [f"s{index}" for index in range(len(names))], "s0", lever["cap"], turns
    )
    np.testing.assert_allclose(again, theirs, rtol=1e-5)
    np.testing.assert_allclose(lab, theirs * (theirs >= 0.02 * rest), rtol=2e-4)


@pytest.mark.parametrize("seeds", [2, pytest.param(2000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("level", LADDER)
def test_every_seed_drafts_a_world_at_rest(level, seeds):
    env, depth = LabEnv("theorize-v0", level=level, split="test", with_brief=False), LADDER[level]
    for seed in range(seeds):
        env.begin(seed)
        rest = env.network().levels
        assert depth.fewest_unseen <= len(rest) - depth.seen <= depth.most_unseen
        env.step(Wait(2))
        np.testing.assert_allclose(env.network().levels, rest, rtol=1e-4)


@pytest.mark.parametrize("level", [2, 5, 9])
def test_every_small_disturbance_dies_away_but_for_a_conserved_total(level):
    env = LabEnv("theorize-v0", level=level)
    for seed in range(3):
        env.reset(seed=seed)
        rest = env.network().levels
        derivatives = Simulator(
            read_theory(env.key), dict(zip(env.molecule_ids, rest, strict=False))
        ).derivatives
        nudges = 1e-6 * np.diag(rest)
        jacobian = [
            (derivatives(rest + nudge) - derivatives(rest - nudge)) / 2e-6 / rest
            for nudge in nudges
        ]
        rates = np.linalg.eigvals(jacobian)
        assert (rates.real[np.abs(rates) > 1e-6] < -0.015).all()
        # A conserved total is a direction in which no level at all can move the slopes.
        elsewhere = [
            derivatives(rest * np.random.default_rng(n).uniform(0.3, 3, len(rest)))
            for n in range(60)
        ]
        conserved = len(rest) - np.linalg.matrix_rank(elsewhere, tol=1e-8)
        assert np.count_nonzero(np.abs(rates) <= 1e-6) == conserved


def test_depth_rises_with_the_level_and_noise_does_not():
    depths = np.array([LADDER[level] for level in sorted(LADDER)])
    assert (np.diff(depths, axis=0) >= 0).all()
    assert (np.diff(depths[:, -1] / depths[:, 0]) < 0).all()  # samples for each molecule
    noises = [
        make("theorize-v0", level=level).reset(seed=0)[1]["brief"]["noise"] for level in (1, 8)
    ]
    assert noises[0] == noises[1]


def test_a_wiring_ignores_names_and_order_but_not_direction():
    chain = [(["a"], ["b"], []), (["b"], ["c"], ["a"])]
    assert wiring(chain) == wiring([(["q"], ["p"], ["r"]), (["r"], ["q"], [])])
    assert wiring(chain) != wiring([(["a"], ["b"], ["c"]), (["b"], ["c"], [])])
    assert wiring(chain) != wiring(chain, hidden=["b"])
