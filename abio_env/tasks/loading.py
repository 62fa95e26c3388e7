"""Finding the tasks, which register themselves when they are imported."""

import importlib
import pkgutil
from importlib.metadata import entry_points

import gymnasium

from abio_env.tasks import builtin
from abio_env.tasks.registry import MIXED_IDS, all_tasks


def load_tasks() -> None:
    """Import our own task files, and those that other packages declare. Register their mixture."""
    for module in pkgutil.iter_modules(builtin.__path__):
        importlib.import_module(f"{builtin.__name__}.{module.name}")
    for entry_point in entry_points(group="abio_env.tasks"):
        importlib.import_module(entry_point.module)
    for version, env_id in enumerate(MIXED_IDS):
        newest = {
            task.name: task.label
            for task in all_tasks().values()
            if task.is_built_in and task.version <= version and "graph" in task.views
        }
        gymnasium.register(
            env_id,
            entry_point="abio_wrappers.mixed_env:MixedEnv",
            vector_entry_point="abio_wrappers.stacks:make_mixed_vector",
            kwargs={"tasks": tuple(newest.values())},
        )
