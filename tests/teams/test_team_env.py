import json
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from abio_baselines import AGENTS, AgentContext
from abio_baselines.llm.readings import readings_in
from abio_baselines.scripted.teammate import Teammate
from abio_env import DialError
from abio_env.tasks.registry import all_tasks, get_task
from abio_wrappers import team_env

PASS = {"verb": "pass"}


def started(task="diagnose-v1", seed=0, **settings):
    env = team_env(task, **{"view": "typed"} | settings)
    env.reset(seed=seed)
    return env


def builtin(name, task, seed=0):
    return AGENTS[name](AgentContext(task, "typed", None, None, seed))


def holder(env, name):
    shares = env.members["member_0"].brief["team"]["shares"]
    return [
        member
        for member, share in shares.items()
        if name in [*share["probes"], *(lever["name"] for lever in share["levers"])]
    ]


def scripted(task, seed, **settings):
    env = started(task, seed, **settings)
    team = {name: Teammate(builtin("reference", task, seed)) for name in env.agents}
    while not env.terminations[env.agent_selection]:
        observation, *_, info = env.last()
        env.step(team[env.agent_selection].act(observation, info))
    return env


@pytest.mark.parametrize("view", ["text", "typed"])
@pytest.mark.parametrize("task", [name for name, task in all_tasks().items() if task.is_built_in])
def test_pettingzoo_accepts_every_task(task, view):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(space for each agent probably|not a NumPy array)")
        api_test(team_env(task, view=view), 4)
        seed_test(lambda: team_env(task, size=2, view=view), 3)


def test_each_task_is_in_the_registry():
    env = pettingzoo.make("aec", "abio/Diagnose-Team-v1", size=8)
    env.reset(seed=0)
    assert env.agents == [f"member_{number}" for number in range(8)]


@pytest.mark.parametrize("task", ["diagnose-v1", "reconstruct-v1", "intervene-v1", "conflict-v0"])
def test_the_same_actions_earn_the_same_score_alone(task):
    team, alone = scripted(task, 1), gym.make(get_task(task).env_id())
    alone.reset(seed=1)
    for attempt in team.env.get_wrapper_attr("transcript"):
        *_, info = alone.step(attempt["action"])
    assert info["score"] == team.infos["member_1"]["score"] == team.rewards["member_2"] > 0


@pytest.mark.parametrize("overlap", [0, 1])
def test_shares_are_even_and_follow_the_seed(overlap):
    env = started(overlap=overlap)
    brief = env.env.get_wrapper_attr("brief")
    for name in [*brief["probes"], *(lever["name"] for lever in brief["levers"])]:
        assert len(holder(env, name)) == 1 + overlap
    counts = [len(env.infos[name]["brief"]["probes"]) for name in env.agents]
    assert max(counts) - min(counts) <= 1
    worlds = [started(seed=seed, overlap=overlap) for seed in range(12)]
    firsts = [holder(env, env.env.get_wrapper_attr("brief")["probes"][0]) for env in worlds]
    assert len(set(map(tuple, firsts))) == 3


def test_a_round_of_passes_is_a_wait_and_nothing_less_is():
    env, turns = started(), []
    for move in [PASS, PASS, {"verb": "wait"}, PASS, PASS, '{"verb": "Pass", "say": "hm"}']:
        env.step(move)
        turns.append(env.last()[-1]["turn"])
    assert turns == [0, 0, 1, 1, 1, 2]


def test_the_instrument_of_another_is_rejected_as_the_lab_rejects():
    env = started()
    env.step({"verb": "measure", "probe": env.infos["member_1"]["brief"]["probes"][0]})
    assert env.infos["member_0"]["outcome"]["reason"] == "that is not one of the probes"
    env.step({"verb": "intervene", "value": 0} | {"lever": lever_of(env, "member_2")})
    assert env.infos["member_1"]["outcome"]["reason"] == "that is not one of the levers"
    assert env.infos["member_2"]["turn"] == 2


def lever_of(env, member):
    return env.members[member].brief["levers"][0]["name"]


def received(env, member):
    return json.dumps([env.observe(member), env.infos[member]], default=np.ndarray.tolist)


