"""The manual's pages and their snippets."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SNIPPET = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def snippets(page, language):
    return [text for kind, text in SNIPPET.findall(page.read_text()) if kind == language]


def pages_with(language):
    pages = [page for page in PAGES if snippets(page, language)]
    return pytest.mark.parametrize("page", pages, ids=name_of)


def commands(page):
    lines = "".join(snippets(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("abio ")]


def name_of(page):
    return str(page.relative_to(ROOT))
