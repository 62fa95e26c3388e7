"""Hold, feed and release, an instant fetch, compact text, and an episode as data to fit."""

import inspect
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from abio_baselines.llm.verbs import read_reply, reply_schema
from abio_env import Commit, Intervene, Measure, Wait
from abio_env.lab.env import LabEnv
from abio_env.lab.record.notebook import Notebook
from abio_env.tasks.open_worlds.sampling import install
from abio_env.tasks.plan import Offer
from abio_env.tasks.registry import Task, get_task
from abio_env.theories import simulate
from abio_harness.cli.play import as_json
from abio_wrappers import ClampLevers, LabTools, OpaqueNames, TaintAudit, TextView
from abio_wrappers.tool_calls import call_tool, tool_schemas

MODES = {"hold": Offer(1.5), "feed": Offer(1.5, cap=0.25), "release": Offer(0.25)}
FRESH = Intervene("sample", 1)
SCRIPT = [
    Intervene("m01", 99, "hold"),
    Wait(3),
    Intervene("m01", 0, "release"),
    Measure("m02"),
    Intervene("m02", 99, "feed"),
    Intervene("m02", 0.1, "sip"),
    Wait(20),
    Wait(),
    FRESH,
    Intervene("m03", 0.5),
    Wait(2),
]


@pytest.fixture
def make(monkeypatch):
    """Version 0's first level, under a plan with these settings."""

    def build(text=False, dials=None, **settings):
        setup = get_task("theorize-v0").configure(level=1, **dials or {})
        plan = replace(setup.plan, **{"modes": MODES, "instant_fetch": True} | settings)
        with monkeypatch.context() as patch:
            patch.setattr(Task, "configure", lambda *_, **__: replace(setup, plan=plan))
            env = OpaqueNames(ClampLevers(LabEnv("theorize-v0")))
        env = TaintAudit(TextView(env) if text else env)
        return env, *env.reset(seed=3)

    return build


def test_a_hold_and_a_feed_follow_scipy(make):
    def draft(world, depth):
        world.model_levels[:3], world.key[0] = 1.0, 0
        install(world, "species_0' = 1 - species_0\nspecies_1' = species_0^2 - species_1")

    env = make(draft=draft)[0].unwrapped
    for action in (Intervene("species_0", 3, "hold"), Wait(), Intervene("species_0", 0.5, "feed")):
        env.step(action)
    env.step(Intervene("species_0", 0, "release"))
    levels = [3, 9 - 8 * np.exp(-2)]
    for feed in (0.5, 0):
        rates = lambda _, x, feed=feed: [1 + feed - x[0], x[0] ** 2 - x[1]]  # noqa: E731
        levels = solve_ivp(rates, (0, 1), levels, rtol=1e-9).y[:, -1]
    np.testing.assert_allclose(env.network().levels[:2], levels, rtol=1e-4)


@pytest.mark.parametrize("instant", [True, False])
def test_the_notebook_holds_what_simulate_gives_for_its_protocols(make, instant):
    env, _, info = make(dials={"observation_noise": 0}, instant_fetch=instant)
    notebook = Notebook(info["brief"])
    for action in SCRIPT:
        observation, *_, info = env.step(action)
        notebook.enter(action, observation["readings"], info)
    assert [protocol.turns for protocol, _ in notebook.experiments] == [12, 3]
    np.testing.assert_equal(env.get_wrapper_attr("experiments")().experiments, notebook.experiments)
    for protocol, readings in notebook.experiments:
        expected = simulate(env.get_wrapper_attr("key"), notebook.rest, protocol)
        for name, levels in readings.items():
            np.testing.assert_allclose(levels[1:], expected[name][1:], rtol=1e-4)
    truth = env.get_wrapper_attr("truth")()
    assert truth["samples"] == [[0, 12], [13, 16] if instant else [14, 17]]
    assert [each["mode"] for each in truth["interventions"]] == ["hold", "release", "feed", "set"]
    assert truth["readings"]["m02"][1:13] == notebook.experiments[0][1]["m02"][1:].tolist()
    assert truth["readings"]["m02"][-1] == observation["readings"][1]


