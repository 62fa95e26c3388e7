"""Reading a run folder, which may be a stranger's: nothing that it names is imported or opened."""

import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from abio_env.chemistry.rng import SEEDS
from abio_env.tasks.registry import stored_label
from abio_harness.common.version import VERSION
from abio_harness.config.spec import PRIVATE_FROM, Spec
from abio_harness.trials.grid import Grid, Places, Trial
from abio_harness.trials.records import FORMAT, MAX_LINE_BYTES, Record, parse_stored, read_records

MANIFEST = "manifest.json"
RECORDS = "records.jsonl"
RETRIED = "retried.jsonl"  # the records that --retry-errors replaced


def parts_of(path: Path) -> list[Path]:
    """A file itself, or the files that the scenario in a folder is made of."""
    if not path.is_dir():
        return [path]
    from abio_env.society.setting.scenario import scenario_files

    return scenario_files(path)


def sha256_of(path: Path) -> str:
    if path.is_dir():
        return hashlib.sha256("".join(map(sha256_of, parts_of(path))).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class NamedFile(BaseModel):
    """A file that a dial names. The run plays on its own copy."""

    dial: str
    path: str
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

    def copy_in(self, folder: Path) -> Path:
        return folder / "files" / f"{self.sha256[:16]}-{PureWindowsPath(self.path).name}"


class Manifest(BaseModel):
    format: int = FORMAT
    package_version: str = VERSION
    spec: Annotated[Spec, AfterValidator(lambda spec: spec.with_tasks(stored_label))]
    suite: str | None = None
    files: list[NamedFile] = []
    checkpoints: dict[str, str] = {}  # a hash for each agent that has any
    factories: dict[str, dict[str, str]] = {}  # by agent, a hash for each module of its source
    inputs: dict[str, dict[str, str]] = {}  # by agent, a hash for each file that its kwargs name
    finished: bool = False

    def grid(self, folder: Path, home: Path) -> Grid:
        folder = folder.resolve()
        files = {(file.dial, file.path): file.copy_in(folder) for file in self.files}
        return Grid(self.spec, Places(home, folder, files))


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise ValueError(f"{folder} is not a run folder: it has no {MANIFEST}")
    with path.open("rb") as file:
        return parse_stored(file.read(MAX_LINE_BYTES + 1), Manifest, str(path))


def place_records(folder: Path, grid: Grid) -> Iterator[tuple[int, int, Record]]:
    """Each record with its place in the grid and its byte offset; one trial has one record."""
    seen = bytearray(len(grid))
    for line, offset, record in read_records(folder / RECORDS):
        position = grid.position(record)
        if position is None:
            raise ValueError(f"{folder / RECORDS}, line {line}: not a trial of this run's spec")
        if seen[position]:
            raise ValueError(
                f"{folder / RECORDS}, line {line}: duplicated record of {grid.trial(position)}"
            )
        seen[position] = True
        yield position, offset, record


def _private_seed(folder: Path) -> int:
    """128 fresh bits, or the private seed of the run that is being resumed."""
    if (folder / MANIFEST).exists() and (spec := read_manifest(folder).spec).has_private_seed:
        return spec.seed
    return PRIVATE_FROM + secrets.randbelow(SEEDS - PRIVATE_FROM)


def make_folder(folder: Path, spec: Spec) -> None:
    """A folder that will hold or show a run's worlds. Players may have logins on this machine."""
    folder.mkdir(parents=True, exist_ok=True)
    if spec.is_private:
        folder.chmod(0o700)


def chosen_seed(folder: Path, seed: str | None, seed_from: Path | None) -> int | str | None:
    """What `--seed` and `--seed-from` ask for, for the run in `folder`."""
    if seed_from is None:
        return _private_seed(folder) if str(seed).lower() == "private" else seed
    if seed is not None:
        raise ValueError("give --seed or --seed-from, not both")
    return read_manifest(seed_from).spec.seed


class Run:
    """A run folder, open for reading."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(self.folder)
        self.spec = self.manifest.spec
        self.grid = self.manifest.grid(self.folder, home=self.folder)
        # By place in the grid, the fields that `scheduler.verify.regrade` corrected.
        self.regraded: dict[int, dict[str, Any]] = {}

    def records(self) -> Iterator[Record]:
        return (record for _, record in self.placed())

    def trials(self) -> Iterator[tuple[Trial, Record]]:
        return ((self.grid.trial(position), record) for position, record in self.placed())

    def placed(self) -> Iterator[tuple[int, Record]]:
        """Each record with its place in the grid."""
        for position, _, record in place_records(self.folder, self.grid):
            fields = self.regraded.get(position)
            yield position, record.model_copy(update=fields) if fields else record
