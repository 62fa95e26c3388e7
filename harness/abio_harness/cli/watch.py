"""`abio watch`."""

from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import DialOption, parse_dials
from abio_harness.common.terminal import warn


def command(
    source: Annotated[
        str,
        typer.Argument(metavar="SPEC-or-DIR", help="A study to play, or a run folder to replay."),
    ],
    trial: Annotated[
        int | None,
        typer.Option(min=0, help="Its place in the grid, from 0.  [default: the first there is]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A live run's folder.  [default: runs/NAME-watched]")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    dial: DialOption = None,
) -> None:
    """Watch a society in the browser, or join it."""
    from abio_env.extras import require

    for module in ("starlette", "uvicorn", "websockets"):
        require(module, "live")
    from abio_harness.config import sources
    from abio_harness.scheduler.plan import make_plan
    from abio_harness.storage.run_folder import MANIFEST, Run
    from abio_harness.viewer import session

    is_live = not (Path(source) / MANIFEST).is_file()
    try:
        if not is_live:
            if out or dial:
                raise ValueError("a recording takes neither --out nor --dial")
            session.watch_recording(Run(source), trial, port)
        else:
            file, home = sources.read_spec(source)
            plan = make_plan(sources.overridden(file, parse_dials(dial)), home)
            folder = out or Path(f"{sources.default_folder(file)}-watched")
            session.watch_live(plan, folder, trial or 0, port)
    except KeyboardInterrupt:
        warn("abio: stopped." + " Run the same command again to go on from here." * is_live)
        raise typer.Exit(130) from None
