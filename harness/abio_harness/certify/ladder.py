"""The certificate of a task with levels: that its headroom is there, and grows."""

import importlib.util
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from abio_baselines import BLIND
from abio_env.names import did_you_mean
from abio_env.tasks.answers.mechanistic import MechanisticAnswer
from abio_env.tasks.answers.theory import TheoryAnswer
from abio_env.tasks.registry import Task
from abio_env.theories.equations import MAX_POSITED
from abio_harness.certify import variety
from abio_harness.certify.checks import Check, at_least, at_most, plays, summary
from abio_harness.certify.measurements import Arm, Evidence
from abio_harness.certify.privileged import CEILING, CURVE_FITTERS, EMPTY, KEY, NO_UNSEEN, SPLIT_KEY
from abio_harness.common.stats import estimate, paired
from abio_harness.config.spec import AgentSpec
from abio_harness.trials.grid import Trial

QUICK = 4  # worlds at each level unless more are asked for, since a search takes many seconds

FIXED, BLINDLY, VARIETY = "insider-fixed", "blind", "variety"
_SEARCHES = ("reference", "insider")
_CONTROLLED = 3  # the level at which the controls play, and from which unseen molecules must matter
_TOP = 8  # the level from which there must be headroom
_MARGINS = {"linear": 0.2, "tinkerer": 0.1, "watcher": 0.2}
_MOST_REPEATED = 0.01


@dataclass(frozen=True)
class Standard:
    """What a version's certificate takes."""

    levels: tuple[int, ...]
    worlds: int  # at each level
    ceiling: float
    agents: tuple[str, ...]


_VERSION_0 = Standard(
    (1, 2, 3, 4, 6, 8),
    40,
    0.85,
    (KEY, CEILING, NO_UNSEEN, "reference", "tinkerer", "watcher", "linear"),
)
_VERSION_1 = Standard(
    (1, 2, 3, 5, 8),
    16,
    0.8,
    (KEY, SPLIT_KEY, CEILING, "insider", FIXED, "reference", *CURVE_FITTERS),
)


def standard_of(task: Task) -> Standard | None:
    """None for a task without levels."""
    answer = task.configure().plan.answer
    if isinstance(answer, TheoryAnswer):
        return _VERSION_1 if isinstance(answer, MechanisticAnswer) else _VERSION_0
    return None


@dataclass
class Rung(Evidence):
    """How the agents did at one level."""

    only: Sequence[str] = ()  # the parts to play, if not all
    efforts: Sequence[float] = ()  # at which the searches play, if not their own

    @property
    def level(self) -> int:
        return int(vars(self.setup.dials)["level"])

    @property
    def place(self) -> str:
        return f"{self.task.label} level {self.level}"

    @property
    def standard(self) -> Standard:
        return standard_of(self.task) or _VERSION_0

    def limit(self, only: Sequence[str], efforts: Sequence[float]) -> None:
        parts = (*self.standard.agents, BLINDLY, VARIETY)
        for name in set(only).difference(parts):
            raise ValueError(f"no part {name!r}{did_you_mean(name, parts, or_list=True)}")
        self.only, self.efforts = only, efforts

    def agents(self) -> dict[str, AgentSpec]:
        """By name, in the table's order."""
        level, unseen = self.level, self.setup.plan.secret_molecules
        plays_here = {
            SPLIT_KEY: 0 < 3 * unseen <= MAX_POSITED,
            NO_UNSEEN: level >= _CONTROLLED,
            "sindy": "sindy" in self.only or bool(importlib.util.find_spec("pysindy")),
        } | dict.fromkeys(("tinkerer", "watcher"), level == _CONTROLLED)
        specs = []
        for name in self.standard.agents:
            if self._wants(name) and plays_here.get(name, True):
                spec = AgentSpec(name=name)
                if name == FIXED:
                    spec = AgentSpec(name=name, builtin="insider", kwargs={"design": "fixed"})
                searches = name in (*_SEARCHES, FIXED)
                specs += [_at_effort(spec, each) for each in self.efforts if searches] or [spec]
        specs += [AgentSpec(name=name) for name in (EMPTY, *BLIND) if self._wants(BLINDLY)]
        return {spec.name: spec for spec in specs}

    def arms(self) -> Iterator[Arm]:
        return ((agent, {}) for agent in self.agents())

    def trial(self, arm: Arm, index: int) -> Trial:
        return replace(super().trial(arm, index), agent=self.agents()[arm[0]])

    def count_wirings(self) -> None:
        if self.level >= _CONTROLLED and self._wants(VARIETY):
            worlds = 5 * self.spec.trials
            self.repeats = variety.repeats(self.task.label, self.spec.dials, worlds, self.spec.seed)

    @property
    def best_blind(self) -> str:
        return max((EMPTY, *BLIND), key=lambda agent: self.of(agent).mean())

    def _wants(self, part: str) -> bool:
        return part in self.only or not self.only


def _at_effort(spec: AgentSpec, effort: float) -> AgentSpec:
    kwargs = spec.kwargs | {"effort": effort}
    return AgentSpec(
        name=f"{spec.name}-{effort:g}", builtin=spec.builtin or spec.name, kwargs=kwargs
    )


