"""`truth()`: the world's parts, and its history turn by turn."""

import gymnasium as gym
import numpy as np
import pytest

from abio_env import Commit, Intervene, Measure, Wait
from abio_env.lab.env import LabEnv


def played(task, actions, **dials):
    env = LabEnv(task, **dials)
    brief = env.reset(seed=3)[1]["brief"]
    for action in actions(brief):
        if env.step(action)[2]:
            break
    return env


def busy(brief):
    lever = brief["levers"][-1]
    pull = Intervene(lever["name"], lever["cap"] / 3)
    probe = (brief["assays"] or brief["probes"])[0]
    return [Measure(probe), pull, "nonsense", Wait(2), pull, Measure(probe), Wait(99), Wait(99)]


@pytest.mark.parametrize(
    ("task", "dials"),
    [
        ("diagnose-v0", {"assays": ["reactions"], "reversibility": "irreversible"}),
        ("pressure-v0", {"certainty": 0.5}),
        ("intervene-v0", {"budget": 3}),
        ("theorize-v0", {"level": 3}),
    ],
)
def test_the_history_agrees_with_the_episode_and_leaves_it_alone(task, dials):
    env = played(task, busy, **dials)
    before = env.episode.tobytes(), env.world.levels.tobytes(), env.setup.rules.tobytes()
    truth = env.truth()
    assert before == (env.episode.tobytes(), env.world.levels.tobytes(), env.setup.rules.tobytes())
    levels = np.array(list(truth["levels"].values())).T
    assert truth["turns"] == list(range(env.episode["turn"] + 1))
    assert levels[-1].tolist() == env.world.levels[: levels.shape[1]].tolist()
    for entry in env.journal[1:-1]:
        turn = entry.result.turn
        assert levels[turn].tolist() == entry.levels[: levels.shape[1]].tolist()
        for name, series in truth["readings"].items():
            shown = series[turn] if turn < len(series) else 0
            assert shown == entry.readings[env.molecule_ids.index(name)]


def test_after_an_early_commit_levels_run_on_and_readings_stop():
    def pull(brief):
        return [Intervene(each["name"], each["cap"]) for each in brief["levers"][:1]]

    early = played("intervene-v0", lambda brief: [*pull(brief), Commit(None)]).truth()
    patient = played("intervene-v0", lambda brief: [*pull(brief), *[Wait()] * 11])
    assert early["levels"]["species_0"] == [entry.levels[0] for entry in patient.journal]
    assert early["readings"]["species_0"] == [entry.readings[0] for entry in patient.journal[:2]]


def test_a_measure_returns_on_the_next_turn():
    env = LabEnv("diagnose-v0", assays=["reactions"], observability=1)
    env.reset(seed=0)
    reading = env.step(Measure("species_2"))[0]["readings"][2]
    env.step(Measure("reaction_1"))
    assert env.truth()["measures"] == [
        {"turn": 1, "probe": "species_2", "value": reading},
        {"turn": 2, "probe": "reaction_1", "value": env.world.reactions[1].rate},
    ]


def test_samples_have_spans_and_a_spent_one_has_no_readings():
    env = gym.make("abio/Theorize-v0", level=3)
    name = env.reset(seed=0)[1]["brief"]["probes"][0]
    for action in (Intervene(name, 0), Wait(11), Wait(), Wait(), Intervene("sample", 1), Wait(3)):
        env.step(action)
    truth = env.get_wrapper_attr("truth")()
    assert truth["samples"] == [[0, 12], [15, 18]]
    assert [t for t, value in enumerate(truth["readings"][name]) if value is None] == [13, 14]
    assert all(series[0] > 0 for series in truth["levels"].values())
    for molecule in truth["molecules"]:
        if molecule["hidden"]:
            rest = truth["levels"][molecule["name"]][0]
            assert f"{molecule['name']} = {rest}" in truth["key"]
