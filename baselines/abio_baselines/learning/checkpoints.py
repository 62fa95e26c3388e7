"""A trained network on disk: a zip of NumPy arrays and one JSON header, with nothing pickled."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from abio_env.tasks.registry import stored_label

Arrays: TypeAlias = dict[str, NDArray[Any]]
View: TypeAlias = Literal["flat", "graph"]

# Each covers its view's layout as well as its network's. The last of a view is the newest.
FORMATS: dict[View, tuple[int, ...]] = {"flat": (1,), "graph": (2, 3)}
GENERALIST = "generalist"  # the name of a Graph checkpoint's file and folder, and of our own
_HEADER = "header.json"
_LARGEST = 64 * 2**20  # bytes, unpacked
_DAMAGE = zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, RuntimeError, EOFError


class _Stamp(BaseModel):
    format: int
    view: View = "flat"
    task: str | None = None  # of a Flat checkpoint
    tasks: list[str] = []  # of a Graph one


def write(path: Path, header: BaseModel, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Replace the file in one step, so that an interruption leaves the last one whole."""
    draft = path.with_suffix(".part")
    with zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header.model_dump_json())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array)
    draft.replace(path)


def view_of(path: Path) -> View:
    """The view that a checkpoint plays. One of an unknown format is refused."""
    with _opened(path) as archive:
        stamp = _Stamp.model_validate_json(archive.read(_HEADER))
    if stamp.format not in FORMATS[stamp.view]:
        known = " and ".join(map(str, FORMATS[stamp.view]))
        raise ValueError(
            f"{path} has format {stamp.format}, and this version reads {known}"
            f" for the {stamp.view} view: train again"
        )
    return stamp.view


def tasks_of(path: Path) -> list[str]:
    """The tasks that a checkpoint was trained on, with their versions."""
    with _opened(path) as archive:
        stamp = _Stamp.model_validate_json(archive.read(_HEADER))
    return [stored_label(task) for task in (stamp.task, *stamp.tasks) if task]


def check_view(path: Path, view: str) -> None:
    if (own := view_of(path)) != view:
        raise ValueError(f"{path} plays the {own} view, not the {view} one")


@contextmanager
def contents(path: Path) -> Iterator[tuple[bytes, Arrays]]:
    """The header's JSON and the arrays. Failing to make sense of them is reported as damage."""
    with _opened(path) as archive:
        arrays = {
            name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
            if name != _HEADER
        }
        yield archive.read(_HEADER), arrays


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST:
                raise ValueError("too large")
            yield archive
    except _DAMAGE as error:
        raise ValueError(f"{path} is not a checkpoint from `abio train`, or is damaged") from error
