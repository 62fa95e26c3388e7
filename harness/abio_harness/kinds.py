"""Kinds of trial. The sweep, store and reports reach a task only through its kind."""

import importlib
from typing import TYPE_CHECKING, Any, Protocol, cast

from abio_harness.grid import Trial
from abio_harness.records import Record

if TYPE_CHECKING:
    from abio_harness.report.section import Section
    from abio_harness.run_folder import Run

# Task name -> the module that plays it. Every other name is a task of the lab.
MODULES: dict[str, str] = {}


class Kind(Protocol):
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
        """How the record differs from its replay without the agent, or None if it does not."""

    def detail(self, trial: Trial, record: Record) -> dict[str, Any]:
        """What the HTML report shows when the trial is opened."""

    def sections(self, run: "Run") -> "list[Section]":
        """Tables and plots that every report on this kind has."""


def kind_of(task: str) -> Kind:
    return cast(Kind, importlib.import_module(MODULES.get(task.lower(), "abio_harness.lab")))
