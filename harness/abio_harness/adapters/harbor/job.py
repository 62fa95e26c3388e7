"""A finished Harbor job, read as a run folder."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from abio_env.yaml_file import YamlFile, explain
from abio_harness.common.terminal import warn
from abio_harness.scheduler.tool_plan import played_by
from abio_harness.scheduler.verify import check_replayable
from abio_harness.storage.run_folder import MANIFEST, Run
from abio_harness.storage.store import open_store
from abio_harness.trials.failures import MAX_ERROR_CHARACTERS
from abio_harness.trials.records import MAX_LINE_BYTES, Amount, Record


class _Named(BaseModel):
    name: str


class _Agent(_Named):
    model_info: _Named | None = None


class _Usage(BaseModel):
    n_input_tokens: NonNegativeInt | None = None  # cached ones included
    n_output_tokens: NonNegativeInt | None = None
    cost_usd: Amount | None = None


class _Timing(BaseModel):
    started_at: datetime
    finished_at: datetime


class _Failure(BaseModel):
    exception_type: str
    exception_message: str


class _Result(BaseModel):
    """What we read of a trial's result.json, in Harbor 0.26."""

    agent_info: _Agent
    agent_execution: _Timing
    agent_result: _Usage | None = None
    exception_info: _Failure | None = None

    @property
    def agent(self) -> str:
        model = self.agent_info.model_info
        return self.agent_info.name + (f" with {model.name}" if model else "")

    def accounts(self, record: Record) -> dict[str, Any]:
        usage, timing = self.agent_result or _Usage(), self.agent_execution
        seconds = max((timing.finished_at - timing.started_at).total_seconds(), 0)
        fields: dict[str, Any] = {"cost_usd": usage.cost_usd, "seconds": seconds, "sealed": False}
        if usage.n_input_tokens is not None:
            fields["usage"] = {"tokens": usage.n_input_tokens + (usage.n_output_tokens or 0)}
        if record.terminal_reason == "abandoned" and (failure := self.exception_info):
            timed_out = failure.exception_type == "AgentTimeoutError"
            fields["terminal_reason"] = "out_of_time" if timed_out else "error"
            fields["error"] = failure.exception_message[:MAX_ERROR_CHARACTERS]
        return fields


def import_job(job: Path, folder: Path, name: str | None = None) -> tuple[int, int]:
    """Write a job's first attempts as a new run. Returns the numbers of records and trials."""
    if (folder / MANIFEST).exists():
        raise ValueError(f"{folder} holds a run already: choose another --out")
    found = sorted(job.glob(f"*/verifier/run/{MANIFEST}"))
    trials = [(_result(path.parents[2] / "result.json"), Run(path.parent)) for path in found]
    if not trials:
        raise ValueError(f"{job} holds no Harbor trial that abio's verifier finished")
    result, first = trials[0]
    if any(each.agent != result.agent or run.manifest != first.manifest for each, run in trials):
        raise ValueError(
            f"{job} mixes agents or datasets: import a job of one agent on one dataset"
        )
    check_replayable(first)
    manifest = played_by(first.manifest, (name or "").strip() or result.agent, "harbor")
    records: dict[int, Record] = {}
    for result, run in sorted(trials, key=lambda pair: pair[0].agent_execution.started_at):
        for position, record in run.placed():
            fields = result.accounts(record) | {"agent": manifest.spec.agents[0].name}
            records.setdefault(position, record.model_copy(update=fields))
    if len(records) < len(trials):
        warn("Only the first attempt at each task is taken, since a run has one try at each trial.")
    with open_store(folder, manifest, first.grid.places) as store:
        for record in records.values():
            store.append(record)
        store.finish()
    return len(records), len(store.grid)


def _result(path: Path) -> _Result:
    try:
        with path.open("rb") as file:
            return _Result.model_validate_json(file.read(MAX_LINE_BYTES))
    except ValidationError as failure:
        raise YamlFile(str(path), None).error(*explain(failure, _Result)) from None
