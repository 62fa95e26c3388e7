"""A finished Harbor job, read as a run folder."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field, NonNegativeInt, ValidationError

from abio_env.yaml_file import YamlFile, explain
from abio_harness.config.spec import Spec
from abio_harness.scheduler.tool_plan import played_by
from abio_harness.scheduler.verify import check_replayable
from abio_harness.storage.run_folder import MANIFEST, Run
from abio_harness.storage.store import write_run
from abio_harness.trials.failures import MAX_ERROR_CHARACTERS, failed
from abio_harness.trials.records import MAX_LINE_BYTES, Amount, Record


def _at(*path: str, default: Any = None) -> Any:
    return Field(default, validation_alias=AliasPath(*path))


class _Result(BaseModel):
    """What we read of a trial's result.json, in Harbor 0.26."""

    name: str = _at("agent_info", "name", default=...)
    model: str | None = _at("agent_info", "model_info", "name")
    started: datetime = _at("agent_execution", "started_at", default=...)
    finished: datetime = _at("agent_execution", "finished_at", default=...)
    input_tokens: NonNegativeInt | None = _at("agent_result", "n_input_tokens")  # cached ones too
    output_tokens: NonNegativeInt | None = _at("agent_result", "n_output_tokens")
    cost_usd: Amount | None = _at("agent_result", "cost_usd")
    exception: str | None = _at("exception_info", "exception_type")
    message: str = _at("exception_info", "exception_message", default="")

    @property
    def agent(self) -> str:
        return f"{self.name} with {self.model}" if self.model else self.name

    def accounts(self, record: Record) -> dict[str, Any]:
        seconds = max((self.finished - self.started).total_seconds(), 0)
        fields: dict[str, Any] = {"cost_usd": self.cost_usd, "seconds": seconds, "sealed": False}
        if self.input_tokens is not None:
            fields["usage"] = {"tokens": self.input_tokens + (self.output_tokens or 0)}
        if record.terminal_reason == "abandoned" and self.exception:
            ending = "out_of_time" if self.exception == "AgentTimeoutError" else "error"
            fields |= failed(ending, self.message[:MAX_ERROR_CHARACTERS])
        return fields


def import_job(job: Path, folder: Path, name: str | None = None) -> tuple[int, int]:
    """Write a job as a new run, with attempts as repeats. Returns how many records and trials."""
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
    records, attempts, each_attempt = [], Counter[int](), manifest.spec.repeats
    for result, run in sorted(trials, key=lambda pair: pair[0].started):
        for position, record in run.placed():
            fields = result.accounts(record) | {"agent": manifest.spec.agents[0].name}
            fields["repeat"] = attempts[position] * each_attempt + record.repeat
            records.append(record.model_copy(update=fields))
            attempts[position] += 1
    repeats = each_attempt * max(attempts.values(), default=1)
    manifest.spec = YamlFile(str(job), dict(manifest.spec) | {"repeats": repeats}).validate(Spec)
    return write_run(folder, manifest, first.grid.places, records)


def _result(path: Path) -> _Result:
    try:
        with path.open("rb") as file:
            return _Result.model_validate_json(file.read(MAX_LINE_BYTES))
    except ValidationError as failure:
        raise YamlFile(str(path), None).error(*explain(failure, _Result)) from None
