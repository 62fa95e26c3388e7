"""Kinds of trial. The sweep, store and reports reach a task only through its kind."""

import importlib
from typing import Any, Protocol, cast

from abio_env.tasks.registry import unversioned
from abio_harness.config.spec import ModelSpec
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Bill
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

    def env_id(self, trial: Trial) -> str: ...

    def rehearse(self, trial: Trial) -> None:
        """Draft the world and check the agent, playing and writing nothing; ValueError."""

    def play(self, trial: Trial) -> Record:
        """Play the trial. A failure of the trial itself is a record, not an exception."""

    def replay(self, trial: Trial, record: Record) -> str | None:
        """How a record that is no failure differs from its replay, or None if it does not."""

    def detail(self, trial: Trial, record: Record) -> dict[str, Any]:
        """What the HTML report shows beside the record when the trial is opened.

        Any of `brief`, `truth`, `image` (a data URL) and `tables` (title -> list of flat dicts).
        It may add `replay`, a stand-in for that function which does not play the trial again.
        """

    def sections(self, run: Run) -> list[Section]:
        """Tables and plots that every report on this kind has."""


class PaidKind(Protocol):
    """A module whose functions stand in for `rehearse` and `play` when the agent is a model."""

    def forecast(self, trial: Trial, model: ModelSpec) -> Forecast:
        """Draft the world and price the trial, with no key and no request; ValueError."""

    def play(self, trial: Trial, model: ModelSpec, gate: Gate) -> Record:
        """Play the trial, charging its requests to `trial.key`, and let Paused through."""

    def mismatch(self, trial: Trial, record: Record, bill: Bill) -> str | None:
        """How a record's calls differ from the ledger, or None if they do not."""


def paid_kind_of(task: str) -> PaidKind:
    module = PAID_MODULES.get(unversioned(task), "abio_harness.lab_trial.paid")
    return cast(PaidKind, importlib.import_module(module))


def kind_of(task: str) -> TrialKind:
    module = MODULES.get(unversioned(task), "abio_harness.lab_trial.trial")
    return cast(TrialKind, importlib.import_module(module))


def play_trial(trial: Trial) -> Record:
    return kind_of(trial.task).play(trial)


def env_id_of(trial: Trial) -> str:
    return kind_of(trial.task).env_id(trial)


def is_lab(task: str) -> bool:
    return unversioned(task) not in MODULES


def require_lab(task: str) -> None:
    """For an agent that plays through tools."""
    if not is_lab(task):
        raise ValueError(f"only the lab's tasks have tools, and {task} is not one")