def judge(rungs: Sequence[Rung]) -> list[list[Check]]:
    """The checks of one task's rungs, lowest first. Each is made if its agents have played."""
    checks = [
        list(_checks(rung, below)) for below, rung in itertools.pairwise([None, *rungs]) if rung
    ]
    compared = [
        at for at, rung in enumerate(rungs) if rung.played("insider") and rung.played(FIXED)
    ]
    if compared:
        checks[compared[-1]].append(_design_matters([rungs[at] for at in compared]))
    return checks


def _checks(rung: Rung, below: Rung | None) -> Iterator[Check]:
    level, full = rung.level, rung.standard.worlds

    def bound(
        name: str, agent: str, least: float = 0, most: float = 0, of: str = "score"
    ) -> list[Check]:
        what, values = agent if of == "score" else f"{agent}'s {of}", rung.of(agent, of)
        compare = at_least if least else at_most
        return [compare(name, what, values, least or most, full)] if rung.played(agent) else []

    def lead(name: str, agent: str, other: str, margin: float) -> list[Check]:
        gaps, both = rung.of(agent) - rung.of(other), rung.played(agent) and rung.played(other)
        return [at_least(name, f"{agent} - {other}", gaps, margin, full)] if both else []

    yield plays(rung)
    if rung.played(KEY):
        least = rung.of(KEY).min()
        yield Check("key-scores-1", "pass" if least == 1 else "FAIL", f"key >= {least:.3f}")
    yield from bound("blind-loses", rung.best_blind, most=0.05)
    yield from bound("data-suffice", CEILING, least=rung.standard.ceiling)
    if below and rung.played("reference"):
        fall = below.of("reference") - rung.of("reference")
        yield at_least("falls", f"reference's fall from level {below.level}", fall, 0.01, full)
    if rung.repeats is not None:
        share = rung.repeats.mean()
        detail = f"{share:.1%} of test wirings are in training, needs < {_MOST_REPEATED:.0%}"
        yield Check("variety", "pass" if share < _MOST_REPEATED else "FAIL", detail)

    if rung.standard is _VERSION_0:
        if level == 1:
            yield from bound("solvable", "reference", least=0.65)
        if level >= _TOP:
            yield from bound("headroom", "reference", most=0.35)
        for agent, margin in _MARGINS.items() if level == _CONTROLLED else ():
            yield from lead(f"beats-{agent}", "reference", agent, margin)
        yield from lead("unseen-matter", CEILING, NO_UNSEEN, 0.2)
        return
    yield from bound("copies-predict", SPLIT_KEY, least=0.99, of="prediction")
    yield from bound("copies-lose", SPLIT_KEY, most=0.75)
    if level == _CONTROLLED:
        yield from bound("solvable", "insider", least=0.7)
        yield from bound("mechanism-found", "insider", least=0.6, of="mechanism")
    if level >= _TOP:
        yield from bound("headroom", "insider", most=0.45)
    for agent in CURVE_FITTERS if level >= _CONTROLLED else ():
        yield from bound(f"{agent}-loses", agent, most=0.35)


def _design_matters(rungs: Sequence[Rung]) -> Check:
    chosen, fixed = (np.concatenate([r.of(agent) for r in rungs]) for agent in ("insider", FIXED))
    gap = paired(chosen, fixed).estimate
    quick = rungs[0].spec.trials < rungs[0].standard.worlds
    return Check(
        "design-matters",
        "pass" if gap.low > 0 else "unsure" if quick else "FAIL",
        f"insider - {FIXED} = {gap.mean:.3f} ({gap.low:.3f} to {gap.high:.3f}), needs all above 0",
    )


def table(
    rungs: Sequence[Rung], checks: Sequence[Sequence[Check]]
) -> tuple[list[str], list[list[str]]]:
    """Means, with their 95% intervals."""

    def mean(rung: Rung, agent: str) -> str:
        if not rung.played(agent):
            return "-"
        score = estimate(rung.of(agent))
        return f"{score.mean:.2f} ({score.low:.2f}-{score.high:.2f})"

    agents = _columns(rungs)
    rows = [
        [
            str(rung.level),
            *(mean(rung, agent) for agent in (*agents, rung.best_blind)),
            "-" if rung.repeats is None else f"{rung.repeats.mean():.1%}",
            summary(results),
        ]
        for rung, results in zip(rungs, checks, strict=True)
    ]
    return ["level", *agents, "best blind", "repeated", "checks"], rows


def half_way(rungs: Sequence[Rung]) -> Mapping[str, float]:
    """The level at which each search first falls through 0.5, between the levels that it played."""
    levels = {}
    for agent in _columns(rungs):
        points = [(rung.level, rung.of(agent).mean()) for rung in rungs if rung.played(agent)]
        for (low, above), (high, under) in reversed([*itertools.pairwise(points)]):
            if agent.startswith(_SEARCHES) and above >= 0.5 > under:
                levels[agent] = low + (high - low) * (above - 0.5) / (above - under)
    return levels


def _columns(rungs: Sequence[Rung]) -> list[str]:
    order = rungs[0].standard.agents
    names = dict.fromkeys(name for rung in rungs for name in rung.agents())
    kept = [name for name in names if name not in (EMPTY, *BLIND)]
    return sorted(
        kept, key=lambda name: order.index(name if name in order else name.rpartition("-")[0])
    )
