"""Every check that a spec must pass before anything is written or paid for."""

import hashlib
import itertools
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from abio_baselines.learning.checkpoints import tasks_of, view_of
from abio_env.names import did_you_mean, letters
from abio_env.tasks.registry import unversioned
from abio_env.yaml_file import Key, YamlFile
from abio_harness.command_trial import trial as command
from abio_harness.common.names import proper_name, typed_path
from abio_harness.common.values import canonical, describe, show
from abio_harness.common.version import VERSION
from abio_harness.config.sources import COMMAND_LINE
from abio_harness.config.spec import ModelSpec, Spec
from abio_harness.lab_trial import trial as lab
from abio_harness.paid.forecast import Forecast
from abio_harness.paid.prices import Tariff
from abio_harness.readouts import READOUTS
from abio_harness.scheduler.isolation import Worker
from abio_harness.scheduler.kinds import env_id_of, kind_of, paid_kind_of, require_lab
from abio_harness.storage.resuming import with_earlier_defaults
from abio_harness.storage.run_folder import MANIFEST, Manifest, NamedFile, Run, sha256_of
from abio_harness.trials.agents import checkpoint_path, plain_name
from abio_harness.trials.factory_sources import Sources, files_named, sources_of
from abio_harness.trials.grid import Grid, Places, Trial


@dataclass(frozen=True)
class Plan:
    """A checked spec: what the run folder will say of it, and its grid."""

    manifest: Manifest
    grid: Grid
    forecasts: dict[str, Forecast] = field(default_factory=dict)  # of each model's cell, by key


def make_plan(
    file: YamlFile, home: Path, suite: str | None = None, folder: Path | None = None
) -> Plan:
    """Check a spec whose paths are relative to `home`, drafting each cell's first world.

    `folder` is where it will run, and may hold a run to resume.
    """
    spec = file.validate(Spec)
    if spec.commands and not spec.trial_timeout:
        spec = spec.model_copy(update={"trial_timeout": command.DEFAULT_TIMEOUT})
    begun = Run(folder) if folder and (folder / MANIFEST).is_file() else None
    if begun and begun.manifest.package_version != VERSION:
        _check_ids(begun)
        spec = with_earlier_defaults(spec, begun.spec)
    # A run that began with names alike may finish with them.
    if not (begun and begun.spec.levels("agent") == spec.levels("agent")):
        _check_agent_names(spec, file)
    typed_tasks = spec.task
    spec = _with_checkpoints_views(_with_proper_names(spec, file, begun), file, home)
    if not begun:
        _check_checkpoints_versions(spec, typed_tasks, file, home)
    places = Places(home.resolve(), files=_named_files(spec, file, home))
    spec = _with_proper_levels(spec, file, places)
    _check_contrast(spec, file)
    _check_prices(spec, file)
    _check_imports(spec, file, places.home)
    commands = _check_commands(spec, file, places, folder)
    grid = Grid(spec, places)
    forecasts = {}
    for trial in grid.first_trials():
        with _blamed_on(file, ("agents", spec.agents.index(trial.agent)), trial):
            if isinstance(trial.agent, ModelSpec):
                forecasts[trial.cell_key] = paid_kind_of(trial.task).forecast(trial, trial.agent)
            else:
                with chdir(Path.cwd()):  # a factory's module may move elsewhere
                    kind_of(trial.task).rehearse(trial)
    for number, agent in enumerate(spec.agents):
        if any("fit" in getattr(member, "tools", ()) for member in agent.members):
            with _blamed_on(file, ("agents", number)):
                check_fit_tool(grid)
    files = [
        NamedFile(dial=dial, path=path, sha256=sha256_of(source))
        for (dial, path), source in places.files.items()
    ]
    checkpoints = {
        agent.name: hashlib.sha256(
            "".join(sha256_of(checkpoint_path(agent, task, home)) for task in spec.task).encode()
        ).hexdigest()
        for agent in spec.agents
        if agent.checkpoint
    }
    factories = {
        agent.name: sources_of(agent.factory, places.home)
        for agent in spec.entrants
        if agent.factory
    }
    manifest = Manifest(
        spec=spec,
        suite=suite,
        files=files,
        checkpoints=checkpoints,
        factories=factories | commands,
        inputs=_inputs(spec, places.home, begun),
    )
    return Plan(manifest, grid, forecasts)


def check_fit_tool(grid: Grid) -> None:
    if not any(lab.plan_of(trial).samples for trial in grid.first_trials()):
        raise ValueError("the fit tool is for theorize, which this run does not play")


