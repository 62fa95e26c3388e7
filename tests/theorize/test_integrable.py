"""A theory that a good solver follows is followed, and any other is told why not."""

import re

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import expm

from abio_env import Commit
from abio_env.theories import Protocol, TheoryError, simulate
from abio_env.theories.notation import read_theory
from abio_env.theories.screening import check_integrable

REST = {"m01": 2.0, "m02": 1.0}
RATES = [30, 60, 120, 250, 1e3, 1e5]


@pytest.fixture(scope="module", params=["v0", pytest.param("v1", marks=pytest.mark.slow)])
def env(request):
    return gym.make(f"abio/Theorize-Text-{request.param}", level=12, split="test")


def with_fast_copies(env, rate):
    """The true theory, with three molecules acting through fast copies of themselves."""
    brief = env.reset(seed=0)[1]["brief"]
    rest = {each["name"]: each["level"] for each in brief["model"]["molecules"]}
    copied = list(rest)[:3]
    lines = [f"f{name}' = {rate}*({name} - f{name}); f{name} = {rest[name]}" for name in copied]
    for line in env.get_wrapper_attr("key").splitlines():
        sides, separator, flux = line.partition(";")
        for name in set(copied) - set(sides.split()):
            flux = re.sub(rf"\b{name}\b", f"f{name}", flux)
        lines.append(sides + separator + flux)
    return "\n".join(lines), rest


@pytest.mark.parametrize("rate", RATES)
def test_fast_intermediates_are_graded_on_their_predictions(env, rate):
    theory, rest = with_fast_copies(env, rate)
    check_integrable(read_theory(theory), rest, 36, 1.0)
    score = env.step(Commit(theory))[1]
    assert env.unwrapped.metrics().get("prediction", score) > 0.95


@pytest.mark.parametrize("turns", [12, 36])
@pytest.mark.parametrize("rate", RATES)
def test_a_stiff_theory_at_the_limits_is_followed(rate, turns):
    """It has 40 molecules, of which 24 are posited, and nearly 4,000 operations."""
    names = [f"x{n}" for n in range(40)]
    matrix = np.random.default_rng(0).uniform(0, 0.02, (40, 40)).round(5) - np.eye(40)
    matrix[16:] *= rate
    lines = [
        f"{name}' = " + "+".join(f"{entry:.7g}*{x}" for entry, x in zip(row, names, strict=True))
        for name, row in zip(names, matrix, strict=True)
    ]
    lines += [f"{name} = 1" for name in names[16:]]
    curves = simulate(lines, dict.fromkeys(names[:16], 1.0), Protocol(turns=turns))
    right = [expm(matrix * turn)[0].sum() for turn in range(turns + 1)]
    np.testing.assert_allclose(curves["x0"], right, rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize(
    ("theory", "message"),
    [
        ("m02' = 1\nm01' = m01^2", "line 2: from rest, .* m01 grows without bound at time 0.5$"),
        ("m01' = m01*(m01 - 4)", "line 1: with m01 set to 8, .* without bound at time 0.173$"),
        ("m01' = 1\nm02' = 1/(m01 - 2)", "line 2: from rest, .* m02 has no finite value at time 0"),
        ("\nm02 -> ; ln(m01 - 1)", "line 2: with m01 set to 0.1, .* m02 has no finite value"),
        ("m01' = -1\nm02' = ln(m01)/9", "line 2: from rest, .* m02 has no finite value at time 2$"),
        ("m01' = 1e4*m02; m02' = -1e4*m01", "line 1: from rest, .* too fast to follow in 20,000"),
    ],
    ids=lambda value: value[:24],
)
def test_the_cause_of_a_failure_is_named(theory, message):
    with pytest.raises(TheoryError, match=message):
        check_integrable(read_theory(theory), REST, 12, 1.0)


@pytest.mark.parametrize("theory", ["", "m01' = m01", "m01' = -ln(m01)", "m01 -> m02; 1e9*m01^0.5"])
def test_a_theory_that_is_only_wrong_passes(theory):
    assert check_integrable(read_theory(theory), REST, 12, 1.0) is None
