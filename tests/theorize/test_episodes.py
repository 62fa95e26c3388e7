"""Samples, the exam, and what stays secret."""

import copy
import dataclasses
import io
import json
import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from abio_env import Commit, DialError, Intervene, Measure, Wait
from abio_env.lab.batch.episodes import Batch
from abio_env.theories import simulate
from support.episodes import assert_same, make, play, score_of
from support.manual import ROOT
from support.runs import abio
from support.sbml import SHARED, needs_shared

FRESH = Intervene("sample", 1)


both_versions = pytest.mark.parametrize("task", ["theorize-v0", "theorize-v1"])


def started(view="typed", seed=0, task="theorize-v0", **dials):
    env = make(task, view, **dials)
    return env, env.reset(seed=seed)[1]["brief"]


def test_a_fresh_sample_is_at_rest_and_samples_run_out():
    env, _ = started(samples=2)
    rest = env.unwrapped.network().levels
    env.step(Intervene("m01", 100))
    assert env.step(Wait(50))[4]["turn"] == 12
    observation, _, _, _, info = env.step(Measure("m01"))
    assert info["outcome"]["reason"] == "the sample is spent"
    assert not observation["readings"].any()
    assert env.step(Wait(1000))[4]["turn"] == 14
    assert env.step(FRESH)[4]["outcome"]["accepted"]
    np.testing.assert_allclose(env.unwrapped.network().levels, rest, rtol=1e-5)
    assert env.step(FRESH)[4]["outcome"]["reason"] == "no fresh sample is left"


def test_the_last_of_the_budget_leaves_the_last_sample_to_watch():
    env, _ = started("text", budget=8)
    steps = [env.step(action) for action in (FRESH, Intervene("m01", 0), Wait(5), Wait(6))]
    assert not any(step[2] for step in steps)
    assert re.findall(r"(?i)turn (\d+)", steps[-1][0]) == [str(turn) for turn in range(8, 14)]
    assert env.step(Commit(env.get_wrapper_attr("key")))[1] == 1


def test_a_long_wait_shows_what_single_ones_do():
    env, _ = started()
    singly = [step[0]["readings"] for step in play(env, 0, [Intervene("m02", 99), *[Wait()] * 4])]
    last, _, _, _, info = play(env, 0, [Intervene("m02", 99), Wait(4)])[-1]
    assert_same(np.array([*info["passed_readings"], last["readings"]]), np.array(singly[2:]))


def test_the_score_is_the_mean_skill_by_the_published_formula():
    env, brief = started(seed=2)
    rest = {each["name"]: each["level"] for each in brief["model"]["molecules"]}
    rough = re.sub(r"(k\d*[13579] = )", r"\g<1>1.1*", env.get_wrapper_attr("key"))
    score = env.step(Commit(rough))[1]
    times, skills = np.arange(1, 13), []
    for question in env.get_wrapper_attr("truth")()["exam"]:

        def error(name, levels, question=question):
            true, floor = np.array(question["true"][name][1:]), 0.02 * rest[name]
            return np.abs(np.log((levels + floor) / (true + floor))).mean()

        def null(log_rate, name, question=question):
            rate = np.exp(log_rate)
            end = rest[name] + question["feed"].get(name, 0) / rate
            return error(
                name, end + (question["set"].get(name, rest[name]) - end) * np.exp(-rate * times)
            )

        free = rest.keys() - question["hold"].keys()
        nulls = [
            min(
                minimize_scalar(null, bounds=(low, low + 2), args=(name,)).fun
                for low in range(-9, 4, 2)
            )
            for name in free
        ]
        errors = [error(name, np.array(question["predicted"][name][1:])) for name in free]
        skills.append(np.clip(np.log10(sum(nulls) / sum(errors)), 0, 1))
    assert len(skills) == 16
    assert 0.2 < score < 0.95
    assert score == pytest.approx(np.mean(skills), abs=0.005)


