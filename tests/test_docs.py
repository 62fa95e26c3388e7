"""Every Python snippet in the manual runs, every example runs, and every link leads somewhere."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest
import yaml

from support.manual import PAGES, ROOT, SNIPPET, commands, name_of, pages_with, snippets
from support.runs import abio


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", SNIPPET.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pages_with("python")
def test_python_snippets_run(page, tmp_path):
    # In a process of their own, since one of them registers a task.
    script = tmp_path / "snippets.py"
    script.write_text("\n".join(snippets(page, "python")))
    done = subprocess.run([sys.executable, script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pages_with("sh")
def test_commands_use_only_options_that_exist(page, capsys):
    for _, name, *arguments in commands(page):
        assert abio(name, "--help") == 0
        options = {word.partition("=")[0] for word in arguments if word.startswith("--")}
        assert options <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


@pages_with("yaml")
def test_specs_pass_every_check(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    specs = [yaml.safe_load(text) for text in snippets(page, "yaml")]
    for spec in specs:
        if {"task", "agents"} <= spec.keys():
            (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec))
            assert abio("run", tmp_path / "spec.yaml", "--dry-run") == 0


def test_the_gymnasium_loop_does_no_better_than_chance(capsys):
    runpy.run_path(str(ROOT / "examples/gymnasium_loop.py"))
    assert 0 < float(capsys.readouterr().out.split()[-1]) < 1 / 7  # some episodes never commit


def test_the_text_loop_plays_to_the_end(capsys):
    runpy.run_path(str(ROOT / "examples/text_loop.py"))
    assert "The episode has ended: committed." in capsys.readouterr().out
