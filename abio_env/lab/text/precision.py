"""How text writes a reading, and what a reader can know of it."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Precision(NamedTuple):
    digits: int = 17  # significant ones
    percent: bool = False  # write a percentage of the resting level, and ignore `digits`

    @classmethod
    def of_text(cls, flags: Mapping[str, Any]) -> "Precision":
        """From a brief, or from a plan's attributes."""
        return cls(3 if flags.get("compact") else 4, flags.get("percent_readings", False))

    def write(self, level: float, rest: float) -> str:
        if not self.percent:
            return f"{level:.{self.digits}g}"
        percent = 100 * level / rest
        return f"{percent:.2g}" if percent < 10 else f"{percent:.0f}"

    def read(self, text: str, rest: float) -> float:
        return float(text) * rest / 100 if self.percent else float(text)
