from dataclasses import replace

import numpy as np
import pytest

from abio_env.chemistry.kernel import trajectory
from abio_env.chemistry.network import NOTHING
from abio_env.chemistry.sbml.export import to_sbml
from abio_env.chemistry.sbml.model import load, parse
from abio_harness.cli import main
from support.chemistry import error_by_peak, tangle
from support.episodes import FLAT_TASKS, make
from support.sbml import (
    biomodels,
    needs_shared,
    reaction,
    road_run,
    rule,
    two_species,
    validation_errors,
)
from support.slow import slow

TIMES = np.arange(9.0)


def check_export(network, times, tolerance=1e-6):
    """The export is valid, and both libRoadRunner and our importer run it to the same levels."""
    text, ours = to_sbml(network), trajectory(network, times, tolerance)
    assert validation_errors(text) == []
    symbols = [f"[s{index}]" for index in range(len(network.levels))]
    floor = 1e-14 * min(1, network.volumes.min()) * network.levels.max()
    assert error_by_peak(ours, road_run(text, times, symbols, floor=floor)) < 1e-4
    assert error_by_peak(ours, parse(text.encode()).simulate(times)) < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_every_law_across_compartments(seed):
    network = tangle(seed, reactions=40, stiffness=1e4**seed)
    network.reactions["gain"][::4] = 0.8
    network.reactions["rate"][20] = 0
    network.reactions["reactant"][21] = network.reactions["co_reactant"][21] = NOTHING
    network.reactions["product"][22] = NOTHING
    volumes = np.array([1, 0.3, 7])
    check_export(replace(network, compartments=np.arange(12) % 3, volumes=volumes), TIMES)


def test_an_imported_model_with_time_rules_and_switches():
    text = two_species(
        Rules=rule("rate", "x", "A") + rule("assignment", "k", "max(log10(x), sin(time)^2)"),
        Reactions=reaction("piecewise(k * A, time < 3, abs(A) / 10)"),
    )
    network = parse(text.encode()).network
    network.reactions["rate"] = 1.5
    check_export(network, TIMES)


@needs_shared
@pytest.mark.parametrize(("path", "end"), biomodels())
def test_published_models(path, end):
    check_export(load(path).network, np.linspace(0, end, 21), 1e-9)


@pytest.mark.parametrize("task", FLAT_TASKS)
@pytest.mark.parametrize("difficulty", [slow("medium"), "hard"])
def test_every_task(task, difficulty, capsys):
    env = make(task, difficulty=difficulty)
    env.reset(seed=5)
    network = env.unwrapped.network()
    assert main(["export", task, "--seed", "5", "--dial", f"difficulty={difficulty}"]) == 0
    assert capsys.readouterr().out == to_sbml(network)
    # Most worlds start at rest, where any two simulators agree.
    network.levels *= np.random.default_rng(0).uniform(0.2, 3, len(network.levels))
    check_export(network, TIMES * env.unwrapped.turn_length)
