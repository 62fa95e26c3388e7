"""Privileged agents for `theorize`: told the true structure, they fit its constants.

They run the reference's experiments, so they have the data that it has.
"""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from abio_baselines.context import AgentContext
from abio_baselines.inference.theorist.dynamics import respond
from abio_baselines.inference.theorist.notebook import Notebook
from abio_baselines.references.theorize import Theorist
from abio_env.arrays import Floats
from abio_env.expressions.formulas import Call, Tree, names_in
from abio_env.theories import Protocol
from abio_env.theories.notation import read_theory
from abio_env.theories.simulation import Simulator

_OFF_BY = 3.0  # a fit starts from constants that are up to this many times too large or too small
_SHAPES_OFF_BY = 1.5  # for exponents and thresholds, which vary less in nature too
_STARTS = 3  # at most, while the fit is plainly worse than the noise
_STEPS = 3  # in a turn, for the derivatives
_RESTLESS = 0.003  # of a resting level in a turn: the brief says that the world is at rest
_NUDGE = 1e-5
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "plus": lambda *terms: sum(terms),
    "times": lambda *factors: functools.reduce(np.multiply, factors),
    **{"minus": np.negative, "divide": np.divide, "power": np.power},
    **{"exp": np.exp, "max": np.maximum},
}


class Ceiling(Theorist):
    """With `unseen` off, the unseen molecules are constants in the structure that it is told."""

    def __init__(self, context: AgentContext, key: str, unseen: bool = True) -> None:
        super().__init__(context)
        self._key, self._unseen = key, unseen

    def answer(self) -> list[str]:
        frozen = [] if self._unseen else sorted(set(re.findall(r"species_\d+", self._key)))
        text = "\n".join([self._key, *(f"species ${name}" for name in frozen)])
        with np.errstate(all="ignore"):
            values = _Problem(text, self.notebook).solve(self.random)
        # An agent's answer may hold no structural id.
        fitted = re.sub(r"(\w+) = [\d.e-]+", lambda m: f"{m[1]} = {values.get(m[1], 1):.6g}", text)
        return fitted.replace("species_", "x").splitlines()


