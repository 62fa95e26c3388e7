"""Terminal output, with control characters in a user's or a model's text shown as escapes."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters but newline and tab, text-direction overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+<$]*[0-9][-+0-9.,e%]*|-?")

LOG_SECONDS = 20.0  # between two lines of progress, where there is no terminal

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def safe(text: object) -> str:
    """`text` with anything that could drive a terminal spelt out as an escape."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def say(text: object = "", style: str | None = None) -> None:
    """Print to standard output."""
    out.print(safe(text), style=style, soft_wrap=True)


def warn(text: object) -> None:
    """Print one line to standard error."""
    err.print(safe(" ".join(str(text).splitlines())), soft_wrap=True)


def is_numeric(rows: Iterable[Sequence[str]], column: int) -> bool:
    """Whether a column of text holds numbers, which are set to the right."""
    return all(_NUMERIC.fullmatch(row[column]) for row in rows)


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with numbers to the right. A pipe gets whole rows, however wide."""
    cells = [[safe(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        numeric = is_numeric(cells, index)
        table.add_column(safe(column), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    say(f"\n{title}", style="bold")
    (out if out.is_terminal else Console(markup=False, emoji=False, width=400)).print(table)


@contextmanager
def progress_bar(
    label: str, total: int, done: int = 0, status: object = ""
) -> Iterator[Callable[[str], None]]:
    """A bar on standard error. Call what it yields after each item, with a note.

    `status` is turned into text at every refresh. A log gets a line now and then in its place.
    """
    text = partial(progress.TextColumn, markup=False)
    columns = [progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()]
    with progress.Progress(
        text("{task.description}"),
        *columns,
        text("{task.fields[status]}{task.fields[note]}"),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    ) as bar:
        task = bar.add_task(safe(label), total=total, completed=done, note="", status=status)
        ended = threading.Event()

        def log() -> None:
            while not (err.is_terminal or ended.wait(LOG_SECONDS)):
                (now,) = bar.tasks
                count = f"{now.completed:,} of {total:,} after {now.elapsed:.0f} s"
                warn(f"{label}: {count}  {status}{now.fields['note']}".rstrip())

        threading.Thread(target=log, daemon=True).start()
        try:
            yield lambda note: bar.update(task, advance=1, note=note)
        finally:
            ended.set()
