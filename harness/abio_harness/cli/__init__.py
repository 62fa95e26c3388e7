"""The `abio` command. Each command is the function `command` in one module of this package."""

import importlib
import io
import sys
from collections.abc import Sequence

import typer

from abio_harness.common.terminal import warn

# Command name -> module. Modules import what is heavy inside `command`, to keep `--help` quick.
COMMANDS: dict[str, str] = {
    # Listed by `abio --help` in this order.
    "list": "listing",
    "play": "play",
    "run": "run",
    "serve": "serve",
    "harbor": "harbor",
    "import": "import_log",
    "report": "report",
    "verify": "verify",
    "train": "train",
    "dataset": "dataset",
    "openenv": "openenv",
    "certify": "certify",
    "export": "export",
    "simulate": "simulate",
    "fit": "fit",
    "leaderboard": "leaderboard",
    "baselines": "baselines",
    "watch": "watch",
    "warm": "warm",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code: 1 if a check failed, 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show is no error
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        help="Generated biochemistries that measure whether an agent can do science.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(lambda: None)
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    for name in words[:1] if words[0] in COMMANDS else COMMANDS:
        app.command(name)(importlib.import_module(f"{__name__}.{COMMANDS[name]}").command)
    try:
        app(words, prog_name="abio")
    except SystemExit as done:
        return int(done.code or 0)
    except OSError as error:
        warn(f"abio: {error.filename}: {error.strerror}" if error.filename else f"abio: {error}")
        return 2
    except (ValueError, ImportError) as error:
        if sys.flags.dev_mode:
            raise
        warn(f"abio: {error}")
        return 2
    return 0
