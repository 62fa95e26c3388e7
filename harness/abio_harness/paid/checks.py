"""What must hold between a paid trial's record and the run's ledger."""

import math
from collections.abc import Iterator

from abio_baselines.llm import prompts_of
from abio_baselines.llm.chat import Reply
from abio_harness.asking.spec import ModelSpec
from abio_harness.paid.ledger import LEDGER_FILE, Bill, LedgerError
from abio_harness.storage.run_folder import Run
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


def ledger_problems(run: Run) -> Iterator[str]:
    path = run.folder / LEDGER_FILE
    if not path.is_file():
        yield f"{path} is missing, so no cost can be checked"
        return
    try:
        bill = Bill(path)
    except LedgerError as error:
        yield str(error)
        return
    for trial, record in run.trials():
        if problem := ledger_mismatch(bill, trial, record) or _calls_mismatch(bill, trial, record):
            yield f"{trial}: {problem}"


def ledger_mismatch(bill: Bill, trial: Trial, record: Record) -> str | None:
    """How the record's cost differs from what the ledger charged, or None if it does not."""
    if not isinstance(trial.agent, ModelSpec):
        return None
    charged = bill.cost(trial.key)
    if record.cost_usd is None or not math.isclose(record.cost_usd, charged, abs_tol=1e-9):
        return f"its cost_usd is {record.cost_usd}, the ledger's {charged}"
    return None


def _calls_mismatch(bill: Bill, trial: Trial, record: Record) -> str | None:
    """The first of the record's prompts or replies that is not the one that was paid for."""
    try:
        calls = record.extra("calls", [])
        for call, prompt in zip(calls, prompts_of(dict(record)) if calls else [], strict=True):
            if prompt.sha256 != call["sha256"]:
                return f"the prompt of call {call['label']} does not match its hash"
            bought = bill.reply(trial.key, call["label"], prompt.sha256)
            if (call["reply"] and Reply.model_validate(call["reply"])) != bought:
                return f"the reply to call {call['label']} is not the ledger's"
    except (LookupError, TypeError, ValueError):
        return "its calls are damaged"
    return None
