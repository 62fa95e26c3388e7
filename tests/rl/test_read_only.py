"""An install that its user cannot write to."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import abio_env
import abio_wrappers

ONE_KERNEL = "from abio_env.chemistry import rng; assert rng.new_stream(1)[0]"
# Root may write anywhere, unless it gives that up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
FIRST_STEP = """
import gymnasium
env = gymnasium.make("abio_env:abio/Diagnose-Flat-v0")
env.reset(seed=0)
assert env.step(1)[-1]["turn"] == 1
"""


@pytest.mark.slow
@pytest.mark.parametrize(("has_home", "code"), [(True, FIRST_STEP), (False, ONE_KERNEL)])
def test_it_runs_from_a_read_only_folder(has_home, code):
    with tempfile.TemporaryDirectory() as folder:
        site, home = Path(folder, "site"), Path(folder, "home")
        for package in (abio_env, abio_wrappers):
            skipped = shutil.ignore_patterns("__pycache__")
            shutil.copytree(package.__path__[0], site / package.__name__, ignore=skipped)
        home.mkdir()
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(0o777 if path == home and has_home else 0o555)
        subprocess.run(
            [*UNPRIVILEGED, sys.executable, "-c", code],
            env={"HOME": str(home), "PYTHONPATH": str(site)},
            cwd=site,
            check=True,
            timeout=900,
        )
        assert not list(site.rglob("__pycache__"))
        assert bool(list(home.rglob("*.nbc"))) == has_home
