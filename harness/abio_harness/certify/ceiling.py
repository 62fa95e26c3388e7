"""Privileged agents for `theorize`, which are made from a world's key."""

import contextlib
import math
import re
from typing import Any

from abio_baselines.context import AgentContext
from abio_env.theories import Fit, fit
from abio_harness.certify.fixed_design import FixedDesign

_OFF_BY = 3.0  # a fit starts from constants that are up to this many times too large or too small
_SHAPES_OFF_BY = 1.5  # for version 0's exponents and thresholds, which vary less in nature too
_STARTS = 8  # at most, while the fit is plainly worse than the noise
_UNSEEN = re.compile(r"species_\d+")
_CONSTANT = re.compile(r"(\w+) = ([\d.e+-]+)")


class Ceiling(FixedDesign):
    """Told the true structure, it fits the constants. With `unseen` off, those stay at rest."""

    def __init__(self, context: AgentContext, key: str, unseen: bool = True) -> None:
        super().__init__(context)
        self._unseen = unseen
        frozen = [] if unseen else sorted(set(_UNSEEN.findall(key)))
        self._structure = _renamed("\n".join([key, *(f"species ${name}" for name in frozen)]))

    def theories(self) -> list[str]:
        fits = []
        for _ in range(_STARTS if self._unseen else 1):
            with contextlib.suppress(ArithmeticError):
                fits.append(found := self._fit())
                if found.chi_square < found.readings + 3 * math.sqrt(2 * found.readings):
                    break
        return [each.theory for each in sorted(fits, key=lambda each: each.chi_square)]

    def _fit(self) -> Fit:
        data, within = self.data, dict[str, float]()

        def guess(constant: re.Match[str]) -> str:
            name = constant[1]
            within[name] = _SHAPES_OFF_BY if name[0] in "naT" else _OFF_BY
            factor = 1.0 if name in data.rest else within[name] ** self.random.uniform(-1, 1)
            return f"{name} = {float(constant[2]) * factor:.6g}"

        text = _CONSTANT.sub(guess, self._structure)
        options: dict[str, Any] = {"floor": data.floor, "within": within, "at_rest": True}
        return fit(text, data.rest, data.experiments, data.noise, **options)


def split_key(key: str, copies: int = 3) -> str:
    """The key with each unseen molecule as the mean of so many copies, which predicts as well."""
    unseen, lines = sorted(set(_UNSEEN.findall(key))), []
    for line in key.splitlines():
        head, _, rest = line.partition(";")
        flux, _, constants = rest.partition(";")
        own = _UNSEEN.findall(head)
        if not own:
            lines.append(line)
            continue
        for copy in range(copies):
            # A copy is removed in proportion to its own level, and regulated by the mean.
            mine = f"{own[0]}_{copy}"
            sides, removal = head.replace(own[0], mine), flux.replace(f"*{own[0]}", f"*{mine}", 1)
            lines.append(f"{sides}; {removal}")
        lines.append(constants)
    for name in unseen:
        lines.append(f"{name} := ({' + '.join(f'{name}_{n}' for n in range(copies))})/{copies}")
    return _renamed("\n".join(lines))


def _renamed(text: str) -> str:
    """An agent's answer may hold no structural id."""
    return text.replace("species_", "x")
