"""How much faster 32 workers finish a paid sweep than one, when every reply takes 200 ms.

Times whole `abio run` commands, start-up included, against the tests' mock server.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.mock_provider import DUMMY_KEY, PROVIDERS, Answer, MockProvider

REPLY_SECONDS = 0.2


def time_sweep(provider: str, trials: int, turns: int, workers: int) -> tuple[float, float]:
    """Seconds for the command, and from its first request to its last reply."""
    with (
        MockProvider(lambda request: Answer(delay=REPLY_SECONDS)) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        spec = {"task": "diagnose", "agents": [server.entry(provider)], "trials": trials}
        spec |= {"dials": {"max_turns": turns}, "cost_ceiling_usd": 1000}
        Path(folder, "spec.yaml").write_text(json.dumps(spec))
        command = [sys.executable, "-m", "abio_harness", "run", "spec.yaml", f"--workers={workers}"]
        keys = {"ANTHROPIC_API_KEY": DUMMY_KEY, "OPENAI_API_KEY": DUMMY_KEY}
        started = time.monotonic()
        subprocess.run(command, cwd=folder, env=os.environ | keys, check=True, capture_output=True)
        whole = time.monotonic() - started
        assert len(server.requests) == trials * turns
        return whole, server.requests[-1].time + REPLY_SECONDS - server.requests[0].time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", choices=PROVIDERS, default="anthropic")
    parser.add_argument("--trials", type=int, default=128)
    parser.add_argument("--turns", type=int, default=15)
    size = vars(parser.parse_args())
    time_sweep(size["provider"], trials=1, turns=size["turns"], workers=1)  # fills Numba's cache
    many, one = (time_sweep(**size, workers=workers) for workers in (32, 1))
    for label, slow, fast in zip(["whole command", "requests only"], one, many, strict=True):
        print(f"{label}: 1 worker {slow:.1f} s, 32 workers {fast:.1f} s, {slow / fast:.1f} times")


if __name__ == "__main__":
    main()
