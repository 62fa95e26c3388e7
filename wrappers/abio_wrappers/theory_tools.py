"""`check` and `fit`: tools that take no turn, and use only what the agent has been shown."""

from typing import Any

import gymnasium

from abio_env.lab.actions.reading import json_list
from abio_env.lab.actions.verbs import Commit
from abio_env.lab.moves import REASONS, Verb
from abio_env.lab.text.brief import number
from abio_env.tasks.answers.kind import BadAnswerError, texts_in
from abio_env.theories import Fit, TheoryError

ACCEPTED = "The exam would accept this theory."


def constants_line(found: Fit) -> str:
    """The fitted numbers, as compact text shows them."""
    return "; ".join(f"{name}={value:.3g}" for name, value in found.constants.items())


class TheoryTools:
    """One episode's use of the two tools, on a Text env of `theorize`. It allows `fits` fits.

    `log` has the turn, the theory and the chi-square of each fit, which is None if it failed.
    """

    def __init__(self, env: gymnasium.Env[str, Any], fits: int) -> None:
        self._env, self._allowed = env, fits
        self.checks = 0
        self.log: list[dict[str, Any]] = []

    def check(self, theory: object) -> str:
        self.checks += 1
        return self._verdict(theory)

    def fit(self, theory: object, turn: int) -> str:
        """A theory that cannot be read, or a call before any reading, uses up no fit."""
        if len(self.log) >= self._allowed:
            return "No fits are left."
        data = self._env.get_wrapper_attr("experiments")()
        if not data.experiments:
            return "There is nothing to fit yet: run an experiment first."
        entry: dict[str, Any] = {"turn": turn, "chi_square": None}
        try:
            lines = texts_in(json_list(theory) or theory, "it is one string, or a list of lines")
            entry["theory"] = text = "\n".join(lines).encode(errors="replace").decode()
            found = data.fit(text)
        except (TheoryError, BadAnswerError) as error:
            return f"The theory cannot be read: {error}."
        except (ArithmeticError, ValueError) as error:
            reply = f"The fit failed: {error}."
        else:
            entry["chi_square"], reply = found.chi_square, self._report(found)
        self.log.append(entry)
        return f"Fits left: {self._allowed - len(self.log)}. {reply}"

    def _verdict(self, theory: object) -> str:
        move = self._env.get_wrapper_attr("lexicon").parse(Commit(theory))
        if move.verb == Verb.COMMIT:
            return ACCEPTED
        return f"It would be rejected: {move.cause or REASONS[move.slot]}."

    def _report(self, found: Fit) -> str:
        misfits = ", ".join(f"{name}={value:.3g}" for name, value in found.misfit.items())
        warnings = [
            *[f"The readings leave open: {', '.join(found.open)}"] * bool(found.open),
            *{self._verdict(found.theory)} - {ACCEPTED},
        ]
        if self._env.get_wrapper_attr("setup").plan.percent_readings:
            summary = f"Log evidence: {found.evidence:.0f}. Misfit: {misfits}"
            return "\n".join([summary, *warnings, constants_line(found)])
        lines = [
            f"Chi-square is {number(found.chi_square)} on {found.readings} readings; a right theory"
            " gives about one a reading.",
            f"Log evidence: {found.evidence:.1f}. On the same readings, higher is better.",
            f"Misfit, in units of the noise: {misfits}",
        ]
        return "\n".join([*lines, *warnings, "With the fitted numbers:", found.theory])
