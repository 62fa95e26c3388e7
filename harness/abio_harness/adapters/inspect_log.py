"""What the Inspect task keeps in its log, and the run folder that is made from that."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

from inspect_ai.event import ModelEvent
from inspect_ai.log import EvalLog, EvalSample, read_eval_log, read_eval_log_samples
from pydantic import BaseModel

from abio_baselines.llm.chat import RefusalError
from abio_env.yaml_file import YamlFile
from abio_harness.config.spec import Spec
from abio_harness.scheduler.plan import Plan
from abio_harness.scheduler.tool_plan import played_by
from abio_harness.storage.run_folder import Manifest, sha256_of
from abio_harness.storage.store import MAX_CAUSE_CHARACTERS, write_run
from abio_harness.tool_trial.episode import fits_of
from abio_harness.trials.failures import MAX_ERROR_CHARACTERS, failed
from abio_harness.trials.grid import Places
from abio_harness.trials.records import Record, parse_stored

RUN_KEY = "abio:run"  # in the task's metadata
RECORD_KEY = "abio:record"  # in each sample's store


class LoggedRun(BaseModel):
    format: int = 1
    manifest: Manifest
    paths: dict[str, Path] = {}  # where each of the manifest's files lay, by its hash

    @classmethod
    def of(cls, plan: Plan) -> Self:
        found = plan.grid.places.files
        paths = {file.sha256: found[file.dial, file.path] for file in plan.manifest.files}
        return cls(manifest=plan.manifest, paths=paths)

    def places(self) -> Places:
        files = {}
        for file in self.manifest.files:
            path = self.paths.get(file.sha256, Path(file.path))
            if not path.is_file() or sha256_of(path) != file.sha256:
                raise ValueError(f"the log's {file.dial} file, {path}, is missing or has changed")
            files[file.dial, file.path] = path
        return Places(Path.cwd(), files=files)


def import_log(path: Path, folder: Path, name: str | None = None) -> tuple[int, int]:
    """Write a log as a new run, with epochs as repeats. Returns how many records and trials."""
    log = _read_header(path)
    if RUN_KEY not in (log.eval.metadata or {}):
        raise ValueError(f"{path} is a log of {log.eval.task}, not of abio_env/lab")
    logged = parse_stored(str(log.metadata[RUN_KEY]).encode(), LoggedRun, str(path))
    name, fits = (name or "").strip() or log.eval.model, fits_of(logged.manifest.spec.agents[0])
    manifest = played_by(logged.manifest, name, "inspect", fits)
    each_epoch = manifest.spec.repeats
    repeats = each_epoch * (log.eval.config.epochs or 1)
    manifest.spec = YamlFile(str(path), dict(manifest.spec) | {"repeats": repeats}).validate(Spec)
    # Every record is checked before the folder is made, so a refusal writes nothing.
    grid, places = manifest.grid(folder, Path.cwd()), logged.places()
    records = {}
    for record in _records(path, log, manifest.spec.agents[0].name, each_epoch):
        if (position := grid.position(record)) is None or position in records:
            raise ValueError(f"{path}: its samples are not the trials of its own spec")
        records[position] = record
    return write_run(folder, manifest, places, records.values())


def _read_header(path: Path) -> EvalLog:
    if not path.is_file():
        raise ValueError(f"there is no file {path}: name one .eval or .json log")
    try:
        return read_eval_log(path, header_only=True)
    except (ValueError, KeyError, BadZipFile) as error:
        raise ValueError(f"{path} is not an Inspect log ({error!s:.200})") from None


def _records(path: Path, log: EvalLog, agent: str, each_epoch: int) -> Iterator[Record]:
    for sample in read_eval_log_samples(path, all_samples_required=False, resolve_attachments=True):
        if RECORD_KEY in sample.store:
            fields = sample.store[RECORD_KEY] | _accounts(sample)
            fields |= {"agent": agent, "model": log.eval.model}
            fields["repeat"] = (sample.epoch - 1) * each_epoch + fields.get("repeat", 0)
            yield parse_stored(json.dumps(fields).encode(), Record, f"{path}, sample {sample.id}")


def _accounts(sample: EvalSample) -> dict[str, Any]:
    """What only Inspect knows of a trial: its cost, its retries, and why it was cut short."""
    costs = [usage.total_cost for usage in sample.model_usage.values()]
    fields: dict[str, Any] = {
        "cost_usd": None if not costs or None in costs else sum(filter(None, costs)),
    }
    if tokens := sum(usage.total_tokens for usage in sample.model_usage.values()):
        fields["usage"] = {"tokens": tokens}
    if sample.error_retries:
        fields["retried"] = [error.message[:MAX_CAUSE_CHARACTERS] for error in sample.error_retries]
    if sample.store[RECORD_KEY].get("terminal_reason") == "abandoned":
        if refusal := _refusal(sample):
            fields |= failed(refusal.ending, str(refusal), refusal_category=refusal.category)
        elif sample.error:
            fields |= failed("error", sample.error.message[:MAX_ERROR_CHARACTERS])
        elif sample.limit:
            fields["error"] = f"it reached Inspect's {sample.limit.type} limit"
    return fields


def _refusal(sample: EvalSample) -> RefusalError | None:
    """The refusal, if the model's last reply was one. Not every solver keeps `sample.output`."""
    calls = [event for event in sample.events if isinstance(event, ModelEvent)]
    output = calls[-1].output if calls else sample.output
    if output.empty or output.stop_reason != "content_filter":
        return None
    details = output.choices[0].stop_details
    return RefusalError(details.category if details else None)
