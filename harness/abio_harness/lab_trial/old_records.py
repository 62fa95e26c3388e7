"""Replaying what 0.1.0 and 0.2.0 stored, whose readers and integrator have since been corrected.

A Commit that was rejected then stays rejected, and one that ended the episode still ends it. Its
theory is graded afresh, so claiming an old version never makes a stored score count.
"""

from typing import Any

from abio_env.lab.actions.verbs import as_released
from abio_harness.trials.failures import FAILURES
from abio_harness.trials.records import Record

OLD_VERSIONS = ("0.1.0", "0.2.0")
REJECTED = ""  # an action that every version rejects


def had_old_grader(record: Record) -> bool:
    """Whether its score came from an exam on a theory as 0.2.0 read and integrated it."""
    graded = record.package_version in OLD_VERSIONS and record.terminal_reason not in FAILURES
    return graded and record.env_id in ("abio/Theorize-v0", "abio/Theorize-Text-v0")


def actions_as_played(record: Record) -> list[Any]:
    """Its actions, with REJECTED for each that was rejected and that a later reader might take."""
    actions = [REJECTED if isinstance(action, str) else action for action in record.actions]
    if record.package_version in OLD_VERSIONS:
        actions = list(map(as_released, actions))
        for place, outcome in enumerate(record.extra("outcomes", [])[: len(actions)]):
            if is_commit(actions[place]) and outcome.get("accepted") is False:
                actions[place] = REJECTED
    return actions


def is_commit(action: Any) -> bool:
    return isinstance(action, dict) and action.get("verb") == "commit"
