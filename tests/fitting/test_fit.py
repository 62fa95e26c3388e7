"""`fit`, as a user calls it."""

import re

import numpy as np
import pytest
from scipy.optimize import least_squares

from abio_env.theories import Protocol, TheoryError, fit, simulate
from abio_env.theories.fitting import multistart
from abio_env.theories.fitting.text import rewrite

REST = {"a": 1.0, "b": 2.0}
ENZYME = "a -> b; k*a/(K + a)\nk = 0.9\nK = 1.7"
# At rest, with a posited molecule whose scale the reactions fix.
LOOP = """
-> a; s/(1 + x^n)
a -> x; k*a
x -> b; j*x
b -> ; v*b/(K + b)
s = 1; n = 2; k = 0.5; j = 0.5; v = 1.25; K = 3; x = 1
"""
BINDING = "a + b -> x; f*a*b\nx -> a + b; r*x\nx -> a; k*x\nf = 3e4; r = 5e4; k = 0.3; x = 1.2"
PROTOCOLS = [
    Protocol(doses={0: {"a": 4.0}, 6: {"b": 0.2}}),
    Protocol(doses={0: {"b": 8.0}}),
    Protocol(hold={"a": 0.2}),
    Protocol(feed={"a": 0.5}, turns=8, turn_length=0.5),
]


def observe(text, noise=0.0, seed=0, protocols=PROTOCOLS, rest=REST):
    random, experiments = np.random.default_rng(seed), []
    for protocol in protocols:
        curves, shape = simulate(text, rest, protocol), protocol.turns + 1
        readings = {name: curves[name] * random.lognormal(0, noise, shape) for name in rest}
        experiments.append((protocol, readings))
    return experiments


def constants(text):
    return {name: float(value) for name, value in re.findall(r"(\w+) = ([\d.e]+)", text)}


def off(text, factor):
    values = constants(text).items()
    return rewrite(text, {name: v * factor ** (-1) ** i for i, (name, v) in enumerate(values)})


@pytest.mark.parametrize(("text", "at_rest"), [(ENZYME, False), (LOOP, True)])
def test_it_recovers_constants_and_tells_whether_the_start_is_a_rest(text, at_rest):
    result = fit(off(text, 1.5), REST, observe(text))
    assert result.constants == pytest.approx(constants(text), rel=0.01)
    assert constants(result.theory) == pytest.approx(result.constants, rel=1e-7)
    assert (result.at_rest, result.open) == (at_rest, [])
    assert result.chi_square < 0.1
    assert result.readings == 2 * (3 * 12 + 8)


def test_a_start_that_is_only_near_rest_is_not_forced_there():
    text = LOOP.replace("s = 1;", "s = 1.03;")
    result = fit(LOOP, REST, observe(text))
    assert result.constants == pytest.approx(constants(text), rel=0.005)
    forced = fit(LOOP, REST, observe(text), at_rest=True)
    assert simulate(forced.theory, REST)["a"] == pytest.approx(1, abs=0.002)


def test_it_finds_the_minimum_and_the_errors_that_scipy_finds():
    experiments, names = observe(ENZYME, 0.05), list(constants(ENZYME))

    def residuals(logs):
        text = rewrite(ENZYME, dict(zip(names, np.exp(logs), strict=True)))
        pairs = [(simulate(text, REST, protocol), readings) for protocol, readings in experiments]
        return np.concatenate(
            [np.log(a[name] / b[name])[1:] / 0.05 for a, b in pairs for name in b]
        )

    theirs = least_squares(residuals, [0.1, 0.1], diff_step=1e-3)
    errors = np.sqrt(np.linalg.inv(theirs.jac.T @ theirs.jac).diagonal())
    ours = fit(off(ENZYME, 2), REST, experiments, floor=1e-6)
    assert ours.chi_square == pytest.approx(2 * theirs.cost, abs=0.3)
    assert np.all(np.abs(np.log(list(ours.constants.values())) - theirs.x) < 0.5 * errors)
    assert list(ours.errors.values()) == pytest.approx(errors, rel=0.1)


def test_the_errors_cover_the_truth_at_their_stated_rate():
    truth, clean, misses = constants(LOOP), observe(LOOP), []
    random = np.random.default_rng(1)
    for _ in range(150):
        noisy = [
            (protocol, {name: x * random.lognormal(0, 0.05, len(x)) for name, x in levels.items()})
            for protocol, levels in clean
        ]
        result = fit(off(LOOP, 1.3), REST, noisy)
        misses += [abs(np.log(result.constants[k] / truth[k])) / result.errors[k] for k in truth]
    assert np.mean(np.array(misses) < 1) == pytest.approx(0.68, abs=0.06)
    assert np.mean(np.array(misses) < 2) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize(("text", "factor"), [(ENZYME, 300), (ENZYME, 1 / 300), (LOOP, 8)])
def test_it_recovers_from_poor_starts(text, factor):
    result = fit(off(text, factor), REST, observe(text, 0.05))
    assert result.chi_square < 1.3 * result.readings


def test_a_stiff_theory_fits_and_its_fast_rates_are_left_open():
    result = fit(off(BINDING, 2), REST, observe(BINDING, 0.02), 0.02)
    assert result.chi_square < 1.3 * result.readings
    assert result.open == ["f", "r"]
    assert result.constants["f"] / result.constants["r"] == pytest.approx(0.6, rel=0.05)


