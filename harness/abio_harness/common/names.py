"""Names and paths as people type them."""

from collections.abc import Collection
from pathlib import Path

from abio_env.yaml_file import did_you_mean


def proper_name(name: str, known: Collection[str], what: str) -> str:
    """The one of `known` that `name` means, whatever its case and hyphens; else ValueError."""
    for proper in known:
        if _folded(proper) == _folded(name):
            return proper
    hint = did_you_mean(name, known) or " (`abio list` names them)"
    raise ValueError(f"no {what} is called {name}{hint}")


def _folded(name: str) -> str:
    return name.lower().replace("_", "-")


def typed_path(home: Path, text: str) -> Path:
    """A path relative to `home`, which may have been written on Windows."""
    return home / Path(text.replace("\\", "/")).expanduser()
