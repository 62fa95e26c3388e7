"""The command that starts Python in a sandbox: bubblewrap, or the user's own launcher."""

import importlib.util
import os
import shutil
import site
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

PACKAGES = ("numpy", "scipy")
_SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache")
# What a launcher needs in order to find its daemon. It gets no other variable, and so no key.
_LAUNCHER_VARIABLES = ("PATH", "HOME", "XDG_RUNTIME_DIR", "DOCKER_HOST", "DOCKER_CONTEXT")


class SandboxError(ValueError):
    """There is no sandbox, or it does not start."""


class Launch(NamedTuple):
    command: list[str]
    """Python's own arguments follow it."""
    environment: dict[str, str]
    paths: list[str]
    """Where NumPy and SciPy are, if Python will not find them by itself."""


def launch(launcher: Sequence[str], private: Sequence[Path] = ()) -> Launch:
    """How to start the sandbox. Bubblewrap hides `private` folders, even among the libraries."""
    if launcher:
        if not shutil.which(launcher[0]):
            raise SandboxError(f"the sandbox's launcher, {launcher[0]}, is not installed")
        kept = {name: os.environ[name] for name in _LAUNCHER_VARIABLES if name in os.environ}
        return Launch(list(launcher), kept, [])
    if not (bubblewrap := shutil.which("bwrap")):
        raise SandboxError(
            "tools: [python] needs a sandbox: install bubblewrap (sudo apt install bubblewrap),"
            ' or name another, as in sandbox: {launcher: "docker run --rm -i --init --network none'
            ' IMAGE python"}'
        )
    python = Path(sys.executable).resolve()
    own_libraries = Path(sys.base_prefix, "lib")
    libraries = [*map(Path, _SYSTEM_LIBRARIES), own_libraries, Path(sysconfig.get_path("stdlib"))]
    homes = {name: _home_of(name) for name in PACKAGES}
    # A wheel keeps its compiled libraries in a folder beside the package.
    packages = [home / f"{name}{end}" for name, home in homes.items() for end in ("", ".libs")]
    hidden = _hidden(libraries, private)

    command = [bubblewrap, "--unshare-all", "--die-with-parent", "--new-session"]
    command += ["--cap-drop", "ALL", "--dev", "/dev", "--chdir", "/"]
    command += ["--setenv", "LD_LIBRARY_PATH", str(own_libraries)]
    for path in dict.fromkeys(libraries):
        command += ["--ro-bind-try", str(path), str(path)]
    for path in hidden:
        command += ["--tmpfs", str(path)]
    for path in (*packages, python):
        command += ["--ro-bind-try", str(path), str(path)]
    for path in (*hidden, Path("/dev"), Path("/")):  # A file here would be memory past the limit.
        command += ["--remount-ro", str(path)]
    return Launch([*command, str(python), "-S"], {}, [str(home) for home in homes.values()])


def _home_of(package: str) -> Path:
    found = importlib.util.find_spec(package)
    assert found and found.origin
    return Path(found.origin).parents[1]


def _hidden(libraries: list[Path], private: Sequence[Path]) -> list[Path]:
    """The folders inside `libraries` that must be hidden: private ones, and other packages."""
    folders = [*private, _home_of("abio_env"), *map(Path, site.getsitepackages())]
    folders += [path for library in libraries for path in library.glob("python*/*-packages")]
    ways = {
        library / folder.resolve().relative_to(library.resolve())
        for library in libraries
        for folder in folders
        if folder.is_dir() and library.resolve() in folder.resolve().parents
    }
    return sorted(way for way in ways if not ways.intersection(way.parents))
