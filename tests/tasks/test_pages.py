import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_task_pages_are_current():
    written = {path.name: path.read_text(encoding="utf-8") for path in DOCS.glob("tasks/*.md")}
    assert written == runpy.run_path(str(DOCS / "task_pages.py"))["pages"](), "run `make docs`"
