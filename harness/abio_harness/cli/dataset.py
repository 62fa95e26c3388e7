"""`abio dataset`."""

from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import WorkersOption
from abio_harness.common.terminal import say


def command(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    format_name: Annotated[
        str,
        typer.Option(
            "--format",
            help="`chat`: actions as JSON replies. `tools`: as tool calls. "
            "`minari`: arrays and masks, for offline RL.",
        ),
    ] = "chat",
    out: Annotated[
        Path | None,
        typer.Option(help="The file to write, or Minari's folder.  [default: in the run folder]"),
    ] = None,
    min_score: Annotated[
        float, typer.Option(min=0, max=1, help="Leave out episodes that score less.")
    ] = 0.0,
    agent: Annotated[
        list[str] | None, typer.Option(help="Only this agent's episodes; may be repeated.")
    ] = None,
    batched: Annotated[
        bool, typer.Option("--batched", help="Send the actions between fits as one `run`.")
    ] = False,
    allow_test: Annotated[
        bool, typer.Option("--allow-test", help="Accept worlds of the test split.")
    ] = False,
    allow_private: Annotated[
        bool, typer.Option("--allow-private", help="Accept the worlds of a private seed.")
    ] = False,
    workers: WorkersOption = None,
) -> None:
    """Write a run's verified episodes as training data."""
    from abio_harness.common.names import proper_name
    from abio_harness.datasets import FORMATS
    from abio_harness.datasets.selection import Selection, check_trainable
    from abio_harness.storage.run_folder import Run

    chosen = FORMATS[proper_name(format_name, FORMATS, "format")]
    if batched and chosen.is_folder:
        raise ValueError("--batched is for the formats chat and tools")
    run = Run(folder)
    path = out or folder / chosen.default_name
    _check_destination(path, chosen.is_folder, {known.default_name for known in FORMATS.values()})
    check_trainable(run, allow_test, allow_private, workers)
    episodes = Selection(run, min_score, chosen.holds, agent or ())
    if not (count := sum(1 for _ in episodes)):
        raise ValueError(f"no {chosen.episode} scores {min_score:g} or more: nothing was written")
    path.parent.mkdir(parents=True, exist_ok=True)
    chosen.write(episodes, path, **{"batched": True} if batched else {})
    say(f"Wrote {count:,} of {len(run.grid):,} episodes to {path}.")


def _check_destination(path: Path, is_folder: bool, dataset_names: set[str]) -> None:
    from abio_harness.storage.run_folder import MANIFEST

    if is_folder and path.is_file():
        raise ValueError(f"{path} is a file: with this format, --out takes a folder")
    if not is_folder and path.is_dir():
        raise ValueError(f"{path} is a folder: --out takes a file")
    if path.exists() and (path.parent / MANIFEST).exists() and path.name not in dataset_names:
        raise ValueError(f"{path} may be part of the run in that folder: choose another --out")
