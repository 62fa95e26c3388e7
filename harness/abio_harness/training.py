"""A training run's folder: the checkpoint, the curves, the test scores, and what resuming needs."""

import csv
import importlib.util
import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from matplotlib.figure import Figure
from pydantic import BaseModel, ConfigDict

from abio_baselines.learning import checkpoints
from abio_env.extras import require
from abio_env.tasks.registry import get_task, short_label
from abio_harness.common.stats import estimate
from abio_harness.common.terminal import progress_bar, say, warn
from abio_harness.tables.plots import COLOURS
from abio_harness.trials.records import StoredTask

require("torch", "rl")

from abio_baselines.learning.learner import Learner, Update, find_device, weights_of  # noqa: E402

FORMAT = 1
_PERCENT = 100
_PANELS_ACROSS = 4

Row = dict[str, float]  # of curve.csv: an update, and in a mixed batch each task's score


class TrainingRequest(BaseModel):
    """What a command asks for. The same request resumes a run."""

    view: checkpoints.View
    tasks: list[StoredTask]
    dials: dict[str, Any]
    seed: int
    steps: int | None
    minutes: float | None
    reward_only: bool = False


class _Progress(BaseModel):
    """The header of the file that an unfinished run resumes from."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    format: Literal[1] = 1
    request: TrainingRequest
    curve: list[Row] = []


def train(
    request: TrainingRequest, path: Path, device: str, test_worlds: int, overwrite: bool
) -> None:
    """Train, or go on training, the checkpoint at this path, and score it."""
    unfinished = path.with_suffix(".resume")
    resuming = unfinished.exists() and not overwrite
    if path.exists() and not (overwrite or resuming):
        raise ValueError(f"{path} exists: choose another --out, or add --overwrite")
    learner = _learner_for(request, device)
    progress = _resume(learner, request, unfinished) if resuming else _Progress(request=request)
    path.parent.mkdir(parents=True, exist_ok=True)
    _learn(learner, progress, path, unfinished)
    _test(learner, progress, path, test_worlds)
    unfinished.unlink()
    name = "ppo" if request.view == "flat" else checkpoints.GENERALIST
    say(f"In a spec: {{name: {name}, checkpoint: {json.dumps(str(path), ensure_ascii=False)}}}")


def tasks_begun(unfinished: Path) -> list[str]:
    with checkpoints.contents(unfinished) as (text, _):
        return _Progress.model_validate_json(text).request.tasks


def _learner_for(request: TrainingRequest, device: str) -> Learner:
    if request.view == "flat":
        from abio_baselines.ppo import training as ppo

        return ppo.Trainer(request.tasks[0], request.dials, request.seed, find_device(device))

    from abio_baselines.generalist import training as generalist

    return generalist.Trainer(
        request.tasks, request.dials, request.seed, find_device(device), request.reward_only
    )


def _resume(learner: Learner, request: TrainingRequest, unfinished: Path) -> _Progress:
    with checkpoints.contents(unfinished) as (text, state):
        begun = _Progress.model_validate_json(text)
        if request.view == "flat":
            _drop_idle_reward(begun.request)
        changed = [name for name, value in begun.request if value != getattr(request, name)]
        if not changed:
            learner.resume(state, Update.of(begun.curve[-1]))
    if changed:
        raise ValueError(
            f"{unfinished.parent} holds an unfinished run with other {' and '.join(changed)}:"
            " repeat its command, choose another --out, or add --overwrite"
        )
    # Up to 0.2.0, the column of a version 0 had the task's bare name.
    labels = {short_label(task): task for task in request.tasks}
    begun.curve = [{labels.get(k, k): x for k, x in row.items()} for row in begun.curve]
    warn(f"Resuming after {learner.last.steps:,} steps")
    return begun


def _drop_idle_reward(begun: TrainingRequest) -> None:
    """Up to 0.2.0, a task took a reward that it could not give, and paid its score."""
    others = {name: value for name, value in begun.dials.items() if name != "reward"}
    rewards = get_task(begun.tasks[0]).configure(**others).plan.rewards
    if str(begun.dials.get("reward", "score")).lower() not in rewards:
        begun.dials = others


def _learn(learner: Learner, progress: _Progress, path: Path, unfinished: Path) -> None:
    """Save after each hundredth of the run, so that an interruption loses little."""
    request, shown = progress.request, int(learner.last.progress * _PERCENT)
    title = request.tasks[0] if len(request.tasks) == 1 else f"{len(request.tasks)} tasks"
    with (
        progress_bar(f"training on {title}", _PERCENT, shown) as advance,
        _tensorboard(path.with_name("tensorboard"), learner.last.steps) as log,
    ):
        for update in learner.run(request.steps or math.inf, 60 * (request.minutes or math.inf)):
            progress.curve.append(update._asdict() | learner.task_scores)
            scores = {"all": update.score} | learner.task_scores
            log(learner.figures | {f"score/{task}": scores[task] for task in scores}, update.steps)
            percent = int(update.progress * _PERCENT)
            if percent == shown:
                continue
            checkpoints.write(unfinished, progress, learner.state())
            checkpoints.write(path, learner.header(), weights_of(learner.network))
            _write_curve(path.with_name("curve.csv"), progress.curve)
            if not shown:
                # They describe the checkpoint that has just been replaced.
                path.with_name("result.json").unlink(missing_ok=True)
                path.with_name("curve.png").unlink(missing_ok=True)
            note = f"{update.steps:,} steps, {update.seconds:.0f} s, score {update.score:.3f}"
            for _ in range(percent - shown):
                advance(note)
            shown = percent


@contextmanager
def _tensorboard(folder: Path, steps: int) -> Iterator[Callable[[Mapping[str, float], int], None]]:
    """What an earlier run logged past this step is hidden. NaN, for no episodes, is left out."""
    if not importlib.util.find_spec("tensorboard"):
        warn("tensorboard is not installed, so losses are not logged: it is in the `rl` extra")
        yield lambda figures, step: None
        return

    from torch.utils.tensorboard import SummaryWriter

    writer: Any = SummaryWriter(str(folder), purge_step=steps + 1)

    def log(figures: Mapping[str, float], step: int) -> None:
        for name, figure in figures.items():
            if not math.isnan(figure):
                writer.add_scalar(name, figure, step)

    with writer:
        yield log


def _test(learner: Learner, progress: _Progress, path: Path, worlds: int) -> None:
    last, request = learner.last, progress.request
    # The weights are those that were resumed, if the run was stopped between its two files.
    checkpoints.write(path, learner.header(), weights_of(learner.network))
    scores = {}
    with progress_bar("scoring tasks", len(request.tasks)) as advance:
        for task in request.tasks:
            scores[task] = estimate(learner.evaluate(task, worlds))
            advance(task)
    tests = {
        task: {"worlds": score.n, "score": score.mean, "low": score.low, "high": score.high}
        for task, score in scores.items()
    }
    result = learner.header().model_dump(mode="json") | {
        "format": FORMAT,
        "seconds": round(last.seconds, 1),
        "cpu_seconds": round(last.cpu_seconds, 1),
        **({"test": tests[request.tasks[0]]} if request.view == "flat" else {"tests": tests}),
    }
    path.with_name("result.json").write_text(json.dumps(result, indent=2) + "\n", "utf-8")
    means = {task: score.mean for task, score in scores.items()}
    _draw_curves(path.with_name("curve.png"), progress.curve, means)

    lines = [
        f"{task}: {score.mean:.3f} (95% interval {score.low:.3f} to {score.high:.3f})"
        for task, score in scores.items()
    ]
    where = " on" if len(lines) == 1 else "\nEach on"
    say(
        "\n".join(lines) + f"{where} {worlds:,} test worlds, after {last.steps:,} steps in "
        f"{last.seconds / 60:.1f} minutes ({last.cpu_seconds / 60:.1f} of CPU)"
    )


def _write_curve(path: Path, curve: list[Row]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(curve[-1])
        writer.writerows(
            ["" if math.isnan(x) else f"{round(x, 4):.15g}" for x in row.values()] for row in curve
        )


def _draw_curves(path: Path, curve: list[Row], test_scores: Mapping[str, float]) -> None:
    across = min(len(test_scores), _PANELS_ACROSS)
    down = math.ceil(len(test_scores) / across)
    figure = Figure(figsize=(max(6, 2.2 * across), max(3.2, 2.2 * down)), layout="constrained")
    for place, (task, test_score) in enumerate(test_scores.items(), 1):
        axes = figure.add_subplot(down, across, place, ylim=(0, 1.02))
        axes.set_title(task, fontsize=10)
        points = [(row["steps"], row.get(task, row["score"])) for row in curve]
        steps, scores = zip(*points, strict=True)
        axes.plot(steps, scores, color=COLOURS[0], linewidth=1, label="training")
        axes.plot(steps[-1], test_score, "o", color=COLOURS[1], label="test split")
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("steps")
    figure.supylabel("mean score")
    figure.savefig(path)
