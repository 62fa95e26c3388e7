"""A generalist's scores on test-split worlds, at any difficulty and on any task with a Graph id.

python benchmarks/generalist.py [TASK ...] [--checkpoint PATH] --difficulty hard
"""

import argparse
from pathlib import Path

import torch

from abio_baselines.generalist import checkpoint
from abio_baselines.generalist.training import evaluate
from abio_harness.common.stats import estimate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", type=Path, default=checkpoint.TRAINED)
    parser.add_argument("tasks", nargs="*", help="by default, those that it was trained on")
    parser.add_argument("--worlds", type=int, default=400)
    parser.add_argument("--difficulty", default="medium")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    header, network = checkpoint.load(arguments.checkpoint)
    dials = header.dials | {"difficulty": arguments.difficulty}
    print("| Task | Score, with its 95% interval |\n|---|--:|")
    for task in arguments.tasks or header.tasks:
        score = estimate(evaluate(network, task, dials, arguments.worlds))
        print(f"| `{task}` | {score.mean:.2f} ({score.low:.2f} to {score.high:.2f}) |", flush=True)


if __name__ == "__main__":
    main()
