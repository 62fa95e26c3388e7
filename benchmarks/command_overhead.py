"""What the sandbox and the gateway add to a command's trial, and to each of its requests.

A trial is timed against the same episode in this process. A request is timed by the command itself,
against the same command run outside, straight to the tests' mock server.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from abio_harness.cli import main as abio

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from support.mock_provider import DUMMY_KEY, MockProvider  # noqa: E402

TRIALS, REQUESTS = 10, 100
ASKS = TESTS / "support/asks_model.py"
COMMIT = """lab act '{"verb": "commit"}'"""


def run(agent: object, trials: int) -> tuple[float, str]:
    """The seconds that a whole run takes, and its last trial's output."""
    with tempfile.TemporaryDirectory() as folder:
        spec, out = Path(folder, "spec.yaml"), Path(folder, "run")
        keys = {"task": "diagnose-v0", "agents": [agent], "trials": trials, "cost_ceiling_usd": 100}
        spec.write_text(json.dumps(keys))
        started = time.perf_counter()
        assert abio(["run", str(spec), "--out", str(out), "--workers=1"]) == 0
        record = json.loads((out / "records.jsonl").read_text().splitlines()[-1])
        return time.perf_counter() - started, record.get("output", "")


def seconds_a_trial(agent: object) -> float:
    run(agent, 1)  # loads the kernels
    return (run(agent, 1 + TRIALS)[0] - run(agent, 1)[0]) / TRIALS


def median_ms(output: str) -> float:
    return 1000 * statistics.median(map(float, output.split()))


def main() -> None:
    os.environ.update(ANTHROPIC_API_KEY=DUMMY_KEY, no_proxy="127.0.0.1")
    with MockProvider() as server:
        sealed = seconds_a_trial(server.entry(name="coder", command=COMMIT))
        plain = seconds_a_trial("idle")
        asker = server.entry(
            name="coder", command=f"python {ASKS.name} {REQUESTS}", files=str(ASKS)
        )
        through = median_ms(run(asker, 1)[1])
        own = {"ANTHROPIC_BASE_URL": server.url.removesuffix("/v1"), "ABIO_MODEL": "mock"}
        command = [sys.executable, str(ASKS), str(REQUESTS)]
        direct = median_ms(subprocess.check_output(command, env=os.environ | own, text=True))
    print(f"A trial: {sealed:.3f} s as a command, {plain:.3f} s in this process")
    print(f"A request: {through:.1f} ms from the sandbox, {direct:.1f} ms direct")


if __name__ == "__main__":
    main()
