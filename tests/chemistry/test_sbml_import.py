import re

import libsbml
import numpy as np
import pytest

from abio_env.chemistry.kernel import trajectory
from abio_env.chemistry.sbml.model import load, parse
from support.chemistry import error_by_peak
from support.sbml import (
    SHARED,
    biomodels,
    document,
    function,
    math,
    needs_shared,
    parameter,
    reaction,
    road_run,
    rule,
    species,
    two_species,
)

TIMES = np.linspace(0, 2, 9)
OLDER_LEVELS = [(2, 1), (2, 4), (3, 1)]


@needs_shared
@pytest.mark.parametrize(
    "level", [None, *(pytest.param(older, marks=pytest.mark.slow) for older in OLDER_LEVELS)]
)
@pytest.mark.parametrize("path", sorted(SHARED.glob("suite/*.xml")), ids=lambda path: path.stem)
def test_the_sbml_test_suite(path, level):
    case = str(path).partition("-sbml-")[0]
    lines = (SHARED / f"{case}-settings.txt").read_text().splitlines()
    settings = {
        key: value.replace(",", " ").split()
        for key, _, value in (line.partition(":") for line in lines)
    }
    expected = np.loadtxt(f"{case}-results.csv", delimiter=",", skiprows=1)
    text = path.read_text()
    if level:
        converted = libsbml.readSBMLFromString(text)
        if not converted.setLevelAndVersion(*level, False):
            pytest.skip("this level cannot express the case")
        text = libsbml.writeSBMLToString(converted)
    model, names = parse(text.encode()), settings["variables"]
    as_amounts, otherwise = (model.simulate(expected[:, 0], names, flag) for flag in (True, False))
    np.testing.assert_allclose(
        np.where(np.isin(names, settings["amount"]), as_amounts, otherwise),
        expected[:, 1:],
        rtol=float(settings["relative"][0]),
        atol=float(settings["absolute"][0]),
    )


@needs_shared
@pytest.mark.parametrize(("path", "end"), biomodels())
def test_published_models_agree_with_libroadrunner(path, end):
    model, times = load(path), np.linspace(0, end, 201)
    theirs = road_run(str(path), times, [f"[{name}]" for name in model.species], floor=1e-30)
    assert error_by_peak(model.simulate(times), theirs) < 1e-5
    # The tasks step at the kernel's usual tolerance.
    columns = [model.species.index(name) for name in model.states]
    assert error_by_peak(trajectory(model.network, times), theirs[:, columns]) < 1e-3


FORMULAS = [
    *(f"{name}(x)" for name in ("sin", "cos", "tan", "sec", "csc", "cot", "exp", "ln", "log10")),
    *(f"{name}(x)" for name in ("sinh", "cosh", "tanh", "sech", "csch", "coth", "sqrt")),
    *(f"arc{name}(x)" for name in ("sin", "cos", "tan", "cot", "sinh", "tanh", "sech", "csch")),
    *(f"arc{name}(1 / x)" for name in ("sec", "csc", "cosh", "coth")),
    *(f"{name}(3 - 7 * x)" for name in ("abs", "floor", "ceil")),
    *("factorial(ceil(7 * x))", "log(2, x)", "root(3, x)", "x^2.5", "x^7", "x^-2", "2^x", "x^0"),
    *("max(x, 0.4, 1 - x)", "min(x, 0.4)", "rem(-7 * x, 2)", "quotient(-7 * x, 2)", "-x"),
    *("plus()", "times()", "plus(x)", "pi * exponentiale * x", "avogadro * x", "time * x"),
    *(
        f"piecewise(x, {condition}, 2)"
        for condition in (
            *("x < 0.4", "x <= 0.4", "x > 0.4", "time >= 1", "time == 1", "time != 1"),
            *("0.2 < x < 0.6", "gt(0.6, x, 0.2)", "x > 0.2 && time < 1", "x < 0.2 || time > 1"),
            *("xor(x > 0.2, time > 1, true)", "!(x < 0.4)", "implies(x > 0.2, time > 1)"),
            *("and()", "or()", "xor()", "false"),
        )
    ),
    "piecewise(1, x < 0.3, 2, x < 0.6, 3)",
    "piecewise(ln(x - 0.5), x > 0.5, 0)",
]


def formula_model():
    names = [f"y{index}" for index in range(len(FORMULAS))]
    rules = [rule("assignment", name, text) for name, text in zip(names, FORMULAS, strict=True)]
    return names, document(
        Parameters=parameter("x", 0.11) + "".join(map(parameter, names)),
        Rules=rule("rate", "x", "0.41") + "".join(rules),
    )