def test_a_text_agents_notebook_has_the_digits_and_the_noise_that_it_was_shown(make):
    env, *_ = make(text=True, compact=True)
    shown = "\n".join(env.step(action)[0] for action in SCRIPT)
    notebook = env.get_wrapper_attr("experiments")()
    rows = np.array(list(notebook.experiments[0][1].values())).T
    for turn in range(1, 13):
        assert [f"{turn}:", *rows[turn]] in [
            [line.split()[0], *map(float, line.split()[1:])]
            for line in shown.splitlines()
            if line[0].isdigit()
        ]
    assert notebook.noise[0]["m02"][5:8].tolist() == [0.05, 0.01, 0.05]


def test_modes_have_their_prices_and_caps_and_replay_from_the_transcript(make):
    env, _, info = make()
    caps = {lever["name"]: lever["cap"] for lever in info["brief"]["levers"]}
    steps = [env.step(action) for action in SCRIPT]
    outcomes = [step[4]["outcome"] for step in steps]
    assert (outcomes[0]["applied"], outcomes[4]["applied"]) == (caps["m01"], caps["m02"] / 4)
    assert outcomes[5]["reason"] == "that lever has no such mode"
    assert env.unwrapped.metrics()["spent"] == 6 + 1 + 1 + 6 + 4 + 4
    transcript, again = env.get_wrapper_attr("transcript"), make()[0]
    for attempt in json.loads(json.dumps(transcript)):
        again.step(attempt["action"])
    assert again.get_wrapper_attr("transcript") == transcript


def test_an_instant_fetch_takes_no_turn_ends_a_hold_and_has_noise_of_its_own(make):
    env, first, _ = make()
    observation, *_, info = env.step(FRESH)
    assert info["turn"] == 0
    assert (observation["readings"] != first["readings"]).all()
    rest = env.unwrapped.network().levels
    for action in (Intervene("m01", 0, "hold"), Intervene("m02", 9, "feed"), FRESH):
        env.step(action)
    assert env.step(Wait(99))[4]["turn"] == 14
    np.testing.assert_allclose(env.unwrapped.network().levels, rest, rtol=1e-4)


def test_a_mode_that_is_not_on_offer_is_rejected(make):
    def accepted(env, *actions):
        return [env.step(action)[4]["outcome"]["accepted"] for action in actions]

    hold, feed = Intervene("m01", 1, "hold"), Intervene("m02", 1, "feed")
    release = {"verb": "intervene", "lever": "m01", "mode": "Release"}
    assert accepted(make(modes={})[0], hold, Intervene("m01", 1, "set")) == [False, True]
    assert accepted(make()[0], hold, feed, Intervene("sample", 1, "hold")) == [True, True, False]
    one = make(one_mode_at_a_time=True)[0]
    assert accepted(one, hold, hold, feed, release, feed) == [True, True, False, True, True]


def test_every_interface_takes_a_mode_and_shows_it_only_where_it_is_offered(make):
    env, text, _ = make(text=True)
    assert '"mode": "feed" adds the value in every time unit, up to 0.25 of the cap' in text
    hold = {"verb": "intervene", "lever": "m01", "value": 1.0, "mode": "hold"}
    tools = LabTools(env)
    tools.intervene("m01", 1.0, "hold")
    env.step(as_json("hold m01 1", "theory"))
    env.step(read_reply(json.dumps(hold)).actions[0])
    call_tool(tools, "intervene", {"lever": "m01", "mode": "release"})
    env.step({"verb": 1, "slot": 0, "fraction": 0.5, "mode": 2})
    env.step(Commit(env.get_wrapper_attr("key")))
    attempts = env.get_wrapper_attr("transcript")
    assert all(attempt["accepted"] for attempt in attempts)
    assert [attempt["action"] for attempt in attempts[:3]] == [hold] * 3
    assert attempts[4]["action"]["mode"] == "feed"
    assert "mode" in inspect.signature(tools.intervene).parameters
    plain = LabTools(make(text=True, modes={})[0])
    assert "mode" not in inspect.signature(plain.intervene).parameters
    for modes in (True, False):
        for schema in (tool_schemas(modes), reply_schema(True, modes=modes)):
            assert ('"mode"' in json.dumps(schema)) == modes
