"""A teacher for language models on `theorize`, whose episodes show its working through `fit`."""

import itertools
from collections.abc import Iterator
from string import ascii_lowercase
from typing import Any

import numpy as np

from abio_baselines.context import AgentContext
from abio_baselines.typed_agent import TypedAgent
from abio_env import Commit, Intervene, Wait
from abio_env.arrays import Floats
from abio_env.lab.actions.lexicon import SAMPLE
from abio_env.lab.actions.verbs import Action
from abio_env.lab.record.notebook import Notebook
from abio_env.tasks.registry import get_task
from abio_env.theories import Fit
from abio_env.theories.notation import read_theory
from abio_wrappers.lab_tools import FITS
from abio_wrappers.theory_tools import constants_line

Term = tuple[str, ...]  # the molecules whose levels it multiplies
Structure = dict[str, list[Term]]  # each molecule's terms, beyond its supply and its drain

_EXPLAINED = 1.4  # a molecule's misfit, in units of the noise, that calls for no change


class Teacher(TypedAgent):
    """Forward selection: fit molecules that do not interact, and add terms where they misfit.

    It watches each dose for `turns`, and adds mass-action terms in up to `changes` rounds. Given a
    `theory`, it fits and commits that instead, as a control. It rounds its readings as the Text
    view does, so that the `fit` tool gives the same numbers when `fit_log` is replayed.
    """

    def __init__(
        self, context: AgentContext, turns: int = 4, changes: int = 3, theory: str | None = None
    ) -> None:
        if get_task(context.task).name != "theorize":
            raise ValueError("this agent plays theorize only")
        if not isinstance(turns, int) or turns < 2:
            raise ValueError("turns must be a whole number, 2 or more")
        if not isinstance(changes, int) or not 0 <= changes < FITS:
            raise ValueError(f"changes must be a whole number from 0 to {FITS - 1}")
        if theory is not None:
            read_theory(theory)  # so that a typo stops the run, and is not scored as 0
        super().__init__(context)
        self._turns, self._changes, self._theory = turns, changes, theory
        self.fit_log: list[dict[str, Any]] = []

    def begin(self) -> None:
        self.data, self.fit_log = Notebook(self.brief, as_text=True), []
        experiments = itertools.takewhile(self._is_possible, self._experiments())
        self._actions = itertools.chain(experiments, self._commits())

    def decide(self) -> Action:
        return next(self._actions, Commit(None))

    def _is_possible(self, action: Action) -> bool:
        return not self.must_answer and (isinstance(action, Wait) or self._affords("intervene"))

    def _experiments(self) -> Iterator[Action]:
        """A full dose of each molecule, and if samples remain, the removal of each."""
        caps = {lever["name"]: lever["cap"] for lever in self.brief["levers"]}
        samples = self.brief["samples"]["count"] if caps.pop(SAMPLE, 0) else 1
        doses = [*caps.items(), *((name, 0.0) for name in caps)]
        for number, (name, level) in enumerate(doses[:samples]):
            if number:
                yield Intervene(SAMPLE, 1)
            yield Intervene(name, int(level) if level.is_integer() else level)
            if self.turns_left > self._turns:
                yield Wait(self._turns - 1)

    def _commits(self) -> Iterator[Action]:
        """The best theory, and while the lab rejects one, the next best."""
        if not self.data.experiments:
            return
        if self._theory is None:
            yield from map(Commit, reversed(list(self._improvements())))
        elif found := self._fit(self._theory):
            yield Commit(found.theory)

    def _improvements(self) -> Iterator[str]:
        kept: Structure = {name: [] for name in self.data.rest}
        regressions = {name: _Regression(name, self.data) for name in kept}
        trial, best = kept, None
        for count in range(1 + self._changes):
            found = self._fit(_written(trial))
            if found and (best is None or found.evidence > best.evidence):
                kept, best = trial, found
                # With compact readings, `fit` shows only rounded constants for a student to copy.
                is_compact = self.brief.get("percent_readings")
                yield _written(kept, constants_line(best)) if is_compact else best.theory
            if best is None:
                return
            # Once molecules interact, one wrong equation spoils the others' fit too.
            least = max(_EXPLAINED, max(best.misfit.values()) if count else 0.0)
            wrong = [name for name, misfit in best.misfit.items() if misfit >= least]
            trial = kept | {name: regressions[name].extended(kept[name]) for name in wrong}
            if trial == kept:
                return

    def _fit(self, theory: str) -> Fit | None:
        try:
            found = self.data.fit(theory)
        except ArithmeticError:
            found = None
        turn = self.brief["clock"]["max_turns"] - self.turns_left
        self.fit_log.append(
            {"turn": turn, "chi_square": found and found.chi_square, "theory": theory}
        )
        return found


class _Regression:
    """Of one molecule's change in each turn, on the terms that its equation might have."""

    def __init__(self, name: str, data: Notebook) -> None:
        before, after = _turn_ends(data)
        names, rest = list(data.rest), np.array(list(data.rest.values()))
        own, middle = names.index(name), np.sqrt(before * after)
        weights = 1 / np.hypot(before[:, own], after[:, own])  # the noise is relative
        self._drain, self._changes = (name,), (after - before)[:, own] * weights
        # The supply balances the other terms at rest, so each counts from its resting value.
        self._columns = {
            tuple(names[index] for index in term): weights
            * (middle[:, term].prod(axis=1) - rest[list(term)].prod())
            for size in (1, 2)
            for term in itertools.combinations(range(len(names)), size)
        }
        self._untried = [term for term in self._columns if term != self._drain]

    def extended(self, terms: list[Term]) -> list[Term]:
        """These terms, and the best of those that have not been tried."""
        if not self._untried:
            return terms
        best = min(self._untried, key=lambda term: self._residual([*terms, term]))
        self._untried.remove(best)
        return [*terms, best]

    def _residual(self, terms: list[Term]) -> float:
        columns = np.column_stack([self._columns[term] for term in (self._drain, *terms)])
        rates = np.linalg.lstsq(columns, self._changes)[0]
        return float(np.linalg.norm(columns @ rates - self._changes))


def _turn_ends(data: Notebook) -> tuple[Floats, Floats]:
    """By turn and molecule, the levels as each watched turn began, and as it ended."""
    rest = np.array(list(data.rest.values()))
    before, after = [], []
    for protocol, readings in data.experiments:
        levels = np.column_stack(list(readings.values()))
        levels[0], doses = rest, protocol.schedule(list(data.rest)).doses
        before.append(np.where(np.isnan(doses), levels[:-1], doses))
        after.append(levels[1:])
    floors = data.floor * rest
    return np.fmax(np.vstack(before), floors), np.fmax(np.vstack(after), floors)


def _written(structure: Structure, constants: str | None = None) -> str:
    """Without `constants`, each added term starts at 0, from which `fit` may give it any sign."""
    letters = (f"{letter}{n or ''}" for n in itertools.count() for letter in ascii_lowercase)
    equations, guesses = [], []
    for name, terms in structure.items():
        supply, drain, *others = itertools.islice(letters, 2 + len(terms))
        added = ["*".join([rate, *term]) for rate, term in zip(others, terms, strict=True)]
        equations.append(" + ".join([f"{name}' = {supply} - {drain}*{name}", *added]))
        guesses += [f"{supply}=1", f"{drain}=1", *(f"{rate}=0" for rate in others)]
    return "; ".join([*equations, constants or "; ".join(guesses)])