def _inputs(spec: Spec, home: Path, begun: Run | None) -> dict[str, dict[str, str]]:
    """A hash of each file that a factory's kwargs name, by agent.

    One that did not exist when the run began is the agent's own output.
    """
    known = begun.manifest.inputs if begun else {}
    return {
        agent.name: {
            name: sha256_of(path)
            for name, path in files_named(agent.kwargs, home).items()
            if name in known.get(agent.name, [name])
        }
        for agent in spec.entrants
        if agent.factory
    }


def _check_ids(begun: Run) -> None:
    """Refuse to resume a run on other env ids. Under the same ids, the worlds are the same."""
    for trial, record in begun.trials():
        if record.env_id != (env_id := env_id_of(trial)):
            raise ValueError(
                f"{begun.folder} was played on {record.env_id}, and this version would go on with"
                f" {env_id}: finish it with abio-env {record.package_version}"
            )


def _check_imports(spec: Spec, file: YamlFile, home: Path) -> None:
    """Import each factory in a worker first, since a crash here would leave no message."""
    with closing(Worker()) as worker:  # Its process starts with the first import.
        for number, agent in enumerate(spec.agents):
            for target in filter(None, (member.factory for member in agent.members)):
                with _blamed_on(file, ("agents", number)):
                    worker.try_import(target, home)


def _check_commands(
    spec: Spec, file: YamlFile, places: Places, folder: Path | None
) -> dict[str, Sources]:
    """Check that each command can be sealed in, and hash its files."""
    private = [Path(file.source)] * Path(file.source).is_file() + ([folder] if folder else [])
    sources = {}
    for agent in spec.commands:
        with _blamed_on(file, ("agents", spec.agents.index(agent))):
            require_lab(spec.task[0])
            sources[agent.name] = command.check(spec, agent, places, private)
    return sources


def _check_agent_names(spec: Spec, file: YamlFile) -> None:
    taken: dict[str, str] = {}
    for number, name in enumerate(spec.levels("agent")):
        if other := taken.get(plain_name(name)):
            alike = f" ({other} differs only in case or spacing)" if other != name else ""
            raise file.error(("agents", number), f"two agents are called {name}{alike}")
        taken[plain_name(name)] = name


@contextmanager
def _blamed_on(file: YamlFile, key: Key, trial: Trial | None = None) -> Iterator[None]:
    """Turn a ValueError into one about `key`, or about the dial that it names."""
    try:
        yield
    except (ValueError, ArithmeticError) as error:
        dial, cause = getattr(error, "dial", None), str(error)
        if dial and trial:
            key = ("axes" if dial in trial.condition else "dials", dial)
            cause = cause.removeprefix(f"{dial}: ")
        if trial and len(trial.spec.task) > 1 and trial.task not in cause:
            cause += f" (task {trial.task})"
        raise file.error(key, cause) from None


def _with_proper_names(spec: Spec, file: YamlFile, begun: Run | None) -> Spec:
    """A bare name means the newest version, unless the run has begun on another."""
    pairs = zip(spec.task, begun.spec.task if begun else [], strict=False)
    own = {name: task for name, task in pairs if letters(name) == letters(unversioned(task))}

    def label(name: str) -> str:
        return own.get(name) or kind_of(name).task_name(name)

    tasks: list[str] = []
    for number, name in enumerate(spec.task):
        with _blamed_on(file, ("task", number) if len(spec.task) > 1 else ("task",)):
            if (task := label(name)) in tasks:
                raise ValueError(f"{task} is listed twice")
            if tasks and kind_of(task) is not kind_of(tasks[0]):
                raise ValueError(f"{task} and {tasks[0]} need a spec each")
            tasks.append(task)
    for axis in spec.axes:
        if axis in spec.dials:
            raise file.error(("axes", axis), "this is under dials too; set it in one place")
    for axis in spec.unmatched:
        if axis not in spec.axes:
            raise file.error(("unmatched",), f"{axis} is no axis{did_you_mean(axis, spec.axes)}")
    with _blamed_on(file, ("readout",)):
        readouts = {proper_name(name, READOUTS, "read-out"): None for name in spec.readout}
    defaults = kind_of(tasks[0]).default_dials(tasks[0])
    dials = {dial: value for dial, value in defaults.items() if dial not in spec.axes} | spec.dials
    with _blamed_on(file, ("contrast",)):
        spec = spec.with_tasks(label)
    return spec.model_copy(update={"dials": dials, "readout": list(readouts)})


