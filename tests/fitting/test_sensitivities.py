"""The layer under `fit`: integration and derivatives, against SciPy and finite differences."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from abio_env.compiled import always_compiled
from abio_env.compiled.lanes import LANES, vectors
from abio_env.compiled.lanes.elementary import exp, log
from abio_env.theories import Intervention, Protocol, simulate
from abio_env.theories.fitting import runge_kutta as rk
from abio_env.theories.fitting.batch import Batch, Settings
from abio_env.theories.fitting.data import read_series
from abio_env.theories.fitting.text import parametrise

REST = {"a": 1.0, "b": 2.0}
SMOOTH = """
a -> x; k*a^n/(K^n + a^n)
x + b -> 2 a; j*x*b*exp(-a/L)
-> b; s/(1 + ln(1 + x))
k = 0.7; n = 2.4; K = 1.3; j = 0.2; L = 3; s = 0.3; x = 0.6
"""
STIFF = "a -> x; f*a*b\nx -> a; r*x\nx -> b; k*x\nb -> ; d*b\nf=2e4; r=3e4; k=0.4; d=0.2; x=1"
ROBERTSON = "a -> x; k*a\n2 x -> x + b; j*x^2\nx + b -> a + b; i*x*b\nk=0.04; j=3e7; i=1e4; x=1e-6"
PROTOCOLS = [
    Protocol(doses={0: {"a": 4.0}, 3: {"b": 0.0}}, turns=6),
    Protocol(hold={"b": 5.0}, turns=4, turn_length=0.5),
    Protocol(
        turns=6,
        interventions=[
            Intervention(1, "a", 0.8, "feed"),
            Intervention(2, "b", 0.3, "hold"),
            Intervention(4, "b", mode="release"),
        ],
    ),
]


class Case:
    def __init__(self, text, protocols=PROTOCOLS, **settings):
        self.program, values, posited = parametrise(text, REST)
        self.values, self.starts = np.array(list(values.values())), len(posited)
        readings = [(each, {name: np.ones(each.turns + 1) for name in REST}) for each in protocols]
        series = read_series(readings, 0.05, list(REST), posited)
        floors = 0.02 * np.array([*REST.values(), *(values[name] for name in posited)])
        self.batch = Batch(series, floors, Settings(1e-9, 10_000, tails=1e12)._replace(**settings))

    def run(self, values):
        start = np.array([*REST.values(), *values[len(values) - self.starts :]])
        assert self.batch.run(self.program, values, start) < np.inf
        return self.batch.residuals.ravel().copy()

    def check_derivatives(self, tolerance=1e-4):
        steps = 1e-4 * np.eye(len(self.values))
        pairs = [[self.run(self.values * np.exp(sign * s)) for sign in (1, -1)] for s in steps]
        differences = np.array([(up - down) / 2e-4 for up, down in pairs])
        self.run(self.values)
        jacobian = self.batch.jacobian(self.values, self.starts)
        assert np.abs(differences).max() > 0.1
        np.testing.assert_allclose(
            jacobian, differences, atol=tolerance * np.abs(differences).max()
        )


@always_compiled
def _exp_and_log(numbers, exps, logs):
    for row in range(len(numbers)):
        vectors(exps)[row] = exp(vectors(numbers)[row])
        vectors(logs)[row] = log(vectors(numbers)[row])


def test_exp_and_log_agree_with_numpy():
    numbers = np.geomspace(1e-200, 700, 500 * LANES).reshape(-1, LANES) * [1, -1, *[1] * 6]
    numbers[0, 2] = np.nan
    exps, logs = np.empty((2, *numbers.shape))
    _exp_and_log(numbers, exps, logs)
    np.testing.assert_allclose(exps, np.exp(numbers), rtol=1e-12)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(logs, np.log(numbers), rtol=1e-12)


@pytest.mark.parametrize("method", [rk.EXPLICIT, rk.IMPLICIT])
def test_each_tableau_meets_the_conditions_of_order_four(method):
    *rows, b, error = rk.TABLEAUX[method]
    a = np.array(rows) + method * rk.GAMMA * np.diag([0, 1, 1, 1, 1, 1])
    c = a.sum(axis=1)
    trees = np.array([c**0, c, c**2, a @ c, c**3, c * (a @ c), a @ c**2, a @ a @ c])
    np.testing.assert_allclose(trees @ b, 1 / np.array([1, 2, 3, 6, 4, 8, 12, 24]), rtol=1e-12)
    np.testing.assert_allclose(trees[:4] @ error, 0, atol=1e-12)


@pytest.mark.parametrize("text", [SMOOTH, STIFF])
def test_each_lane_follows_its_own_protocol_as_simulate_does(text):
    case = Case(text)
    case.run(case.values)
    for lane, protocol in enumerate(PROTOCOLS):
        expected = np.transpose(list(simulate(text, REST, protocol).values()))[1:]
        found = case.batch.levels[: protocol.turns, :, lane]
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_robertsons_stiff_problem_agrees_with_scipy_in_few_steps():
    def slopes(_, levels):
        a, b, x = levels
        return [1e4 * x * b - 0.04 * a, 3e7 * x * x, 0.04 * a - 3e7 * x * x - 1e4 * x * b]

    times = 100.0 * np.arange(1, 5)
    truth = solve_ivp(slopes, (0, 400), [1, 2, 1e-6], "Radau", times, rtol=1e-9, atol=1e-14).y
    case = Case(ROBERTSON, [Protocol(turns=4, turn_length=100)], tolerance=1e-6)
    case.run(case.values)
    np.testing.assert_allclose(case.batch.levels[..., 0], truth.T, rtol=1e-5)
    assert len(case.batch.nodes) < 100 * rk.STAGES


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (SMOOTH, {}),
        (SMOOTH, {"nudge": 0.4}),
        (SMOOTH, {"precision": np.float32}),
        (STIFF, {}),
        (ROBERTSON, {}),
    ],
)
def test_sensitivities_match_finite_differences(text, settings):
    Case(text, **settings).check_derivatives()


FUNCTIONS = "sin cos tan sinh cosh tanh asin acos atan arcsinh arctanh sqrt log10 factorial abs"


@pytest.mark.parametrize(
    "formula",
    [
        *(f"{name}(p*a/(1 + a))" for name in FUNCTIONS.split()),
        "arccosh(2 + p*a)",
        "min(p*a, 0.9) + max(p, b/4) - rem(3 + p, 2*p)",
        "(-p*a/4)^9 + floor(p)",
        "piecewise(ln(-p*a), a < 0, p*a)",
    ],
)
def test_every_function_has_its_derivative(formula):
    Case(f"a' = k*(1 - a)\nb' = {formula} + 2 - b\np = 0.8; k = 0.5").check_derivatives(2e-3)


def test_a_fast_reaction_that_is_at_rest_still_has_sound_sensitivities():
    text = "a' = k*(s - a)\nb' = j*(2*a - b)\nk = 5000; s = 1; j = 0.5"
    case = Case(text, [Protocol(turns=3)])
    case.run(case.values)
    in_s = case.batch.jacobian(case.values)[1].reshape(3, 2, LANES)[..., 0] * 0.05
    np.testing.assert_allclose(in_s.T, [[1, 1, 1], 1 - np.exp(-0.5 * np.arange(1, 4))], atol=2e-3)
