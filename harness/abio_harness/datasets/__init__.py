"""`abio dataset`: a run's episodes as training data."""

from collections.abc import Callable
from typing import NamedTuple

from abio_harness.datasets.chat import write_chat, write_tool_calls
from abio_harness.datasets.offline import has_discrete_actions, write_minari
from abio_harness.trials.grid import Trial
from abio_harness.trials.records import Record


class Format(NamedTuple):
    default_name: str  # inside the run folder
    write: Callable[..., None]  # takes the episodes and a path
    is_folder: bool = False
    holds: Callable[[Trial, Record], bool] = lambda trial, record: True
    episode: str = "finished episode"  # what `holds` accepts, in words


FORMATS = {
    "chat": Format("chat.jsonl", write_chat),
    "tools": Format("tools.jsonl", write_tool_calls),
    "minari": Format(
        "minari",
        write_minari,
        is_folder=True,
        holds=has_discrete_actions,
        episode="episode in the Flat or Graph view",
    ),
}
