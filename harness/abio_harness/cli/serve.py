"""`abio serve`."""

import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli import options
from abio_harness.common.listening import address_of, listen

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8765


def command(
    spec: options.SpecArgument,
    name: Annotated[str, typer.Option(help="The agent's name, in the records and on a board.")],
    out: Annotated[Path, typer.Option(help="The run folder.")],
    seed: options.SeedOption = None,
    seed_from: options.SeedFromOption = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"0 takes any free one.  [default: {DEFAULT_PORT}]"),
    ] = None,
    host: Annotated[
        str | None, typer.Option(help=f"The address to listen on.  [default: {DEFAULT_HOST}]")
    ] = None,
    stdio: Annotated[
        bool, typer.Option("--stdio", help="Speak on standard input and output, not HTTP.")
    ] = False,
    max_open: Annotated[int, typer.Option(min=1, max=1024, help="Episodes open at once.")] = 64,
    idle_timeout: Annotated[
        float, typer.Option(min=1, help="Seconds without a call that abandon an episode.")
    ] = 1800,
    trials: options.TrialsOption = None,
    dial: options.DialOption = None,
    fits: options.FitsOption = 0,
    finish: Annotated[
        bool,
        typer.Option("--finish", help="Record open and unplayed trials as abandoned, and exit."),
    ] = False,
) -> None:
    """Let an agent outside this process play, over MCP. The same command resumes the run."""
    if stdio and (port is not None or host is not None):
        raise ValueError("--stdio takes neither --port nor --host")
    from abio_env.extras import require

    require("mcp", "mcp")
    from abio_harness.scheduler.tool_plan import make_tool_plan
    from abio_harness.serving.http import PATH, over_http, stored_token
    from abio_harness.serving.run import ServedRun
    from abio_harness.serving.server import serve
    from abio_harness.serving.stdio import over_stdio
    from abio_harness.storage.run_folder import MANIFEST, chosen_seed
    from abio_harness.storage.store import open_store
    from abio_harness.tool_trial.episode import load_kernels, schemas_for

    if finish and not (out / MANIFEST).is_file():
        raise ValueError(f"{out} holds no run to finish")
    keys = {"seed": chosen_seed(out, seed, seed_from), "trials": trials}
    plan = make_tool_plan(spec, name, "mcp", options.parse_dials(dial), out, fits, **keys)
    for trial in plan.grid.first_trials():
        load_kernels(trial)
    with ExitStack() as stack:
        listener = None
        if not (stdio or finish):  # First, so that a port in use leaves nothing written.
            address = host or DEFAULT_HOST, DEFAULT_PORT if port is None else port
            listener = stack.enter_context(listen(*address))
        store = stack.enter_context(open_store(out, plan.manifest, plan.grid.places))
        run = ServedRun(store, max_open, idle_timeout)
        if finish:
            run.finish()
        elif listener is None:
            serve(run, schemas_for(plan.grid), over_stdio)
        else:
            given = os.environ.get("ABIO_TOKEN", "").strip()
            token = given or stored_token(out)
            left, url = len(plan.grid) - store.done, address_of(listener) + PATH
            print(f"Serving {left:,} of {len(plan.grid):,} trials at {url}")
            print("The token is ABIO_TOKEN." if given else f"Token: {token}")
            print("Ctrl-C stops. The same command goes on, with any open episodes.", flush=True)
            serve(run, schemas_for(plan.grid), partial(over_http, listener=listener, token=token))
        run.close()
