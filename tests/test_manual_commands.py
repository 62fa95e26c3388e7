"""Each page's `abio` commands, run in order in an empty folder, at a size that takes seconds."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
import yaml

from support.manual import ROOT, commands, pages_with, snippets
from support.mock_provider import DUMMY_KEY, MockProvider
from support.runs import ABIO
from support.watching import page_socket

SMALLER = {
    "certify": ["--worlds", "12", "--difficulty", "medium"],
    "train": ["--steps", "1", "--test-worlds", "2", "--overwrite"],
}
# These need a player or a log, and so does the rest of their page. tests/tools runs them.
NEED_OTHERS = ("serve", "import", "openenv")
STAND_INS = {"core-v1": "mini-v1"}


def watch(words, **options):
    """Press Step, then stop as a person would."""
    with subprocess.Popen([*ABIO, *words], stdout=subprocess.PIPE, **options) as server:
        try:
            link = next(word for line in server.stdout for word in line.split() if "://" in word)
            with page_socket(link) as page:
                page.send('{"do": "step"}')
                while json.loads(page.recv(timeout=60)).get("tick") != 1:
                    pass
        finally:
            server.send_signal(signal.SIGINT)


@pytest.mark.slow
@pages_with("sh")
def test_commands_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    site = tmp_path / "site"
    if "pip install ./examples/slow-pool" in page.read_text():
        install = ["pip", "install", "--no-deps", "--target", site, tmp_path / "examples/slow-pool"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    paths = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    variables = {"ANTHROPIC_API_KEY": DUMMY_KEY, "no_proxy": "127.0.0.1", "PYTHONPATH": paths}
    with MockProvider() as server:
        variables["ANTHROPIC_BASE_URL"] = server.url.removesuffix("/v1")
        options = {"cwd": tmp_path, "env": os.environ | variables, "text": True}
        if "sonnet.yaml" in page.read_text():
            spec = yaml.safe_load(snippets(page, "yaml")[0])
            spec["agents"][1]["base_url"] = server.url
            (tmp_path / "sonnet.yaml").write_text(yaml.safe_dump(spec))
        for _, *words in commands(page):
            words += ["--level", "1"] * (words == ["certify"])  # where the searches are quick
            words = [STAND_INS.get(word, word) for word in words] + SMALLER.get(words[0], [])
            if words[0] in NEED_OTHERS:
                break
            if words[0] == "watch":
                watch(words, **options)
                continue
            done = subprocess.run(
                [*ABIO, *words], input='{"verb": "commit"}\n', capture_output=True, **options
            )
            assert done.returncode == ("arm=match" in words), (words, done.stderr)
