"""What the sandbox prints and limits, and where it starts."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from abio_baselines.llm.settings import SandboxSettings
from abio_harness.sandbox.guest import MOST_PROCESSES
from abio_harness.sandbox.launch import SandboxError, launch
from abio_harness.sandbox.process import Sandbox

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")

# It stops at 40 by itself, and its children only sleep, so a limit that fails harms nothing.
FORKS = """
import os, time
made = 0
try:
    while made < 40:
        if os.fork() == 0:
            time.sleep(60)
            os._exit(0)
        made += 1
except BlockingIOError:
    pass
made
"""


def started():
    return closing(Sandbox(launch(()), SandboxSettings()))


def test_all_output_comes_back_in_order():
    child = "subprocess.run([sys.executable, '-S', '-c', 'print(2)'])"
    with started() as sandbox:
        for code, output in [
            ("import logging; logging.warning('one')", "WARNING:root:one"),
            ("logging.warning('two')", "WARNING:root:two"),
            (f"import os, subprocess, sys; print(1); {child}; print(3)", "1\n2\n3"),
            ("if os.fork() == 0: print('child'); os._exit(0)\n_ = os.wait()", "child"),
            ("import ctypes; _ = ctypes.CDLL(None).puts(b'from C')", "from C"),
            ("_ = os.write(2, b'\\xff raw'), sys.stdout.buffer.write(b'!')", "\ufffd raw!"),
            ("sys.stdout.close(); sys.stdout = None", ""),
            ("print('é', end='')", "é"),
        ]:
            assert sandbox.run(code, {}) == output
        assert sandbox.run("print('last'); os._exit(1)", {}).startswith("last\nPython crashed")


def test_a_flood_from_below_python_restarts_it(monkeypatch):
    monkeypatch.setattr("abio_harness.sandbox.process.MAX_PRINTED_BYTES", 1_000_000)
    with started() as sandbox:
        output = sandbox.run("import os\nfor _ in range(20): os.write(1, b'x' * 100_000)", {})
        assert "restarted" in output and len(output) <= 4000 and not sandbox.alive


def test_each_sandbox_has_its_own_limit_on_processes_even_for_root():
    with started() as one, started() as other:
        assert "PermissionError" in one.run("import os; os.setuid(0)", {}) or os.getuid()
        made = [int(sandbox.run(FORKS, {})) for sandbox in (one, other)]
    assert all(MOST_PROCESSES - 2 <= count < MOST_PROCESSES for count in made)


def test_it_starts_when_pythons_prefix_is_a_symlink(tmp_path):
    """uv keeps `cpython-3.14` as a link to `cpython-3.14.2`, and its venvs name the link."""
    (tmp_path / "prefix").symlink_to(sys.base_prefix)
    python = tmp_path / "prefix/bin" / Path(sys.executable).resolve().name
    program = (
        f"import sys; sys.path += {sys.path!r}; assert sys.base_prefix.endswith('prefix')\n"
        "from abio_baselines.llm.settings import SandboxSettings\n"
        "from abio_harness.sandbox.process import Sandbox\n"
        "from abio_harness.sandbox.launch import launch\n"
        "print(Sandbox(launch(()), SandboxSettings()).run('int(np.sqrt(49))', {}))"
    )
    assert subprocess.check_output([python, "-c", program], text=True) == "7\n"


@pytest.mark.parametrize(
    "complaint",
    [
        "setting up uid map: Permission denied",
        "loopback: Failed RTM_NEWADDR: Operation not permitted",
    ],
)
def test_ubuntus_refusal_of_bubblewrap_names_the_cure(tmp_path, monkeypatch, complaint):
    (tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match=f"{complaint}.*Ubuntu 24.04.*/etc/apparmor.d/bwrap"):
        started()
