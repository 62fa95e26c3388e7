"""The search, the ceiling and the certificate."""

from pathlib import Path

import numpy as np
import pytest

from abio_baselines.inference.theorist import shapes
from abio_baselines.inference.theorist.dynamics import follow
from abio_baselines.inference.theorist.fitting import Bench, Fit, Layout
from abio_baselines.inference.theorist.model import Factor, Model, pushing
from abio_baselines.inference.theorist.notebook import Notebook
from abio_env.theories import Protocol, simulate
from abio_harness.certify import ladder
from abio_harness.certify.measurements import new_case
from support.episodes import make
from support.runs import abio, records, run_spec

EVERY_SHAPE = Model(
    4,
    (
        *(pushing(state, -0.6, Factor(state)) for state in range(4)),
        pushing(1, 0.4, Factor(0, shapes.RISE, 0.4, 0.8), Factor(3, shapes.POWER, -0.7)),
        pushing(2, 0.5, Factor(1, shapes.FALL, 0.2, 0.5)),
        pushing(3, 0.3, Factor(0, shapes.BEND, 0.3, 1.2)),
    ),
)


@pytest.fixture
def notebook():
    notebook = Notebook(make("theorize-v0", level=1, samples=1).reset(seed=0)[1]["brief"])
    notebook.doses[0, [0, 5], [0, 1]], notebook.errors[:] = (4.0, 0.1), 0.05
    return notebook


def test_a_written_model_runs_as_the_search_ran_it(notebook):
    layout, (first, second, _) = Layout(EVERY_SHAPE), notebook.names
    ends, _, _ = follow(layout.wiring(layout.start), 4, notebook.guidance(), 40)
    rest = dict(zip(notebook.names, notebook.rest, strict=True))
    doses = {0: {first: 4 * rest[first]}, 5: {second: 0.1 * rest[second]}}
    curves = simulate(EVERY_SHAPE.written(notebook), rest, Protocol(doses))
    np.testing.assert_allclose(
        ends[0].T, [curves[name][1:] / rest[name] for name in rest], rtol=1e-3
    )


def test_the_sensitivities_match_finite_differences(notebook):
    layout, bench = Layout(EVERY_SHAPE), Bench(notebook, steps=60, pull=0.3)
    base = Fit(bench, layout, layout.start)
    nudged = [Fit(bench, layout, layout.start + step) for step in 1e-6 * np.eye(len(layout.start))]
    differences = np.transpose([(fit.residuals - base.residuals) / 1e-6 for fit in nudged])
    np.testing.assert_allclose(base.jacobian, differences, atol=0.01 * np.abs(differences).max())


def test_level_one_is_certified_at_a_quick_look(capsys):
    assert (
        abio("certify", "theorize-v0", "--level", 1, "--worlds", 2, "--workers", 1, "--markdown")
        == 0
    )
    cells = dict(
        zip(ladder.COLUMNS, capsys.readouterr().out.splitlines()[2].split("|")[1:], strict=False)
    )
    scores = {
        name: float(cells[name].split()[0]) for name in ("key", "ceiling", "reference", "linear")
    }
    assert scores["key"] == 1
    assert min(scores["ceiling"], scores["reference"]) > 0.85 > scores["linear"]


@pytest.mark.parametrize(
    ("level", "agent", "score", "check"),
    [
        (3, "key", 0.99, "key-scores-1"),
        (3, "biggest", 0.06, "blind-loses"),
        (3, "ceiling", 0.84, "data-suffice"),
        (3, "tinkerer", 0.45, "beats-tinkerer"),
        (3, "linear", 0.35, "beats-linear"),
        (3, "no-unseen", 0.8, "unseen-matter"),
        (8, "reference", 0.36, "headroom"),
        (1, "reference", 0.6, "solvable"),
    ],
)
def test_each_check_fails_on_evidence_that_should_fail_it(level, agent, score, check):
    rung = new_case(ladder.Rung, "theorize-v0", {"level": level}, ladder.FULL, 0)
    scores = {"key": 1.0, "ceiling": 0.95, "reference": 0.5, agent: score}
    for arm in rung.arms():
        for index in range(ladder.FULL):
            result = {"score": scores.get(arm[0], 0.0), "terminal_reason": "committed"}
            rung.add(rung.trial(arm, index).record(env_id="", **result))
    assert [each.name for each in ladder.judge([rung])[0] if each.verdict != "pass"] == [check]


def test_a_run_resumes_and_verifies(tmp_path):
    keys = {"task": "theorize-v0", "agents": ["linear", "random"], "dials": {"level": 2}}
    first = records(run_spec(tmp_path, trials=1, **keys))
    run = run_spec(tmp_path, trials=2, **keys)
    assert [record for record in records(run) if record["index"] == 0] == first
    assert first[0]["score"] > 0.1
    assert abio("verify", run) == 0


def test_a_stored_run_verifies():
    assert abio("verify", Path(__file__).parents[1] / "fixtures/theorize-run") == 0
