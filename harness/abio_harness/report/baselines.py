"""Runs of our own agents on the suites' public seeds, which ship with the package."""

import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from abio_harness.common.atomic import replacing
from abio_harness.common.names import proper_name
from abio_harness.config.suites import FOLDER, load_suite
from abio_harness.storage.run_folder import MANIFEST, RECORDS, Run

_SUFFIX = ".tar.xz"


def stored_suites() -> list[str]:
    return sorted(path.name.removesuffix(_SUFFIX) for path in FOLDER.glob(f"*{_SUFFIX}"))


def is_on_public_worlds(run: Run) -> bool:
    suite = run.manifest.suite
    return bool(suite and run.spec.seed == load_suite(suite).seed and not run.manifest.files)


def store(run: Run) -> Path:
    """Pack a run of a suite beside the suite's own file."""
    path = FOLDER / f"{run.manifest.suite}{_SUFFIX}"
    with replacing(path) as file, tarfile.open(fileobj=file, mode="w:xz") as archive:
        for name in (MANIFEST, RECORDS):
            member = tarfile.TarInfo(name)  # with no owner or date
            member.size = (run.folder / name).stat().st_size
            with (run.folder / name).open("rb") as content:
                archive.addfile(member, content)
    return path


def unpack(suite: str, folder: Path) -> Run:
    """Make a run folder of a suite's stored run."""
    name = proper_name(suite, stored_suites(), "suite with stored baselines")
    if (folder / MANIFEST).exists():
        raise ValueError(f"{folder} holds a run already: choose another --out")
    with tarfile.open(FOLDER / f"{name}{_SUFFIX}") as archive:
        archive.extractall(folder, filter="data")
    return Run(folder)


@contextmanager
def baselines_for(suite: str | None, is_public: bool) -> Iterator[Run]:
    """The stored run on these worlds, in a folder that lasts for the block."""
    if suite is None:
        raise ValueError(f"baselines are stored only for the suites {', '.join(stored_suites())}")
    if not is_public:
        raise ValueError(
            "baselines are stored only for a suite's public seed. Play them on yours, as in "
            f"abio run {suite} --agent reference --seed-from RUN"
        )
    with tempfile.TemporaryDirectory() as folder:
        yield unpack(suite, Path(folder) / "baselines")
