"""A run's worlds as a Harbor dataset, with a task for each trial of its first agent."""

import json
import shutil
from pathlib import Path

import jinja2

from abio_harness.command_trial.prompt import LAB
from abio_harness.command_trial.sandbox import LAB_COMMAND
from abio_harness.command_trial.trial import DEFAULT_TIMEOUT
from abio_harness.scheduler.kinds import require_lab
from abio_harness.scheduler.tool_plan import played_by
from abio_harness.scheduler.verify import check_replayable
from abio_harness.storage.run_folder import Manifest, Run
from abio_harness.storage.store import open_store

PORT = 8765
IMAGE_FILE = Path(__file__).with_name("abio-env.Dockerfile")
_TEMPLATE = Path(__file__).with_name("task")


def write_dataset(run: Run, folder: Path, image: str) -> int:
    """Write the tasks, and return their number. The first agent's actions are the oracle's."""
    require_lab(run.spec.task[0])
    if run.spec.agents[0].team:
        raise ValueError(f"{run.folder} begins with a team, whose moves no one agent can repeat")
    if not run.manifest.finished:
        raise ValueError(f"{run.folder} is unfinished: resume it first")
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty: choose another --out")
    check_replayable(run)
    spec = run.spec.model_copy(update={"trial_timeout": run.spec.trial_timeout or DEFAULT_TIMEOUT})
    oracle = run.spec.agents[0].name
    bare = Manifest(spec=spec, suite=run.manifest.suite, files=run.manifest.files)
    manifest = played_by(bare, oracle, "harbor")
    grid = manifest.grid(run.folder, run.folder)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)  # Every task holds the seed.
    shutil.copy(IMAGE_FILE, folder)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE), keep_trailing_newline=True
    )
    for record in run.records():
        if (position := grid.position(record)) is None:
            continue
        trial, task = grid.trial(position), folder / f"{record.task}-{position:04}"
        values = {"trial": trial, "position": position, "image": image, "port": PORT}
        texts = {
            name: templates.get_template(name).render(values, prompt=LAB.format(fit=""))
            for name in templates.list_templates()
        }
        texts["environment/lab"] = LAB_COMMAND.read_text(encoding="utf-8")
        texts["solution/actions.jsonl"] = "".join(json.dumps(a) + "\n" for a in record.actions)
        for name, text in texts.items():
            (task / name).parent.mkdir(parents=True, exist_ok=True)
            (task / name).write_text(text, encoding="utf-8", newline="\n")
            (task / name).chmod(0o755 if text.startswith("#!") else 0o644)
        for place in ("environment/sidecar/run", "tests/run"):
            with open_store(task / place, manifest, run.grid.places):
                pass
    return len(grid)
