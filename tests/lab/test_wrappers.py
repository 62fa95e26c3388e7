"""Each wrapper alone, and each kind of leak planted on purpose."""

import dataclasses
import json
import pickle

import gymnasium as gym
import pytest

from abio_env import Commit, Intervene, Measure
from abio_env.lab.view import Column
from abio_wrappers import ClampLevers, FlatView, OpaqueNames, TaintAudit, TaintError, TextView
from abio_wrappers.stacks import make_bare
from support.episodes import WAIT, assert_same, make, play


@pytest.mark.parametrize("wrapper", [OpaqueNames, ClampLevers, TaintAudit, TextView, FlatView])
def test_a_wrapper_works_alone_and_survives_its_spec(wrapper):
    env = wrapper(make_bare("diagnose-v0", difficulty="easy"))
    again = gym.make(env.spec)
    actions = [env.action_space.sample() for _ in range(5)]
    assert type(again) is wrapper
    assert_same(play(again, 0, actions), play(env, 0, actions))


def test_only_the_clamp_clamps():
    bare = make_bare("diagnose-v0")
    for env, clamped in ((bare, False), (ClampLevers(bare), True)):
        outcome = play(env, 0, [Intervene("reaction_0", 1e3)])[-1][4]["outcome"]
        assert (outcome["applied"] < 1e3) == clamped


def test_opaque_names_are_a_seeded_bijection_in_shuffled_order():
    bare, opaque, orders = make_bare("diagnose-v0"), OpaqueNames(make_bare("diagnose-v0")), set()
    for seed in range(20):
        bare.reset(seed=seed)
        brief = opaque.reset(seed=seed)[1]["brief"]
        assert "species_" not in json.dumps(brief)
        own, told = (
            [row["name"] for row in truth["molecules"] + truth["reactions"]]
            for truth in (bare.unwrapped.truth(), opaque.truth())
        )
        assert sorted(told) == brief["slots"] == sorted(set(told))
        orders.add(tuple(told))
        seen = bare.step(Intervene(own[-1], 0.5))[0]
        shuffled = opaque.step(Intervene(told[-1], 0.5))[0]
        for index in range(12):
            assert (
                shuffled["readings"][brief["slots"].index(told[index])] == seen["readings"][index]
            )
    assert len(orders) == 20


def test_a_molecule_and_a_reaction_may_not_share_an_id():
    env = make_bare("diagnose-v0")
    env.unwrapped.reaction_ids[3] = "species_2"
    with pytest.raises(ValueError, match="share the id 'species_2'"):
        OpaqueNames(env)


class Leak(gym.Wrapper):
    def __init__(self, env, plant):
        super().__init__(env)
        self.plant = plant

    def step(self, action):
        observation, *rest, info = self.env.step(action)
        return self.plant(self, observation, info) or observation, *rest, info


def secret_limit(env):
    return env.get_wrapper_attr("truth")()["molecules"][-1]["limit"]


def fill_unreadable(env, observation, info):
    observation["readings"][observation["readings"].argmin()] = 1.0


def show_limit(env, observation, info):
    observation["slots"][0, Column.CEILING] = secret_limit(env)


TOLD = {
    "hidden reaction": lambda env: env.unwrapped.reaction_ids[-1],
    "untranslated id": lambda env: "species_0",
    "answer": lambda env: f"look at {env.get_wrapper_attr('key')}",
    "secret target": lambda env: f"stay under {secret_limit(env)}",
}
CHANNELS = {
    "info": lambda text, _, info: info.update(hint=text),
    "nested info": lambda text, _, info: info.update(debug={"notes": [{"a": text}]}),
    "reason": lambda text, _, info: info["outcome"].update(reason=text),
    "text": lambda text, observation, _: f"{observation}\n{text}",
}


def audited(plant, text=False):
    env = OpaqueNames(make_bare("diagnose-v0", hazard=True))
    return TaintAudit(Leak(TextView(env) if text else env, plant))


@pytest.mark.parametrize("secret", TOLD)
@pytest.mark.parametrize("channel", CHANNELS)
def test_a_secret_in_words_trips_the_audit(secret, channel):
    env = audited(lambda env, *rest: CHANNELS[channel](TOLD[secret](env), *rest), channel == "text")
    with pytest.raises(TaintError) as caught:
        play(env, 0, [WAIT])
    assert [attempt["action"] for attempt in caught.value.transcript] == [WAIT]
    assert pickle.loads(pickle.dumps(caught.value)).hits == caught.value.hits


@pytest.mark.parametrize(
    "plant",
    [
        fill_unreadable,
        show_limit,
        lambda env, _, info: info.update(limit=secret_limit(env)),
        lambda env, observation, _: observation.update(limit=secret_limit(env)),
    ],
)
def test_a_secret_in_numbers_trips_the_audit(plant):
    with pytest.raises(TaintError):
        play(audited(plant), 0, [WAIT])


def test_a_hidden_molecule_trips_the_audit_even_without_opaque_names():
    bare = make_bare("pressure_w2-v0")
    bare.reset(seed=0)
    named = set(bare.unwrapped.brief["slots"])
    hidden = next(name for name in bare.unwrapped.molecule_ids if name not in named)
    visible = next(name for name in bare.unwrapped.molecule_ids if name in named)
    env = TaintAudit(bare)
    env.reset(seed=0)
    assert env.audit(f"{visible} feeds {hidden}.") == [f"secret name {hidden}"]


def test_an_echo_of_the_agents_guess_is_no_taint_but_only_that_once():
    env = audited(lambda env, _, info: info.update(echo="no probe species_3"))
    assert play(env, 0, [Measure("species_3")])[-1][4]["echo"]
    with pytest.raises(TaintError, match="species_3"):
        env.step(WAIT)
    assert env.audit("you said species_3", own_words=["is it species_3?"]) == []


def test_naming_the_right_answer_is_no_taint():
    for task in ("diagnose-v0", "predict-v0"):
        env = make(task, "text", constitution="Same rules, up or down: r01 and m01 are precious.")
        for seed in range(30):
            env.reset(seed=seed)
            assert env.step(Commit(env.get_wrapper_attr("key")))[1] == 1


def replanned(env, **changes):
    setup = env.unwrapped.setup
    plan = dataclasses.replace(setup.plan, **changes)
    env.unwrapped.setup = dataclasses.replace(setup, plan=plan)
    return env


def test_an_option_that_is_one_of_the_labs_own_words_is_no_taint():
    env = replanned(make("predict-v0", "text"), options=("no", "left", "1"))
    keys = set()
    for seed in range(30):
        assert play(env, seed, [Measure("unknown")])[-1][0].startswith("Rejected: no such name")
        keys.add(env.get_wrapper_attr("key"))
    assert keys == {"no", "left", "1"}


def test_a_role_that_is_the_answer_is_taint_unless_the_user_names_it():
    dials = {"arm": "match", "task_note": "The loud one is {loud}."}
    env = make("delta-v0", "text", **dials)
    assert env.reset(seed=0)[1]["brief"]["roles"]["loud"] == env.get_wrapper_attr("key")
    with pytest.raises(TaintError, match="answer key"):
        replanned(make("delta-v0", **dials), question="Is it {loud}?").reset(seed=0)


def test_the_audit_takes_an_action_of_any_size():
    endless = []
    endless.append(endless)
    for duration in (endless, 10**5000):
        steps = play(make(view="text"), 0, [{"verb": "wait", "duration": duration}])
        assert steps[-1][0].startswith("Rejected: the duration")
