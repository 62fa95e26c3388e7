"""Play our own agents on a suite's public seed, verify the run, and store it in the package.

    python benchmarks/baselines.py mini-v1

It plays into runs/baselines/SUITE, so the same command resumes.
"""

import argparse
from pathlib import Path

from abio_harness.cli import main
from abio_harness.config.suites import load_suite
from abio_harness.report.baselines import store
from abio_harness.storage.run_folder import Run

AGENTS = ["reference", "tinkerer", "watcher", "random", "idle"]
ON_A_LADDER = ["insider", "reference", "linear", "watcher", "idle"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("--agent", action="append", help="in place of the usual ones")
    parser.add_argument("--workers", default="1")
    options = parser.parse_args()
    suite = load_suite(options.suite)
    folder = Path("runs", "baselines", suite.name)
    names = options.agent or (ON_A_LADDER if suite.ladder else AGENTS)
    agents, workers = [f"--agent={name}" for name in names], f"--workers={options.workers}"
    for command in ["run", suite.name, *agents, f"--out={folder}"], ["verify", str(folder)]:
        if status := main([*command, workers]):
            raise SystemExit(status)
    path = store(Run(folder))
    print(f"Stored {path}: {path.stat().st_size:,} bytes")
