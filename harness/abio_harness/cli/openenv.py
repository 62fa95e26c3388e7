"""`abio openenv`."""

from contextlib import suppress
from typing import Annotated

import typer

from abio_harness.cli.options import DialOption, FitsOption, parse_dials
from abio_harness.common.listening import address_of, listen


def command(
    task: Annotated[str, typer.Argument(help="A task from `abio list`.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    max_open: Annotated[int, typer.Option(min=1, max=4096, help="Connections at once.")] = 128,
    dial: DialOption = None,
    fits: FitsOption = 0,
) -> None:
    """Serve a task as an OpenEnv environment, for training."""
    from abio_env.extras import require

    require("openenv", "openenv")
    import uvicorn

    from abio_harness.adapters.openenv import make_app
    from abio_harness.serving import MAX_REQUEST_BYTES

    application = make_app(task, max_open, fits, **parse_dials(dial))
    config = uvicorn.Config(application, log_level="error", ws_max_size=MAX_REQUEST_BYTES)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        print(f"Serving at {address_of(listener)}\nCtrl-C stops.", flush=True)
        uvicorn.Server(config).run(sockets=[listener])