def _with_checkpoints_views(spec: Spec, file: YamlFile, home: Path) -> Spec:
    """Write down that a checkpoint plays the graph view, so that readers need not open it."""
    agents = list(spec.agents)
    for number, agent in enumerate(agents):
        with _blamed_on(file, ("agents", number)):
            if agent.checkpoint and not agent.view:
                view = view_of(checkpoint_path(agent, spec.task[0], home))
                if view != agent.plays_in:
                    agents[number] = agent.model_copy(update={"view": view})
    return spec.model_copy(update={"agents": agents})


def _check_checkpoints_versions(spec: Spec, typed: list[str], file: YamlFile, home: Path) -> None:
    """A bare name must not move a checkpoint to worlds that it was not trained for."""
    for agent, (name, task) in itertools.product(spec.agents, zip(typed, spec.task, strict=True)):
        if agent.checkpoint and letters(name) == letters(unversioned(task)):
            with _blamed_on(file, ("task",)):
                trained = tasks_of(checkpoint_path(agent, task, home))
                own = [each for each in trained if unversioned(each) == unversioned(task)]
                if own and task not in own:
                    raise ValueError(
                        f"{name} now means {task}, and {agent.name} was trained on {own[0]}:"
                        f" write {own[0]}, or {task} to try it on the newer worlds"
                    )


def _named_files(spec: Spec, file: YamlFile, home: Path) -> dict[tuple[str, str], Path]:
    files = {}
    for task, (dial, value) in itertools.product(spec.task, spec.settings()):
        if kind_of(task).names_file(task, dial, value):
            key = ("axes" if dial in spec.axes else "dials", dial)
            path = typed_path(Path() if file.lines.get(key) == COMMAND_LINE else home, show(value))
            if not path.exists():
                raise file.error(key, f"there is no file {path}")
            files[dial, show(value)] = path.resolve()
    return files


def _with_proper_levels(spec: Spec, file: YamlFile, places: Places) -> Spec:
    """Validate every condition, and respell its values as the task does: "0.50" becomes 0.5."""
    proper: dict[tuple[str, str], Any] = {}
    for trial in Grid(spec, places).first_trials():
        if trial.agent is spec.agents[0]:
            with _blamed_on(file, ("dials",), trial):
                values = kind_of(trial.task).configure(trial.task, trial.local_dials)
            for dial, given in trial.dials.items():
                # A path, a blank and a word that the task expands into more stay as written.
                plain = isinstance(values.get(dial), bool | int | float | list) or (
                    show(values.get(dial)).lower() == show(given).lower()
                )
                respell = plain and given is not None and (dial, show(given)) not in places.files
                proper.setdefault((dial, canonical(given)), values[dial] if respell else given)
    dials = {dial: proper[dial, canonical(value)] for dial, value in spec.dials.items()}
    axes = {}
    for axis, levels in spec.axes.items():
        axes[axis] = [proper[axis, canonical(level)] for level in levels]
        if len(set(map(canonical, axes[axis]))) < len(levels):
            raise file.error(("axes", axis), "two of these levels mean the same")
    if spec.contrast:
        axis, between, where = spec.contrast.axis, spec.contrast.between, spec.contrast.where
        update = {
            "between": [proper.get((axis, canonical(level)), level) for level in between],
            "where": {k: proper.get((k, canonical(v)), v) for k, v in where.items()},
        }
        spec = spec.model_copy(update={"contrast": spec.contrast.model_copy(update=update)})
    return spec.model_copy(update={"dials": dials, "axes": axes})


def _check_prices(spec: Spec, file: YamlFile) -> None:
    for model in spec.paid:
        key = ("agents", spec.agents.index(model), "model") if model in spec.agents else ("agents",)
        with _blamed_on(file, key):
            free = Tariff(model).free
        if not free and spec.cost_ceiling_usd is None:
            cause = f"{model.name} costs money: set the most that the run may spend, in dollars"
            raise file.error(("cost_ceiling_usd",), cause)


def _check_contrast(spec: Spec, file: YamlFile) -> None:
    if contrast := spec.contrast:
        if contrast.axis in contrast.where:
            raise file.error(("contrast", "where"), f"{contrast.axis} is the contrast's own axis")
        for axis, level in contrast.named_levels:
            if level not in spec.levels(axis):
                raise file.error(("contrast",), f"the grid has no {describe({axis: level})}")
