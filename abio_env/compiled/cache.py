"""Compiled functions on disk, a file for each key, so that versions lie side by side."""

import contextlib
import pickle
import re
import uuid
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_KEPT = 32  # files for one function, over all its argument types and versions
# A file may be missing or cut short, or name a module or class that this process cannot import.
_UNUSABLE = (OSError, EOFError, pickle.UnpicklingError, ImportError, AttributeError)


def load(function: FunctionType, key: str) -> Any:
    """What was saved under this key, or None. A folder that is read-only will do."""
    for folder in _folders(function):
        with contextlib.suppress(*_UNUSABLE):
            return pickle.loads((folder / f"{_stem(function)}-{key}.nbc").read_bytes())
    return None


def save(function: FunctionType, key: str, value: Any) -> None:
    """Write to the first folder that allows it. If none does, each process compiles for itself."""
    content, stem = dumps(value), _stem(function)
    for folder in _folders(function):
        draft = folder / f"{uuid.uuid4().hex}.tmp"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(folder / f"{stem}-{key}.nbc")
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()
            continue
        with contextlib.suppress(OSError):  # another process may be doing the same
            files = sorted(folder.glob(f"{stem}-*.nbc"), key=lambda file: file.stat().st_mtime)
            for file in files[:-_KEPT]:
                file.unlink()
        return


def _folders(function: FunctionType) -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "abio")]
    source = Path(function.__code__.co_filename)
    if not source.is_file():  # typed at a prompt
        return []
    return [source.parent / "__pycache__", Path(user_cache_dir("numba", False), "abio")]


def _stem(function: FunctionType) -> str:
    return re.sub(r"[^\w.]", "", f"{function.__module__}.{function.__qualname__}")
