"""Peak memory of a small and a large sweep: python benchmarks/sweep_memory.py [--trials 100000]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPEC = "task: diagnose\nagents: [random, constant]\ndials: {max_turns: 8}\ntrials: %d\n"


def sweep(trials: int, workers: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        spec, run = Path(folder, "spec.yaml"), Path(folder, "run")
        spec.write_text(SPEC % (trials // 2))
        command = ["-m", "abio_harness", "run", spec, "--out", run, "--workers", str(workers)]
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("the sweep failed")
        print(
            f"{trials:>8,} trials: largest process {usage.ru_maxrss / 1024:.0f} MB, "
            f"records {(run / 'records.jsonl').stat().st_size / 2**20:.0f} MB, "
            f"{time.perf_counter() - started:.0f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    sweep(2, 1)  # compiles the kernels, which would otherwise set the small sweep's peak
    for trials in (options.trials // 100, options.trials):
        sweep(trials, options.workers)


if __name__ == "__main__":
    main()