def test_the_evidence_prefers_the_true_structure_to_a_smaller_and_to_a_larger_one():
    experiments = observe(ENZYME, 0.05)
    rivals = ["a -> b; k*a\nk = 1", "a -> b; k*a^n/(K + a)*(1 + g*b)^m\nk=1; K=1; n=1; g=.1; m=.1"]
    true, smaller, larger = (fit(text, REST, experiments) for text in (ENZYME, *rivals))
    assert smaller.evidence + 20 < larger.evidence < true.evidence
    assert smaller.misfit["a"] > 2 * true.misfit["a"]


def test_outliers_gaps_and_readings_under_the_floor_do_no_harm():
    experiments = observe(ENZYME, protocols=[*PROTOCOLS, Protocol(turns=30)] * 2)
    for _, readings in experiments:
        readings["a"] *= readings["a"] > 0.02
        readings["b"][1::2] = np.nan
    experiments[0][1]["a"][2] *= 50
    assert sum((readings["a"] == 0).sum() for _, readings in experiments) > 20
    result = fit(off(ENZYME, 2), REST, experiments)
    assert result.constants == pytest.approx(constants(ENZYME), rel=0.01)


def test_noise_may_be_shaped_as_the_readings():
    experiments = observe(ENZYME)
    for _, readings in experiments:
        readings["b"] *= 1.2
    noise = [{"a": np.full(len(readings["a"]), 0.01), "b": 5.0} for _, readings in experiments]
    assert fit(ENZYME, REST, experiments, noise).constants["K"] == pytest.approx(1.7, rel=0.002)


def test_signs_zeros_ties_and_empty_starts_are_kept():
    text = "a' = k*a + c\nb' = j*b + a\nj = 2*k\nk = -1/4\nc = {}"
    rest = {"a": 1.0, "b": 0.0}
    result = fit(text.format(0), rest, observe(text.format(0.4), rest=rest))
    assert result.constants == pytest.approx({"k": -0.25, "c": 0.4}, rel=0.002)
    assert "j = 2*k\n" in result.theory


def test_posited_molecules_may_be_read_too():
    experiments = [(each, simulate(LOOP, REST, each)) for each in PROTOCOLS]
    assert list(fit(off(LOOP, 1.5), REST, experiments).misfit) == ["a", "b", "x"]


def test_a_theory_with_nothing_to_fit_is_still_scored():
    result = fit("a -> b; 0.9*a/(1.7 + a)", REST, observe(ENZYME))
    assert (result.constants, round(result.chi_square, 2)) == ({}, 0)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k = 1  # k = 1\nkk = 1", "k = 7  # k = 1\nkk = 1"),
        ("const j=3, k=max(1, 2), i=4", "const j=3, k=7, i=4"),
        ("/* k = 2 */ k =\n 1 +\n 2\n - 3; j = k", "/* k = 2 */ k =\n 7; j = k"),
        ("- k = 1e-3\r\n- j = 2", "- k = 7\r\n- j = 2"),
        (r"a -> b; k*a # x\nk = 1\nj = 2", r"a -> b; k*a # x\nk = 7\nj = 2"),
        ("```\nspecies k in cell = 2```", "```\nspecies k in cell = 7```"),
    ],
)
def test_only_the_numbers_are_rewritten(before, after):
    assert rewrite(before, {"k": 7.0}) == after


ONES = {"a": np.ones(13)}


@pytest.mark.parametrize(
    ("experiments", "options", "message"),
    [
        ([], {}, "no readings"),
        ([(Protocol(), {"a": np.full(13, np.nan)})], {}, "no readings"),
        ([ONES], {}, "experiment 1: it must be a Protocol"),
        ([(Protocol(), ONES), (Protocol(), {"c": np.ones(13)})], {}, "experiment 2: .* name c"),
        ([(Protocol(), {"a": np.ones(12)})], {}, "13 numbers"),
        ([(Protocol(), {"a": ["high"] * 13})], {}, "must be numbers"),
        ([(Protocol(), {"a": np.full(13, np.inf)})], {}, "a at turn 1 is infinite"),
        ([(Protocol(hold={"c": 1}), ONES)], {}, "names c"),
        ([(Protocol(), ONES)], {"noise": 0}, "positive"),
        ([(Protocol(), ONES)], {"noise": {"b": 0.1}}, "a at turn 1 needs a noise"),
        ([(Protocol(), ONES)], {"noise": [ONES, ONES]}, "2 entries"),
        ([(Protocol(), ONES)], {"floor": 0}, "floor"),
        ([(Protocol(), ONES)], {"within": 1}, "within"),
        ([(Protocol(turns=200_000), {"a": np.ones(200_001)})], {}, "over the limit"),
    ],
)
def test_bad_data_are_named(experiments, options, message):
    with pytest.raises(ValueError, match=message):
        fit(ENZYME, REST, experiments, **options)


def test_bad_theories_are_named():
    with pytest.raises(TheoryError, match="line 1"):
        fit("a -> b; k*a", REST, observe(ENZYME))
    with pytest.raises(ArithmeticError, match="cannot be integrated"):
        fit("a' = k*ln(-a)\nk = 1", REST, observe(ENZYME))


def test_it_stops_when_the_work_is_spent(monkeypatch):
    monkeypatch.setattr(multistart, "WORK", 1.0)
    result = fit(off(LOOP, 8), REST, observe(LOOP))
    assert result.chi_square > 2 * result.readings
