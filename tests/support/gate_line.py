"""One prompt, and a gate to send it through."""

import pytest

from abio_baselines.llm.chat import Message, Prompt
from abio_harness.config.endpoint import Endpoint
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Ledger
from abio_harness.paid.prices import Tariff
from abio_harness.paid.providers import connect
from support.mock_provider import PROVIDERS

SCHEMA = {
    "type": "object",
    "properties": {"verb": {"type": "string"}},
    "required": ["verb"],
    "additionalProperties": False,
}
PROMPT = Prompt("You are in a lab.", (Message("user", "Your move. " * 30),), 100, SCHEMA)
each_provider = pytest.mark.parametrize("provider", PROVIDERS)


class Line:
    """A gate with one endpoint behind it."""

    def __init__(self, path, entry, ceiling):
        self.endpoint = Endpoint(**entry)
        self.worst = Tariff(self.endpoint).worst_case(PROMPT)
        self.ledger = Ledger(path)
        self.gate = Gate(self.ledger, ceiling, [connect(self.endpoint)])

    def send(self, call="0", trial="t", prompt=PROMPT, audit=lambda text: []):
        return self.gate.send(self.endpoint, prompt, trial=trial, call=call, audit=audit)
