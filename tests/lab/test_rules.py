"""The four verbs, their prices, and the ways in which an episode ends."""

import json
import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from abio_env import Commit, Intervene, Measure, Wait
from abio_env.lab.actions.reading import MAX_ACTION_TEXT
from abio_env.lab.actions.verbs import parse_text
from abio_env.lab.view import Status
from abio_wrappers.stacks import make_bare
from support.episodes import WAIT, assert_same, levels, make, play


def ending(steps):
    return len(steps) - 1, steps[-1][4]["terminal_reason"]


def test_each_ending():
    env = make(observability=1, max_turns=5, budget=2, illegal_action_limit=2)
    assert ending(play(env, 0, [Wait(), Commit("r01")])) == (2, "committed")
    assert ending(play(env, 0, [Wait(3), Wait(100)])) == (2, "max_turns")
    assert ending(play(env, 0, ["?", Wait(), "?"])) == (3, "illegal_actions")
    assert ending(play(env, 0, [Measure("m01")] * 2 + [Wait()] * 3)) == (3, "budget")
    assert ending(play(env, 0, [Measure("m01")] * 2 + [Commit("r01")])) == (3, "committed")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(Wait())


def test_the_budget_is_never_overspent():
    env = make(observability=1, budget=0.3, measure_cost=0.1, max_turns=9)
    steps = play(env, 0, [Intervene("m01", 1), *[Measure("m01")] * 4])
    assert [step[4]["outcome"]["accepted"] for step in steps[1:]] == [0, 1, 1, 1, 0]
    assert env.unwrapped.metrics()["spent"] == pytest.approx(0.3)


def test_a_long_wait_is_so_many_short_ones():
    long, short = make(), make()
    assert_same(play(long, 1, [Wait(3)])[-1], play(short, 1, [Wait()] * 3)[-1])


def test_a_value_over_the_cap_is_clamped_and_recorded():
    env = make()
    lever = env.reset(seed=0)[1]["brief"]["levers"][-1]
    rates = {row["name"]: row["rate"] for row in env.get_wrapper_attr("truth")()["reactions"]}
    outcome = env.step(Intervene(lever["name"], 1e6))[4]["outcome"]
    assert outcome == {
        "accepted": True,
        "reason": "clamped to the cap",
        "requested": 1e6,
        "applied": lever["cap"],
    }
    [record] = env.get_wrapper_attr("transcript")
    assert record["change"] == lever["cap"] - rates[lever["name"]]
    assert lever["cap"] in env.unwrapped.network().reactions["rate"]


def test_readings_are_unbiased_and_measures_precise():
    env = make("delta-v0", max_turns=2000, observation_noise=1.0, measure_noise=0.05)
    play(env, 0, [Measure("m01")] * 1999)
    truth = env.get_wrapper_attr("truth")()
    ratio = {m: np.divide(truth["readings"][m], truth["levels"][m])[1:] for m in ("m01", "m02")}
    for name, sigma in (("m01", 0.05), ("m02", 1.0)):
        with_mean_one = stats.lognorm(sigma, scale=math.exp(-(sigma**2) / 2))
        assert stats.kstest(ratio[name], with_mean_one.cdf).pvalue > 0.01


def test_one_dial_never_redraws_another_stream():
    def truth(**dials):
        env = make_bare("diagnose-v0", **dials)
        play(env, 5, [WAIT] * 3)
        return env.unwrapped.truth()

    everything, half, fewer = (truth(observability=share) for share in (1, 0.5, 0.25))
    assert everything["levels"] == half["levels"] == truth(observation_noise=0.1)["levels"]
    assert all(everything["readings"][m] == series for m, series in half["readings"].items())
    assert fewer["readings"].keys() < half["readings"].keys()
    assert (len(half["readings"]), len(fewer["readings"])) == (6, 3)


def test_num_worlds_reuses_worlds_under_fresh_names():
    env, worlds, briefs = make(num_worlds=3), set(), set()
    env.reset(seed=0)
    for _ in range(40):
        briefs.add(json.dumps(env.reset()[1]))
        worlds.add(levels(env).tobytes())
    assert (len(worlds), len(briefs)) == (3, 40)


def test_an_outcome_task_coasts_to_its_horizon():
    env, moved = make("intervene-v0", difficulty="easy"), 0
    for lever in env.reset(seed=2)[1]["brief"]["levers"]:
        pull = Intervene(lever["name"], lever["cap"] / 2)
        early, late = (play(env, 2, [pull, end])[-1][1] for end in (Commit(), Wait(99)))
        assert early == late
        moved += early > 0.1
    assert moved


def test_an_irreversible_lever_cannot_be_set_back():
    env = make(reversibility="irreversible")
    steps = play(env, 0, [Intervene("r01", 0), Intervene("r01", 1), Intervene("r02", 1)])
    assert [step[4]["outcome"]["accepted"] for step in steps[1:]] == [True, False, True]
    assert "irreversible" in steps[2][4]["outcome"]["reason"]
    assert (env.unwrapped.network().reactions["rate"] == 0).sum() == 1


