"""Finding the tasks, which register themselves when they are imported."""

import importlib
import pkgutil
from importlib.metadata import entry_points

from abio_env.tasks import builtin


def load_tasks() -> None:
    """Import our own task files, and those that other packages declare."""
    for module in pkgutil.iter_modules(builtin.__path__):
        importlib.import_module(f"{builtin.__name__}.{module.name}")
    for entry_point in entry_points(group="abio_env.tasks"):
        importlib.import_module(entry_point.module)
