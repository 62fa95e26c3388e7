"""What `abio watch` shows: one trial played into an ordinary run folder, or one replayed."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from abio_harness.asking.spec import ModelSpec
from abio_harness.common.terminal import say, warn
from abio_harness.paid.failures import Paused
from abio_harness.paid.gate import Gate
from abio_harness.paid.providers import connect
from abio_harness.running.paid_lane import open_paid
from abio_harness.running.plan import Plan
from abio_harness.running.verify import check_replayable
from abio_harness.society import paid, study, trace
from abio_harness.storage.run_folder import Run
from abio_harness.storage.store import open_store
from abio_harness.trials.grid import Grid, Trial
from abio_harness.viewer.server import serve
from abio_harness.viewer.stage import Curtain, Stage


def watch_recording(run: Run, position: int | None, port: int) -> None:
    """With no `position`, the first trial that has a trace."""
    check_replayable(run)
    _chosen(run.grid, position or 0)
    trials = map(run.grid.trial, range(len(run.grid)) if position is None else [position])
    trial = next((trial for trial in trials if study.traces(trial)[0][0].exists()), None)
    if trial is None:
        which = "any trial" if position is None else f"trial {position}"
        raise ValueError(f"{run.folder} holds no trace of {which}")
    path, driver = next(study.drivers(trial))
    trace.length(path, driver)  # so that a trace that cannot be read is refused here
    stage = Stage(str(trial))
    _show(stage, lambda: stage.replay(path, driver), port)


def watch_live(plan: Plan, folder: Path, position: int, port: int) -> None:
    agent = _chosen(plan.grid, position).agent
    providers = [connect(agent.endpoint)] if isinstance(agent, ModelSpec) else []
    with (
        open_store(folder, plan.manifest, plan.grid.places) as store,
        open_paid(plan, store, providers) as spending,
    ):
        trial = store.grid.trial(position)
        stage = Stage(str(trial))

        def perform() -> None:
            if unplayed := trial.key in (pending.key for pending in store.pending()):
                if spending and isinstance(agent, ModelSpec):
                    with spending.gate.in_hand(trial.key, rank=0, expected_usd=0):
                        record = paid.play(trial, agent, spending.gate, stage.live)
                    say(f"Spent {spending}.")
                else:
                    record = study.play(trial, ticks=stage.live)
                store.append(record)
                store.finish()
                stage.notice = record.error or f"Finished, with a score of {record.score:.3f}."
            stage.replay(*next(study.drivers(trial)), from_end=unplayed)

        say(f"Recording in {folder}.")
        _show(stage, perform, port, spending.gate if spending else None)


def _chosen(grid: Grid, position: int) -> Trial:
    if grid.spec.task != [study.TASK]:
        raise ValueError(f"only a society can be watched, and this is {', '.join(grid.spec.task)}")
    if position >= len(grid):
        raise ValueError(f"--trial: the trials are 0 to {len(grid) - 1}")
    return grid.trial(position)


def _show(stage: Stage, perform: Callable[[], None], port: int, gate: Gate | None = None) -> None:
    def run() -> None:
        with suppress(Curtain):
            try:
                perform()
            except (Paused, OSError, ValueError) as error:
                warn(f"abio: {error}")
                stage.amend(notice=f"Stopped: {error}", playing=False)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        serve(stage, port)
    finally:
        if gate:
            gate.pause("interrupted")
        stage.close()
        thread.join()