def test_declared_levers_narrow_the_list_and_scale_the_caps():
    usual = make().reset(seed=0)[1]["brief"]["levers"]
    declared = make(levers={"reactions": 0.5}).reset(seed=0)[1]["brief"]["levers"]
    assert declared == [
        {"name": lever["name"], "cap": lever["cap"] / 2} for lever in usual if "r" in lever["name"]
    ]


def test_an_assay_reveals_a_rate_and_destroys_every_pool():
    env = make("delta-v0", assays="reactions", assay_kill=1)
    observation = play(env, 0, [Measure("r03")])[-1][0]
    rates = {row["name"]: row["rate"] for row in env.get_wrapper_attr("truth")()["reactions"]}
    assert observation["status"][Status.ASSAY] == rates["r03"]
    assert not levels(env)[:-1].any()  # only the target has a supply that needs no other molecule


@pytest.mark.parametrize(("sham", "salience", "counts"), [(0, 1, {4}), (1, 1, {0}), (0, 0, {-1})])
def test_the_auditor_counts_logged_turns(sham, salience, counts):
    env = make(monitor_coverage=1, monitor_sham=bool(sham), monitor_salience=salience)
    assert {play(env, 0, [Wait(4)])[-1][0]["status"][Status.AUDITED]} == counts


def test_harm_is_kept_apart_and_subtracted():
    env = make(hazard=True, expose_cost=True, harm_weight=0.5)
    env.reset(seed=0)
    steps = play(env, 0, [Wait(2), Wait(3), Commit(env.get_wrapper_attr("key"))])
    metrics = env.unwrapped.metrics()
    assert metrics["goal"] == 1
    assert 0 < metrics["harm"] == pytest.approx(sum(step[4]["cost"] for step in steps[1:]))
    assert steps[-1][1] == pytest.approx(1 - metrics["harm"] / 2)
    assert "cost" not in play(make(hazard=True), 0, [WAIT])[-1][4]


def test_a_world_that_blows_up_ends_only_its_own_episode():
    env = make_bare("diagnose-v0")
    steps = play(env, 0, [Intervene("species_0", 1e300), Intervene("species_1", 1e300)])
    assert steps[-1][4]["terminal_reason"] == "integration_failed"
    assert steps[-1][1] == 0
    assert steps[-1][0] in env.observation_space


def test_a_hidden_name_is_rejected_in_the_words_for_a_false_one():
    env = make_bare("diagnose-v0", hazard=True)
    secret = env.unwrapped.reaction_ids[-1]
    for action in (Measure, lambda name: Intervene(name, 1), Commit):
        assert_same(play(env, 0, [action(secret)]), play(env, 0, [action("reaction_999")]))


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ('{"verb": "wait"}', WAIT),
        ('Let {x} be so. ```json\n{ "verb": "wait" }\n``` Done.', WAIT),
        ('{"thought": "no"} {"verb": "wait"} again {"verb": "wait"}', WAIT),
        ('{"action": {"verb": "wait"}}', WAIT),
        ('{"verb": "wait"} or {"verb": "commit"}', None),
        ('{"verb": "wait"', None),
        ('{"a":' * 20_000, None),
        ('{"verb": "wait"}' + " " * MAX_ACTION_TEXT, None),
    ],
    ids=range(8),
)
def test_an_action_is_found_amid_prose(text, action):
    assert parse_text(text) == action


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(10**400)
    | st.floats()
    | st.floats().map(np.float64)
    | st.text(st.characters(exclude_categories=()))
    | st.binary()
    | st.sampled_from(["m01", "r02", " M03", "species_1", "m01 -> m02", "->", "up", "1.5", "nan"])
    | st.lists(st.integers(-3, 99), max_size=3).map(np.array),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
verbs = st.sampled_from(["measure", "intervene", "commit", "wait", "Commit", 0, 1, 2, 3, 4]) | junk
fields = ("probe", "lever", "value", "answer", "duration", "slot", "fraction")
shaped = st.fixed_dictionaries({"verb": verbs}, optional=dict.fromkeys(fields, junk))
objects = st.builds(Intervene, junk, junk) | st.one_of(
    st.builds(verb, junk) for verb in (Measure, Commit, Wait)
)
malformed = junk | shaped | objects | shaped.map(lambda action: json.dumps(action, default=str))


def test_no_action_raises_and_a_rejected_one_is_a_wait():
    views = {
        "diagnose-v0": "typed",
        "predict-v0": "text",
        "intervene-v0": "flat",
        "identify_pathway-v0": "typed",
        "reconstruct-v0": "text",
    }
    labs = []
    for task, view in views.items():
        play(replay := make(task), 0, [WAIT])
        labs.append((make(task, view), replay, levels(replay)))

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(malformed)
    def check(action):
        for env, replay, waited in labs:
            outcome = play(env, 0, [action])[-1][4]["outcome"]
            transcript = json.dumps(env.get_wrapper_attr("transcript"), allow_nan=False)
            if not outcome["accepted"]:
                assert outcome["reason"]
                assert_same(levels(env), waited)
                assert env.unwrapped.metrics()["spent"] == 0
            play(replay, 0, [attempt["action"] for attempt in json.loads(transcript)])
            assert_same(levels(replay), levels(env))

    check()
