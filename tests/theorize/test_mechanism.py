"""Version 1's score and diagnosis."""

import json
import os
import re
import subprocess
import sys
import time

import antimony
import numpy as np
import pytest
import roadrunner

from abio_baselines import BLIND
from abio_env import Commit
from abio_env.theories import Intervention, Protocol, simulate
from abio_harness.certify.ceiling import split_key
from support.episodes import make, score_of


def graded(edit=lambda key: key, level=3, seed=0):
    """The metrics and the truth after committing the key, edited."""
    env = make("theorize-v1", level=level)
    env.reset(seed=seed)
    _, score, done, _, info = env.step(Commit(edit(env.get_wrapper_attr("key"))))
    assert done, info
    return env.unwrapped.metrics() | {"score": score}, env.get_wrapper_attr("truth")()


def rests(truth):
    return {m["name"]: truth["levels"][m["name"]][0] for m in truth["molecules"] if not m["hidden"]}


@pytest.mark.parametrize(
    "level",
    [
        1,
        2,
        3,
        5,
        8,
        pytest.param(12, marks=pytest.mark.slow),
        pytest.param(25, marks=pytest.mark.slow),
    ],
)
def test_the_key_scores_one_and_misses_nothing(level):
    metrics, truth = graded(level=level)
    assert metrics["score"] == metrics["prediction"] == metrics["mechanism"] == 1
    diagnosis = truth["diagnosis"]
    assert {each["status"] for each in diagnosis["unseen"] + diagnosis["influences"]} == {"found"}
    assert len(diagnosis["unseen"]) == metrics["true_unseen"] == metrics["unseen_found"]
    assert "other" not in {each["kind"] for each in diagnosis["influences"]}


def with_inert(equation):
    """Adds a molecule `w` that follows m01, and on which nothing depends."""
    return lambda key: f"{key}\nw' = {equation}; w = 1"


def test_an_error_of_integration_is_no_effect():
    assert graded(with_inert("30*(m01 - w)"), level=8, seed=5)[0]["unseen_spurious"] == 0


def test_a_small_effect_counts():
    metrics, _ = graded(lambda key: with_inert("m01 - w")(key) + "\n-> m02; 0.003*w", level=1)
    assert metrics["mechanism"] == 0


@pytest.mark.slow
def test_a_right_but_stiff_theory_of_a_large_world_has_steps_enough():
    assert graded(with_inert("200*(m01 - w)"), level=16, seed=1)[0]["score"] > 0.99


@pytest.mark.parametrize("level", [2, 3, 5, 8])
def test_copies_of_the_unseen_molecules_predict_perfectly_and_lose(level):
    metrics, _ = graded(split_key, level)
    assert metrics["prediction"] == 1
    assert metrics["score"] < 0.75
    assert metrics["theory_unseen"] == 3 * metrics["true_unseen"]


@pytest.mark.parametrize("worlds", [2, pytest.param(16, marks=pytest.mark.slow)])
@pytest.mark.parametrize("level", [1, 3])
def test_blind_agents_score_next_to_nothing(level, worlds):
    env = make("theorize-v1", level=level)
    for agent in BLIND:
        assert np.mean([score_of(agent, env, seed) for seed in range(worlds)]) < 0.05


def effects_by_roadrunner(text, rest, hidden):
    def logs(blocked, dosed):
        antimony.clearPreviousLoads()
        antimony.loadAntimonyString(text + (f"\nconst {blocked}" if blocked else ""))
        runner = roadrunner.RoadRunner(antimony.getSBMLString())
        levels = []
        for name in dosed:
            runner.reset()
            runner[f"[{name}]"] = 4 * rest[name]
            levels.append(runner.simulate(0, 12, 13, [f"[{each}]" for each in rest])[1:])
        return np.log(np.array(levels) + 0.02 * np.array(list(rest.values())))

    return [logs(name, rest) - logs(None, rest) for name in hidden]


def test_mechanism_follows_the_published_formula_by_another_simulator():
    def slowed(key):
        """Each unseen molecule's supply and drain are halved."""
        return re.sub(r"(?m)^([^;]*species_\d+[^;]*); k", r"\1; 0.5*k", key)

    metrics, truth = graded(slowed, level=4)
    hidden = [each["name"] for each in truth["molecules"] if each["hidden"]]
    true, claimed = (
        effects_by_roadrunner(text, rests(truth), hidden)
        for text in (truth["key"], truth["theory"])
    )
    earned = [1 - np.abs(a - b).sum() / np.abs(a).sum() for a, b in zip(true, claimed, strict=True)]
    assert 0.1 < np.mean(earned) < 0.9
    assert metrics["mechanism"] == pytest.approx(np.mean(earned), abs=0.002)
    assert metrics["score"] == pytest.approx(
        metrics["prediction"] * (1 + np.mean(earned)) / 2, abs=0.002
    )
    assert min(np.abs(each).max() for each in true) > 0.249


def test_the_exam_goes_beyond_the_lab_and_can_be_run_again_from_the_truth():
    _, truth = graded()
    rest = rests(truth)
    assert len(truth["exam"]) == 16
    for each in truth["exam"]:
        turns = len(each["true"]["m01"]) - 1
        steps = [Intervention(**step) for step in each.get("interventions", ())]
        assert {
            "holds": len(each["hold"]) > 1,
            "pulses": len(steps) > 3,
            "overdose": any(level > 5.9 * rest[name] for name, level in each["set"].items()),
            "long": turns == 36,
        }[each["kind"]]
        protocol = Protocol({0: each["set"]}, each["hold"], each["feed"], turns, 1.0, steps)
        course = simulate(truth["key"], rest, protocol)
        for name, levels in each["true"].items():
            np.testing.assert_allclose(course[name], levels, rtol=2e-3)


