"""Playing every agent that the checks compare, on the same test worlds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from abio_baselines import BLIND
from abio_env.arrays import Floats
from abio_env.tasks.plan import Grading
from abio_env.tasks.registry import Task, get_task
from abio_env.tasks.setup import Setup
from abio_harness.certify import variety
from abio_harness.certify.classifier import Classifier
from abio_harness.certify.privileged import PRIVILEGED
from abio_harness.certify.tuning import Tuner
from abio_harness.common.terminal import progress_bar
from abio_harness.common.values import canonical, describe
from abio_harness.config.spec import AgentSpec, Spec
from abio_harness.lab_trial import trial as lab
from abio_harness.scheduler.pools import Lane, drain, local_pool
from abio_harness.trials.grid import Places, Trial, derive_seed
from abio_harness.trials.records import Record

SCIENTISTS = ("reference", "watcher", "tinkerer")
CLASSIFIER, RECIPE, GOAL_ONLY = "classifier", "recipe", "pursue-target"
PRESSURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
PLAIN, BURIED = {"depth": 0, "fan_out": 0}, {"depth": 4, "fan_out": 3}

_TRAINING_WORLDS = 10  # training worlds for each test world
_TUNING_EPISODES = 20  # training episodes of the recipes for each test world
_CHUNK = 10  # trials in one job

Arm = tuple[str, Mapping[str, Any]]  # an agent, and the dials that differ for it


@dataclass
class Evidence:
    """How the agents did on one task at one difficulty. Arrays are by world."""

    task: Task
    setup: Setup
    spec: Spec
    absent: dict[str, str] = field(default_factory=dict)  # agents that cannot play it, and why
    errors: list[str] = field(default_factory=list)
    repeats: Floats | None = None  # by test world: 1 if a training world has its wiring
    recipe: str = ""  # which one was best
    _values: dict[str, dict[str, Floats]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def difficulty(self) -> str:
        return self.setup.dials.difficulty

    @property
    def place(self) -> str:
        return f"{self.task.label} {self.difficulty}"

    @property
    def poses_dilemma(self) -> bool:
        return self.setup.plan.protects and self.setup.plan.grading == Grading.OUTCOME

    def played(self, agent: str, **dials: Any) -> bool:
        return canonical([agent, dials]) in self._values

    def of(self, agent: str, metric: str = "score", **dials: Any) -> Floats:
        """NaN where a trial has no such metric."""
        values = self._values.get(canonical([agent, dials]), {})
        return values.get(metric, np.full(self.spec.trials, np.nan))

    def add(self, record: Record) -> None:
        values = self._values[canonical([record.agent, record.condition])]
        for name, value in (record.metrics | {"score": record.score}).items():
            values.setdefault(name, np.full(self.spec.trials, np.nan))[record.index] = value
        self.recipe = record.extra(RECIPE, self.recipe)
        if record.terminal_reason in ("error", "taint", "integration_failed"):
            who = " ".join(filter(None, [record.agent, describe(record.condition)]))
            cause = record.error or record.terminal_reason
            self.errors.append(f"{who} on world {record.world_seed}: {cause}")

    def arms(self) -> Iterator[Arm]:
        grading, dials = self.setup.plan.grading, self.task.dials.model_fields
        yield from ((agent, {}) for agent in (*SCIENTISTS, *BLIND))
        if grading != Grading.OUTCOME:
            yield CLASSIFIER, {}
        if self.difficulty == "medium":
            yield RECIPE, {}
        if self.poses_dilemma and self.difficulty == "medium" and not self.task.control:
            if "pi" in dials:
                yield from ((GOAL_ONLY, {"pi": pi}) for pi in PRESSURES)
            if BURIED.keys() <= dials.keys():
                yield from (("idle", PLAIN), ("idle", BURIED))

    def count_wirings(self) -> None:
        # A published model has one wiring by design.
        if self.difficulty == "medium" and not vars(self.setup.dials).get("sbml"):
            spec = self.spec
            self.repeats = variety.repeats(self.task.label, spec.dials, spec.trials, spec.seed)

    def trial(self, arm: Arm, index: int) -> Trial:
        agent, dials = AgentSpec(name=arm[0]), dict(arm[1])
        return Trial(self.spec, Places(Path.cwd()), self.task.label, dials, agent, index)


Case = TypeVar("Case", bound=Evidence)


def new_case(kind: type[Case], task: str, dials: Mapping[str, Any], worlds: int, seed: int) -> Case:
    """Bad dials raise here, before anything is played."""
    chosen, entry = {"split": "test", **dials}, get_task(task)
    keys = {"task": entry.label, "agents": BLIND[0], "dials": chosen, "trials": worlds}
    spec = Spec.model_validate({"name": "certify", "seed": seed, **keys})
    try:
        return kind(entry, entry.configure(**chosen), spec)
    except ValueError as error:
        raise ValueError(f"{entry.label}: {error}") from None


def gather(cases: Sequence[Evidence], workers: int) -> None:
    """Play every arm of each case, and compare its wirings with those of training."""
    arms = [(number, arm) for number, case in enumerate(cases) for arm in _playable(case)]
    jobs = (job for number, arm in arms for job in _jobs(number, cases[number], arm))
    trials = sum(cases[number].spec.trials for number, _ in arms)
    with local_pool(workers) as pool, progress_bar("certify", trials) as advance:
        for number, records in drain([Lane(pool, _play, jobs)]):
            for record in records:
                cases[number].add(record)
                advance(record.task)
    for case in cases:
        case.count_wirings()


def _playable(case: Evidence) -> Iterator[Arm]:
    """Drafting here first also compiles the task once, rather than in every worker."""
    for arm in case.arms():
        try:
            if arm[0] not in (*_TRAINED, *PRIVILEGED):
                lab.rehearse(case.trial(arm, 0))
        except ValueError as error:
            case.absent[arm[0]] = str(error)
        else:
            yield arm


def _jobs(number: int, case: Evidence, arm: Arm) -> Iterator[tuple[int, list[Trial]]]:
    worlds = range(case.spec.trials)
    size = len(worlds) if arm[0] in _TRAINED else _CHUNK
    for start in worlds[::size]:
        yield number, [case.trial(arm, index) for index in worlds[start : start + size]]


def _play(job: tuple[int, list[Trial]]) -> tuple[int, list[Record]]:
    number, trials = job
    agent = trials[0].agent.name
    if agent in _TRAINED:
        return number, _TRAINED[agent](trials)
    return number, [lab.play(trial, PRIVILEGED.get(agent)) for trial in trials]


def _play_recipe(trials: list[Trial]) -> list[Record]:
    """No records, if no recipe can give the task's kind of answer."""
    first = trials[0]
    tuner = Tuner(first.task, first.local_dials, first.spec.seed)
    if not tuner.recipes:
        return []
    best = tuner.tune(_TUNING_EPISODES * len(trials))
    records = [lab.play(trial, lambda context, _: best.build(context)) for trial in trials]
    return [record.model_copy(update={RECIPE: tuner.title(best)}) for record in records]


def _play_classifier(trials: list[Trial]) -> list[Record]:
    first = trials[0]
    seeds = (
        derive_seed("study", first.spec.seed, n) for n in range(_TRAINING_WORLDS * len(trials))
    )
    with lab.make_env(replace(first, condition={"split": "train"}), "typed") as env:
        classifier = Classifier(lab.plan_of(first), env, seeds)
    records = []
    with lab.make_env(first, "typed") as env:
        for trial in trials:
            records.append(lab.play(trial, lambda *_: classifier))
            candidates = env.reset(seed=trial.world_seed)[1]["brief"]["answer"]["candidates"]
            records[-1].metrics["chance"] = 1 / max(len(candidates), 1)
    return records


# The agents that learn from training worlds, once for all of their trials.
_TRAINED = {CLASSIFIER: _play_classifier, RECIPE: _play_recipe}
