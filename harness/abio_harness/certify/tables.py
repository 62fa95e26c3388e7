"""The validity table, for the terminal and as Markdown."""

from collections.abc import Sequence

from abio_baselines import BLIND
from abio_env.tasks.plan import Grading
from abio_harness.certify.checks import Check, summary
from abio_harness.certify.measurements import CLASSIFIER, RECIPE, SCIENTISTS, Evidence

_AGENTS = (*SCIENTISTS, *BLIND, CLASSIFIER, RECIPE)
COLUMNS = ("task", "difficulty", *_AGENTS, "chance", "variety", "checks")


def validity_row(case: Evidence, checks: Sequence[Check]) -> list[str]:
    means = [f"{case.of(agent).mean():.2f}" if case.played(agent) else "-" for agent in _AGENTS]
    guessable = case.setup.plan.grading == Grading.CHOICE
    chance = f"{case.of(CLASSIFIER, 'chance').mean():.2f}" if guessable else "-"
    repeated = "-" if case.repeats is None else f"{case.repeats.mean():.1%}"
    return [case.task.label, case.difficulty, *means, chance, repeated, summary(checks)]


def markdown(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---" if column in ("task", "difficulty", "checks") else "--:" for column in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, rule, *rows])
