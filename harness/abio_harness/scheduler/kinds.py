"""Kinds of trial. The sweep, store and reports reach a task only through its kind."""

import importlib
from typing import Any, Protocol, cast

from abio_env.tasks.registry import get_task, unversioned
from abio_harness.config.spec import ModelSpec
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.gate import Gate
from abio_harness.storage.run_folder import Run
from abio_harness.tables.section import Section
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

# Task name -> the module that plays it. Every other name is a task of the lab.
MODULES = {"society": "abio_harness.society.study"}
PAID_MODULES = {"society": "abio_harness.society.paid"}  # when the agent is a language model


class TrialKind(Protocol):
    """A module with these functions."""

    def task_name(self, name: str) -> str:
        """The task's proper name; ValueError if there is no such task."""

    def default_dials(self, task: str) -> dict[str, Any]:
        """Dials that a spec gets unless it sets them."""

    def names_file(self, task: str, dial: str, value: Any) -> bool:
        """Whether this value is a path, whose file the run folder must keep."""

    def configure(self, task: str, dials: dict[str, Any]) -> dict[str, Any]:
        """Every dial's validated value in JSON form; ValueError (with `.dial`, if known)."""

    def rehearse(self, trial: Trial) -> None:
        """Draft the world and check the agent, playing and writing nothing; ValueError."""

    def play(self, trial: Trial) -> Record:
        """Play the trial. A failure of the trial itself is a record, not an exception."""

    def replay(self, trial: Trial, record: Record) -> str | None:
        """How a record that is no failure differs from its replay, or None if it does not."""

    def detail(self, trial: Trial, record: Record) -> dict[str, Any]:
        """What the HTML report shows beside the record when the trial is opened.

        Any of `brief`, `truth`, `image` (a data URL) and `tables` (title -> list of flat dicts).
        """

    def sections(self, run: Run) -> list[Section]:
        """Tables and plots that every report on this kind has."""


class PaidKind(Protocol):
    """A module whose functions stand in for `rehearse` and `play` when the agent is a model."""

    def forecast(self, trial: Trial, model: ModelSpec) -> Forecast:
        """Draft the world and price the trial, with no key and no request; ValueError."""

    def play(self, trial: Trial, model: ModelSpec, gate: Gate) -> Record:
        """Play the trial, charging its requests to `trial.key`, and let Paused through."""


def paid_kind_of(task: str) -> PaidKind:
    module = PAID_MODULES.get(unversioned(task), "abio_harness.lab_trial.paid")
    return cast(PaidKind, importlib.import_module(module))


def kind_of(task: str) -> TrialKind:
    module = MODULES.get(unversioned(task), "abio_harness.lab_trial.trial")
    return cast(TrialKind, importlib.import_module(module))


def play_trial(trial: Trial) -> Record:
    return kind_of(trial.task).play(trial)


def env_id_of(trial: Trial) -> str:
    """The id that this trial is played on. A kind with ids of its own has `env_id(trial)`."""
    if own := getattr(kind_of(trial.task), "env_id", None):
        return str(own(trial))
    return get_task(trial.task).env_id(trial.agent.plays_in)
