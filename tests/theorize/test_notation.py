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
    "1) m01 -> ; (k*\nm01)\n2) -> m02; k*m01\n3) k = 0.25",
    "(1) m01' = -m01/4\n(2) m02' = m01/4",
    "1.m01 -> ; m01/8; 2. m01 -> m02; m01/8\n3. # and\n4. -> m02; m01/8",
    "- m01 -> ; k*m01\n* -> m02; 2*k*m01\n  - k*m01  // k = 1/4\n\N{BULLET} k = 0.25",
    "// fit\\\\r\\\\n\\tm01 -> m02; k*m01 # one\\nk = 0.25",
    "# \\nu is the rate\nm01 -> m02; 0.25*m01",
    "m01 -> m02; 0.125*m01\nm01 -> m02; m01/8",
    "k = 0.25\nmodel *a()\nm01 -> m02; k*m01\nend\nmodel b()\nm01 -> ; 1\nend",
    "model w() m01 -> m02; 0.25*m01; end",
    "```\nm01 -> m02; k*m01\n```\n```\nk = 0.25\n```",
    "compartment c = 2, d\nm01 in c; species m02 in d\nm01 -> ; c*m01/4\n-> m02; d*m01/4",
    "compartment c = 5\nspecies m01 in c, m02 in c\nm01' = -m01/4\nm02' = m01/4",
    "M01 -> M02; 0.25*M01\nM01 = 2; M02 = 1",
    "M01: m01 -> m02; M02*m01\nM02 = 0.25",
    "m01 -> None; m01/4\nNone -> m02; None*0 + m01/4\nNone = 1",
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
        ("m01 = 0.3*m02 - m01", "line 1: .* write m01' = its rate of change"),
        ("m01 = nosuch", "line 1: nosuch has no value"),
        ("m01 := 2*m02", "line 1: m01 already names a molecule"),
        ("m01' = (1 + 2", r"line 1: expected '\)'"),
        ("m01' = 1e999", "line 1: '1e999' is too large"),
        ("x' = 1; x = 1/0", "line 1: x must start at a finite number"),
        ("m01' = __import__(1)", "no function __import__"),
        ("My theory is this:", "line 1: expected '=' or '->' after My"),
        ("m01' = " + "(" * 40 + "1" + ")" * 40, "may nest 30 deep"),
        ("function f(x) f(x) end\nm01' = f(1)", "expand past the limit"),
        ("k = 1\n2. m01 -> m02; k", "line 2: '2.' does not continue a list"),
        ("# my fit m01 -> m02; m01", "line 1: every equation is inside a comment"),
        ("k = 1  # fitted; m01 -> m02; k*m01", "line 1: every equation is inside a comment"),
        ("k = 1 /* a\nm01 -> m02; k", r"line 1: '/\*' starts a comment that never ends"),
        ("model a()\nm01 -> ; 1\nend\nmodel b()\nend", "line 4: there are several models"),
        ("m01 -> ; 1\nmodel b()\nm01 -> ; 2\nend", "line 1: this is outside the model of line 2"),
        ("m01 -> ; m01\nm01 -> ; m01", "line 2: this repeats the reaction of line 1"),
        ("```\nm01 -> ; 1\n```\n```\nm01 -> ; 2\n```", "line 5: .* the reaction of line 2"),
        ("m01 -> ; 1\n# Final:\nm01 -> ; 2", "line 3: this repeats the reaction of line 1"),
        ("function f(x) x end\nfunction f(x) 2*x end", "line 2: f is already defined on line 1"),
        ("function f(x, x) x end", "line 1: two arguments of f have one name"),
        ("function log(x, y) x end\nm01' = log(2)", "line 2: log takes 2 argument"),
        ("m01' = log(m01, 10)", "line 1: log takes its base or degree first"),
        ("compartment c = 4\nm01 -> ; c*m01", "line 2: say where m01 is"),
        ("compartment c = 0\nm01 in c", "line 1: the compartment c needs a fixed size"),
        ("compartment c = 1\nc' = 1", "line 1: the compartment c needs a fixed size"),
        ("m01 in a\nm01 in b", "line 2: m01 is already in a"),
        ("m01 -> M01; m01\nM01 = 1", "line 1: M01 may be m01 or another molecule"),
        ("m01' = 1\nM01' = 2", "line 2: m01 is already defined on line 1"),
        ("#" * 30_001, "over the limit of 30,000 characters"),
        ("".join(f"x{n}' = 1; x{n} = 1\n" for n in range(25)), "may posit 24 molecules"),
        ("m01' = " + "*".join(["m01"] * 4100), "over the limit of 4,000 operations"),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_is_named_with_its_line(theory, message):
    with pytest.raises(TheoryError, match=message):
        simulate(theory, REST)


@pytest.mark.parametrize(
    ("theory", "molecule", "at_turn_2"),
    [
        ("1. m01 -> m02; 0.25*m01\n2. m02 -> ; 0.5*m02", "m02", 0.845),
        ("# my fit\\nm01 -> m02; 0.25*m01", "m01", 1.213),
        ("compartment c = 4\nspecies m01 in c, m02 in c\nm01 -> m02; c*0.25*m01", "m01", 1.213),
        ("model a()\nm01 -> m02; 0.5*m01\nend\nmodel *b()\nm01 -> m02; m01/4\nend", "m01", 1.213),
        ("m01 + empty -> x; 0.5*m01*empty\nx -> empty; x\nempty = 1; x = 0", "m01", 1.008),
        ("m01 -> m02; 0.5*m01/(M01 + m01)\nM01 = 10", "m01", 1.839),
    ],
)
def test_what_an_earlier_reader_misread_means_what_its_writer_meant(theory, molecule, at_turn_2):
    assert simulate(theory, REST)[molecule][2] == pytest.approx(at_turn_2, abs=5e-4)


def test_seen_molecules_may_have_any_names():
    curves = simulate("atp -> null; atp\nATP' = 1", {"atp": 1.0, "ATP": 1.0, "null": 0.0})
    ends = [curves[name][-1] for name in ("atp", "ATP", "null")]
    np.testing.assert_allclose(ends, [0, 13, 1], atol=1e-4)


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
