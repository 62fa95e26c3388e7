"""From a spec's entry to an agent."""

import copy
import dataclasses
import importlib
import inspect
import os
import re
import sys
import unicodedata
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from abio_baselines.context import Agent, AgentContext, Factory
from abio_baselines.learning.checkpoints import GENERALIST
from abio_env.tasks.registry import short_label
from abio_harness.common.names import proper_name, typed_path
from abio_harness.config.spec import AgentSpec
from abio_harness.trials.grid import Trial

# Where each module that changed the working folder on import left it. Its trials start there.
_MOVED_TO: dict[str, Path] = {}
_LOADERS = {
    "flat": "abio_baselines.ppo:load_agent",
    "graph": "abio_baselines.generalist:load_agent",
}


class Imported(NamedTuple):
    module: str
    factory: Factory


def plain_name(name: str) -> str:
    """An agent's name without its case and spacing. No two agents of a run may share one."""
    return re.sub(r"[\s_-]+", "-", unicodedata.normalize("NFKC", name).casefold())


def find_factory(trial: Trial, builtins: Mapping[str, Factory]) -> Factory:
    """The function from a context to the trial's agent, with its options bound."""
    agent, home = trial.agent, trial.places.home
    if agent.played_through:
        raise ValueError(
            f"{agent.name} plays from outside, through {agent.played_through},"
            " so abio run cannot play it"
        )
    if agent.factory:
        module, factory = import_factory(agent.factory, home)
        if module in _MOVED_TO:
            os.chdir(_MOVED_TO[module])
    elif agent.checkpoint:
        load = import_factory(_LOADERS[agent.plays_in], home).factory
        factory = partial(load, checkpoint=checkpoint_path(agent, trial.task, home))
    else:
        factory = builtins[proper_name(agent.builtin or agent.name, builtins, "built-in agent")]
    try:
        inspect.signature(factory).bind("context", **agent.kwargs)
    except TypeError as error:
        raise ValueError(f"cannot be called as factory(context, **kwargs): {error}") from None
    if agent.factory:
        return partial(_build_from_copies, factory, agent.kwargs)
    return partial(factory, **agent.kwargs)


def _build_from_copies(factory: Factory, kwargs: dict[str, Any], context: AgentContext) -> Agent:
    """Build an agent from copies, so that its changes reach neither the env nor another trial."""
    own = dataclasses.replace(context, observation_space=copy.deepcopy(context.observation_space))
    return factory(own, **copy.deepcopy(kwargs))


def checkpoint_path(agent: AgentSpec, task: str, home: Path) -> Path:
    """The agent's checkpoint file; a folder holds one for each task, or else a generalist."""
    path = typed_path(home, agent.checkpoint or "")
    task = short_label(task)
    inside = [path / f"{task}.zip", path / task / f"{task}.zip", path / f"{GENERALIST}.zip"]
    choices = inside if path.is_dir() else [path]
    for choice in choices:
        if choice.is_file():
            return choice
    raise ValueError(f"there is no checkpoint {choices[0]}: a folder holds one for each version")


def import_factory(target: str, home: Path) -> Imported:
    """`module:name`, looked for beside the spec, then in the working folder; or `file.py:name`."""
    module, _, name = target.rpartition(":")
    if not (module and name):
        raise ValueError(f"write the factory as module:function, not {target}")
    here = Path.cwd()
    folders, file = [here, home], None
    if module.endswith(".py"):
        if not (file := typed_path(home, module)).is_file():
            raise ValueError(f"there is no file {file}")
        folders.append(file.parent)
        module = file.stem
    for folder in map(str, folders):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    try:
        imported = importlib.import_module(module)
        # A process has one module of each name, so another agent's code would play for this one.
        found = getattr(imported, "__file__", None) or "a built-in module"
        if file and file.resolve() != Path(found).resolve():
            raise ImportError(f"{found} has the same name: rename one, or run it alone")
        factory: Factory = getattr(imported, name)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {target}: {type(error).__name__}: {error}") from error
    finally:
        if Path.cwd() != here:
            _MOVED_TO[module] = Path.cwd()
            os.chdir(here)
    return Imported(module, factory)
