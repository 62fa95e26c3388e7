"""What of this machine a command is given: its files, its mounts and its installed programs."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import abio_env
from abio_harness.common.names import typed_path
from abio_harness.config.spec import CommandSpec
from abio_harness.storage.run_folder import MANIFEST, RECORDS, sha256_of
from abio_harness.trials.factory_sources import Sources

# Beside the libraries that every sandbox has.
SYSTEM = ("/bin", "/usr/bin", "/usr/libexec", "/usr/share", "/usr/include", "/etc/alternatives")
_LEFT_OUT = ("__pycache__", ".git")


class Mounts(NamedTuple):
    system: list[Path]  # in which Python packages and private folders are hidden
    whole: list[Path]
    programs: dict[str, Path]  # by the name that starts each


def mounts_of(agent: CommandSpec, home: Path) -> Mounts:
    mounts = Mounts(list(map(Path, SYSTEM)), [_existing(home, path) for path in agent.mounts], {})
    for name, install in agent.programs.items():
        if not (found := shutil.which(name)):
            raise ValueError(f"{name} is not installed: {install}")
        program = mounts.programs[Path(name).name] = Path(found).resolve()
        if (settings := program.parent.with_name("pyvenv.cfg")).is_file():
            pairs = (line.partition("=") for line in settings.read_text().splitlines())
            python = Path({key.strip(): value.strip() for key, _, value in pairs}["home"])
            for folder in (python, program.with_name("python").resolve().parent):
                mounts.system.extend([folder, folder.with_name("lib")])
            mounts.whole.append(settings.parent)
        else:
            packages = [folder for folder in program.parents if folder.name == "node_modules"]
            mounts.whole.append(packages[-1] if packages else program)
    return mounts


def files_of(agent: CommandSpec, home: Path) -> dict[str, Path]:
    """Each file or folder, by its name in the working folder."""
    files: dict[str, Path] = {}
    for given in agent.files:
        if typed_path(home, given).is_symlink():  # A stranger's could lead to the keeper's keys.
            raise ValueError(f"{given} is a symbolic link: name the file itself")
        path = _existing(home, given)
        if files.setdefault(path.name, path) != path:
            raise ValueError(f"two of its files are called {path.name}")
    return files


def copy_files(agent: CommandSpec, home: Path, folder: Path) -> Sources:
    """Copy the agent's files into a new folder, and return the hash of each copy."""
    folder.mkdir()
    files = files_of(agent, home)
    size = sum(part.lstat().st_size for path in files.values() for part in _parts(path))
    if size >= agent.sandbox.disk_mb * 2**20:
        raise ValueError("its files would fill sandbox.disk_mb: name large ones under mounts")
    for name, path in files.items():
        if path.is_dir():
            ignore = shutil.ignore_patterns(*_LEFT_OUT)
            shutil.copytree(path, folder / name, symlinks=True, ignore=ignore)
        else:
            shutil.copy(path, folder / name)
    return {name: _digest(folder / name) for name in files}


def refuse_secrets(given: Iterable[Path], secrets: Iterable[Path]) -> None:
    """Raise ValueError if a path would bring in one of `secrets`, a run's seed, or the package."""
    kept_out = [path.resolve() for path in (*secrets, Path(abio_env.__file__).parent)]
    for path in given:
        places = [*path.parents, *(records.parent for records in path.rglob(RECORDS))]
        runs = [run for run in places if (run / MANIFEST).is_file() and (run / RECORDS).is_file()]
        if inside := [secret for secret in kept_out if secret.is_relative_to(path)] + runs:
            raise ValueError(
                f"{path} would bring {inside[0]} into the sandbox, and with it the worlds:"
                " keep the agent in a folder of its own"
            )


def _existing(home: Path, given: str) -> Path:
    if not (path := typed_path(home, given)).exists():
        raise ValueError(f"there is no file or folder {path}")
    return path.resolve()


def _parts(path: Path) -> list[Path]:
    inside = (each for each in path.rglob("*") if each.is_symlink() or not each.is_dir())
    kept = (each for each in inside if set(each.relative_to(path).parts).isdisjoint(_LEFT_OUT))
    return sorted(kept) if path.is_dir() else [path]


def _digest(path: Path) -> str:
    hashes = [
        (
            str(part.relative_to(path)),
            str(part.readlink()) if part.is_symlink() else sha256_of(part),
        )
        for part in _parts(path)
    ]
    return hashlib.sha256(ascii(hashes).encode()).hexdigest()
