"""The cache, as an outside package meets it in one new process after another."""

import os
import shutil
import subprocess
import sys

import pytest

from abio_env.compiled.fingerprint import fingerprint
from abio_env.compiled.pipeline import NOTICE, QUIET

FILES = {
    "__init__.py": "",
    "numbers.py": "STEP = 1\n",
    "helper.py": """
import numpy as np
from abio_env.compiled import kernel, linked
from . import numbers

LEVELS = np.arange(9)

@linked
def raised(value):
    print("raising")
    return value + numbers.STEP

@kernel
def doubled(value):
    return len(LEVELS[1:3]) * value
""",
    "task.py": """
import outside.helper
from abio_env.compiled import compiled
from .helper import doubled

@compiled
def draft(value):
    return doubled(outside.helper.raised(value))
""",
}


def run(site):
    """The result, and whether anything was compiled, which is said once or not at all."""
    environment = {k: v for k, v in os.environ.items() if k not in (QUIET, "NUMBA_CACHE_DIR")}
    script = (
        "import sys; sys.dont_write_bytecode = True; import outside.task as t; print(t.draft(10))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=site, env=environment, capture_output=True, text=True
    )
    assert done.stderr in ("", f"{NOTICE}\n")
    assert done.stdout.startswith("raising\n")
    return int(done.stdout.split()[-1]), bool(done.stderr)


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


HASHING = """
import numpy as np
from abio_env.compiled import compiled

@compiled
def draft(value):
    print("raising")
    return len({"one": np.random.random(), "two": np.linalg.norm(np.ones(value))})
"""


@pytest.mark.slow
def test_cached_code_runs_without_the_compiler_whatever_it_uses(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/task.py").write_text(HASHING)
    assert [run(tmp_path), run(tmp_path)] == [(2, True), (2, False)]


def test_it_follows_helpers_and_survives_a_copy(tmp_path):
    package = tmp_path / "site/outside"
    package.mkdir(parents=True)
    for name, text in FILES.items():
        (package / name).write_text(text)
    assert run(package.parent) == (22, True)

    edit(package / "helper.py", "1:3", "1:4")  # from Python 3.14, a slice is one constant
    assert run(package.parent) == (33, True)

    edit(package / "numbers.py", "1", "5")
    for file in package.glob("__pycache__/*doubled*"):
        file.write_bytes(file.read_bytes()[:100])  # as a full disk might leave a copy
    assert run(package.parent) == (45, True)

    # Back to the first version, with a new comment, in another folder, and with new file times.
    edit(package / "numbers.py", "5", "1")
    edit(package / "helper.py", "1:4]) * value", "1:3]) * value  # twice")
    copy = shutil.copytree(package.parent, tmp_path / "copy", copy_function=shutil.copyfile)
    assert run(copy) == (22, False)


RECORDS = """
import sys
import numba
import numpy as np
from abio_env.compiled import kernel, linked

# Numba numbers types as it meets them, so this gives ROW another number in each process.
earlier = [numba.from_dtype(np.dtype([(f"f{n}", "f8")])) for n in range(int(sys.argv[2]))]
ROW = np.dtype([("level", "f8")])

@kernel
def part(rows):
    return rows[0].level

@linked
def link(rows):
    return rows[0].level

@kernel
def first(rows):
    return part(rows) + link(rows)

@kernel
def second(rows):
    return 2 * part(rows) + link(rows)

@kernel
def both(rows):
    return first(rows) + second(rows)

def call():
    print(globals()[sys.argv[1]](np.ones(1, ROW)))
"""


def test_caches_that_two_processes_filled_work_together(tmp_path):
    (tmp_path / "records.py").write_text(RECORDS)

    def call(function, earlier_types, cache):
        command = [sys.executable, "-c", "import records; records.call()", function, earlier_types]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        return float(subprocess.check_output(command, cwd=tmp_path, env=environment))

    assert (call("first", "0", "one"), call("second", "3", "other")) == (2, 3)
    shutil.copytree(tmp_path / "other", tmp_path / "one", dirs_exist_ok=True)
    assert call("both", "7", "one") == 5


class Unknown:
    def __init__(self, content):
        self.content = content


def key_with(constant):
    """The key of a function that holds this constant, as Python 3.14 holds a literal slice."""

    def function(values):
        return values, "placeholder"

    constants = [constant if c == "placeholder" else c for c in function.__code__.co_consts]
    function.__code__ = function.__code__.replace(co_consts=tuple(constants))
    return fingerprint(function, {}, ())


def test_constants_of_any_type_have_keys_of_their_own():
    def constants():
        slices = [slice(1, 3), slice(1, 4), slice(1, 3, 2), slice(None, 3), (slice(1, 3), 0)]
        return [*slices, (1, 3, None), range(1, 3), range(1, 4), ..., Unknown(1), Unknown(2)]

    keys = list(map(key_with, constants()))
    assert len(set(keys)) == len(keys)
    assert keys == list(map(key_with, constants()))


def test_a_constant_that_cannot_be_read_matches_nothing():
    assert key_with(Unknown(lambda: 1)) != key_with(Unknown(lambda: 1))
