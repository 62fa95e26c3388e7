"""The readings in the Text view's words, as numbers."""

import re
from collections.abc import Mapping
from typing import Any

from abio_env.lab.text.precision import Precision

_NOW = re.compile(r"Turn (\d+) readings: (.+=.+)")
# A table's heading and its rows, in the full wording or the compact one.
_HEADING = re.compile(r"(?:Readings while you waited, of|turn:) (.+?):?")
_ROW = re.compile(r"(?: +turn )?(\d+): (.+)")


def readings_in(observation: str, brief: Mapping[str, Any]) -> list[dict[str, float]]:
    """A row for each turn that an observation shows: its `turn`, and a level for each name."""
    rows: list[dict[str, float]] = []
    names, read = brief["probes"], Precision.of_text(brief).read
    rest = {each["name"]: each["level"] for each in brief.get("model", {}).get("molecules", ())}
    for line in observation.splitlines():
        if match := _HEADING.fullmatch(line):
            names = match[1].split()
            continue
        if match := _ROW.fullmatch(line):
            levels = dict(zip(names, match[2].split(), strict=True))
        elif match := _NOW.fullmatch(line):
            levels = dict(pair.split("=") for pair in match[2].split(", "))
        else:
            continue
        row = {name: read(text, rest.get(name, 0.0)) for name, text in levels.items()}
        rows.append({"turn": int(match[1])} | row)
    return rows
