"""Programs' histories, and knockouts of chosen artifacts and programs."""

import json

import numpy as np
import pytest

from abio_env.society import parse_program
from abio_harness.society import assays
from support.society import act, place, workshop

WEAK, STRONG = ["collect_water 0.01"], ["collect_water 0.05", "set_open 1"]


def run_for(world, ticks):
    """The water captured on the tick just played and on the next ones, by the first artifact."""
    captured = [world.artifacts()[0]["services"]["water_capture"]]
    for _ in range(ticks - 1):
        world.step()
        captured.append(world.artifacts()[0]["services"]["water_capture"])
    return captured


def test_each_installation_has_its_own_interval_and_mean_and_outlasts_its_artifact():
    world = workshop(version=1)
    act(world, 0, "build", program=WEAK)
    weak = run_for(world, 5)
    act(world, 1, "fork_program", program=STRONG)
    strong = run_for(world, 4)
    act(world, 2, "write_program", program=STRONG)
    again = run_for(world, 3)
    assert world.lineage()[1]["history"][-1]["end"] is None
    act(world, 0, "dismantle")

    runs = [run for program in world.lineage() for run in program["history"]]
    assert [(run["start"], run["end"], run["installed_by"]) for run in runs] == [
        (3, 8, "agent_0"),
        (8, 12, "agent_1"),
        (12, 15, "agent_2"),
    ]
    means = [np.mean(captured) for captured in (weak, strong, again)]
    assert [run["services"]["water_capture"] for run in runs] == pytest.approx(means, abs=5e-4)
    assert runs[1]["performance"] > runs[0]["performance"]
    fork = world.recall(2)["skills"][0]  # the better one ranks first
    assert (fork["parent"], fork["history"]) == (parse_program(WEAK).id, runs[1:])


def test_only_those_who_know_a_program_read_its_history():
    world = workshop(version=1)
    act(world, 0, "build", program=WEAK)
    act(world, 0, "dismantle")
    world.state.agents["skills"][1:] = 0  # as if they had not been watching
    act(world, 0, "teach", skill=parse_program(WEAK).id, to="agent_1")
    shown = [json.dumps(world.view(agent) | world.recall(agent)) for agent in range(3)]
    assert ['"history"' in text for text in shown] == [True, True, False]

    silent = workshop(version=1, treatment="silent")
    act(silent, 0, "build", program=WEAK)
    assert "history" not in json.dumps([silent.view(1), silent.recall(1), silent.manual()])
    assert ["services" in silent.view(n)["artifacts"][0] for n in (0, 1)] == [True, False]


@pytest.mark.parametrize("version", [0, 1])
def test_chosen_artifacts_and_programs_are_knocked_out(version):
    world = workshop(version=version)
    act(world, 0, "build", program=STRONG)
    place(world, 0, world.sites[0] + 1)
    act(world, 0, "build", program=STRONG)
    run_for(world, 30)
    program, both = parse_program(STRONG).id, "artifact_1 + artifact_2"
    chosen = ["artifacts", "programs", both, "artifact_1.program + artifact_2.program"]
    lost = assays.knockouts(world, 20, [*chosen, "artifact_1.program", "artifact_9"])
    assert lost[both] == pytest.approx(assays.rollout(world, lambda _: None, 20))
    # Each artifact stands in for the other, and an idle one still gives structural support.
    assert lost["artifact_1.program"] < lost[program] == lost[chosen[-1]] < lost[both]
    assert lost["artifact_1"] < lost[both] / 2
    assert lost["artifact_9"] is None

    world.knock_out_program("artifact_1")
    world.step()
    idle, running = world.artifacts()
    assert idle["services"]["water_capture"] == 0 < running["services"]["water_capture"]
    assert world.view(0)["artifacts"]
    with pytest.raises(ValueError, match="no standing artifact is called artifact_9"):
        world.knock_out_program("artifact_9")
