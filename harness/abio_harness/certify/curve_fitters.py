"""Agents that fit curves to `theorize`, and look for no mechanism. They see what any agent sees."""

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Mapping

import numpy as np

from abio_env import Intervene
from abio_env.arrays import Floats
from abio_env.extras import require
from abio_env.theories import TheoryError, fit, simulate
from abio_harness.certify.fixed_design import FixedDesign

_MOST_WEIGHTS = 400
_WITHIN = 2.0  # the prior's spread, as a factor; for a weight that starts at 0, its logarithm
_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.4)  # of SINDy's sparse regression


class _Fitter(FixedDesign):
    def ranked(self, models: Iterable[tuple[list[str], Mapping[str, float]]]) -> list[str]:
        """Fit each set of equations from its constants, and put the most probable first."""
        data, fits = self.data, []
        for lines, guesses in models:
            text = [*lines, *(f"{name} = {value}" for name, value in guesses.items())]
            # A posited molecule, whose name starts with h, stays close to its resting start.
            within = {name: 1.001 if name[0] == "h" else _WITHIN for name in guesses}
            with contextlib.suppress(ArithmeticError, TheoryError):
                fits.append(
                    fit(text, data.rest, data.experiments, data.noise,
                        floor=data.floor, within=within, at_rest=False)
                )  # fmt: skip
        return [each.theory for each in sorted(fits, key=lambda each: -each.evidence)]


