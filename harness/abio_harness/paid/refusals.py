"""Telling a model that refuses everything, which is a fault of the setup, from one that chooses."""

from collections import defaultdict

from abio_baselines.llm.chat import RefusalError, Reply
from abio_harness.paid.failures import IN_A_ROW
from abio_harness.paid.ledger import Bill


class FirstRefusals:
    """The refusals of each model that has yet to give any other reply."""

    def __init__(self, bill: Bill) -> None:
        self._bill = bill
        self._answered_in_earlier_runs = set(bill.models_that_answered)
        self._new: dict[str, list[Reply]] = defaultdict(list)

    def asks_again(self, model: str, stored: Reply) -> bool:
        """Whether a stored reply is a refusal whose cause may have been put right since."""
        return stored.stop == "refusal" and model not in self._answered_in_earlier_runs

    def add(self, model: str, reply: Reply) -> None:
        """Count the first reply to a request. Repeats are left out, so that a resume gets on."""
        if model not in self._bill.models_that_answered:
            self._new[model].append(reply)

    def reason_to_pause(self, model: str) -> str | None:
        refusals = self._new.get(model, [])
        if len(refusals) < IN_A_ROW or model in self._bill.models_that_answered:
            return None
        last = RefusalError(refusals[-1].category, refusals[-1].explanation)
        return f"{model} has refused every request, and none is scored yet: {last}"
