"""The readings in the Text view's words, as numbers."""

import re

_NOW = re.compile(r"Turn (\d+) readings: (.+=.+)")
# A table's heading and its rows, in the full wording or the compact one.
_HEADING = re.compile(r"(?:Readings while you waited, of|turn:) (.+?):?")
_ROW = re.compile(r"(?: +turn )?(\d+): (.+)")


def readings_in(observation: str) -> list[dict[str, float]]:
    """A row for each turn that an observation shows: its `turn`, and a level for each name."""
    rows: list[dict[str, float]] = []
    names: list[str] = []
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
        rows.append({"turn": int(match[1])} | {name: float(text) for name, text in levels.items()})
    return rows
