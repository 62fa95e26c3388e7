"""`abio import`."""

from pathlib import Path
from typing import Annotated

import typer

from abio_harness.common.terminal import say


def command(
    log: Annotated[Path, typer.Argument(help="An Inspect log, or a Harbor job's folder.")],
    out: Annotated[Path, typer.Option(help="The run folder to make.")],
    name: Annotated[
        str | None, typer.Option(help="The agent's name.  [default: as logged]")
    ] = None,
) -> None:
    """Turn an Inspect AI log or a Harbor job into a run folder."""
    from abio_env.extras import require
    from abio_harness.adapters.harbor.job import import_job

    if log.is_dir():
        records, trials = import_job(log, out, name)
    else:
        require("inspect_ai", "inspect")
        from abio_harness.adapters.inspect_log import import_log

        records, trials = import_log(log, out, name)
    say(f"Saved {records:,} of {trials:,} trials in {out}.")
