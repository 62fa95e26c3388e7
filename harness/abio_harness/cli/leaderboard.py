"""`abio leaderboard`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from abio_harness.cli.options import WorkersOption
from abio_harness.common.terminal import say, warn

Text = str | None


def command(
    out: Annotated[Path, typer.Option(help="The site. OUT.board.json remembers its entries.")],
    folders: Annotated[
        list[Path] | None, typer.Argument(help="Run folders to add, all of one suite and seed.")
    ] = None,
    link: Annotated[Text, typer.Option(help="A web address for these entries.")] = None,
    description: Annotated[Text, typer.Option(help="What these entries are.")] = None,
    date: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Theirs.  [default: today]")
    ] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Add our stored runs on the suite's public seed.")
    ] = False,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="First take this entry off.")
    ] = None,
    new_round: Annotated[
        bool, typer.Option("--new-round", help="Close this round, and begin one on other worlds.")
    ] = False,
    suite: Annotated[Text, typer.Option(help="[default: the first run's]")] = None,
    keeper: Annotated[Text, typer.Option(metavar="NAME", help="Who keeps the board.")] = None,
    address: Annotated[
        Text, typer.Option(help="Where to send entries: an email address, a web address, or words.")
    ] = None,
    software: Annotated[Text, typer.Option(help="A web address at which to get abio-env.")] = None,
    workers: WorkersOption = None,
) -> None:
    """Verify runs and add them to a board; exit 1, writing nothing, if any is refused."""
    from abio_harness.config.suites import load_suite
    from abio_harness.leaderboard.board import Board, Round
    from abio_harness.leaderboard.site import write_site
    from abio_harness.report.baselines import baselines_for
    from abio_harness.storage.run_folder import Run

    board, folders = Board.of(out), folders or []
    for name in remove or ():
        board.rounds[-1].remove(name)
    if new_round and board.rounds[-1].entries:
        board.rounds.append(Round())
    *closed, current = board.rounds
    if suite and current.suite not in (None, suite := load_suite(suite).name):
        raise ValueError(f"this round is on {current.suite}: add --new-round to change it")
    current.suite = current.suite or suite
    refused = 0
    for folder in folders:
        try:
            for entry in current.admit(Run(folder), workers):
                _update(entry, link=link, description=description, date=date and date.date())
        except (ValueError, OSError) as error:
            warn(f"Refused {folder}: {error}")
            refused += 1
    if refused:
        warn(f"{refused} of {len(folders)} runs were refused. Nothing was written.")
        raise typer.Exit(1)
    if baselines:
        with baselines_for(current.suite, current.is_public or not current.fingerprint) as run:
            current.admit(run, workers, is_baseline=True)
    if not current.entries:
        raise ValueError("the board would be empty: name a run folder, or --suite and --baselines")
    if any((old.suite, old.fingerprint) == (current.suite, current.fingerprint) for old in closed):
        raise ValueError("a new round needs a new seed, and an earlier one has had this")
    _update(board, keeper=keeper, address=address, software=software)
    sections = write_site(out, board, new_round)
    board.save(out)
    for section in sections:
        if section.name.startswith(("leaderboard", "crossings")):
            section.print()
            if section.finding:
                say(section.finding)
    say(f"\nEvery score is that of its replay. Wrote {out / 'index.html'}")
    say(f"{Board.path(out)} remembers its entries. Keep that file, and do not publish it.")


def _update(remembered: object, **options: object) -> None:
    """An option that is not given keeps its last value."""
    for name, value in options.items():
        if value is not None:
            setattr(remembered, name, value.strip() if isinstance(value, str) else value)
