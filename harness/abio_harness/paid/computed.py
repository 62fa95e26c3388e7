"""What the taint audit must allow in a program's output, since the model may have made it.

That is numbers, and names such as `species_3` whose stem the model wrote itself. A fit may well
hit on a secret value, and `f"species_{i}"` on a secret name.
"""

import re

_COMPUTED = re.compile(r"(?<![A-Za-z])([A-Za-z]++)_\d+|(?<!\d)\d++\.\d+(?:e[-+]?\d+)?")


def computed_in(output: str, written: str) -> list[str]:
    return [match[0] for match in _COMPUTED.finditer(output) if (match[1] or "") in written]


def without_computed(output: str, written: str) -> str:
    return _COMPUTED.sub(lambda match: " " if (match[1] or "") in written else match[0], output)
