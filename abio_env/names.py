"""Names as people type them."""

import difflib
import re
from collections.abc import Iterable


def letters(name: str) -> str:
    """A name in lower case, without hyphens, underscores or spaces, for comparing."""
    return re.sub(r"[-_ ]", "", name).lower()


def did_you_mean(name: str, known: Iterable[str], or_list: bool = False) -> str:
    """A hint to append to a message: the nearest name, or else nothing or the whole list."""
    names = sorted(known)
    folded = {each.lower(): each for each in names}
    if nearest := difflib.get_close_matches(name.lower()[:100], folded, n=1):
        return f" (did you mean {folded[nearest[0]]}?)"
    return f" (choose from {', '.join(names)})" if or_list else ""
