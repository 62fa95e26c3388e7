"""One trial's gateway on 127.0.0.1, with a gate and a ledger of its own."""

import http.client
import json
import math
from contextlib import closing, contextmanager

from abio_harness.common.listening import address_of, listen
from abio_harness.config.spec import Spec
from abio_harness.gateway.server import open_gateway
from abio_harness.paid.allocation import Claim
from abio_harness.paid.gate import Gate
from abio_harness.paid.ledger import Ledger
from abio_harness.paid.providers import connect
from abio_harness.trials.grid import Grid, Places

PATHS = {
    "anthropic": "/v1/messages",
    "openai": "/v1/responses",
    "openai-chat": "/v1/chat/completions",
}


def post(port, path, body, key, timeout=60):
    """The status and the body of the response."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)) as connection:
        sent = body if isinstance(body, bytes) else json.dumps(body).encode()
        connection.request("POST", path, sent, {"authorization": f"Bearer {key}"})
        response = connection.getresponse()
        return response.status, response.read()


class GatewayLine:
    def __init__(self, path, entry):
        agent = {"name": "program", "factory": "a:b"} | entry
        spec = Spec(name="line", task="diagnose-v0", agents=[agent], trials=1)
        self.trial = Grid(spec, Places(path.parent)).trial(0)
        self.path, self.provider = path, self.trial.agent.provider

    @contextmanager
    def opened(self, limit=math.inf, ceiling=100, audit=lambda *_: [], waived_usd=0.0):
        with closing(Ledger(self.path)) as ledger, listen("127.0.0.1", 0) as listener:
            self.gate = Gate(ledger, ceiling, [connect(self.trial.agent.endpoint)])
            self.address, self.port = address_of(listener), listener.getsockname()[1]
            claim = Claim(0, 0, limit_usd=limit, waived_usd=waived_usd)
            with (
                self.gate.running(self.trial.key, claim),
                open_gateway(self.gate, self.trial, listener, audit) as self.gateway,
            ):
                yield self

    def body(self, *texts, **fields):
        roles = ("user", "assistant")
        turns = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts or ["Hi"])]
        return {
            "model": "mock",
            "input" if self.provider == "openai" else "messages": turns,
        } | fields

    def ask(self, *texts, timeout=60, **fields):
        body = self.body(*texts, **fields)
        return post(self.port, PATHS[self.provider], body, self.gateway.api_key, timeout)

    def record(self, ending="committed"):
        return self.gateway.finish(self.trial.record(env_id="id", score=0, terminal_reason=ending))
