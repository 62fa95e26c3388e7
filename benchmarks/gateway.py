"""The time that the gateway adds to a streamed request, against the mock provider.

A conversation grows by 2 kB a turn from 100 kB, as a coding agent's does. Each request goes to the
mock, and then through the gateway, with its audit of a real world and its sync of the ledger.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from abio_harness.lab_trial.trial import make_env
from support.gateway_line import PATHS, GatewayLine, post
from support.mock_provider import DUMMY_KEY, PROVIDERS, MockProvider

TURNS = 40
REPLY = "The level of m01 falls, so I dose it again. " * 20


def added_seconds(provider: str) -> tuple[float, float]:
    """The median, by the wall clock and in CPU time."""
    texts, added = ["Read this page of instructions. " * 3200], []
    with MockProvider(lambda _: REPLY) as mock, tempfile.TemporaryDirectory() as folder:
        line = GatewayLine(Path(folder, "ledger.jsonl"), mock.entry(provider))
        env = make_env(line.trial, "text")
        env.reset(seed=0)
        with line.opened(audit=env.get_wrapper_attr("audit")):
            for turn in range(TURNS):
                limit = {"max_output_tokens" if provider == "openai" else "max_tokens": 1000}
                body = json.dumps(line.body(*texts, stream=True, **limit)).encode()
                marks = [(time.perf_counter(), time.process_time())]
                for port in (mock.server_port, line.port):
                    assert post(port, PATHS[provider], body, line.gateway.api_key)[0] == 200
                    marks.append((time.perf_counter(), time.process_time()))
                added.append([(c - b) - (b - a) for a, b, c in zip(*marks, strict=True)])
                texts += [REPLY, f"Turn {turn}: m01=0.9656, m02=1.503\n" * 36]
    wall, cpu = map(statistics.median, zip(*added, strict=True))
    return wall, cpu


if __name__ == "__main__":
    os.environ |= {"ANTHROPIC_API_KEY": DUMMY_KEY, "OPENAI_API_KEY": DUMMY_KEY}
    os.environ["no_proxy"] = "127.0.0.1"
    for provider in PROVIDERS:
        wall, cpu = added_seconds(provider)
        print(f"{provider}: {1000 * wall:.1f} ms added to a request, {1000 * cpu:.1f} ms of CPU")