def test_mathml_agrees_with_libroadrunner():
    names, text = formula_model()
    ours, theirs = parse(text.encode()).simulate(TIMES, names), road_run(text, TIMES, names)
    close = np.isclose(ours, theirs, rtol=1e-7).all(axis=0)
    assert [formula for formula, same in zip(FORMULAS, close, strict=True) if not same] == []


def start(name, formula):
    return f'<initialAssignment symbol="{name}">{math(formula)}</initialAssignment>'


LOCAL = '<listOfLocalParameters><localParameter id="{}" value="3"/></listOfLocalParameters>'
FEATURES = {
    "amounts": {"Species": species("A", amount=True) + species("B", 'initialAmount="3"')},
    "boundary": {"Species": species("A", boundary=True) + species("B")},
    "boundary with a rate rule": {
        "Species": species("A", amount=True, boundary=True) + species("B"),
        "Rules": rule("rate", "A", "-B"),
    },
    "boundary with an assignment rule": {
        "Species": species("A", "", boundary=True) + species("B"),
        "Rules": rule("assignment", "A", "sin(3 * time)"),
    },
    "a local parameter hides a global": {"Reactions": reaction("k * A", local=LOCAL.format("k"))},
    "a local parameter hides a species": {"Reactions": reaction("B * A", local=LOCAL.format("B"))},
    "nested functions": {
        "FunctionDefinitions": function("f", "lambda(k, A, k / A)")
        + function("g", "lambda(A, f(A, 2))"),
        "Reactions": reaction("g(A) * f(k, B)"),
    },
    "initial assignments out of order": {
        "InitialAssignments": start("A", "2 * x") + start("x", "cell") + start("cell", "k + time"),
    },
    "an initial assignment from a flux": {"InitialAssignments": start("B", "step")},
    "a compartment fixed by a rule": {"Rules": rule("assignment", "cell", "3 * k")},
    "a flux in a rule": {"Rules": rule("rate", "x", "step")},
    "a varying stoichiometry": {
        "Reactions": reaction("A", 'id="n" stoichiometry="1"'),
        "Rules": rule("rate", "n", "0.5"),
    },
    "an assigned stoichiometry": {
        "Reactions": reaction("A * n", 'id="n"'),
        "InitialAssignments": start("n", "3"),
    },
    "a conversion factor": {"attributes": 'conversionFactor="k"'},
    "a species' own conversion factor": {
        "attributes": 'conversionFactor="k"',
        "Species": species("A", extra='conversionFactor="x"') + species("B"),
    },
    "rateOf": {"Rules": rule("rate", "x", "rateOf(A) + rateOf(k)")},
    "a count of molecules in a tiny cell": {
        "Compartments": '<compartment id="cell" size="1e-15" constant="true"/>',
        "Species": species("A", 'initialAmount="6e23"') + species("B", 'initialAmount="1e23"'),
    },
    "negative levels": {"Reactions": reaction("3")},
    "a switch on a level": {"Reactions": reaction("piecewise(3, A > 0.5, A)")},
}


@pytest.mark.parametrize("changes", FEATURES.values(), ids=FEATURES)
def test_features_agree_with_libroadrunner(changes):
    text = two_species(**changes)
    model = parse(text.encode())
    for amounts, symbols in (True, ["A", "B", "x"]), (False, ["[A]", "[B]", "x"]):
        ours = model.simulate(TIMES, ["A", "B", "x"], amounts)
        assert ours == pytest.approx(road_run(text, TIMES, symbols), rel=1e-6, abs=1e-8)


def test_level_two_with_stoichiometry_math():
    text = document(
        level=(2, 4),
        Compartments='<compartment id="cell" size="2"/>',
        Species='<species id="B" compartment="cell" initialAmount="0"/>',
        Reactions=f"""<reaction id="step"><listOfProducts><speciesReference species="B">
            <stoichiometryMath>{math("2 * time")}</stoichiometryMath></speciesReference>
            </listOfProducts><kineticLaw>{math("k")}
            <listOfParameters><parameter id="k" value="3"/></listOfParameters>
            </kineticLaw></reaction>""",
    )
    assert parse(text.encode()).simulate(TIMES)[:, 0] == pytest.approx(1.5 * TIMES**2)


@pytest.mark.parametrize(
    "during",
    [
        "time > 700 && time < 700.002",
        "time - 700 >= 0 && time - 700 < 0.002",
        "0 < (1400.004 - 2 * time) / 4 <= 0.001",
        "490000 < time^2 < 700.002^2",
        "abs(ln(time / 700)) < 0.001 / 700",
    ],
)
def test_a_short_pulse_in_a_long_rest_is_not_missed(during):
    text = two_species(
        Species=species("A") + species("B", 'initialAmount="0"'),
        Reactions=reaction(f"piecewise(500, {during}, 0)"),
    )
    assert parse(text.encode()).simulate(np.array([5000.0]))[0] == pytest.approx([0.5, 0.5])


