"""`abio fit`, against time courses that have a closed form."""

import math
import re

import numpy as np
import pytest

from abio_env.theories import Protocol, fit
from abio_env.theories.notation import read_theory
from abio_env.theories.simulation import Simulator
from abio_harness.cli.fit import _curves
from abio_harness.config.time_courses import read_time_courses
from support.runs import abio

CHAIN = "A -> B; k1*A\nB -> ; k2*B\nk1 = 1\nk2 = 0.05\nB = 0\n"
TIMES = [0, 0.013, 0.4, 0.4, 1.7, math.pi, 9, 31]
TRUE = {"k1": 0.3, "k2": 0.1}


def chain(start, time):
    first, second = math.exp(-0.3 * time), math.exp(-0.1 * time)
    return start * first, start * 1.5 * (second - first)


def table(starts=(10, 2500), number="{:.5f}".format):
    rows = [["experiment", "time", "A", "B"]]
    for start in starts:
        rows += [[f"from {start}", *map(number, (t, *chain(start, t)))] for t in TIMES]
    rows[3][2] = rows[5][3] = ""
    return rows


def saved(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


@pytest.fixture
def run(tmp_path, capsys):
    def run(data, *options, theory=CHAIN, encoding="utf-8"):
        (tmp_path / "theory.txt").write_text(theory)
        (tmp_path / "data.csv").write_bytes(data.encode(encoding))
        code = abio("fit", tmp_path / "theory.txt", tmp_path / "data.csv", *options)
        shown, complaint = capsys.readouterr()
        if code:
            assert (code, shown) == (2, "")
            return complaint
        return {name: float(value) for name, value in re.findall(r"(?m)^(\w+) = (\S+)$", shown)}

    return run


def german(value):
    return f"{value:,.5f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        ("# a note\n" + saved(table()).replace("from ", "#"), "utf-8"),
        ("sep=;\r\nRun 4;;;\r\n;;;\r\n" + saved(table(number=german), ";", "\r\n"), "utf-8-sig"),
        (saved(table(), "\t").replace("time\tA\tB", "Time (min)\t[A]\tb (µM)"), "utf-16"),
        (saved(table(number='"{:,.5f}"'.format)).replace(",\n", ",#N/A\n"), "utf-8"),
        (saved([table()[0], *table()[:0:-1]]), "utf-8"),
        (re.sub(r"from \d+(?!\d|,0.00000)", "", saved(table())), "utf-8"),
    ],
    ids=["plain", "german", "units", "thousands", "unsorted", "merged"],
)
def test_the_true_constants_come_back_however_the_table_was_saved(run, data, encoding):
    assert run(data, encoding=encoding) == pytest.approx(TRUE | {"B": 0}, rel=0.005)


def test_a_guessed_start_is_fitted_unless_it_is_fixed_or_the_experiments_differ_in_it(run):
    theory, rows = CHAIN + "A = 7\n", table([10])
    assert run(saved(table()), theory=theory)["k1"] == pytest.approx(0.3, rel=0.005)
    rows[1][2] = "10.6"  # a noisy reading, which the others outweigh
    assert run(saved(rows), theory=theory)["A"] == pytest.approx(10, rel=0.01)
    del rows[1]
    found = run(saved(rows), "--fix", "A", "--fix", "k2", theory=theory)
    assert (found["A"], found["k2"]) == (7, 0.05)


def test_doses_holds_feeds_and_inputs_act_after_the_readings_of_their_time(run, tmp_path):
    decay = math.exp(-0.3 * 2)  # over 1.0, with I = 2
    rows = [
        ["time", "A", "I", "set A", "hold A", "release A", "feed A"],
        ["0", "5", "2", "", "", "", ""],
        ["1", f"{5 * decay}", "", "8", "", "", ""],
        ["2", f"{8 * decay}", "", "", "3", "", ""],
        ["2.5", "3", "", "", "", "1", ""],
        ["3.5", f"{3 * decay}", "0", "", "", "", "4"],
        ["4.25", f"{3 * decay + 3}", "", "", "", "", ""],
    ]
    theory, plot = "A' = -k*I*A\nk = 1\n", tmp_path / "fit.svg"
    assert run(saved(rows), "--plot", plot, theory=theory)["k"] == pytest.approx(0.3, rel=0.01)
    assert "<svg" in plot.read_text()

    true = read_theory(theory.replace("1", "0.3"))
    starts, experiments = read_time_courses(tmp_path / "data.csv", true, 0.05, [], None)
    times, levels = _curves(Simulator(true, starts), list(starts), experiments[""])
    drawn = np.interp([0.5, 1.5, 2.25, 4], times, levels[:, 0])
    assert drawn == pytest.approx([5 * decay**0.5, 8 * decay**0.5, 3, 3 * decay + 2], rel=1e-3)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("A,B\n1,2\n", "needs a row of headings"),
        ("time,A\n0,1\n1,<0.1\n", "line 3: '<0.1' under A is not a number"),
        ("time,A\n0,1\n0:30,0.5\n", "line 3: '0:30' under time"),
        ("time,A\n0,1\n1,0,5\n", "line 3 has 3 cells"),
        ("time;A\n0;2.500\n1;1.852\n", "'2.500' under A may be 2.5 or 2500"),
        ("time,A\n0,1\n,0.5\n", "line 3: '' under time must be a time"),
        ("time,A\n1,0.5\n", "A has no start"),
        ("time,A\n0,1\n1,0.7\n0,5\n1,3.7\n", "A is both 1 and 5 at time 0"),
        ("time,X\n0,1\n1,0.5\n", "no readings after time 0 of A, B"),
        ("time,A,set X\n0,1,1\n1,0.5,\n", "the theory has no X"),
        ("time,A,BB\n0,1,0\n1,0.5,0.4\n", "'BB' names nothing in the theory (did you mean B?)"),
        ("time,A,hld A\n0,1,1\n1,0.5,\n", "(did you mean hold?)"),
        ("run,time,A\n#1,0,1\n#1,1,0.5\nTotal,1,1.5\n", "line 4: 'Total' under run"),
        ("time,A (mM),set A (µM)\n0,1,\n1,0.5,9\n", "A is in mM and in uM"),
        ("time,A,time,A\n0,1,0,2\n", "two columns of times"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(run, data, cause):
    assert re.search(f"data.csv: .*{re.escape(cause)}", run(data))


def test_the_theory_is_saved_but_never_over_the_data(run, tmp_path):
    data = "time;A\n0;2.500\n1;1.852\n"
    assert "overwrite" in run(data, "--out", tmp_path / "data.csv")
    assert "theory.txt: line 1" in run(saved(table()), theory="A -> B; j*A")
    run(data, "--decimal", ".", "--out", tmp_path / "fitted.txt")
    assert re.search(r"k1 = 0\.30\d+\n", (tmp_path / "fitted.txt").read_text())


def test_a_theory_may_have_many_molecules_if_few_of_their_starts_are_fitted(run):
    many = CHAIN + "".join(f"x{index}' = -x{index}; x{index} = 0\n" for index in range(30))
    assert run(saved(table()), theory=many)["k1"] == pytest.approx(0.3, rel=0.005)
    assert "keep some with --fix" in run(saved(table()), theory=many.replace("= 0\n", "= 1\n"))


def test_times_that_fall_are_refused_in_python():
    with pytest.raises(ValueError, match="never fall"):
        fit(CHAIN, {"A": 1}, [(Protocol(turns=2), {"A": [1, 1, 1]}, [0, 2, 1])])