class _Problem:
    """Least squares in the logarithms of the constants and of the unseen resting levels."""

    def __init__(self, text: str, notebook: Notebook) -> None:
        self.notebook, self.theory = notebook, read_theory(text)
        rest = dict(zip(notebook.names, notebook.rest.tolist(), strict=True))
        self.states = Simulator(self.theory, rest).equations.molecules
        self.constants = [name for name in self.theory.values if name not in self.states]
        self.simulator = Simulator(self.theory, rest, self.constants)
        self.unknowns = [*self.constants, *self.states[len(rest) :]]
        self.protocols = [_protocol(notebook, doses) for doses in notebook.doses]
        self._last: tuple[bytes, Floats | None] = (b"", None)

    def solve(self, random: np.random.Generator) -> dict[str, float]:
        true = np.log([self.theory.values[name].tree for name in self.unknowns])
        off_by = np.log([_SHAPES_OFF_BY if name[0] in "naT" else _OFF_BY for name in self.unknowns])
        # A weak prior about the first guess keeps what the data leave open from running away.
        self.guess, self.spread = true + off_by * random.uniform(-1, 1, len(true)), off_by
        fits, start = [], self.guess
        for _ in range(_STARTS if not self.theory.boundary else 1):
            fits.append(least_squares(self.residuals, start, self.jacobian, ftol=1e-3, max_nfev=60))
            if 2 * fits[-1].cost < 1.25 * np.isfinite(self.notebook.errors).sum():
                break
            start = self.guess + off_by * random.uniform(-0.5, 0.5, len(true))
        best = min(fits, key=lambda fit: fit.cost).x
        return dict(zip(self.unknowns, np.exp(best).tolist(), strict=True))

    def _courses(self, logs: Floats) -> Floats | None:
        """By sample, step and state, with the level before the first step."""
        if self._last[0] != logs.tobytes():
            simulator, seen = self.simulator, len(self.notebook.names)
            simulator.constants[:], simulator.start[seen:] = np.split(
                np.exp(logs), [len(self.constants)]
            )
            courses = [simulator.run(protocol, 1e-4) for protocol in self.protocols]
            failed = any(course is None for course in courses)
            self._last = logs.tobytes(), None if failed else np.array(courses)
        return self._last[1]

    def _misfit(self, courses: Floats) -> tuple[Floats, Floats]:
        ends = courses[:, _STEPS::_STEPS, : len(self.notebook.names)]
        return self.notebook.misfit(ends / self.notebook.rest, slack=0.0)

    def residuals(self, logs: Floats) -> Floats:
        courses = self._courses(logs)
        if courses is None:
            return np.full(self.notebook.logs.size + len(self.states) + len(logs), 1e3)
        start = self.simulator.start
        drift = self._slopes(self._values(logs, start[None]))[0] / start / _RESTLESS
        return np.concatenate([self._misfit(courses)[0], drift, (logs - self.guess) / self.spread])

    def jacobian(self, logs: Floats) -> Floats:
        prior, courses = np.diag(1 / self.spread), self._courses(logs)
        if courses is None:
            return np.vstack(
                [np.zeros((self.notebook.logs.size + len(self.states), len(logs))), prior]
            )
        notebook, start, seen = self.notebook, self.simulator.start, len(self.notebook.names)
        before = courses[:, :-1].copy()
        dosed = before[:, ::_STEPS, :seen]
        dosed[:] = np.where(np.isnan(notebook.doses), dosed, notebook.doses * notebook.rest)
        halfway = np.maximum((before + courses[:, 1:]).reshape(-1, len(start)) / 2, 1e-4 * start)
        levels = np.vstack([halfway, start])  # the last moment is the rest itself
        values = self._values(logs, levels)
        in_states = np.stack([self._sensitivity(values, name) for name in self.states], axis=2)
        in_constants = np.stack(
            [self._sensitivity(values, name) for name in self.constants], axis=2
        )

        # From here on, levels are relative to rest.
        couplings = in_states[:-1] / start[:, None] * (start / halfway)[:, None, :]
        inverses = np.linalg.inv(np.eye(len(start)) - couplings / (2 * _STEPS))
        inverses = inverses.reshape(len(courses), -1, *inverses.shape[1:]).astype(np.float32)
        pushes = np.zeros((len(halfway), len(start), len(logs)))
        pushes[..., : len(self.constants)] = in_constants[:-1] / start[:, None]
        # A start that is higher is the same as a push throughout the first step.
        firsts = pushes[:: inverses.shape[1], seen:, len(self.constants) :]
        firsts[:] = _STEPS * np.eye(len(start) - seen)
        states, columns = np.nonzero(pushes.any(axis=0))
        drives = pushes[:, states, columns].reshape(len(courses), -1, len(columns))
        directions = np.eye(len(start), dtype=np.float32)[:, states].copy()
        slopes = self._misfit(courses)[1]
        parts = respond(
            inverses, notebook.guidance(), slopes, directions, drives.astype(np.float32, "C")
        )
        data = parts @ np.eye(len(logs), dtype=np.float32)[columns]
        drift = np.hstack(
            [in_constants[-1], (in_states[-1] - np.diag(self._slopes(values)[-1]))[:, seen:]]
        )
        return np.vstack([np.nan_to_num(data), drift / start[:, None] / _RESTLESS, prior])

    def _values(self, logs: Floats, levels: Floats) -> dict[str, Any]:
        constants = dict(zip(self.constants, np.exp(logs), strict=False))
        return constants | dict(zip(self.states, levels.T, strict=True))

    def _slopes(self, values: Mapping[str, Any], reading: str | None = None) -> Floats:
        """By moment and state, from every reaction, or from those whose flux reads a name."""
        slopes = np.zeros((len(values[self.states[0]]), len(self.states)))
        for flux, changes in self._reactions.get(reading, ()):
            slopes += np.multiply.outer(_evaluate(flux, values), changes)
        return slopes

    def _sensitivity(self, values: Mapping[str, Any], name: str) -> Floats:
        """The slopes' derivatives in the logarithm of a level or a constant."""
        nudged = {**values, name: values[name] * (1 + _NUDGE)}
        return (self._slopes(nudged, name) - self._slopes(values, name)) / _NUDGE

    @functools.cached_property
    def _reactions(self) -> dict[str | None, list[tuple[Tree, Floats]]]:
        """Each flux with what it does to the states: under every name that it reads, and None."""
        table: dict[str | None, list[tuple[Tree, Floats]]] = {}
        for reactants, products, flux in self.theory.reactions:
            changes = [products.get(name, 0) - reactants.get(name, 0) for name in self.states]
            for name in {None, *names_in(flux.tree)}:
                table.setdefault(name, []).append((flux.tree, np.array(changes, float)))
        return table


def _protocol(notebook: Notebook, doses: Floats) -> Protocol:
    by_step: dict[int, dict[str, float]] = {}
    for turn, which in np.argwhere(~np.isnan(doses)).tolist():
        by_step[turn * _STEPS] = {notebook.names[which]: doses[turn, which] * notebook.rest[which]}
    return Protocol(by_step, turns=len(doses) * _STEPS, turn_length=1 / _STEPS)


def _evaluate(tree: Tree, values: Mapping[str, Any]) -> Any:
    if isinstance(tree, Call):
        return _OPERATIONS[tree.name](*(_evaluate(operand, values) for operand in tree.operands))
    return values[tree] if isinstance(tree, str) else tree
