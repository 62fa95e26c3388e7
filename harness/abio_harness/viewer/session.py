"""What `abio watch` shows: one trial played into an ordinary run folder, or one replayed."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from abio_harness.common.terminal import say, warn
from abio_harness.common.values import describe
from abio_harness.config.spec import ModelSpec
from abio_harness.paid.failures import Paused
from abio_harness.paid.providers import connect
from abio_harness.scheduler.paid_lane import open_paid
from abio_harness.scheduler.plan import Plan
from abio_harness.scheduler.verify import check_replayable
from abio_harness.society import paid, study
from abio_harness.storage.run_folder import Run
from abio_harness.storage.store import open_store
from abio_harness.trials.grid import Grid, Trial
from abio_harness.viewer.playback import Playback, ViewerClosed
from abio_harness.viewer.recording import Recording
from abio_harness.viewer.server import serve

_RESUME = "Press Ctrl-C, and run the same command again to go on from here."


def watch_recording(run: Run, position: int | None, port: int) -> None:
    """Replay the trial at `position` in the grid, or else the first that has a trace."""
    check_replayable(run)
    _chosen(run.grid, position or 0)
    positions = range(len(run.grid)) if position is None else [position]
    traced = (at for at in positions if study.traces(run.grid.trial(at))[0][0].exists())
    if (found := next(traced, None)) is None:
        which = "any trial" if position is None else f"trial {position}"
        raise ValueError(f"{run.folder} holds no trace of {which}")
    recording = _recording(run, run.grid.trial(found))
    recording.open(0)  # so that a trace that cannot be read is refused here
    playback = Playback(_title(run.grid, found))
    _show(playback, lambda: playback.replay(recording), port)


def watch_live(plan: Plan, folder: Path, position: int, port: int) -> None:
    agent = _chosen(plan.grid, position).agent
    providers = [connect(agent.endpoint)] if isinstance(agent, ModelSpec) else []
    with (
        open_store(folder, plan.manifest, plan.grid.places) as store,
        open_paid(plan, store, providers) as spending,
    ):
        trial, gate = store.grid.trial(position), spending.gate if spending else None
        stored = _recording(Run(folder), trial)
        playback = Playback(_title(store.grid, position), lambda: gate.retrying if gate else None)

        def play() -> Recording:
            ticks = partial(playback.live, stored)
            if spending and gate and isinstance(agent, ModelSpec):
                with spending.running(trial, rank=0):
                    record = paid.play(trial, agent, gate, ticks)
                say(f"Spent {spending}.")
            else:
                record = study.play(trial, ticks=ticks)
            store.append(record)
            store.finish()
            return Recording(trial, record)

        def work() -> None:
            recording = stored if stored.record else play()
            failure = recording.record.error if recording.record else None
            if failure and not recording.worlds():
                raise ValueError(f"the trial failed before its first tick: {failure}")
            playback.replay(recording, from_end=not (stored.record or failure))

        say(f"Recording in {folder}.")
        _show(playback, work, port)


def _recording(run: Run, trial: Trial) -> Recording:
    records = (record for each, record in run.trials() if each.key == trial.key)
    return Recording(trial, next(records, None))


def _title(grid: Grid, position: int) -> str:
    """The page's title. Its trial number is the one that `--trial` takes."""
    trial = grid.trial(position)
    parts = [describe(trial.condition), trial.agent.name, f"index {trial.index}"]
    return f"{grid.spec.name}, trial {position}: {', '.join(filter(None, parts))}"


def _chosen(grid: Grid, position: int) -> Trial:
    if not set(grid.spec.task) <= set(study.TASKS):
        raise ValueError(f"only a society can be watched, and this is {', '.join(grid.spec.task)}")
    if position >= len(grid):
        raise ValueError(f"--trial: the trials are 0 to {len(grid) - 1}")
    return grid.trial(position)


def _show(playback: Playback, work: Callable[[], None], port: int) -> None:
    """Run `work` on a thread, and serve its frames until Ctrl-C."""

    def stop(cause: str) -> None:
        warn(f"abio: {cause}")
        playback.stop(f"Stopped: {cause}")

    def run() -> None:
        with suppress(ViewerClosed):
            try:
                work()
            except Paused as pause:
                stop(f"{pause}. {_RESUME}")
            except (OSError, ValueError) as error:
                stop(str(error))
            except Exception as error:
                stop(repr(error))  # or the page would go on looking live
                raise

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        serve(playback, port)
    finally:
        playback.close()
        thread.join()  # which does not wait for a model: `open_paid` does, and says so
