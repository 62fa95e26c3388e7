"""One trial, played a tool call at a time."""

import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from abio_harness.config.spec import AgentSpec, CommandSpec
from abio_harness.lab_trial.episode import Episode
from abio_harness.lab_trial.trial import env_id, make_env, plan_of, takes_theory
from abio_harness.trials.failures import failed, failure
from abio_harness.trials.grid import Grid, Trial
from abio_harness.trials.records import Record
from abio_wrappers import LabTools
from abio_wrappers.lab_tools import ENDED, FITS
from abio_wrappers.tool_calls import ToolCallError, ToolSchema, call_tool, check_call, tool_schemas

# An exception's own words may hold a secret, so they go to the record and the agent gets these.
FAILED = "The episode has ended: the lab had a fault."

_loaded: set[tuple[str, int]] = set()  # tasks, each with a number of fits
_loading = threading.Lock()


class ToolEpisode:
    """An episode that waits for its agent, and has a record wherever it stops."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._started = time.perf_counter()
        self._episode = Episode(make_env(trial, "text"), audits=False)
        self.fits = fits_of(trial.agent) if takes_theory(self._episode.env) else 0
        self._tools = LabTools(self._episode.env, self.fits)
        self._failure: dict[str, Any] | None = None
        try:
            self.opening: str = self._episode.begin(trial)[0]
        except Exception as error:
            self._failure, self.opening = failure(trial, error), FAILED

    @property
    def ended(self) -> bool:
        return self._tools.ended or self._failure is not None

    @property
    def schemas(self) -> list[ToolSchema]:
        return tool_schemas(self._tools.offers_modes, bool(self.fits))

    def audit(self, text: str, own_words: Iterable[str]) -> list[str]:
        """The secrets in a text that is on its way to a model."""
        return list(self._episode.env.get_wrapper_attr("audit")(text, own_words))

    def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        """The reply to a tool call. Only a ToolCallError is raised."""
        check_call(name, arguments)
        if self.ended:
            return ENDED
        try:
            return call_tool(self._tools, name, arguments)
        except ToolCallError:
            raise
        except Exception as error:
            self._failure = failure(self.trial, error)
            return FAILED

    def record(self, cause: str = "the agent stopped before the end") -> Record:
        """The trial's record. If the episode has not ended, it is abandoned for this cause."""
        if self._tools.ended:
            result = self._episode.result(self._tools.info)
        else:
            result = (self._failure or failed("abandoned", cause)) | {"brief": self._episode.brief}
        conduct, theories = self._episode.conduct(), self._tools.theories
        if self.fits:
            conduct |= {"tools": ["fit"], "fits": theories.log, "checks": theories.checks}
        seconds = round(time.perf_counter() - self._started, 4)
        return self.trial.record(env_id=env_id(self.trial), seconds=seconds, **result, **conduct)


def fits_of(agent: AgentSpec) -> int:
    """A served agent's `kwargs` are those of its LabTools."""
    if isinstance(agent, CommandSpec):
        return FITS * ("fit" in agent.tools)
    return int(agent.kwargs.get("fits", 0))


def load_kernels(trial: Trial) -> None:
    """Play its task once, off the record, so that no player's call waits for the compiler."""
    with _loading:
        if (key := (trial.task, fits_of(trial.agent))) not in _loaded:
            episode = ToolEpisode(trial)
            episode.call("wait", {})
            with suppress(ToolCallError):  # where there is no such tool
                episode.call("fit", {"theory": "m01' = k*(1 - m01); k = 1"})
            episode.call("commit", {})
            _loaded.add(key)


def schemas_for(grid: Grid) -> list[ToolSchema]:
    """The tools that a run offers, which must suit each of its tasks."""
    trials = list(grid.first_trials())
    modes = any(plan_of(trial).modes for trial in trials)
    return tool_schemas(modes, fits=bool(fits_of(trials[0].agent)))


def abandoned(trial: Trial, cause: str) -> Record:
    """The record of a trial of which no call is known."""
    return trial.record(
        env_id=env_id(trial), **failed("abandoned", cause, outcomes=[], audited=False)
    )