def test_the_key_scores_one_with_its_side_metrics_and_no_theory_nothing():
    env, _ = started(level=6)
    assert env.step(Commit(env.get_wrapper_attr("key").splitlines()))[1] == 1
    metrics = env.unwrapped.metrics()
    assert metrics["sign_recovery"] == metrics["skill_hold"] == metrics["skill_overdose"] == 1
    assert metrics["theory_size"] == metrics["true_size"]
    for nothing in (None, "", []):
        assert play(env, 0, [Commit(nothing)])[-1][1] == 0
    assert env.unwrapped.metrics()["sign_recovery"] == 0


def test_a_theory_that_cannot_be_read_is_rejected_by_line_and_may_be_sent_again():
    env, _ = started("text")
    text, _, done, _, _ = env.step(
        json.dumps({"verb": "commit", "answer": ["k = 1", "m01 -> ; j"]})
    )
    assert not done
    assert "line 2: j has no value" in text
    reasons = [
        env.step(Commit(f"m01' = {name}"))[4]["outcome"]["reason"]
        for name in ("species_5", "species_99")
    ]
    assert reasons[0].replace("_5", "_99") == reasons[1]


PIECES = [
    *(
        "m01",
        "m02",
        "x",
        "k",
        "1e30",
        "1e-300",
        "0",
        "2",
        "0.5",
        "exp(",
        "ln(",
        "max(",
        "f(",
        "tan(",
    ),
    *("->", ";", "'", "=", ":=", "+", "-", "*", "/", "^", "(", ")", ",", "\n", "#", "$", ":", "<"),
    *("function f(x)", "end", "species", "d/dt", "```", "/*", "x = 1\n", "\nm01' = ", "\nx' = "),
]
FORMULAS = st.recursive(
    st.sampled_from(["m01", "m02", "x", "1e9", "1e-9", "0", "-1", "0.5", "1e300"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds(
            "{}({})".format, st.sampled_from(["exp", "ln", "sqrt", "tan", "factorial"]), inner
        )
    ),
)
TEXTS = (
    st.text(max_size=60)
    | st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)
    | st.builds("m01' = {}\nm02 -> x; {}\nx = 1".format, FORMULAS, FORMULAS)
)


@pytest.fixture(scope="module", params=["theorize-v0", "theorize-v1"])
def small(request):
    return make(request.param, level=1, num_worlds=1)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(text=TEXTS)
def test_no_text_raises(small, text):
    _, score, done, _, info = play(small, 0, [Commit(text)])[-1]
    assert 0 <= score <= 1
    assert done or "the theory cannot be" in info["outcome"]["reason"]


def test_a_large_stiff_theory_gets_few_steps_and_is_rejected():
    env, _ = started(level=1)
    terms = " + ".join(f"x{n % 24}^1.{n}" for n in range(1, 700))
    lines = [f"x{n}' = {(-1) ** n}e5*(x{n ^ 1} - 2) + v; x{n} = 1" for n in range(24)]
    theory = [*lines, f"v := {terms}", "m01' = x1"]
    with pytest.raises(ArithmeticError, match=r"in 2,\d+ steps"):
        simulate(theory, {"m01": 1})
    assert "too fast to follow" in env.step(Commit(theory))[4]["outcome"]["reason"]


@both_versions
@pytest.mark.parametrize("view", ["typed", "text"])
def test_changing_only_a_secret_changes_neither_the_brief_nor_the_spaces(task, view):
    env, other = make(task, view), make(task, view)
    setup = other.unwrapped.setup

    def draft(world, *arguments):
        world.secret[0] ^= np.uint64(0xABCDEF)
        setup.plan.draft(world, *arguments)

    other.unwrapped._batch = Batch(
        dataclasses.replace(setup, plan=dataclasses.replace(setup.plan, draft=draft)), 1
    )
    sizes = set()
    for seed in range(6):
        assert_same(env.reset(seed=seed), other.reset(seed=seed))
        assert env.get_wrapper_attr("key") != other.get_wrapper_attr("key")
        sizes.add(len(env.unwrapped.network().levels) - len(other.unwrapped.network().levels))
    assert len(sizes) > 1  # the number of unseen molecules was among the secrets
    assert (env.observation_space, env.action_space) == (
        other.observation_space,
        other.action_space,
    )


