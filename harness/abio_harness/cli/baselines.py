"""`abio baselines`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from abio_harness.common.terminal import say


def command(
    suite: Annotated[str, typer.Argument(help="A suite, such as mini-v1.")],
    out: Annotated[Path | None, typer.Option(help="[default: runs/SUITE-baselines]")] = None,
) -> None:
    """Unpack the stored run of our own agents on a suite's public seed, playing nothing."""
    from abio_harness.report.baselines import unpack
    from abio_harness.report.tables import overall
    from abio_harness.tables.summary import Summary

    out = out or Path("runs", f"{suite}-baselines")
    overall(Summary(unpack(suite, out))).print()
    say(f"\nSaved in {out}. To replay every record: abio verify {shlex.quote(str(out))}")
