"""Generated biochemistries that measure whether an agent can do science."""

from abio_env.lab.actions.verbs import Commit, Intervene, Measure, Wait
from abio_env.tasks.dials import DialError
from abio_env.tasks.loading import load_tasks
from abio_env.tasks.registry import task

__all__ = ["Commit", "DialError", "Intervene", "Measure", "Wait", "task"]

load_tasks()
