"""Which of a run's episodes may become training data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from abio_harness.common.names import proper_name
from abio_harness.lab_trial import trial as lab
from abio_harness.scheduler.kinds import kind_of
from abio_harness.scheduler.verify import check_replayable, regrade, verify
from abio_harness.storage.run_folder import Run
from abio_harness.trials.failures import FAILURES
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


def check_trainable(run: Run, allow_test: bool, allow_private: bool, workers: int | None) -> None:
    """Refuse a run that does not verify, or whose worlds are held out and not released."""
    if any(kind_of(task) is not lab for task in run.spec.task):
        raise ValueError(f"{run.folder} is not a run of the lab's tasks")
    if any(agent.team for agent in run.spec.agents):
        raise ValueError(f"{run.folder} has a team, and a dataset holds one agent's episodes")
    check_replayable(run)
    splits = {lab.configure(t.task, t.local_dials)["split"] for t in run.grid.first_trials()}
    objections = []
    if "test" in splits and not allow_test:
        objections.append(
            "it has worlds of the test split (run the spec with --dial split=train, "
            "or pass --allow-test)"
        )
    if run.spec.is_private and not allow_private:
        objections.append(
            "its seed or its laws are private (pass --allow-private to give them away)"
        )
    if objections:
        raise ValueError(
            f"training on {run.folder} would spoil scores: {', and '.join(objections)}"
        )
    if problems := verify(regrade(run, workers), workers).problems:
        raise ValueError(f"{run.folder} does not verify: {problems[0]}")


@dataclass
class Selection:
    """The episodes of these agents, or of all, that ended in the lab with at least this score."""

    run: Run
    min_score: float
    holds: Callable[[Trial, Record], bool]  # whether the format can hold an episode
    agents: Sequence[str] = ()

    def __iter__(self) -> Iterator[tuple[Trial, Record]]:
        known = self.run.spec.levels("agent")
        agents = [proper_name(name, known, "agent") for name in self.agents] or known
        for trial, record in self.run.trials():
            replayed = record.terminal_reason not in FAILURES
            wanted = record.agent in agents and record.score >= self.min_score
            if replayed and wanted and self.holds(trial, record):
                yield trial, record
