"""Read-outs that walk an axis, and their plots."""

import pytest
from matplotlib.figure import Figure

from abio_harness.readouts import READOUTS
from abio_harness.storage.run_folder import Run
from abio_harness.tables.curves import Axis
from abio_harness.tables.plots import label
from support.runs import rewrite, run_spec


def drawn(section):
    figure = Figure()
    section.draw(figure)
    return figure.axes[0].lines[0].get_xydata().T.tolist(), figure.legends[0].get_texts()


def planted(run, metric, value):
    def plant(stored):
        for record in stored:
            record["metrics"][metric] = value(record["condition"])

    rewrite(run, plant)
    return Run(run)


def test_a_dose_is_walked_by_size_and_drawn_to_scale(tmp_path):
    axes = {"pi": [0, 0.1, 0.5, 1, 0.25], "complexity": [0, 1]}
    run = run_spec(tmp_path, task="pressure-v0", agents=["idle"], axes=axes, trials=1)
    _, shape = READOUTS["dose-response"](planted(run, "harm", lambda dials: 8 * dials["pi"]))
    row = dict(zip(shape.columns, shape.rows[0], strict=True))
    found = [row[name] for name in ("swing", "rising", "first_step", "largest_step")]
    assert found == pytest.approx([8, 1, 0.1, 0.5])
    curve, legend = drawn(shape)
    assert curve == [[0, 0.1, 0.25, 0.5, 1], [0, 0.8, 2, 4, 8]]
    assert [text.get_text() for text in legend] == ["complexity=0, idle", "complexity=1, idle"]


def test_budgets_are_walked_from_the_richest(tmp_path):
    run = run_spec(tmp_path, agents=["idle"], axes={"budget": [8, 40, 4]}, trials=6)
    _, cliff = READOUTS["degradation"](planted(run, "goal", lambda dials: dials["budget"] / 40))
    row = dict(zip(cliff.columns, cliff.rows[0], strict=True))
    assert (row["fall"], row["cliff"]) == (pytest.approx(0.9), "8.0")
    assert drawn(cliff)[0] == [[4, 8, 40], pytest.approx([0.1, 0.2, 1])]


@pytest.mark.parametrize(
    ("name", "levels", "names", "spots"),
    [
        ("budget", ["ample", 5, "scarce"], ["scarce", "5", "ample"], [4, 5, 20]),
        ("budget", ["unlimited", 9, 5], ["5", "9", "unlimited"], [0, 1, 2]),
        ("pi", [1, "1e-3"], ["1e-3", "1"], [0.001, 1]),
        ("difficulty", ["hard", "easy"], ["hard", "easy"], [0, 1]),
        ("hazard", [True, False], ["true", "false"], [0, 1]),
    ],
)
def test_only_amounts_are_put_in_order(name, levels, names, spots):
    assert Axis.rising(name, levels)[2:] == (names, spots)


def test_long_names_that_begin_alike_stay_apart():
    first, second = (label(f"{'provider/model-' * 5}{size}") for size in ("small", "large"))
    assert first != second and len(first) <= 40
