"""Telling a model that refuses everything, which is a fault of the setup, from one that chooses."""

from collections import Counter, defaultdict

from abio_baselines.llm.chat import RefusalError, Reply
from abio_harness.paid.failures import IN_A_ROW
from abio_harness.paid.ledger import Bill


class FirstRefusals:
    """The refusals of each model that has yet to give any other reply."""

    def __init__(self, bill: Bill) -> None:
        self._bill = bill
        self._answered_in_earlier_runs = set(bill.models_that_answered)
        self._refusals: dict[str, list[Reply]] = defaultdict(list)
        self._repeats: Counter[str] = Counter()

    def asks_again(self, model: str, stored: Reply) -> bool:
        """Whether a stored reply is a refusal whose cause may have been put right since."""
        return stored.stop == "refusal" and model not in self._answered_in_earlier_runs

    def add(self, model: str, refusal: Reply, is_repeat: bool) -> None:
        if model not in self._bill.models_that_answered:
            self._refusals[model].append(refusal)
            self._repeats[model] += is_repeat

    def reason_to_pause(self, model: str, at_end: bool = False) -> str | None:
        """Requests that an earlier run saw refused count only at the end, so a resume gets on.

        At the end, one refusal is enough: a small run has no more requests to make.
        """
        refusals = self._refusals[model]
        enough = 1 if at_end else IN_A_ROW + self._repeats[model]
        if len(refusals) < enough or model in self._bill.models_that_answered:
            return None
        last = RefusalError(refusals[-1].category, refusals[-1].explanation)
        return f"{model} has refused every request, so none of its trials is scored: {last}"