@both_versions
def test_the_audit_knows_the_unseen_molecules_the_constants_and_the_exam(task):
    env, _ = started("text", task=task)
    audit, truth = env.get_wrapper_attr("audit"), env.get_wrapper_attr("truth")()
    assert "secret name species_5" in audit(truth["key"])
    assert any("secret number" in hit for hit in audit(truth["key"].replace("species_", "x")))
    for kind in {each["kind"] for each in truth["exam"]}:
        alike = [each for each in truth["exam"] if each["kind"] == kind]
        assert audit(json.dumps([each[way] for each in alike for way in ("set", "hold", "feed")]))
    assert (
        audit(" ".join(f"{value:g} {value!r}" for value in np.linspace(0.01, 9, 20_000).tolist()))
        == []
    )


@both_versions
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_and_a_reused_world_continue_identically(task, clone):
    env, _ = started("text", task=task, num_worlds=1, observation_noise=0)
    first = env.step(Intervene("m01", 0))
    twin = clone(env)
    assert_same(twin.step(Wait(3)), env.step(Wait(3)))
    assert twin.step(Commit(env.get_wrapper_attr("key")))[1] == 1
    assert_same(play(env, 0, [Intervene("m01", 0)])[-1], first)


@both_versions
def test_molecules_that_a_dial_hides_are_unseen_ones(task):
    env, brief = started(task=task, observability=0.6)
    assert len(brief["probes"]) == 3
    assert env.step(Commit(env.get_wrapper_attr("key")))[1] == 1


@both_versions
def test_a_published_model_poses_the_task(task):
    env, brief = started("text", task=task, sbml=ROOT / "examples/relay.xml")
    assert "formulas" not in brief["model"]
    assert env.step(Commit(env.get_wrapper_attr("key")))[1] == 1
    assert play(env, 0, [Commit("")])[-1][1] < 1e-4


@needs_shared
def test_a_published_oscillator_has_no_rest_to_start_from():
    with pytest.raises(DialError, match="does not come to a rest"):
        make("theorize-v0", sbml=SHARED / "biomodels/BIOMD0000000012.xml")


@pytest.mark.parametrize("way", ["lines", "file"])
def test_a_person_commits_a_theory_of_several_lines(way, tmp_path, monkeypatch, capsys):
    key = started(seed=5, level=1)[0].get_wrapper_attr("key")
    (tmp_path / "my theory.txt").write_text(key, encoding="utf-8-sig", newline="\r\n")
    typed = (
        f"commit\n\n{key}\n.\n"
        if way == "lines"
        else f"commit @nowhere\ncommit @{tmp_path}/my theory.txt\n"
    )
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert abio("play", "theorize-v0", "--seed", 5, "--dial", "level=1") == 0
    assert "Score 1.000" in capsys.readouterr().out


def test_remainders_are_priced_at_their_worst():
    terms = "+".join(f"rem(1e300*m01, 1.{n}e-300)" for n in range(1, 40))
    with pytest.raises(ArithmeticError, match=r"in \d{3} steps"):
        simulate(f"m01' = 1e306*({terms}) - sin(1e5*m01)", {"m01": 1.5})


@pytest.mark.parametrize("name", ["k" * 31 + "species_10", "\\u0073pecies_6"])
def test_a_rejection_that_respells_the_agents_words_is_no_taint(name):
    env, _ = started("text")
    assert "has no value" in env.step(f'{{"verb": "commit", "answer": "k = {name}"}}')[0]


@pytest.mark.parametrize(
    ("agent", "dials"),
    [
        ("random", {}),
        ("linear", {"budget": "ample"}),
        ("linear", {"samples": 1, "observability": 0}),
        ("linear", {"levers": "molecules"}),
        ("linear", {"reversibility": "irreversible"}),
    ],
)
def test_built_in_agents_experiment_within_the_rules_under_any_dials(agent, dials):
    env = make("theorize-v0", level=1, **dials)
    score_of(agent, env, 0)
    metrics = env.unwrapped.metrics()
    assert metrics["rejections"] == 0
    assert metrics["interventions"] > metrics["samples"] - 1
    assert "theory_size" in metrics
