"""What becomes of an exception inside a trial."""

import re
import traceback
from typing import Any

from abio_baselines.llm.chat import AgentStoppedError, RefusalError, TaintedPromptError
from abio_harness.trials.grid import Trial
from abio_wrappers import TaintError

# Every ending that is not the env's own. Each scores 0, and no replay can confirm it.
FAILURES = (
    *("malformed", "token_ceiling", "error", "refusal", "taint", "abandoned"),
    *("out_of_time", "out_of_money"),
)
MAX_ERROR_CHARACTERS = 4000


class TrialError(RuntimeError):
    """A trial raised under `on_error: raise`. Its text holds the traceback, so it pickles."""


def failed(ending: str, error: str | None = None, **more: Any) -> dict[str, Any]:
    """The fields of the record of a trial that ended in one of FAILURES."""
    return {"score": 0.0, "terminal_reason": ending, "error": error, **more}


def failure(trial: Trial, error: BaseException) -> dict[str, Any]:
    """Those fields for an exception, unless it is an error and the spec asks to stop."""
    if isinstance(error, TaintError | TaintedPromptError):
        return failed("taint", taint=list(error.hits))
    if isinstance(error, AgentStoppedError):
        category = {"refusal_category": error.category} if isinstance(error, RefusalError) else {}
        return failed(error.ending, str(error), **category)
    trace = "".join(traceback.format_exception(error))[-MAX_ERROR_CHARACTERS:]
    stop_if_asked(trial, trace)
    # Records get shared, so they keep each file's name and not the folders around it.
    trace = re.sub(r'File "[^"]*[/\\]', 'File "', trace)
    return failed(
        "error", f"{type(error).__name__}: {error}"[:MAX_ERROR_CHARACTERS], traceback=trace
    )


def stop_if_asked(trial: Trial, details: str) -> None:
    if trial.spec.on_error == "raise":
        raise TrialError(f"{details}\nStopped at {trial}, as on_error is raise.")
