"""Several runs read as one, on the worlds that they share."""

from collections.abc import Iterator, Sequence
from typing import Any

from abio_harness.common.values import canonical, show
from abio_harness.config.spec import Spec
from abio_harness.scheduler.kinds import kind_of
from abio_harness.storage.run_folder import Run
from abio_harness.trials.agents import plain_name
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record

LIMITS = ("trial_timeout", "trial_cpu_seconds", "trial_cost_usd")


def limits_of(spec: Spec) -> dict[str, float]:
    return {name: limit for name in LIMITS if (limit := getattr(spec, name, None))}


class JoinedRun(Run):
    """Each trial keeps its own run's spec and folder, so that it replays as it does there.

    An agent whose name is taken gains its folder's name. `worlds` keeps only the first so many.
    """

    def __init__(self, runs: Sequence[Run], worlds: int | None = None) -> None:
        first = runs[0]
        for run in runs[1:]:
            if reason := _difference(first, run):
                raise ValueError(f"{first.folder} and {run.folder} share no worlds: {reason}")
        levels = {axis: _shared(runs, axis) for axis in ("task", *first.spec.axes)}
        self.runs, self._names = runs, _distinct_names(runs)
        agents = [
            agent.model_copy(update={"name": names[agent.name]})
            for run, names in zip(runs, self._names, strict=True)
            for agent in run.spec.agents
        ]
        changes = {
            "name": " + ".join(dict.fromkeys(run.spec.name for run in runs)),
            "task": levels.pop("task"),
            "axes": levels,
            "agents": agents,
            "trials": worlds or min(run.spec.trials for run in runs),
            "repeats": max(run.spec.repeats for run in runs),
        }
        self.folder, self.spec = first.folder, first.spec.model_copy(update=changes)
        self.manifest = first.manifest.model_copy(update={"spec": self.spec})
        self.grid = self.manifest.grid(self.folder, home=self.folder)

    @property
    def planned(self) -> int:
        """How many trials the runs would hold on these worlds, if all were finished."""
        plays = sum(len(run.spec.agents) * run.spec.repeats for run in self.runs)
        return plays * self.spec.trials * self.spec.cells // len(self.spec.agents)

    def placed(self) -> Iterator[tuple[int, Record]]:
        for number in range(len(self.runs)):
            yield from ((position, record) for position, _, record in self._of(number))

    def trials(self) -> Iterator[tuple[Trial, Record]]:
        for number in range(len(self.runs)):
            yield from self.trials_of(number)

    def trials_of(self, number: int) -> Iterator[tuple[Trial, Record]]:
        grid = self.runs[number].grid
        return ((grid.trial(own), record) for _, own, record in self._of(number))

    def _of(self, number: int) -> Iterator[tuple[int, int, Record]]:
        """One run's records on the shared worlds, each with its place here and in its own grid."""
        for own, record in self.runs[number].placed():
            record.agent = self._names[number][record.agent]
            if (position := self.grid.position(record)) is not None:
                yield position, own, record


def _shared(runs: Sequence[Run], axis: str) -> list[Any]:
    common = set.intersection(*(set(map(canonical, run.spec.levels(axis))) for run in runs))
    if not common:
        raise ValueError(f"these runs share no worlds: no {axis} is in all of them")
    return [level for level in runs[0].spec.levels(axis) if canonical(level) in common]


def _difference(first: Run, second: Run) -> str | None:
    """Why the same task, condition and index is not the same world in both."""
    ours, theirs = first.spec, second.spec
    if first.folder.resolve() == second.folder.resolve():
        raise ValueError(f"{second.folder} is named twice")
    if ours.seed != theirs.seed:
        return "their seeds differ"
    for key in ("axes", "unmatched"):
        if odd := set(getattr(ours, key)) ^ set(getattr(theirs, key)):
            return f"only one has {min(odd)} in its {key}"
    hashes = {(file.dial, file.path): file.sha256 for file in first.manifest.files}
    for file in second.manifest.files:
        if hashes.get((file.dial, file.path), file.sha256) != file.sha256:
            return f"their copies of the {file.dial} file differ"
    for task in set(ours.task) & set(theirs.task) if ours.dials != theirs.dials else ():
        mine, other = _all_dials(ours, task), _all_dials(theirs, task)
        for dial in ours.dials | theirs.dials:
            if mine.get(dial) != other.get(dial):
                return f"{dial} is {show(mine.get(dial))} against {show(other.get(dial))}"
    return None


def _all_dials(spec: Spec, task: str) -> dict[str, Any]:
    """Every dial's value, so that one set to its default equals one left out. No file is read."""
    kind = kind_of(task)
    files = {k: v for k, v in spec.dials.items() if kind.names_file(task, k, v)}
    return kind.configure(task, {k: v for k, v in spec.dials.items() if k not in files}) | files


def _distinct_names(runs: Sequence[Run]) -> list[dict[str, str]]:
    taken: set[str] = set()
    renamings = []
    for number, run in enumerate(runs, 1):
        names = {}
        for name in run.spec.levels("agent"):
            names[name], suffix = name, run.folder.resolve().name
            while plain_name(names[name]) in taken:
                names[name], suffix = f"{names[name]} ({suffix})", f"run {number}"
        taken |= set(map(plain_name, names.values()))
        renamings.append(names)
    return renamings
