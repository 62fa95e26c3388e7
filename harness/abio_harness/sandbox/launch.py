"""The command that starts Python in a sandbox: bubblewrap, or the user's own launcher."""

import importlib.util
import json
import os
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

PACKAGES = ("numpy", "scipy")
SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache")
# What a launcher needs in order to find its daemon. It gets no other variable, and so no key.
_LAUNCHER_VARIABLES = ("PATH", "HOME", "XDG_RUNTIME_DIR", "DOCKER_HOST", "DOCKER_CONTEXT")
NOBODY = 65534  # the user and group that root's sandbox runs as
_BECOME_NOBODY = (
    f"import os, sys; os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY});"
    " os.execv(sys.argv[1], sys.argv[1:])"
)
# What bubblewrap says when it may not have a user namespace, or may do nothing in it.
_NAMESPACE_DENIED = ("uid map", "RTM_NEWADDR", "new namespace")
_NAMESPACE_CURE = (
    "Bubblewrap needs user namespaces. On Ubuntu 24.04 and later, allow them: write `abi <abi/4.0>,"
    " profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap, and"
    " run `sudo systemctl reload apparmor`. In a container, its own settings must allow them"
)


class SandboxError(ValueError):
    """There is no sandbox, or it does not start."""


class Launch(NamedTuple):
    sandbox: list[str]
    """Bubblewrap and its options, or a launcher."""
    python: list[str]
    """The Python to run in it. A launcher names its own."""
    environment: dict[str, str]
    paths: list[str]
    """Where NumPy and SciPy are, if Python will not find them by itself."""

    def start(self, arguments: Sequence[str], **streams: Any) -> "subprocess.Popen[bytes]":
        """Start Python with these arguments, in a session that the terminal's Ctrl-C misses."""
        options = {"env": self.environment, "start_new_session": True, **streams}
        program = [*self.python, *arguments]
        try:
            if self.python and _is_root():
                program = [*self.python, "-I", "-c", _BECOME_NOBODY, *program]
                return _start_with_nobody_mapped(self.sandbox, program, options)
            return subprocess.Popen([*self.sandbox, *program], **options)
        except OSError as error:
            raise failed_to_start(str(error)) from None


def failed_to_start(complaint: str) -> SandboxError:
    said = " ".join(complaint.split())[-300:] or "it gave no reason"
    denied = "bwrap:" in said and any(words in said for words in _NAMESPACE_DENIED)
    return SandboxError(f"the sandbox does not start: {said}" + f". {_NAMESPACE_CURE}" * denied)


def launch(
    launcher: Sequence[str],
    private: Sequence[Path] = (),
    system: Sequence[Path] = (),
    mounts: Sequence[Path] = (),
    options: Sequence[str] = (),
) -> Launch:
    """How to start the sandbox. All but `launcher` is for bubblewrap, which takes `options` first.

    It shows the libraries and the `system` folders, less any `private` folders and Python packages
    in them, and it shows `mounts` whole.
    """
    if launcher:
        if not shutil.which(launcher[0]):
            raise SandboxError(f"the sandbox's launcher, {launcher[0]}, is not installed")
        kept = {name: os.environ[name] for name in _LAUNCHER_VARIABLES if name in os.environ}
        return Launch(list(launcher), [], kept, [])
    if not (bubblewrap := shutil.which("bwrap")):
        raise SandboxError(
            "a command or tools: [python] needs a sandbox: install bubblewrap (sudo apt install"
            " bubblewrap), or name another under sandbox: {launcher: ...}, such as docker run"
        )
    # Python looks for its library beside its real file. Under uv, the prefix is a symlink.
    python = Path(sys._base_executable).resolve()  # type: ignore[attr-defined]
    own_libraries = Path(sys.base_prefix).resolve() / "lib"
    standard_library = Path(sysconfig.get_path("stdlib")).resolve()
    libraries = [*map(Path, SYSTEM_LIBRARIES), own_libraries, standard_library, *system]
    homes = {name: _home_of(name) for name in PACKAGES}
    # A wheel keeps its compiled libraries in a folder beside the package.
    packages = [home / f"{name}{end}" for name, home in homes.items() for end in ("", ".libs")]
    hidden = _hidden(libraries, private)

    command = [bubblewrap, "--unshare-all", "--die-with-parent", "--new-session"]
    command += ["--cap-drop", "ALL", "--dev", "/dev", "--chdir", "/", *options]
    command += ["--setenv", "LD_LIBRARY_PATH", str(own_libraries)]
    for path in dict.fromkeys(libraries):
        command += _read_only(path)
    for path in hidden:
        command += ["--tmpfs", str(path)]
    for path in (*packages, python, *mounts):
        command += _read_only(path)
    for path in (*hidden, Path("/dev"), Path("/")):  # A file here would be memory past the limit.
        command += ["--remount-ro", str(path)]
    return Launch(command, [str(python), "-S"], {}, [str(home) for home in homes.values()])


def _read_only(path: Path) -> list[str]:
    # The parent folders that a mount makes for itself are closed to other users.
    return ["--dir", str(path.parent), "--ro-bind-try", str(path), str(path)]


def _is_root() -> bool:
    """Whether this is the machine's own root, and not that of a rootless container."""
    return os.getuid() == 0 and Path("/proc/self/uid_map").read_text().split()[:2] == ["0", "0"]


def _start_with_nobody_mapped(
    bubblewrap: list[str], program: list[str], options: dict[str, Any]
) -> "subprocess.Popen[bytes]":
    """Linux holds root to no limit on processes, so root's program must become another user.

    Bubblewrap maps only its caller into the sandbox, unless it is told to wait for a map of ours.
    It stays root itself, since the Python that it mounts may lie in root's home.
    """
    (info, their_info), (their_wait, wait) = os.pipe(), os.pipe()
    command = [*bubblewrap, "--unshare-user", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    command += ["--info-fd", str(their_info), "--userns-block-fd", str(their_wait), *program]
    with os.fdopen(info, "rb") as report, os.fdopen(wait, "wb"):  # It goes on once `wait` closes.
        with os.fdopen(their_info, "wb"), os.fdopen(their_wait, "rb"):
            process = subprocess.Popen(command, pass_fds=(their_info, their_wait), **options)
        if said := report.read():  # If it said nothing it has failed, and stderr has the cause.
            child = Path("/proc", str(json.loads(said)["child-pid"]))
            try:
                for name in ("uid_map", "gid_map"):
                    (child / name).write_text(f"0 0 1\n{NOBODY} {NOBODY} 1\n")
            except OSError as error:
                with process:
                    os.killpg(process.pid, signal.SIGKILL)
                cause = f"root may not become another user here ({error}): run as an ordinary one"
                raise failed_to_start(cause) from None
    return process


def _home_of(package: str) -> Path:
    found = importlib.util.find_spec(package)
    assert found and found.origin
    return Path(found.origin).resolve().parents[1]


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
