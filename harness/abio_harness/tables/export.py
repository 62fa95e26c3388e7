"""A section as files: CSV, Markdown and LaTeX for its table, and PDF, SVG and PNG for its plot."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from abio_harness.common.atomic import replacing
from abio_harness.common.terminal import is_numeric, safe
from abio_harness.tables.plots import draw_estimates, image_file
from abio_harness.tables.section import Section, Value, is_missing

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[*"},  # after a row's \\, these would be its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def write_tables(
    folder: Path, sections: Iterable[Section], formats: Sequence[str] = ()
) -> list[str]:
    """Write each as CSV and in `formats`, and return the files' names.

    An empty one's files are removed, so that none outlives its page.
    """
    written = []
    for section in sections:
        for suffix in dict.fromkeys(["csv", *formats]):
            path = folder / f"{section.name}.{suffix}"
            if content := section.rows and _content(section, suffix):
                with replacing(path) as file:
                    file.write(content)
                written.append(path.name)
            elif not section.rows:
                path.unlink(missing_ok=True)
    return written


def _content(section: Section, suffix: str) -> bytes | None:
    if table := {"csv": _csv, "md": _markdown, "tex": _latex}.get(suffix):
        return table(section).encode()
    draw = section.draw
    if len(section.panels) == 1:
        draw = partial(draw_estimates, section.panels[0].estimates, "mean score")
    return image_file(draw, suffix) if draw else None


def _csv(section: Section) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in [section.columns, *section.rows])
    return text.getvalue()


def _csv_cell(value: Value) -> Value:
    """A cell that no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return "" if is_missing(value) else value
    text = safe(value)
    is_number = text.removeprefix("-").replace(".", "", 1).isdecimal()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not is_number else text


def _for_print(section: Section) -> tuple[list[list[str]], list[bool]]:
    """The heading and rows, with each interval by its figure; and which columns are numbers."""
    body = section.text_rows()
    rows = [[column.replace("_", " ") for column in section.columns], *body]
    numeric = [is_numeric(body, column) for column in range(len(section.columns))]
    if "ci_high" in section.columns:
        at = section.columns.index("ci_high") - 2
        for row in rows:
            interval = "95% interval" if row is rows[0] else " to ".join(row[at + 1 : at + 3])
            row[at : at + 3] = [row[at] if interval == "- to -" else f"{row[at]} ({interval})"]
        del numeric[at + 1 : at + 3]
    return [[_one_line(cell) for cell in row] for row in rows], numeric


def _one_line(text: str) -> str:
    return " ".join(safe(text).split())


def _markdown(section: Section) -> str:
    escape = partial(re.sub, r"[\\`*_\[\]<>|&~$]", r"\\\g<0>")
    (heading, *body), numeric = _for_print(section)
    rule = ["--:" if is_number else "---" for is_number in numeric]
    rows = [map(escape, heading), rule, *(map(escape, row) for row in body)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{table}\n{escape(_caption(section))}\n"


def _latex(section: Section) -> str:
    def escape(text: str) -> str:
        return re.sub(r"(?<![^ (])-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))

    rows, numeric = _for_print(section)
    heading, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{escape(_caption(section))}}}",
        rf"\begin{{tabular}}{{{''.join('lr'[is_number] for is_number in numeric)}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _caption(section: Section) -> str:
    return _one_line(f"{section.title}. {section.note}".replace("`", ""))
