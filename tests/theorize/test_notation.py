"""Theories as people and models write them, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from abio_env.theories import Protocol, TheoryError, simulate

TIMES = np.arange(13)
REST = {"m01": 2.0, "m02": 1.0}
# Each says that m01 turns into m02 at 0.25 a turn.
SPELLINGS = [
    "m01 -> m02; 0.25*m01",
    "r1: m01 => m02; k*m01; k = 2.5e-1",
    "  m01->m02;.25 * m01 ** 1 // a comment\r\n",
    "```antimony\nm01 --> m02; k1*m01  # a comment\n/* and\nanother */ k1 = 1/4\n```",
    "```m01 \N{RIGHTWARDS ARROW} m02; 0.25\N{MULTIPLICATION SIGN}M01```",
    "\N{ZERO WIDTH NO-BREAK SPACE}m01' = \N{MINUS SIGN}0.25*m01\nm02' = 0.25*m01",
    "dm01/dt = -v\nd(m02)/dt = v\nv := lambda*m01\nlambda = 0.25",
    "d/dt m01 = -m01/4\nd[m02]/dt = (m01\n  / 2) -\n  m01/8\n  - m01/8",
    "model w()\n species m01, m02;\n const k = 0.25, j = 1;\n"
    "J0: m01 -> m02; j*k*m01;\n m01 = 9\nend",
    "m01 -> nothing; m01/4\n0 -> m02; m01/4",
    "2 m01 -> 2*m02; pow(m01, 1)/8",
    "$source + m01 -> m02; source*m01; source = 0.25",
    "function decay(x, k)\n  k*x\nend\nm01 -> m02; decay(m01, 0.25)",
    "m01 -> m02; piecewise(exp(log(0.25))*sqrt(m01^2), m01 > 0, 0)",
    "m01 -> m02; -2^2*m01/-16",
    "dm01_dt = -[m01]/4\ndm02_dt = [m01]/4",
    "const species S = 0.25\nS + m01 -> m02; S*m01",
    "x' = 0; x = y; y' = 0; y = v; v := m02/4\nm01 -> m02; x*m01",
    ["a: m01 -> ; 0.25*m01", "-> m02; a"],
]


@pytest.mark.parametrize("theory", SPELLINGS)
def test_every_spelling_gives_the_closed_form(theory):
    curves = simulate(theory, REST)
    np.testing.assert_allclose(curves["m01"], 2 * np.exp(-TIMES / 4), rtol=1e-4)
    np.testing.assert_allclose(curves["m02"], 3 - 2 * np.exp(-TIMES / 4), rtol=1e-4)


@pytest.mark.parametrize(
    ("theory", "message"),
    [
        ("\nm01 -> m02; 0.25 m01", r"line 2: .*a product needs '\*'"),
        ("m01 -> m02; k(m01)\nk = 1", r"line 1: no function k .*a product needs '\*'"),
        ("m01 -> m02", "line 1: expected ';' and the reaction's flux"),
        ("k = 1\n\nm01 -> m02; j*m01", "line 3: j has no value"),
        ("m01 -> x; m01", "line 1: x is not a seen molecule, so say where it starts"),
        ("k = 1\nk = 2", "line 2: k is already defined on line 1"),
        ("a = b\nb = a", "is defined by itself"),
        ("v = 2*m01\nm01' = -v", "line 1: v depends on a molecule: write 'v := ...'"),
        ("m01' = 1\nm01 -> ; 1", "line 2: both a reaction and m01' change m01"),
        ("m01 = 0.3*m02 - m01", "line 1: .* write m01' = its slope"),
        ("m01 = nosuch", "line 1: nosuch has no value"),
        ("m01 := 2*m02", "line 1: m01 already names a molecule"),
        ("m01' = (1 + 2", r"line 1: expected '\)'"),
        ("m01' = 1e999", "line 1: '1e999' is too large"),
        ("x' = 1; x = 1/0", "line 1: x must start at a finite number"),
        ("m01' = __import__(1)", "no function __import__"),
        ("My theory is this:", "line 1: expected '=' or '->' after My"),
        ("m01' = " + "(" * 40 + "1" + ")" * 40, "may nest 30 deep"),
        ("function f(x) f(x) end\nm01' = f(1)", "expand past the limit"),
        ("#" * 30_001, "over the limit of 30,000 characters"),
        ("".join(f"x{n}' = 1; x{n} = 1\n" for n in range(25)), "may posit 24 molecules"),
        ("m01' = " + "*".join(["m01"] * 4100), "over the limit of 4,000 operations"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_is_named_with_its_line(theory, message):
    with pytest.raises(TheoryError, match=message):
        simulate(theory, REST)


def test_doses_holds_and_feeds_agree_with_scipy():
    theory = "a -> x; a^1.5/(1 + b); x -> ; 0.3*x; x = 0.5; b' = x - b; c' = b - c*a"
    protocol = Protocol({3: {"a": 4.0}}, hold={"b": 2.0}, feed={"a": 0.7}, turns=6, turn_length=0.5)
    curves = simulate(theory, {"a": 1.0, "b": 1.0, "c": 1.0}, protocol)

    def slopes(_, levels):
        a, c, x = levels
        return [0.7 - a**1.5 / 3, 2 - c * a, a**1.5 / 3 - 0.3 * x]

    before = solve_ivp(slopes, (0, 1.5), [1, 1, 0.5], rtol=1e-9).y[:, -1]
    after = solve_ivp(slopes, (0, 1.5), [4, *before[1:]], rtol=1e-9).y[:, -1]
    ours = np.array([curves[name] for name in "acx"])
    np.testing.assert_allclose(ours[:, [3, 6]].T, [before, after], rtol=1e-4)
    assert curves["b"].tolist() == [1, *[2] * 6]


def test_a_theory_that_explodes_or_a_bad_protocol_raises():
    with pytest.raises(ArithmeticError, match="cannot be integrated"):
        simulate("m01' = m01^2", REST)
    with pytest.raises(ValueError, match="names m03, which is no seen molecule"):
        simulate("", REST, Protocol(hold={"m03": 1}))
    with pytest.raises(ValueError, match="from 0 to 11"):
        simulate("", REST, Protocol({12: {"m01": 1}}))
