"""A dial's value as text, for comparing and for reading."""

import json
from collections.abc import Mapping
from typing import Any


def canonical(value: Any) -> str:
    """Text that is equal for equal JSON values."""
    return json.dumps(value, sort_keys=True)


def show(value: Any) -> str:
    """A dial's value as a person would write it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def describe(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={show(value)}" for name, value in settings.items())
