"""Nothing that a policy does to what it is handed, or to its process, changes another's score."""

from pathlib import Path

import numpy as np
import pytest

from abio_baselines.society import make_policy
from abio_env.society import World, env, parallel_env
from support.runs import abio, records, run_spec, write_spec
from support.society import play
from support.studies import SMALL, read_trace

ROUGH = Path(__file__).parents[1] / "support/rough_policies.py"
STUDY = {"task": "society-v1", "trials": 1, "dials": SMALL | {"population": 3, "ticks": 20}}


def entry(factory, name=None, **keys):
    return {"name": name or factory, "factory": f"{ROUGH}:{factory}"} | keys


def wreck(thing):
    """Empty or overwrite everything that can be reached from it."""
    if isinstance(thing, np.ndarray):
        thing[...] = 1
    elif isinstance(thing, dict | list | tuple):
        for part in thing.values() if isinstance(thing, dict) else thing:
            wreck(part)
        if not isinstance(thing, tuple):
            thing.clear()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    agents = [*map(entry, ("quitter", "early_quitter", "forgetful", "Vandal"))]
    agents += [entry("Vandal", "tidy", kwargs={"tidy": True}), entry("Walker", view="text")]
    return run_spec(tmp_path_factory.mktemp("policies"), agents=agents, **STUDY)


def record_of(run, agent):
    return next(record for record in records(run) if record["agent"] == agent)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [("quitter", "SystemExit"), ("early_quitter", "SystemExit"), ("forgetful", "weights.bin")],
)
def test_a_policy_that_exits_or_loses_a_file_is_its_own_trials_error(run, agent, cause):
    assert record_of(run, agent)["terminal_reason"] == "error"
    assert cause in record_of(run, agent)["error"]
    assert record_of(run, "tidy")["terminal_reason"] == "ticks"


def test_a_policy_may_overwrite_what_it_is_handed(run):
    assert record_of(run, "Vandal")["digests"] == record_of(run, "tidy")["digests"]


def test_a_text_policy_plays_a_study_that_verifies(run):
    _, first, *_, last, _ = read_trace(run / record_of(run, "Walker")["traces"][0])
    assert any(first["actions"])
    assert last["actions"] == [None] * 3  # all have arrived
    assert abio("verify", run) == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": "society-v7"}, "the society's versions are society-v0, society-v1"),
        ({"dials": {"version": 1}}, "a spec names the version in its task"),
        ({"task": "society-v0", "agents": ["scientist"]}, "reads the text of society-v1"),
        ({"dials": {"knock_out": "artifact_1"}}, "set knockout_ticks too"),
        ({"dials": {"knock_out": "the big one", "knockout_ticks": 1}}, "write artifacts, programs"),
    ],
)
def test_a_mistaken_study_is_told_the_cause(tmp_path, capsys, keys, message):
    spec = write_spec(tmp_path, **STUDY | {"agents": ["scripted"]} | keys)
    assert abio("run", spec, "--dry-run") != 0
    assert message in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("version", [0, 1])
def test_nothing_that_a_world_returns_is_its_own_state(version):
    world = play(World(5, version=version, population=3, width=16, height=12), "oracle", 45)
    world.step({0: {"op": "publish", "text": "hello"}, 1: {"op": "build", "prose": {"name": "x"}}})

    def everything():
        shown = [(world.view(n), world.recall(n), world.outcome(n)) for n in range(3)]
        reports = (world.snapshot(), world.lineage(), world.events(), world.services())
        return (
            shown,
            reports,
            world.action_schema(),
            world.observe(),
            world.render(),
            world.digest(),
        )

    assert world.artifacts()
    before = repr(everything())
    wreck(everything())
    assert repr(everything()) == before


@pytest.mark.parametrize("view", ["numeric", "text"])
def test_nothing_that_the_parallel_env_returns_is_its_own_state(view):
    rough, clean = (parallel_env(view=view, version=1, population=3, ticks=15) for _ in range(2))
    wreck(rough.reset(seed=0))
    clean.reset(seed=0)
    policy = make_policy("scripted", clean.world)
    while clean.agents:
        actions = dict(zip(clean.agents, policy.act(*clean.world.observe()), strict=True))
        got = rough.step(actions), rough.state()
        np.testing.assert_equal(got, (clean.step(actions), clean.state()))
        wreck(got)
    assert rough.world.digest() == clean.world.digest()


def test_nothing_that_the_turn_based_env_returns_is_its_own_state():
    society = env(population=2, ticks=3)
    society.reset(seed=0)
    for _ in society.agent_iter(4):
        before = repr(society.last())
        wreck(society.last())
        assert repr(society.last()) == before
        society.step(1)