class BlackBox(_Fitter):
    """A recurrent network in continuous time: every molecule regulates every other's supply.

    It tries no posited molecule, two, and half as many as it sees.
    """

    def theories(self) -> list[str]:
        seen = len(self.data.rest)
        counts = sorted({0, 2, max(2, seen // 2)})
        return self.ranked(self._network(count) for count in counts if seen + count <= 30)

    def _network(self, posited: int) -> tuple[list[str], dict[str, float]]:
        scales = {**self.data.rest, **{f"h{index}": 1.0 for index in range(posited)}}
        # Each input is bounded and 0 at rest. Its square lets raising and lowering differ.
        lines = [f"s_{name} := 3*({name} - {x})/({name} + 2*{x})" for name, x in scales.items()]
        powers = ("", "^2/2")[: 1 + (2 * len(scales) ** 2 <= _MOST_WEIGHTS)]
        guesses = {name: 1.0 for name in scales if name not in self.data.rest}
        for target, scale in scales.items():
            terms = []
            for cause, power in itertools.product(scales, powers):
                if cause != target:
                    guesses[weight := f"w{len(guesses)}"] = 0.0
                    if not power and not {cause, target} <= self.data.rest.keys():
                        # At zero weights a posited molecule would have no gradient.
                        weight = f"({weight} + {self.random.normal(0, 0.3):.2f})"
                    terms.append(f"{weight}*s_{cause}{power}")
            drive = " + ".join(terms) or "0"
            # Regulation shares itself between supply and removal.
            guesses |= {
                f"r_{target}": 0.5 if target in self.data.rest else 0.25,
                f"a_{target}": 0.0,
            }
            lines += [
                f"d_{target} := {drive}",
                f"{target}' = r_{target}*exp((a_{target} - 0.5)*d_{target})"
                f"*({scale}*exp(d_{target}) - {target})",
            ]
        return lines, guesses


class Superposition(_Fitter):
    """Doses one molecule in each sample, and predicts by adding up those responses.

    A theory must be equations, and the equations whose responses add up are the linear ones. It
    tries adding levels and their logarithms, with and without a lagged copy of each molecule.
    """

    def doses(self, sample: int, names: list[str]) -> dict[int, Intervene]:
        return {
            turn: dose
            for turn, dose in super().doses(sample, names).items()
            if turn <= self.turns // 2
        }

    def theories(self) -> list[str]:
        options = itertools.product((True, False), repeat=2)
        return self.ranked(self._linear(logs, lagged) for logs, lagged in options)

    def _linear(self, logs: bool, lagged: bool) -> tuple[list[str], dict[str, float]]:
        rest, floor = self.data.rest, self.data.floor
        lines, guesses, inputs = [], {}, [f"z_{name}" for name in rest]
        for name, level in rest.items():
            shifted = f"(max({name}/{level}, 0) + {floor})"
            lines.append(
                f"z_{name} := " + (f"ln({shifted}/{1 + floor})" if logs else f"{name}/{level} - 1")
            )
            if lagged:
                lines.append(f"h_{name}' = 0.3*(z_{name} - h_{name})")
                guesses[f"h_{name}"] = 0.0
                inputs.append(f"h_{name}")
        for name, level in rest.items():
            guesses[f"r_{name}"], terms = 0.5, [f"-r_{name}*z_{name}"]
            for cause in inputs:
                if cause != f"z_{name}":
                    guesses[weight := f"w{len(guesses)}"] = 0.0
                    terms.append(f"0.3*{weight}*{cause}")
            scale = f"({name} + {floor * level:.6g})" if logs else level
            lines.append(f"{name}' = {scale}*({' + '.join(terms)})")
        return lines, guesses


class Sindy(FixedDesign):
    """PySINDy's sparse regression of each seen molecule's rate of change on polynomials.

    It tries levels and bounded levels as inputs, two degrees and five thresholds, and ranks the
    models by how well they simulate its own experiments.
    """

    def theories(self) -> list[str]:
        options = itertools.product((False, True), (1, 2), _THRESHOLDS)
        with warnings.catch_warnings(action="ignore"):  # a high threshold leaves no term
            models = dict.fromkeys(self._model(*each) for each in options)
        return sorted(models, key=self._error)

    def _model(self, bounded: bool, degree: int, threshold: float) -> str:
        sindy = require("pysindy", "sindy")
        before, after, held, fed = self._turns()
        middle, rates = (before + after) / 2, after - before - fed
        inputs = 3 * (middle - 1) / (middle + 2) if bounded else middle - 1
        rates /= middle + self.data.floor if bounded else 1.0  # with bounded inputs, of logarithms
        rest, length = self.data.rest, self.brief["clock"]["turn_length"]
        lines = [
            f"s_{name} := "
            + (f"3*({name} - {x})/({name} + 2*{x})" if bounded else f"{name}/{x} - 1")
            for name, x in rest.items()
        ]
        for column, (name, level) in enumerate(rest.items()):
            free = held[:, column] == 0
            library = sindy.PolynomialLibrary(degree, include_bias=False)  # rest is a fixed point
            model = sindy.SINDy(sindy.STLSQ(threshold), library)
            model.fit(
                inputs[free], t=1.0, x_dot=rates[free, column, None],
                feature_names=[f"s_{each}" for each in rest],
            )  # fmt: skip
            found = zip(model.coefficients()[0], model.get_feature_names(), strict=True)
            terms = [f"{weight:.4g}*{term.replace(' ', '*')}" for weight, term in found if weight]
            scale = f"({name} + {self.data.floor * level:.6g})" if bounded else level
            lines.append(f"{name}' = {scale}*({' + '.join(terms) or 0})/{length}")
        return "\n".join(lines)

    def _turns(self) -> list[Floats]:
        """Relative levels as each turn begins and ends, what was held in it, and what was fed."""
        rest, parts = np.array(list(self.data.rest.values())), []
        for protocol, readings in self.data.experiments:
            doses, held, feed = protocol.schedule(list(self.data.rest))
            levels = np.vstack([rest, np.transpose(list(readings.values()))[1:]])
            for turn in range(len(doses)):  # a held level is known exactly
                start = np.where(np.isnan(doses[turn]), levels[turn], doses[turn])
                levels[turn + 1] = np.where(held[turn], start, levels[turn + 1])
                fed = feed[turn] * protocol.turn_length
                parts.append((start / rest, levels[turn + 1] / rest, held[turn], fed / rest))
        return [np.array(part) for part in zip(*parts, strict=True)]

    def _error(self, theory: str) -> float:
        total = 0.0
        for protocol, readings in self.data.experiments:
            try:
                course = simulate(theory, self.data.rest, protocol)
            except (ArithmeticError, TheoryError):
                return np.inf
            for name, level in self.data.rest.items():
                floor = self.data.floor * level
                ratios = (np.maximum(course[name], 0) + floor) / (readings[name] + floor)
                total += np.nansum(np.abs(np.log(ratios)))
        return total
