"""Other people's programs, installed afresh for the slow tests."""

import os
import subprocess
import sys
from pathlib import Path

NPM = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
PYPI = {"mini": "mini-swe-agent", "harbor": "harbor"}


def installed(program, tmp_path_factory):
    """The folder that holds the program. ABIO_TEST_PROGRAMS keeps the installs between runs."""
    home = Path(os.environ.get("ABIO_TEST_PROGRAMS") or tmp_path_factory.getbasetemp())
    folder = home / ("npm/node_modules/.bin" if program in NPM else f"{program}/bin")
    if not (folder / program).exists():
        if program in NPM:
            subprocess.run(["npm", "install", "--prefix", home / "npm", NPM[program]], check=True)
        else:
            subprocess.run([sys.executable, "-m", "venv", folder.parent], check=True)
            subprocess.run([folder / "pip", "install", "-q", PYPI[program]], check=True)
    return folder
