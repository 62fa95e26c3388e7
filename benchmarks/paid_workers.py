"""How much faster 32 workers finish a paid sweep than one, when every reply takes 200 ms.

Times whole `abio run` commands, start-up included. The tests' mock server runs in this process,
apart from them. One worker would spend minutes waiting, so it plays a sample of the trials: its
time on requests is scaled up to the sweep, and the rest of its command is counted once.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.mock_provider import DUMMY_KEY, PROVIDERS, Answer, MockProvider

REPLY_SECONDS = 0.2
WORKERS = 32


class Seconds(NamedTuple):
    command: float
    requests: float  # from the first request to the last reply


def time_sweep(provider: str, trials: int, turns: int, workers: int) -> Seconds:
    with (
        MockProvider(lambda request: Answer(delay=REPLY_SECONDS)) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        spec = {"task": "diagnose-v0", "agents": [server.entry(provider)], "trials": trials}
        spec |= {"dials": {"max_turns": turns}, "cost_ceiling_usd": 1000}
        Path(folder, "spec.yaml").write_text(json.dumps(spec))
        command = [sys.executable, "-m", "abio_harness", "run", "spec.yaml", f"--workers={workers}"]
        local = {
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "OPENAI_API_KEY": DUMMY_KEY,
            "no_proxy": "127.0.0.1",
        }
        started = time.monotonic()
        subprocess.run(command, cwd=folder, env=os.environ | local, check=True, capture_output=True)
        whole = time.monotonic() - started
        assert len(server.requests) == trials * turns
        return Seconds(whole, server.requests[-1].time + REPLY_SECONDS - server.requests[0].time)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--provider", choices=PROVIDERS, default="anthropic")
    parser.add_argument("--trials", type=int, default=128)
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--sample", type=int, default=16, help="the trials that one worker plays")
    size = parser.parse_args()
    time_sweep(size.provider, trials=1, turns=2, workers=1)  # fills Numba's cache
    many = time_sweep(size.provider, size.trials, size.turns, WORKERS)
    sample = time_sweep(size.provider, size.sample, size.turns, workers=1)
    one = sample.command + sample.requests * (size.trials / size.sample - 1)
    least = size.trials * size.turns * REPLY_SECONDS
    print(f"{WORKERS} workers: {many.command:.1f} s, {many.requests:.1f} s of it on requests")
    for label, seconds in [(f"scaled from {size.sample} trials", one), ("its waits alone", least)]:
        print(f"1 worker, {label}: {seconds:.1f} s, {seconds / many.command:.1f} times as long")


if __name__ == "__main__":
    main()
