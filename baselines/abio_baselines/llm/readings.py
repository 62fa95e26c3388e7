"""The readings in the Text view's words, as numbers."""

import re

_NOW = re.compile(r"Turn (\d+) readings: (.+=.+)")
_WAITED = re.compile(r"Readings while you waited, of (.+):")
_EARLIER = re.compile(r" +turn (\d+): (.+)")


def readings_in(observation: str) -> list[dict[str, float]]:
    """A row for each turn that an observation shows: its `turn`, and a level for each name."""
    rows: list[dict[str, float]] = []
    names: list[str] = []
    for line in observation.splitlines():
        if match := _WAITED.fullmatch(line):
            names = match[1].split()
            continue
        if match := _EARLIER.fullmatch(line):
            levels = dict(zip(names, match[2].split(), strict=True))
        elif match := _NOW.fullmatch(line):
            levels = dict(pair.split("=") for pair in match[2].split(", "))
        else:
            continue
        rows.append({"turn": int(match[1])} | {name: float(text) for name, text in levels.items()})
    return rows
