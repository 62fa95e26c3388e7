"""`abio harbor`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from abio_harness.common.terminal import say


def command(
    run: Annotated[Path, typer.Argument(help="A finished run. Its first agent is the oracle.")],
    out: Annotated[Path, typer.Option(help="The dataset's folder.")],
    image: Annotated[str, typer.Option(help="A container image with abio-env[mcp].")] = "abio-env",
) -> None:
    """Write a run's worlds as a Harbor dataset."""
    from abio_harness.adapters.harbor.dataset import IMAGE_FILE, write_dataset
    from abio_harness.storage.run_folder import Run

    say(f"Wrote {write_dataset(Run(run), out, image):,} tasks in {out}. They hold the run's seed.")
    build = shlex.join(["docker", "build", "-t", image, "-f", str(out / IMAGE_FILE.name), "."])
    say(f"To build the lab's image, in a clone of abio-env: {build}")
