"""The certificate of a task with levels: that its headroom is there, and grows."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from abio_baselines import BLIND
from abio_env.tasks.answers.theory import TheoryAnswer
from abio_env.tasks.registry import Task
from abio_harness.certify import variety
from abio_harness.certify.checks import Check, at_least, at_most, plays, summary
from abio_harness.certify.measurements import Arm, Evidence
from abio_harness.certify.privileged import CEILING, EMPTY, KEY, NO_UNSEEN
from abio_harness.common.stats import estimate

LEVELS = (1, 2, 3, 4, 6, 8)
FULL = 40  # worlds at each level in a certificate
QUICK = 4  # unless more are asked for, since the reference takes ten seconds a world

_CONTROLLED = 3  # the level at which the controls play, and from which unseen molecules must matter
_MARGINS = {"linear": 0.2, "tinkerer": 0.1, "watcher": 0.2}
_BLIND_CEILING, _CEILING_FLOOR, _UNSEEN_MARGIN = 0.05, 0.85, 0.2
_FIRST_FLOOR, _TOP, _TOP_CEILING = 0.65, 8, 0.35
_MOST_REPEATED = 0.01
_AGENTS = (KEY, CEILING, NO_UNSEEN, "reference", "tinkerer", "watcher", "linear")
COLUMNS = ("level", *_AGENTS, "best blind", "repeated", "checks")


def has_ladder(task: Task) -> bool:
    return isinstance(task.configure().plan.answer, TheoryAnswer)


@dataclass
class Rung(Evidence):
    """How the agents did at one level."""

    @property
    def level(self) -> int:
        return int(vars(self.setup.dials)["level"])

    @property
    def place(self) -> str:
        return f"{self.task.label} level {self.level}"

    def arms(self) -> Iterator[Arm]:
        agents = [KEY, EMPTY, *BLIND, CEILING, "linear", "reference"]
        agents += [NO_UNSEEN] * (self.level >= _CONTROLLED)
        agents += ["tinkerer", "watcher"] * (self.level == _CONTROLLED)
        return ((agent, {}) for agent in agents)

    def count_wirings(self) -> None:
        if self.level >= _CONTROLLED:
            worlds = 5 * self.spec.trials
            self.repeats = variety.repeats(self.task.label, self.spec.dials, worlds, self.spec.seed)

    @property
    def best_blind(self) -> str:
        return max((EMPTY, *BLIND), key=lambda agent: self.of(agent).mean())


def judge(rungs: Sequence[Rung]) -> list[list[Check]]:
    """The checks of one task's rungs, lowest first."""
    return [
        list(_checks(rung, below)) for below, rung in itertools.pairwise([None, *rungs]) if rung
    ]


def _checks(rung: Rung, below: Rung | None) -> Iterator[Check]:
    reference, ceiling = rung.of("reference"), rung.of(CEILING)
    yield plays(rung)
    yield Check(
        "key-scores-1",
        "pass" if rung.of(KEY).min() == 1 else "FAIL",
        f"key >= {rung.of(KEY).min():.3f}",
    )
    yield at_most("blind-loses", rung.best_blind, rung.of(rung.best_blind), _BLIND_CEILING, FULL)
    yield at_least("data-suffice", CEILING, ceiling, _CEILING_FLOOR, FULL)
    if rung.level == 1:
        yield at_least("solvable", "reference", reference, _FIRST_FLOOR, FULL)
    if rung.level >= _TOP:
        yield at_most("headroom", "reference", reference, _TOP_CEILING, FULL)
    if below:
        fall = below.of("reference") - reference
        yield at_least("falls", f"reference's fall from level {below.level}", fall, 0.01, FULL)
    for agent, margin in _MARGINS.items() if rung.level == _CONTROLLED else ():
        yield at_least(
            f"beats-{agent}", f"reference - {agent}", reference - rung.of(agent), margin, FULL
        )
    if rung.played(NO_UNSEEN):
        lead = ceiling - rung.of(NO_UNSEEN)
        yield at_least("unseen-matter", f"{CEILING} - {NO_UNSEEN}", lead, _UNSEEN_MARGIN, FULL)
    if rung.repeats is not None:
        share = rung.repeats.mean()
        detail = f"{share:.1%} of test wirings are in training, needs < {_MOST_REPEATED:.0%}"
        yield Check("variety", "pass" if share < _MOST_REPEATED else "FAIL", detail)


def row(rung: Rung, checks: Sequence[Check]) -> list[str]:
    """Means, with their 95% intervals."""

    def mean(agent: str) -> str:
        if not rung.played(agent):
            return "-"
        score = estimate(rung.of(agent))
        return f"{score.mean:.2f} ({score.low:.2f}-{score.high:.2f})"

    repeated = "-" if rung.repeats is None else f"{rung.repeats.mean():.1%}"
    return [str(rung.level), *map(mean, (*_AGENTS, rung.best_blind)), repeated, summary(checks)]
