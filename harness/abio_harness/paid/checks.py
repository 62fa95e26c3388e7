"""What must hold between a paid trial's record and the run's ledger."""

import math

from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.ledger import Bill
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


def ledger_mismatch(bill: Bill, trial: Trial, record: Record) -> str | None:
    """How the record's cost differs from what the ledger charged, or None if it does not."""
    if not isinstance(trial.agent, Endpoint):
        return None
    charged = bill.cost(trial.key)
    if record.cost_usd is None or not math.isclose(record.cost_usd, charged, abs_tol=1e-9):
        return f"its cost_usd is {record.cost_usd}, the ledger's {charged}"
    return None


def model_mismatch(bill: Bill, trial: Trial, record: Record, model: Endpoint) -> str | None:
    """Whether the record or the ledger names another model than the spec does."""
    named = {bought.request.model for bought in bill.purchases(trial.key)}
    entered = {each.model for each in trial.agent.members if isinstance(each, Endpoint)}
    if others := (named | {str(record.extra("model", model.model))}) - entered:
        return f"it was played by {min(others):.100}, and the spec says {model.model}"
    return None
