"""`abio dataset`: a run's episodes as training data."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from abio_harness.datasets.chat import write_chat, write_tool_calls
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


class Format(NamedTuple):
    default_name: str  # inside the run folder
    write: Callable[[Iterable[tuple[Trial, Record]], Path], None]


FORMATS = {
    "chat": Format("chat.jsonl", write_chat),
    "tools": Format("tools.jsonl", write_tool_calls),
}
