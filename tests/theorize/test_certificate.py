"""The ceiling, the curve fitters and the checks of `abio certify theorize`."""

import pytest

from abio_harness.certify import ladder
from abio_harness.certify.measurements import gather, new_case
from support.runs import abio


def certify(capsys, *arguments):
    assert abio("certify", *arguments, "--workers", 1, "--markdown") == 0
    head, _, *rows = (line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines())
    return [
        {name.strip(): cell.split()[0] for name, cell in zip(head, row, strict=True)}
        for row in rows
    ]


@pytest.mark.parametrize("task", ["theorize-v0", "theorize-v1"])
def test_a_certificate_runs_in_parts(task, capsys):
    (row,) = certify(
        capsys, task, "--level", 3, "--worlds", 2, "--part", "key", "--part", "ceiling"
    )
    assert list(row) == ["level", "key", "ceiling", "best blind", "repeated", "checks"]
    assert float(row["key"]) == 1 > float(row["ceiling"]) - 0.01 > 0.8
    assert abio("certify", task, "--part", "cieling") != 0
    assert "did you mean ceiling" in capsys.readouterr().err


@pytest.mark.slow
def test_the_data_suffice_at_every_level(capsys):
    rows = certify(capsys, "theorize-v1", "--worlds", 16, "--part", "ceiling")
    assert [row["level"] for row in rows] == ["1", "2", "3", "5", "8"]
    assert min(float(row["ceiling"]) for row in rows) >= 0.8


@pytest.mark.parametrize("agent", ["black-box", "superposition", "sindy"])
def test_a_curve_fitter_predicts_something_on_plain_worlds(agent):
    if agent == "sindy":
        pytest.importorskip("pysindy")
    rung = new_case(ladder.Rung, "theorize-v1", {"level": 1}, 2, 0)
    rung.limit([agent], [])
    gather([rung], 1)
    assert not rung.errors
    assert rung.of(agent, "prediction").mean() > 0.2


@pytest.mark.parametrize("task", ["theorize-v0", "theorize-v1"])
@pytest.mark.parametrize(
    "dials", [{}, {"budget": "ample"}, {"samples": 1}, {"reversibility": "irreversible"}], ids=str
)
def test_the_fixed_design_keeps_to_the_rules(task, dials):
    rung = new_case(ladder.Rung, task, {"level": 1, **dials}, 1, 0)
    rung.limit(["ceiling"], [])
    gather([rung], 1)
    assert rung.of("ceiling", "rejections") == 0
    assert rung.of("ceiling") > 0.3


def judged(task, level, **changes):
    """The checks that do not pass, on scores that are good but for the changes."""
    rung = new_case(ladder.Rung, task, {"level": level}, 40, 0)
    good = {"key": 1, "ceiling": 0.95, "reference": 0.5 if level < 8 else 0.3, "split-key": 0.6}
    good |= {"insider": 0.8 if level < 8 else 0.4, "mechanism": 0.7, "prediction": 1}
    scores = good | {name.replace("_", "-"): score for name, score in changes.items()}
    metrics = {name: scores[name] for name in ("mechanism", "prediction")}
    for arm in rung.arms():
        for index in range(40):
            result = {"score": scores.get(arm[0], 0.0), "terminal_reason": "committed"}
            rung.add(rung.trial(arm, index).record(env_id="", metrics=metrics, **result))
    return [each.name for each in ladder.judge([rung])[0] if each.verdict != "pass"]


@pytest.mark.parametrize(
    ("version", "level", "changes", "check"),
    [
        (0, 3, {"key": 0.99}, "key-scores-1"),
        (0, 3, {"biggest": 0.06}, "blind-loses"),
        (0, 3, {"ceiling": 0.84}, "data-suffice"),
        (0, 3, {"tinkerer": 0.45}, "beats-tinkerer"),
        (0, 3, {"linear": 0.35}, "beats-linear"),
        (0, 3, {"no_unseen": 0.8}, "unseen-matter"),
        (0, 8, {"reference": 0.36}, "headroom"),
        (0, 1, {"reference": 0.6}, "solvable"),
        (1, 3, {"ceiling": 0.79}, "data-suffice"),
        (1, 3, {"split_key": 0.76}, "copies-lose"),
        (1, 3, {"prediction": 0.9}, "copies-predict"),
        (1, 3, {"insider": 0.69}, "solvable"),
        (1, 3, {"mechanism": 0.59}, "mechanism-found"),
        (1, 3, {"insider_fixed": 0.8}, "design-matters"),
        (1, 3, {"black_box": 0.36}, "black-box-loses"),
        (1, 8, {"superposition": 0.36}, "superposition-loses"),
        (1, 8, {"insider": 0.46}, "headroom"),
    ],
)
def test_each_check_fails_on_evidence_that_should_fail_it(version, level, changes, check):
    assert judged(f"theorize-v{version}", level, **changes) == [check]


def test_each_effort_has_a_column_and_a_level_at_which_it_falls_through_a_half():
    rungs = [new_case(ladder.Rung, "theorize-v1", {"level": level}, 2, 0) for level in (3, 5)]
    for rung, scores in zip(rungs, ([0.6, 0.9], [0.2, 0.7]), strict=True):
        rung.limit(["insider"], [0.5, 50])
        for arm, score in zip(rung.arms(), scores, strict=True):
            for index in range(2):
                trial = rung.trial(arm, index)
                rung.add(trial.record(env_id="", score=score, terminal_reason="committed"))
    assert trial.agent.kwargs == {"effort": 50}
    assert ladder.table(rungs, ladder.judge(rungs))[0][1:3] == ["insider-0.5", "insider-50"]
    assert ladder.half_way(rungs) == {"insider-0.5": pytest.approx(3.5)}
