"""A training run's folder: the checkpoint, the learning curve and the test score."""

import csv
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from abio_baselines.ppo import checkpoint
from abio_baselines.ppo.training import Trainer, Update, evaluate
from abio_harness.common.stats import estimate
from abio_harness.common.terminal import err, progress_bar, say, warn
from abio_harness.tables.plots import COLOURS

FORMAT = 1
_PERCENT = 100
_LINES = 10  # of progress, where there is no terminal for a bar


def train(
    task: str,
    dials: dict[str, Any],
    seed: int,
    steps: float,
    seconds: float,
    test_worlds: int,
    path: Path,
) -> None:
    """Save after each hundredth of the run, so that an interruption loses little."""
    path.parent.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(task, dials, seed)
    header = checkpoint.Header(task=task, dials=dials, seed=seed, steps=0)
    curve: list[Update] = []
    shown = 0
    with progress_bar(f"training on {task}", _PERCENT) as advance:
        for update in trainer.run(steps, seconds):
            curve.append(update)
            percent = int(update.progress * _PERCENT)
            if percent == shown:
                continue
            header.steps = update.steps
            checkpoint.save(path, header, trainer.network)
            _write_curve(path.with_name("curve.csv"), curve)
            if not shown:
                # They describe the checkpoint that has just been replaced.
                path.with_name("result.json").unlink(missing_ok=True)
                path.with_name("curve.png").unlink(missing_ok=True)
            note = f"{update.steps:,} steps, {update.seconds:.0f} s, score {update.score:.3f}"
            for _ in range(percent - shown):
                advance(note)
            if not err.is_terminal and percent // _LINES > shown // _LINES:
                warn(f"{percent:3}%  {note}")
            shown = percent

    last, score = curve[-1], estimate(evaluate(trainer.network, task, dials, test_worlds))
    result = header.model_dump(mode="json") | {
        "format": FORMAT,
        "seconds": round(last.seconds, 1),
        "cpu_seconds": round(last.cpu_seconds, 1),
        "test": {"worlds": score.n, "score": score.mean, "low": score.low, "high": score.high},
    }
    path.with_name("result.json").write_text(json.dumps(result, indent=2) + "\n", "utf-8")
    _draw_curve(path.with_name("curve.png"), task, curve, score.mean)
    say(
        f"{task}: {score.mean:.3f} (95% interval {score.low:.3f} to {score.high:.3f}) on "
        f"{score.n:,} test worlds, after {last.steps:,} steps in {last.seconds / 60:.1f} minutes "
        f"({last.cpu_seconds / 60:.1f} of CPU)"
    )
    say(f"In a spec: {{name: ppo, checkpoint: {json.dumps(str(path), ensure_ascii=False)}}}")


def _write_curve(path: Path, curve: Sequence[Update]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(Update._fields)
        writer.writerows(["" if math.isnan(x) else round(x, 4) for x in row] for row in curve)


def _draw_curve(path: Path, task: str, curve: Sequence[Update], test_score: float) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    steps = [update.steps for update in curve]
    axes.plot(steps, [update.score for update in curve], color=COLOURS[0], label="training")
    axes.plot(steps[-1], test_score, "o", color=COLOURS[1], label="test split")
    axes.set(title=task, xlabel="steps", ylabel="mean score", ylim=(0, 1.02))
    axes.legend(frameon=False)
    figure.savefig(path)
