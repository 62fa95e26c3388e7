"""What a command's sandbox holds, and what it is kept from."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

import abio_env
from abio_harness.command_trial.sandbox import FILES, SandboxedCommand, launch_in
from abio_harness.command_trial.trial import play
from abio_harness.config.spec import CommandSpec
from abio_harness.sandbox.launch import SandboxError
from abio_harness.trials.grid import Places
from support.commands import COMMIT, needs_bubblewrap, planned, played
from support.mock_provider import DUMMY_KEY, MockProvider
from support.runs import wait_until

pytestmark = needs_bubblewrap

SEED = 2**100 + 12345
LAWS = "laws: [{formula: 0.12345 + x/(K + x), constants: {K: [0.5, 3]}}]"
# It prints what it can read, and tries one address: that of the test's own server.
LOOKS_AROUND = """
import importlib.util, json, os, socket, sys
import numpy, scipy.optimize
port, *paths = sys.argv[1:]
texts = dict(os.environ)
# These are under /tmp if the tests' own Python is, and are too long to print.
libraries = [os.path.dirname(each.__file__) for each in (os, numpy, scipy)]
for top in ("/tmp", "/abio", "/etc", "/dev/shm"):
    for folder, inside, names in os.walk(top):
        if folder in libraries:
            inside.clear()
            continue
        for path in (os.path.join(folder, name) for name in names):
            if os.path.isfile(path) and not os.path.islink(path) and os.path.getsize(path) < 20000:
                texts[path] = open(path, errors="replace").read()
pids = [pid for pid in os.listdir("/proc") if pid.isdigit()]
print(json.dumps({
    "texts": texts,
    "commands": [open(f"/proc/{pid}/cmdline").read() for pid in pids],
    "found": [path for path in paths if os.path.exists(path)],
    "packages": [name for name in ("abio_env", "numba", "numpy") if importlib.util.find_spec(name)],
    "reached": socket.socket().connect_ex(("127.0.0.1", int(port))) == 0,
    "interfaces": [name for _, name in socket.if_nameindex()],
    "writable": [p for p in ("/", "/abio", "/usr/bin", "/dev", "/tmp") if os.access(p, os.W_OK)],
}))
"""


def started(folder, command):
    agent = CommandSpec(name="other", command=command)
    (folder / FILES).mkdir(parents=True)
    how = launch_in(folder, agent, Places(folder))
    return SandboxedCommand(how, agent, {}, agent.sandbox.model_dump())


def test_it_finds_no_seed_key_laws_package_other_trial_or_server(tmp_path):
    (tmp_path / "looks.py").write_text(LOOKS_AROUND)
    (tmp_path / "laws.yaml").write_text(LAWS)
    paths = [tmp_path / "spec.yaml", tmp_path / "laws.yaml", tmp_path / "other", abio_env.__file__]
    neighbour = started(
        tmp_path / "other", "echo neighbour | tee /tmp/note /dev/shm/note; sleep 300"
    )
    with MockProvider() as server, closing(neighbour):
        wait_until(lambda: neighbour.read() and neighbour.output)
        command = f"python looks.py {server.server_port} {' '.join(map(str, paths))}"
        agent = {"command": command, "files": ["looks.py"], "sandbox": {"output_bytes": 10**6}}
        record = played(tmp_path, agent, seed=SEED, task="theorize-v1", dials={"laws": "laws.yaml"})
    seen = json.loads(record.output)
    assert seen["texts"]["/tmp/work/looks.py"] == LOOKS_AROUND
    for secret in (str(SEED), record.world_seed, DUMMY_KEY, "0.12345", "neighbour"):
        assert secret not in record.output
    assert not seen["found"] and not seen["reached"] and seen["interfaces"] == ["lo"]
    assert seen["packages"] == ["numpy"] and seen["writable"] == ["/tmp"]
    assert record.sealed is True


@pytest.mark.parametrize("key", ["files", "mounts"])
def test_a_spec_cannot_hand_in_what_holds_the_worlds(tmp_path, key):
    for name in ("keeper/laws.yaml", "entries/old/manifest.json", "entries/old/records.jsonl"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(LAWS)
    keys = {"task": "theorize-v1", "dials": {"laws": "keeper/laws.yaml"}}
    package = str(Path(abio_env.__file__).parent)
    given = [".", "spec.yaml", "keeper", "keeper/laws.yaml", "entries", "entries/old/manifest.json"]
    for path in [*given, package]:
        with pytest.raises(ValueError, match=r"agents\[0\]: .* would bring .* into the sandbox"):
            planned(tmp_path, {"command": "true", key: [path]}, **keys)


def test_a_link_among_its_files_is_not_followed(tmp_path):
    (tmp_path / "key").write_text(DUMMY_KEY)
    (tmp_path / "entry").mkdir()
    (tmp_path / "entry/notes").symlink_to(tmp_path / "key")
    (tmp_path / "entry/own").write_text("mine")
    (tmp_path / "entry/own").chmod(0o600)
    output = played(tmp_path, {"command": "cat entry/*", "files": ["entry"]}).output
    assert "mine" in output and DUMMY_KEY not in output
    with pytest.raises(ValueError, match="is a symbolic link"):
        planned(tmp_path, {"command": "true", "files": ["entry/notes"]})


def test_a_mount_is_read_only_and_a_program_is_found_on_the_path(tmp_path, monkeypatch):
    data, tool = tmp_path / "data", tmp_path / "bin/greet"
    for path in (data / "table", tool):
        path.parent.mkdir(mode=0o755)
        path.write_text("#!/bin/sh\necho hello")
        path.chmod(0o777)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    command = f"greet; tail -1 {data}/table; echo x > {data}/table"
    record = played(tmp_path, {"command": command, "mounts": ["data"], "programs": {"greet": "-"}})
    assert record.output.startswith("hello\necho hello") and "Read-only" in record.output


def launcher(*options):
    """It stands in for `docker run`, with this machine's system folders as its image."""
    python = Path(sys._base_executable).resolve()
    shown = {"/usr", "/bin", "/lib", "/lib64", str(python.parents[1])}
    words = ["bwrap", "--unshare-all", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    words += [word for path in shown for word in ("--ro-bind-try", path, path)]
    words += ["--ro-bind", "{folder}", "/abio", "--setenv", "PATH", f"{python.parent}:/usr/bin"]
    return {"launcher": [*words, *options, str(python), "-S"]}


def test_a_launcher_takes_bubblewraps_place(tmp_path):
    record = played(tmp_path, {"command": COMMIT, "sandbox": launcher("--as-pid-1")})
    assert (record.terminal_reason, record.sealed) == ("committed", False)
    assert record.cpu_seconds > 0
    plan = planned(tmp_path, {"command": COMMIT, "sandbox": launcher()})
    with pytest.raises(SandboxError, match="first process"):  # That is no score of the agent's.
        play(plan.grid.trial(0), {})
