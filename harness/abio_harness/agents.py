"""From a spec's entry to an agent."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from abio_env.yaml_file import did_you_mean
from abio_harness.grid import Trial
from abio_harness.spec import AgentSpec

Factory = Callable[..., Any]


def find_factory(trial: Trial, builtins: Mapping[str, Factory]) -> Factory:
    """The function from a context to the trial's agent, with its options bound."""
    agent, home = trial.agent, trial.places.home
    if agent.factory:
        factory = _import_factory(agent.factory, home)
    elif agent.checkpoint:
        path = checkpoint_path(agent, trial.task, home)
        factory = partial(_import_factory("abio_baselines.ppo:load_agent", home), checkpoint=path)
    else:
        name = (agent.builtin or agent.name).lower().replace("_", "-")
        known = {key.replace("_", "-"): value for key, value in builtins.items()}
        if name not in known:
            hint = did_you_mean(name, builtins) or " (`abio list` names them)"
            raise ValueError(f"no built-in agent is called {agent.builtin or agent.name}{hint}")
        factory = known[name]
    try:
        inspect.signature(factory).bind("context", **agent.kwargs)
    except TypeError as error:
        raise ValueError(f"cannot be called as factory(context, **kwargs): {error}") from None
    return partial(factory, **agent.kwargs)


def checkpoint_path(agent: AgentSpec, task: str, home: Path) -> Path:
    """The agent's checkpoint file; a folder holds one for each task."""
    path = home / Path(agent.checkpoint or "").expanduser()
    choices = [path / f"{task}.zip", path / task / f"{task}.zip"] if path.is_dir() else [path]
    for choice in choices:
        if choice.is_file():
            return choice
    raise ValueError(f"there is no checkpoint {choices[0]}")


def _import_factory(target: str, home: Path) -> Factory:
    """`module:name`, looked for beside the spec, then in the working folder; or `file.py:name`."""
    module, _, name = target.rpartition(":")
    if not (module and name):
        raise ValueError(f"write the factory as module:function, not {target}")
    folders = [Path.cwd(), home]
    if module.endswith(".py"):
        folders.append((home / module).parent)
        module = Path(module).stem
    for folder in map(str, folders):
        if folder not in sys.path:
            sys.path.insert(0, folder)
    try:
        factory: Factory = getattr(importlib.import_module(module), name)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {target}: {type(error).__name__}: {error}") from error
    return factory
