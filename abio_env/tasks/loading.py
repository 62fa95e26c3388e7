"""Finding the tasks, which register themselves when they are imported."""

import importlib
import pkgutil
from importlib.metadata import entry_points

import gymnasium

from abio_env.tasks import builtin
from abio_env.tasks.registry import MIXED_ID


def load_tasks() -> None:
    """Import our own task files, and those that other packages declare. Register their mixture."""
    for module in pkgutil.iter_modules(builtin.__path__):
        importlib.import_module(f"{builtin.__name__}.{module.name}")
    for entry_point in entry_points(group="abio_env.tasks"):
        importlib.import_module(entry_point.module)
    gymnasium.register(
        MIXED_ID,
        entry_point="abio_wrappers.mixed_env:MixedEnv",
        vector_entry_point="abio_wrappers.stacks:make_mixed_vector",
    )