def test_a_molecule_without_effect_is_not_counted_and_one_with_an_effect_is():
    assert graded(lambda key: f"{key}\nz' = m01 - z; z = 0", level=1)[0]["score"] == 1
    metrics, truth = graded(lambda key: f"{key}\nz' = m01 - z; z = 0\n-> m02; 0.05*z", level=1)
    assert metrics["mechanism"] == 0
    assert metrics["unseen_spurious"] == 1
    diagnosis = truth["diagnosis"]
    spurious = {(e["cause"], e["target"]) for e in diagnosis["influences"] if not e["sign"]}
    assert spurious == {("m01", "z (posited)"), ("z (posited)", "m02")}


def test_a_posited_molecule_may_have_any_scale_and_direction():
    def mirrored(key):
        """The theory's molecule is 10 - 3 times the real one."""
        lines, rate = [], []
        for line in key.splitlines():
            sides, _, rest = line.partition(";")
            flux, _, constants = rest.partition(";")
            if "species_4" in sides and rest:
                rate.append(("-3*" if sides.startswith("->") else "+3*") + flux)
                lines.append(constants)
            elif "species_4" not in sides:
                lines.append(line)
        return "\n".join([*lines, f"w' = {''.join(rate)}", "w = 7", "species_4 := (10 - w)/3"])

    metrics, truth = graded(mirrored, level=2)
    assert metrics["mechanism"] > 0.999
    assert {each["status"] for each in truth["diagnosis"]["influences"]} == {"found"}


def test_a_missing_molecule_is_missed_with_its_influences():
    metrics, truth = graded(lambda key: f"{key}\nspecies $species_4", level=2)
    (unseen,), influences = truth["diagnosis"]["unseen"], truth["diagnosis"]["influences"]
    assert (unseen["status"], metrics["mechanism"]) == ("missed", 0)
    assert metrics[f"missed_{unseen['kind']}"] == metrics[f"true_{unseen['kind']}"] == 1
    for each in influences:
        assert (each["status"] == "missed") == ("species_4" in (each["cause"], each["target"]))
    errors = truth["diagnosis"]["errors"]
    assert errors[truth["diagnosis"]["worst_predicted"]] == metrics["worst_error"] > 0.05


def test_a_molecule_that_acts_backwards_has_the_wrong_sign():
    def inverted(key):
        """Each law that reads the unseen molecule, on a seen one, reads its reciprocal."""
        lines = key.splitlines()
        own = ["species_4" in line.partition(";")[0] for line in lines]
        return "\n".join(
            line if mine else line.replace("species_4", "(1/species_4)")
            for line, mine in zip(lines, own, strict=True)
        )

    _, truth = graded(inverted, level=2, seed=1)
    assert truth["diagnosis"]["unseen"][0]["status"] == "wrong_sign"
    wrong = [each for each in truth["diagnosis"]["influences"] if each["status"] == "wrong_sign"]
    assert {each["cause"] for each in wrong} == {"species_4"}
    assert all(each["sign"] == -each["theory_sign"] for each in wrong)


def test_an_episode_without_a_theory_has_a_diagnosis_too():
    env = make("theorize-v1")
    env.reset(seed=0)
    diagnosis = env.get_wrapper_attr("truth")()["diagnosis"]
    assert {each["status"] for each in diagnosis["unseen"] + diagnosis["influences"]} == {"missed"}
    assert diagnosis["worst_predicted"] is None


@pytest.mark.parametrize("rate", [100, 1e5])
def test_fast_intermediates_cost_a_theory_only_their_count(rate):
    def relayed(key):
        """Wherever a law reads m01, it reads a fast copy."""
        rest = re.search(r"(?m)^m01 = (.*)", key)[1]
        return key.replace("m01/", "f/") + f"\nf' = {rate}*(m01 - f); f = {rest}"

    metrics, _ = graded(relayed, level=8)
    unseen = metrics["true_unseen"]
    assert metrics["prediction"] > 0.99
    assert metrics["mechanism"] == pytest.approx(2 * unseen / (2 * unseen + 1), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("level", [3, 12])
def test_grading_a_hopeless_theory_at_the_limits_stops_in_seconds(level):
    """It swings just slowly enough to pass the screen, in 24 posited molecules."""
    terms = " + ".join(f"x{n % 24}^1.{n}" for n in range(1, 700))
    lines = [f"x{n}' = {(-1) ** n * 30}*(x{n ^ 1} - 2) + v/1e6; x{n} = 1.5" for n in range(24)]
    env = make("theorize-v1", level=level)
    env.reset(seed=0)
    env.step(Commit(env.get_wrapper_attr("key")))
    env.reset(seed=1)
    start = time.process_time()
    done = env.step(Commit([*lines, f"v := {terms}", "m01' = v/1e3 - m01"]))[2]
    assert done
    assert time.process_time() - start < 5


@pytest.mark.slow
def test_worlds_and_scores_are_the_same_on_another_processor(tmp_path):
    script = """
import json, gymnasium, abio_env
for level, seed in [(level, seed) for level in (1, 3, 5, 8) for seed in range(5)]:
    env = gymnasium.make("abio/Theorize-v1", level=level)
    env.reset(seed=seed)
    key = env.get_wrapper_attr("key")
    print(json.dumps([key, env.step(abio_env.Commit(key.replace("; k1*", "; 1.2*k1*")))[1]]))
"""
    older = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "OPENBLAS_CORETYPE": "Nehalem",
    }
    ours, theirs = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | each).splitlines()
        for each in ({}, older)
    )
    for (key, score), (same, other) in zip(
        map(json.loads, ours), map(json.loads, theirs), strict=True
    ):
        assert key == same
        assert score == pytest.approx(other, abs=1e-8)
