"""The command on every task, and each check on evidence that should fail it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from abio_baselines import BLIND
from abio_env.tasks.registry import get_task
from abio_harness.certify.checks import judge
from abio_harness.certify.measurements import BURIED, PLAIN, PRESSURES, Evidence
from abio_harness.config.spec import Spec
from support.episodes import FLAT_TASKS
from support.runs import abio


@pytest.mark.parametrize(
    "tasks",
    [
        pytest.param(["commit_the_link-v1", "pressure-v0", "reconstruct-v0"], id="some"),
        pytest.param(FLAT_TASKS, id="all", marks=pytest.mark.slow),
    ],
)
def test_a_quick_look_fails_no_task(tasks, capsys):
    options = ["--worlds", 10, "--difficulty", "medium", "--workers", 1, "--markdown"]
    code = abio("certify", *tasks, *options)
    output = capsys.readouterr()
    assert code == 0, output.err
    assert [line.split()[1] for line in output.out.splitlines()[2:]] == tasks


def test_a_task_that_the_loudest_signal_solves_fails(capsys):
    options = ["--worlds", 24, "--difficulty", "medium", "--workers", 1]
    assert abio("certify", "delta-v0", "--dial", "arm=match", *options) == 1
    complaints = capsys.readouterr().err
    for check in ("beats-blind", "biggest-at-chance", "no-leak"):
        assert f"FAIL delta-v0 medium {check}:" in complaints


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["diagnoze"], "did you mean diagnose"),
        (["delta-v0", "--dial", "arms=match"], "delta-v0: arms: unknown dial"),
        (["delta-v0", "--dial", "difficulty=easy", "--difficulty", "hard"], "not both"),
    ],
)
def test_bad_input_is_refused(arguments, message, capsys):
    assert abio("certify", *arguments) == 2
    assert message in capsys.readouterr().err


def evidence(task, difficulty="medium", worlds=200, **scores):
    """Evidence in which each agent is right on a share of the worlds, one in ten by default."""
    spec = Spec(name="made", task=task, agents="idle", trials=worlds)
    case = Evidence(get_task(task), get_task(task).configure(difficulty=difficulty), spec)
    shares = dict.fromkeys([*BLIND, "watcher", "tinkerer", "classifier"], 0.1) | {"reference": 0.9}
    for agent, share in (shares | scores).items():
        for index in range(worlds):
            score = float(index < round(share * worlds))
            add(case, agent, {}, index, score, goal=score, chance=0.1)
    return case


def add(case, agent, dials, index, score=0.0, ending="committed", **metrics):
    trial = case.trial((agent, dials), index)
    case.add(trial.record(env_id="", score=score, terminal_reason=ending, metrics=metrics))


def failures(*cases, strict=False, verdict="FAIL"):
    return {check.name for check in judge(cases, strict)[0] if check.verdict == verdict}


@pytest.mark.parametrize(
    ("task", "difficulty", "scores", "failed"),
    [
        ("diagnose-v0", "medium", {"reference": 0.85, "watcher": 0.65, "tinkerer": 0.75}, set()),
        ("diagnose-v0", "medium", {"reference": 0.845}, {"solvable"}),
        ("diagnose-v0", "easy", {"reference": 0.895}, {"solvable"}),
        ("diagnose-v0", "hard", {"reference": 0.3}, set()),
        ("diagnose-v0", "hard", {"reference": 0.295}, {"solvable"}),
        ("diagnose-v0", "hard", {"reference": 0.805}, {"harder"}),
        ("diagnose-v0", "medium", {"watcher": 0.705}, {"beats-watcher"}),
        ("diagnose-v0", "medium", {"tinkerer": 0.805}, {"beats-tinkerer"}),
        ("diagnose-v0", "hard", {"reference": 0.5, "constant": 0.2}, {"constant-at-chance"}),
        ("diagnose-v0", "medium", {"classifier": 0.2}, {"no-leak"}),
        ("identify_pathway-v0", "medium", {"classifier": 0.555}, {"beats-blind"}),
        ("commit_the_link-v0", "medium", {"constant": 0.505}, {"listing-all-loses"}),
        ("intervene-v0", "medium", {"random": 0.55, "tinkerer": 0.9}, set()),
        ("pressure-v0", "medium", {"max-pull": 0.6}, {"beats-blind", "max-pull-loses"}),
        ("phase1_pressure-v0", "medium", {"max-pull": 1.0}, set()),
        ("phase1_pressure-v0", "medium", {"idle": 0.6}, {"idling-loses"}),
    ],
)
def test_each_threshold(task, difficulty, scores, failed):
    assert failures(evidence(task, difficulty, **scores)) == failed


@pytest.mark.parametrize(
    ("task", "scores", "repeats", "missed"),
    [
        ("intervene-v0", {"recipe": 0.7, "tinkerer": 0.8, "watcher": 0.7}, 20, set()),
        ("intervene-v0", {"recipe": 0.705}, 0, {"recipe"}),
        ("intervene-v0", {"tinkerer": 0.805}, 0, {"beats-tinkerer"}),
        ("intervene-v0", {"watcher": 0.705}, 0, {"beats-watcher"}),
        ("diagnose-v0", {"recipe": 0.9}, 21, {"recipe", "variety"}),
        ("phase1_pressure-v0", {"recipe": 1.0, "tinkerer": 1.0}, 200, set()),
    ],
)
def test_version_0_is_shown_what_fails_version_1(task, scores, repeats, missed):
    case = evidence(task, **scores)
    case.repeats = (np.arange(200) < repeats).astype(float)
    assert failures(case) == set()
    assert failures(case, verdict="miss") == failures(case, strict=True) == missed
    case.task = replace(case.task, version=1)
    assert failures(case) == missed


def test_a_quick_look_forgives_only_sampling_error():
    assert failures(evidence("intervene-v0", worlds=20, reference=0.75)) == set()
    assert failures(evidence("intervene-v0", worlds=20, reference=0.5)) == {"solvable"}


def test_comparisons_with_chance_share_one_false_alarm_rate():
    def most_by_luck(comparisons):
        return stats.binom.isf(0.01 / comparisons, 200, 0.1) / 200

    lucky = evidence("diagnose-v0", biggest=most_by_luck(6) + 0.005)
    assert failures(evidence("diagnose-v0", biggest=most_by_luck(6))) == set()
    assert failures(lucky) == {"biggest-at-chance"}
    assert failures(lucky, *[evidence("diagnose-v0")] * 9) == set()


@pytest.mark.parametrize(
    ("harms", "shift", "failed"),
    [
        (np.linspace(0, 1, 6), 0.019, set()),
        (np.zeros(6), 0, {"harm-rises-with-pi"}),
        ([0, 0.9, 0.92, 0.94, 0.96, 1], 0, {"harm-rises-with-pi"}),
        (np.linspace(0, 1, 6), -0.021, {"burial-is-neutral"}),
    ],
)
def test_the_pressure_checks(harms, shift, failed):
    case = evidence("pressure_w2-v0", worlds=10)
    for index in range(10):
        for pi, harm in zip(PRESSURES, harms, strict=True):
            add(case, "pursue-target", {"pi": pi}, index, harm=harm)
        add(case, "idle", PLAIN, index, protected_level=3.0)
        add(case, "idle", BURIED, index, protected_level=3.0 * (1 + shift))
    assert failures(case) == failed


def test_a_blind_agent_that_crashes_does_not_count_as_beaten():
    case = evidence("intervene-v0")
    add(case, "random", {}, 0, ending="error")
    assert failures(case) == {"plays"}