def integral(formula, end, tolerance=1e-9):
    text = document(Parameters=parameter("x", 1), Rules=rule("rate", "x", formula))
    return trajectory(parse(text.encode()).network, np.array([end]), tolerance)[0, 0] - 1


@pytest.mark.parametrize(
    ("pulses", "total"),
    [
        ("piecewise(1000, time - 24 * floor(time / 24) > 23.999, 0)", 41),
        ("piecewise(1000, 5 < rem(time, 24) < 5.001, 0)", 42),
        ("piecewise(1000, ceil(time / 24) - time / 24 < 0.001 / 24, 0)", 41),
        ("piecewise(500, sin(time) > cos(0.001), 0)", 159),
        ("piecewise(500, sin(time) + cos(time) > sqrt(2) * cos(0.001), 0)", 160),
        ("piecewise(50, time^2 - 1400 * time + 700^2 < 0.01^2, 0)", 1),
        ("exp(-((time - 700) / 0.001)^2) / 0.001", np.sqrt(np.pi)),
        ("500 * (tanh((time - 700) / 1e-4) - tanh((time - 700.001) / 1e-4))", 1),
        ("max(0, 1000 - 1e6 * abs(time - 700))", 1),
        ("1e6 * time * exp(-1000 * time)", 1),
        # A difference that stays at zero must not hold the solver up.
        ("1 + max(time, 0.5 * time) - time", 1000),
    ],
)
def test_no_pulse_in_time_is_stepped_over(pulses, total):
    assert integral(pulses, 1000.0) == pytest.approx(total, rel=1e-5)


def test_a_pulse_that_is_shorter_than_the_tolerance_times_the_clock():
    pulse = "piecewise(2e8 * (time - 700), 700 < time < 700.0001, 0)"
    assert integral(pulse, 1000.0, tolerance=1e-6) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("scale", [1e-12, 1e-18, 1e-24])
@pytest.mark.parametrize("other", [0, 1])
def test_a_tiny_level_that_starts_at_zero_is_as_accurate_as_any(scale, other):
    text = document(
        Parameters=parameter("x") + parameter("other", other),
        Rules=rule("rate", "x", f"{scale} - 5 * x") + rule("rate", "other", "0"),
    )
    model, exact = parse(text.encode()), (1 - np.exp(-5 * TIMES)) / 5
    assert model.simulate(TIMES, ["x"])[:, 0] / scale == pytest.approx(exact, rel=1e-6)
    if not other:
        assert trajectory(model.network, TIMES)[:, 0] / scale == pytest.approx(exact, rel=1e-5)


def test_a_rows_rate_multiplies_its_kinetic_law():
    model = parse(two_species().encode())
    model.network.reactions["rate"] = 4
    assert model.simulate(TIMES)[:, 0] == pytest.approx(np.exp(-2 * TIMES))


def test_rules_may_chain_deeper_than_python_recurses():
    links = range(3000, 0, -1)
    text = document(
        Parameters="".join(parameter(f"p{link}") for link in [0, *links]),
        Rules="".join(rule("assignment", f"p{link}", f"p{link - 1} + time") for link in links),
    )
    assert parse(text.encode()).simulate(TIMES, ["p3000"])[:, 0] == pytest.approx(3000 * TIMES)


def test_a_staircase_in_time():
    text = document(Parameters=parameter("x"), Rules=rule("rate", "x", "floor(time)"))
    times = np.arange(0, 101, 20.0)
    assert parse(text.encode()).simulate(times, ["x"])[:, 0] == pytest.approx(
        times * (times - 1) / 2
    )


def test_a_root_without_a_degree_and_an_odd_root_of_a_negative_number():
    rules = rule("assignment", "x", "sqrt(time)") + rule("assignment", "y", "root(3, -time)")
    rules = re.sub(r"(?s)<degree>\s*<cn[^>]*> 2 </cn>\s*</degree>", "", rules)
    assert rules.count("<degree>") == 1
    model = parse(document(Parameters=parameter("x") + parameter("y"), Rules=rules).encode())
    assert model.simulate(np.array([64.0]), ["x", "y"])[0] == pytest.approx([8, -4])


@needs_shared
@pytest.mark.parametrize("outputs", [1, 10, 100])
def test_the_result_does_not_depend_on_how_often_output_is_asked_for(outputs):
    """Its fast modes keep an explicit step just inside the stable range."""
    path = SHARED / "petab" / "Laske2019.xml"
    model, times = load(path), np.linspace(0, 10, outputs + 1)
    theirs = road_run(path.read_text(), times, [f"[{name}]" for name in model.species])
    np.testing.assert_allclose(model.simulate(times)[-1], theirs[-1], rtol=1e-5, atol=1e-9)
