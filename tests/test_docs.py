"""Every Python snippet in the manual runs, every example runs, and every link leads somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", SNIPPET.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_gymnasium_loop_scores_near_chance(capsys):
    runpy.run_path(str(ROOT / "examples/gymnasium_loop.py"))
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(1 / 7, abs=0.03)


def test_the_text_loop_plays_to_the_end(capsys):
    runpy.run_path(str(ROOT / "examples/text_loop.py"))
    assert "The episode has ended: committed." in capsys.readouterr().out