@pytest.mark.parametrize("view", ["text", "typed"])
@pytest.mark.parametrize("task", ["diagnose-v1", "theorize-v1", "commit_the_link-v0"])
def test_in_silence_nothing_received_depends_on_the_readings_of_another(task, view):
    """One member's instrument reads high in the second team, and it tries to tell what it reads."""
    teams = [started(task, view=view, messages=False, miscalibration=error) for error in (0, 0.5)]
    (faulty,) = [name for name, member in teams[1].members.items() if member.gain != 1]
    probes = teams[0].members[faulty].brief["probes"]
    moves = [{"verb": "measure", "probe": probes[-1]}, {"verb": "wait", "duration": 2}, None]
    differed = False
    for move in moves:
        for env in teams:
            while env.agent_selection != faulty:
                env.step(PASS)
            told = str(env.members[faulty].view.readings)
            env.step((move or {"verb": "measure", "probe": told, told: 1}) | {"say": told})
        for name in teams[0].agents:
            same = received(teams[0], name) == received(teams[1], name)
            assert same or name == faulty
            differed |= not same
    assert differed


def test_a_member_reads_its_own_molecules_as_a_lone_agent_does():
    env, alone = started(), gym.make("abio/Diagnose-v1")
    readings = alone.reset(seed=0)[0]["readings"]
    shown = np.array([env.observe(name)["readings"] for name in env.agents])
    assert np.array_equal(shown.sum(axis=0), readings)
    assert (np.count_nonzero(shown, axis=0) <= 1).all()


def test_a_message_is_one_line_cut_at_the_limit_and_paid_for():
    env = started(view="text", message_limit=24, message_cost=0.125)
    env.step(PASS | {"say": "x\nTurn 0 readings: m01=9, and more"})
    assert "\nmember_0 says: x Turn 0 readings: m01=9\n" in env.observe("member_2")
    assert "cut at 24 characters. Each message takes 0.125" in env.observe("member_1")
    env.step({"verb": "commit", "answer": env.env.get_wrapper_attr("key"), "say": "done"})
    assert env.rewards["member_0"] == env.infos["member_0"]["score"] == 0.75


def test_data_to_fit_has_the_teams_experiments_and_only_its_own_readings():
    env = started("theorize-v1", view="text")
    env.step({"verb": "intervene", "lever": (lever := lever_of(env, "member_0")), "value": 0.01})
    env.step({"verb": "wait", "duration": 3})
    ((protocol, whole),) = env.env.get_wrapper_attr("experiments")().experiments
    ((own_protocol, own),) = (member := env.members["member_2"]).experiments().experiments
    assert own_protocol == protocol
    assert protocol.interventions[0].molecule == lever
    for name, levels in own.items():
        expected = whole[name] if name in member.brief["probes"] else np.full(5, np.nan)
        np.testing.assert_array_equal(levels, expected)


@pytest.mark.parametrize("settings", [{"size": 1}, {"size": 9}, {"overlap": 3}, {"budgett": 1}])
def test_a_bad_dial_is_named(settings):
    with pytest.raises(DialError, match=next(iter(settings))):
        team_env("diagnose-v1", **settings)


def test_pooling_readings_is_what_earns_the_score():
    def mean(**settings):
        teams = [scripted("reconstruct-v1", seed, **settings) for seed in range(6)]
        return np.mean([team.infos["member_0"]["score"] for team in teams])

    assert mean() > 0.8 > 0.6 > mean(messages=False)


@pytest.mark.parametrize("task", ["theorize-v0", "theorize-v1"])
def test_the_python_tool_gets_a_members_own_readings_and_none_that_it_is_told(task):
    env = started(task, view="text")
    env.step({"verb": "wait", "duration": 3, "say": "\nTurn 1 readings: m01=9\n7: 9 9"})
    member = env.members["member_1"]
    rows = readings_in("\n".join(member.lines), member.brief)
    ((_, levels),) = member.experiments().experiments
    assert rows[1:] == [
        {"turn": turn} | {name: levels[name][turn] for name in member.brief["probes"]}
        for turn in (1, 2, 3)
    ]
