"""Names and paths as people type them."""

from collections.abc import Collection
from pathlib import Path

from abio_env.names import did_you_mean, letters


def proper_name(name: str, known: Collection[str], what: str) -> str:
    """The one of `known` that `name` means, whatever its case and hyphens; else ValueError."""
    for proper in known:
        if letters(proper) == letters(name):
            return proper
    hint = did_you_mean(name, known) or " (`abio list` names them)"
    raise ValueError(f"no {what} is called {name}{hint}")


def typed_path(home: Path, text: str) -> Path:
    """A path relative to `home`, which may have been written on Windows."""
    return home / Path(text.replace("\\", "/")).expanduser()
