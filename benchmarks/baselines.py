"""Play our own agents on a suite's public seed, verify the run, and store it in the package.

    python benchmarks/baselines.py mini-v1

It plays into runs/baselines/SUITE, so the same command resumes. With `--agent NAME --keep`, the
other agents' stored records are kept as they are.
"""

import argparse
import json
import tempfile
from pathlib import Path

from abio_harness.cli import main
from abio_harness.config.suites import load_suite
from abio_harness.report.baselines import store, unpack
from abio_harness.storage.run_folder import MANIFEST, RECORDS, Run

AGENTS = ["reference", "generalist", "tinkerer", "watcher", "random", "idle"]
ON_A_LADDER = ["insider", "reference", "linear", "watcher", "idle"]


def with_stored(new: Run, folder: Path) -> Run:
    """The suite's stored run, in which these agents are added or replaced."""
    old, names = unpack(new.manifest.suite, folder), new.spec.levels("agent")
    manifest, added = (json.loads((run.folder / MANIFEST).read_bytes()) for run in (old, new))
    kept = [agent for agent in manifest["spec"]["agents"] if agent["name"] not in names]
    manifest["spec"]["agents"] = kept + added["spec"]["agents"]
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    lines = (folder / RECORDS).read_bytes().splitlines(keepends=True)
    lines = [line for line in lines if json.loads(line)["agent"] not in names]
    (folder / RECORDS).write_bytes(b"".join(lines) + (new.folder / RECORDS).read_bytes())
    return Run(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("--agent", action="append", help="in place of the usual ones")
    parser.add_argument("--keep", action="store_true")
    parser.add_argument("--workers", default="1")
    options = parser.parse_args()
    suite = load_suite(options.suite)
    folder = Path("runs", "baselines", suite.name)
    names = options.agent or (ON_A_LADDER if suite.ladder else AGENTS)
    agents, workers = [f"--agent={name}" for name in names], f"--workers={options.workers}"
    for command in ["run", suite.name, *agents, f"--out={folder}"], ["verify", str(folder)]:
        if status := main([*command, workers]):
            raise SystemExit(status)
    with tempfile.TemporaryDirectory() as merged:
        path = store(with_stored(Run(folder), Path(merged)) if options.keep else Run(folder))
    print(f"Stored {path}: {path.stat().st_size:,} bytes")
