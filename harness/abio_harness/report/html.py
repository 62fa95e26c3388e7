"""Self-contained pages. Everything is escaped, and only the page's own script may run."""

import base64
import hashlib
import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import jinja2

from abio_harness.common.atomic import replacing
from abio_harness.common.terminal import is_numeric, safe
from abio_harness.common.version import VERSION
from abio_harness.report.terms import meanings
from abio_harness.tables.plots import COLOURS, images_of
from abio_harness.tables.section import Section

TEMPLATES = Path(__file__).parent / "templates"
MAX_PAGE_ROWS = 2000  # of one table; its CSV file has them all
MAX_PANELS = 500
# The columns up to the last of these name a row. On a phone they are one cell, which stays put.
_NAMING = ("agent", "versus", "over", "effect", "part")
_QUOTED = re.compile(r"`([^`]+)`")


def write_page(
    path: Path,
    template: str,
    sections: Sequence[Section],
    scripts: Sequence[str] = (),
    axes: Collection[str] = (),
    **values: Any,
) -> None:
    """Fill in a template and write it. A column named in `axes` is never explained as a term."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["printable"] = safe
    script = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in scripts)
    stream = pages.get_template(template).generate(
        sections=[_for_page(section, axes) for section in sections],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
        colours=COLOURS,
        **values,
    )
    with replacing(path) as file:
        for part in stream:
            file.write(part.encode(errors="backslashreplace"))


def _for_page(section: Section, axes: Collection[str]) -> dict[str, Any]:
    rows = section.text_rows()[:MAX_PAGE_ROWS]
    panels = section.panels[:MAX_PANELS]
    estimates = (score for panel in panels for score in panel.estimates.values())
    figures = [each for score in estimates for each in score.figures if not math.isnan(each)]
    naming = [at + 1 for at, column in enumerate(section.columns) if column in _NAMING]
    return {
        "name": section.name,
        "title": section.title,
        "note": _QUOTED.split(section.note) if section.note else [],  # words and names, by turns
        "terms": meanings(column for column in section.columns if column not in axes),
        "panels": panels,
        "more_panels": len(section.panels) - len(panels),
        "scale": (min([0.0, *figures]), max([1.0, *figures])),
        "images": images_of(section.draw) if section.draw else None,
        "naming": max(naming, default=0),
        "finding": section.finding,
        "columns": section.columns,
        "numeric": [is_numeric(rows, column) for column in range(len(section.columns))],
        "rows": rows,
        "more": len(section.rows) - len(rows),
    }
