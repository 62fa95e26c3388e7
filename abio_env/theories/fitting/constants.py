"""`fit`: a theory's text and some experiments in, and its most probable constants out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from abio_env.arrays import Floats
from abio_env.theories.fitting.batch import Batch
from abio_env.theories.fitting.data import Experiments, Noise, read_series
from abio_env.theories.fitting.least_squares import Prior, solver
from abio_env.theories.fitting.multistart import Descent, Multistart
from abio_env.theories.fitting.text import parametrise, rewrite

MAX_CONSTANTS = 1000

_WITHIN = 10.0
_OPEN = 0.5  # a relative error past which a constant is open
_RANGE = 40.0  # of a constant's logarithm, on either side of its guess


@dataclass(frozen=True)
class Fit:
    """What `fit` found."""

    theory: str  # the same text, with the fitted numbers
    constants: dict[str, float]  # the posited molecules' starts among them
    errors: dict[str, float]  # relative standard errors
    open: list[str]  # the constants that the data leave open, with an error over 50%
    chi_square: float  # near `readings`, if the theory and the noise are right
    readings: int
    misfit: dict[str, float]  # by molecule, the root mean square residual, in units of the noise
    evidence: float  # a natural logarithm, to compare theories on the same data
    at_rest: bool  # whether the start was made a steady state


def fit(
    theory: str | Sequence[str],
    rest: Mapping[str, float],
    experiments: Experiments,
    noise: Noise = 0.05,
    *,
    floor: float = 0.02,
    within: float | Mapping[str, float] = _WITHIN,
    at_rest: bool | None = None,
) -> Fit:
    """Fit each named constant, and each posited molecule's start, from the value in the text.

    `rest` gives the seen molecules and where they start. Each experiment is a `Protocol` and its
    readings, which are shaped as `simulate`'s result, with NaN where nothing was read. A third
    item may give their times, in place of equal turns; a repeated time is a replicate. `noise` is
    relative: one number, or shaped as the readings, once or for each experiment. A reading of 0
    means less than `floor` times the resting level. `within` is the prior's standard deviation,
    as a factor, for all constants or by name. `at_rest` says whether the start is a steady state;
    unset, it is one unless the data say otherwise.

    Raises TheoryError if the theory cannot be read, ValueError for bad data, and ArithmeticError if
    it cannot be integrated anywhere near its constants.
    """
    text = theory if isinstance(theory, str) else "\n".join(theory)
    program, guesses, posited = parametrise(text, rest)
    series = read_series(experiments, noise, list(rest), posited)
    factors = [
        within.get(name, _WITHIN) if isinstance(within, Mapping) else within for name in guesses
    ]
    _check(rest, guesses, floor, factors)
    values = np.array(list(guesses.values()))
    means = np.log(np.abs(values + (values == 0)))
    prior = Prior(means, np.log(factors), means - _RANGE, means + _RANGE, np.sign(values))
    start = np.array([*rest.values(), *(guesses[name] for name in posited)], float)
    with np.errstate(all="ignore"):
        best = Multistart(program, prior, start, len(posited), series, floor).best(at_rest)
        return _result(text, list(guesses), [*rest, *posited], best)


def _check(
    rest: Mapping[str, float], guesses: Mapping[str, float], floor: float, factors: list[float]
) -> None:
    for name, value in (*rest.items(), *guesses.items()):
        if not math.isfinite(value):
            raise ValueError(f"{name} must start at a finite number, not {value}")
    if len(guesses) > MAX_CONSTANTS:
        raise ValueError(f"fit takes {MAX_CONSTANTS:,} constants at most")
    if not 0 < floor < math.inf:
        raise ValueError(f"floor must be a positive share of the resting level, not {floor}")
    if not all(1 < factor < math.inf for factor in factors):
        raise ValueError("within must be a factor greater than 1")


def _result(text: str, names: list[str], molecules: list[str], best: Descent) -> Fit:
    problem, at, resting, _ = best
    values = problem.prior.values(at.point)
    squares, robust, counts = sum(map(_squares, problem.data), np.zeros((3, 1)))
    # Where the fit is worse than the noise allows, the errors grow to match.
    inflation = max(1.0, robust.sum() / max(1, counts.sum() - len(names)))
    errors = np.sqrt(solver(at.hessian)(np.eye(len(names))).diagonal() * inflation)
    errors = errors * np.abs(problem.scales(values)) / np.maximum(np.abs(values), 1e-300)
    constants = dict(zip(names, values.tolist(), strict=True))
    return Fit(
        theory=rewrite(text, constants),
        constants=constants,
        errors=dict(zip(names, errors.tolist(), strict=True)),
        open=[name for name, error in zip(names, errors, strict=True) if error > _OPEN],
        chi_square=float(squares.sum()),
        readings=int(counts.sum()),
        misfit={
            name: math.sqrt(total / count)
            for name, total, count in zip(molecules, squares, counts, strict=False)
            if count
        },
        evidence=problem.evidence(at),
        at_rest=resting,
    )


def _squares(batch: Batch) -> Floats:
    """By molecule: the sum of squared residuals, that of the robust ones, and their number."""
    robust = batch.residuals**2
    plain = robust / np.maximum(1 - robust / batch.settings.tails, 1e-15)
    return np.asarray(np.sum([plain, robust, batch.weights > 0], axis=(1, 3)))
